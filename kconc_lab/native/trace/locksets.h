/* The locks that a thread holds at each event. */
#ifndef KCONC_TRACE_LOCKSETS_H
#define KCONC_TRACE_LOCKSETS_H

#include "accesses.h"

/*
 * A lockset is an index into @sets, or TRACE_NONE if it is empty. Each item has the event that
 * took its newest lock, and then the set of the rest. The caller gives both arrays room for
 * every event.
 */
struct locksets {
	int32_t *held;		/* after the event */
	int32_t *partner;	/* the other end of its critical section, or TRACE_NONE */
};

/* @takes says which events got a lock, by a trylock too. Returns false if memory ran out. */
bool find_locksets(const struct accesses *events, const int8_t *thread, const bool *takes,
		   const struct locksets *found, struct pairs *sets);

#endif
