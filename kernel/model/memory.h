/* SPDX-License-Identifier: MIT */
/*
 * The memory model: store buffers, store history and version windows. Freestanding
 * C, so that the host tests the very rules that the guest runs.
 *
 * One thread runs at a time, and its accesses are the program's own instructions. A
 * store always writes memory. If it is held, the bytes beneath it are kept, put back
 * while its thread is parked, and covered again when the thread resumes. So a thread
 * sees its own stores everywhere, and the others see them once they commit.
 *
 * Call kconc_memory_load() or kconc_memory_store() just before the access itself, and
 * kconc_memory_settle() before any other call that follows a store.
 */
#ifndef KCONC_MODEL_MEMORY_H
#define KCONC_MODEL_MEMORY_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#include "../abi/site.h"

#ifndef KCONC_MEMORY_THREADS
#define KCONC_MEMORY_THREADS	4
#define KCONC_BUFFER_WORDS	256
#define KCONC_HISTORY_WORDS	32768
#define KCONC_HISTORY_BUCKETS	1024
#endif

/* A longer access is never held, and never reads an old value. */
#define KCONC_MAX_ACCESS	256
#define KCONC_NO_TAG		0xffffffffu

/* The part of a store that falls in one aligned 8-byte word. */
struct kconc_piece {
	uintptr_t word;
	uint64_t beneath;	/* what these bytes held before */
	uint64_t value;
	uint32_t tag;		/* the caller's name for the store */
	uint32_t after;		/* as in kconc_access */
	uint8_t bytes;		/* bit n: byte n of the word is written */
	bool atomic;
};

struct kconc_version {
	struct kconc_piece piece;
	uint32_t time;
	uint32_t older;		/* next in the bucket, as an index plus one */
	uint32_t seen_by;	/* threads that may no longer read what it replaced */
};

struct kconc_view {
	struct kconc_piece held[KCONC_BUFFER_WORDS];	/* oldest first */
	uint32_t held_count;
	uint32_t window;	/* stores committed up to this time are visible */
	bool parked;
};

struct kconc_memory {
	/* Called once for each held store that becomes visible. May be null. */
	void (*on_commit)(struct kconc_memory *memory, int thread, uint32_t tag);
	uint32_t clock;
	uint32_t full_buffers;		/* stores not held for lack of room */
	uint32_t full_histories;	/* times the history was dropped for lack of room */
	bool lost_update;		/* see kconc_memory_is_void() */
	/* The last store, whose bytes have yet to be read back. */
	int unsettled_thread;
	uint32_t unsettled_held;
	uint32_t unsettled_versions;
	uint32_t version_count;
	uint32_t buckets[KCONC_HISTORY_BUCKETS];
	struct kconc_view views[KCONC_MEMORY_THREADS];
	struct kconc_version versions[KCONC_HISTORY_WORDS];
};

struct kconc_access {
	int thread;
	void *address;
	size_t size;
	enum kconc_order order;
	uint32_t tag;
	/* The time of the newest store that its address, or what it stores, was computed from. */
	uint32_t after;
	bool atomic;		/* a read-modify-write that will write */
	bool dependency;	/* nobody follows the value read, and it may reach an address */
};

struct kconc_read {
	uint32_t source;	/* tag of the newest store read, or KCONC_NO_TAG */
	uint32_t age;		/* how many newer versions it passed over */
	uint32_t time;		/* the @after of whatever is computed from it */
};

static inline bool kconc_order_is_full(enum kconc_order order)
{
	return order == KCONC_MB || order >= KCONC_BEFORE_ATOMIC;
}

/* Whether the thread's held stores commit first. */
static inline bool kconc_order_drains(enum kconc_order order)
{
	return order == KCONC_RELEASE || order == KCONC_WMB || kconc_order_is_full(order);
}

/* Whether later loads see every store committed so far. */
static inline bool kconc_order_closes(enum kconc_order order)
{
	return order == KCONC_ACQUIRE || order == KCONC_RMB || kconc_order_is_full(order);
}

void kconc_memory_init(struct kconc_memory *memory);

/*
 * Go back up to @age versions, as far as the rules allow. Unless @bytes is null, it
 * receives what the load reads; the size is then at most KCONC_MAX_ACCESS.
 */
struct kconc_read kconc_memory_load(struct kconc_memory *memory, const struct kconc_access *load,
				    uint32_t age, void *bytes);

/* Say what the running thread's load would read, and change nothing. */
struct kconc_read kconc_memory_look(struct kconc_memory *memory, const struct kconc_access *load,
				    uint32_t age, void *bytes);

/* Returns whether the store is held. Covers the read of a read-modify-write too. */
bool kconc_memory_store(struct kconc_memory *memory, const struct kconc_access *store, bool hold);

/* Commit other threads' held read-modify-writes here, so that @thread's comes after. */
void kconc_memory_claim(struct kconc_memory *memory, int thread, const void *address, size_t size);

void kconc_memory_settle(struct kconc_memory *memory);
void kconc_memory_barrier(struct kconc_memory *memory, int thread, enum kconc_order order);

/* Commit one held store, and the older ones that it overlaps. False if it is not held. */
bool kconc_memory_commit(struct kconc_memory *memory, int thread, uint32_t tag);

/* At most one thread that holds stores is not parked. Calling either twice does nothing. */
void kconc_memory_park(struct kconc_memory *memory, int thread);
void kconc_memory_resume(struct kconc_memory *memory, int thread);

/*
 * Whether code that we do not watch wrote beneath a parked read-modify-write. That code may have
 * read the word too, which no CPU could do between the read and the write, so the run proves nothing.
 */
bool kconc_memory_is_void(const struct kconc_memory *memory);

/* The range was allocated or freed: commit its held stores and drop its history. */
void kconc_memory_forget(struct kconc_memory *memory, const void *address, size_t size);

#endif
