/* How often each thread has passed each site. */
#ifndef KCONC_TRACE_TALLY_H
#define KCONC_TRACE_TALLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tally_slot {
	uint64_t key;
	uint32_t count;
};

/* Open addressing, at most half full. */
struct tally {
	struct tally_slot *slots;
	size_t capacity;
	size_t used;
};

/* @capacity is a power of two. Returns false if memory ran out. */
bool tally_init(struct tally *tally, size_t capacity);
void tally_deinit(struct tally *tally);
/* Returns the new count, or 0 if memory ran out. */
uint32_t tally_add(struct tally *tally, uint64_t key);

/* Give each of @rows its distance from the first or the last of them with its thread and site. */
bool count_repeats(const int8_t *thread, const uint32_t *site, const int32_t *rows, size_t count,
		   int32_t *repeats);

#endif
