/* SPDX-License-Identifier: MIT */
/* What the files behind memory.h share. memory.c calls barriers.c, and both call buffers.c. */
#ifndef KCONC_MODEL_PARTS_H
#define KCONC_MODEL_PARTS_H

#include "memory.h"

#define WORD 8u

/* Marks what few accesses run, for a build that inlines the rest. */
#ifndef RARE
#define RARE
#endif

#define for_each_word(word, address, size)				\
	for (uintptr_t word = (uintptr_t)(address) & ~(uintptr_t)(WORD - 1);	\
	     word < (uintptr_t)(address) + (size); word += WORD)

/* Which bytes of @word lie in the range. */
static inline uint8_t bytes_in(uintptr_t word, const void *address, size_t size)
{
	uintptr_t start = (uintptr_t)address, end = start + size;
	unsigned int bytes = 0xff;

	if (word >= end || word + WORD <= start)
		return 0;
	if (start > word)
		bytes &= 0xffu << (start - word);
	if (end < word + WORD)
		bytes &= 0xffu >> (word + WORD - end);
	return (uint8_t)bytes;
}

/* Move bit n to the foot of byte n, and then fill the bytes. */
static inline uint64_t bits_of(uint8_t bytes)
{
	uint64_t bits = bytes;

	bits = (bits | bits << 28) & 0x0000000f0000000f;
	bits = (bits | bits << 14) & 0x0003000300030003;
	bits = (bits | bits << 7) & 0x0101010101010101;
	return bits * 0xff;
}

static inline uint64_t peek(uintptr_t word, uint8_t bytes)
{
	return *(const volatile uint64_t *)word & bits_of(bytes);
}

/* The word's other bytes may belong to someone else, so they are not written. */
static inline void poke(uintptr_t word, uint8_t bytes, uint64_t value)
{
	if (bytes == 0xff)
		*(volatile uint64_t *)word = value;
	for (unsigned int n = 0; bytes != 0xff && n < WORD; n++)
		if (bytes >> n & 1)
			((volatile uint8_t *)word)[n] = (uint8_t)(value >> 8 * n);
}

static inline bool overlaps(const struct kconc_piece *piece, uintptr_t word, uint8_t bytes)
{
	return piece->word == word && (piece->bytes & bytes);
}

static inline uint32_t *bucket_of(struct kconc_memory *memory, uintptr_t word)
{
	return &memory->buckets[(word / WORD ^ word >> 13) % KCONC_HISTORY_BUCKETS];
}

static inline uint32_t later_of(uint32_t one, uint32_t other)
{
	return one > other ? one : other;
}

static inline void advance(uint32_t *time, uint32_t to)
{
	*time = later_of(*time, to);
}

/* buffers.c */
void kconc_close_all_windows(struct kconc_memory *memory);
void kconc_drop_history(struct kconc_memory *memory);
void kconc_make_room(struct kconc_memory *memory, uint32_t words);
void kconc_add_version(struct kconc_memory *memory, int thread, const struct kconc_piece *piece,
		       uint32_t time);
bool kconc_write_beneath(struct kconc_memory *memory, struct kconc_piece *piece);
/* Commit other threads' held read-modify-writes here, so that @thread's store comes after. */
void kconc_claim_word(struct kconc_memory *memory, int thread, uintptr_t word, uint8_t bytes);
/* Commit those of the thread's stores that have a lower number. */
void kconc_commit_before(struct kconc_memory *memory, int thread, uint32_t number);
void kconc_commit_range(struct kconc_memory *memory, int thread, const void *address, size_t size);

/* barriers.c */
void kconc_order_before_atomic(struct kconc_memory *memory, const struct kconc_access *update);
void kconc_order_after_load(struct kconc_memory *memory, const struct kconc_access *load,
			    uint32_t time);
void kconc_order_before_store(struct kconc_memory *memory, const struct kconc_access *store);
void kconc_order_after_store(struct kconc_memory *memory, const struct kconc_access *store);
/* The earliest time that its thread's order gives a store, once the stores that it follows commit. */
uint32_t kconc_earliest_store(const struct kconc_view *view, enum kconc_order order);

#endif
