/*
 * Two accesses conflict if they overlap, have different owners, and one of them writes. An owner
 * is a thread, or a call. Accesses alike in address, size, owner and role form a group, so that
 * a loop costs no more than one of its turns.
 */
#ifndef KCONC_TRACE_CONFLICTS_H
#define KCONC_TRACE_CONFLICTS_H

#include "accesses.h"

/* A group is known by its first event. The caller gives each array room for every event. */
struct conflicts {
	int32_t *group;		/* or TRACE_NONE */
	int32_t *last;		/* at a group's first event: its last */
	uint8_t *meets;		/* the roles of all that the event conflicts with */
};

/* Adds the groups that conflict to @pairs, up to TRACE_MAX_CONFLICTS. False if memory ran out. */
bool find_conflicts(const struct accesses *events, const uint16_t *owner,
		    const struct conflicts *found, struct pairs *pairs);

#endif
