/* A run's events as the analyses see them. cffi reads this file too, and its neighbours. */
#ifndef KCONC_TRACE_ACCESSES_H
#define KCONC_TRACE_ACCESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Taking a lock writes it, or reads it on the reader's side. A free writes all that it frees. */
enum role {
	ROLE_READS = 1,
	ROLE_WRITES = 2,
	ROLE_LOCK = 4,		/* it waits for the lock, unlike a trylock */
	ROLE_UNLOCK = 8,
	ROLE_END = 16,
	/* An event that reads or writes has one of these too. */
	ROLE_ON_DATA = 32,
	ROLE_ON_LOCK = 64,
	ROLE_FREES = 128
};

enum trace_limit {
	TRACE_NONE = -1,
	/* Lockdep's own limit. */
	TRACE_MAX_HELD = 48,
	TRACE_MAX_CONFLICTS = 2097152
};

/* A value for each event. One with no role is passed over, and a size of 0 counts as 1. */
struct accesses {
	size_t count;
	const uint8_t *role;
	const uint64_t *address;
	const uint32_t *size;
};

/* Two numbers that belong together, and a growing list of them. */
struct pair {
	int32_t first;
	int32_t second;
};

struct pairs {
	struct pair *items;
	size_t count;
	size_t capacity;
};

/* Returns false if memory ran out. */
bool pairs_add(struct pairs *pairs, int32_t first, int32_t second);
void pairs_deinit(struct pairs *pairs);

#endif
