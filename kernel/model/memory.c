// SPDX-License-Identifier: MIT
/* See memory.h. Where a rule is in doubt it orders more: a miss beats a false report. */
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
static uint8_t bytes_in(uintptr_t word, const void *address, size_t size)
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
static uint64_t bits_of(uint8_t bytes)
{
	uint64_t bits = bytes;

	bits = (bits | bits << 28) & 0x0000000f0000000f;
	bits = (bits | bits << 14) & 0x0003000300030003;
	bits = (bits | bits << 7) & 0x0101010101010101;
	return bits * 0xff;
}

static uint64_t peek(uintptr_t word, uint8_t bytes)
{
	return *(const volatile uint64_t *)word & bits_of(bytes);
}

/* The word's other bytes may belong to someone else, so they are not written. */
static void poke(uintptr_t word, uint8_t bytes, uint64_t value)
{
	if (bytes == 0xff)
		*(volatile uint64_t *)word = value;
	for (unsigned int n = 0; bytes != 0xff && n < WORD; n++)
		if (bytes >> n & 1)
			((volatile uint8_t *)word)[n] = (uint8_t)(value >> 8 * n);
}

static bool overlaps(const struct kconc_piece *piece, uintptr_t word, uint8_t bytes)
{
	return piece->word == word && (piece->bytes & bytes);
}

static uint32_t *bucket_of(struct kconc_memory *memory, uintptr_t word)
{
	return &memory->buckets[(word / WORD ^ word >> 13) % KCONC_HISTORY_BUCKETS];
}

static void close_all_windows(struct kconc_memory *memory)
{
	for (int thread = 0; thread < KCONC_MEMORY_THREADS; thread++)
		memory->views[thread].window = memory->clock;
}

static RARE void drop_history(struct kconc_memory *memory)
{
	memory->version_count = 0;
	for (int bucket = 0; bucket < KCONC_HISTORY_BUCKETS; bucket++)
		memory->buckets[bucket] = 0;
	close_all_windows(memory);
}

void kconc_memory_init(struct kconc_memory *memory)
{
	memory->clock = memory->full_buffers = memory->full_histories = 0;
	memory->lost_update = false;
	memory->unsettled_thread = 0;
	memory->unsettled_held = memory->unsettled_versions = 0;
	for (int thread = 0; thread < KCONC_MEMORY_THREADS; thread++) {
		memory->views[thread].held_count = 0;
		memory->views[thread].parked = false;
	}
	drop_history(memory);
}

static void make_room(struct kconc_memory *memory, uint32_t words)
{
	if (memory->version_count + words > KCONC_HISTORY_WORDS) {
		memory->full_histories++;
		drop_history(memory);
	}
}

static void add_version(struct kconc_memory *memory, int thread, const struct kconc_piece *piece)
{
	uint32_t *bucket = bucket_of(memory, piece->word);
	struct kconc_version *version = &memory->versions[memory->version_count++];

	version->piece = *piece;
	version->time = memory->clock;
	version->seen_by = 1u << thread;
	version->older = *bucket;
	*bucket = memory->version_count;
}

static void remove_held(struct kconc_memory *memory, int thread, uint32_t index)
{
	struct kconc_view *view = &memory->views[thread];
	uint32_t tag = view->held[index].tag;

	view->held_count--;
	for (uint32_t later = index; later < view->held_count; later++)
		view->held[later] = view->held[later + 1];
	for (uint32_t other = 0; other < view->held_count; other++)
		if (view->held[other].tag == tag)
			return;
	if (memory->on_commit)
		memory->on_commit(memory, thread, tag);
}

static void uncover(struct kconc_piece *piece)
{
	/* Read again: code that we do not watch may have stored here since. */
	piece->value = peek(piece->word, piece->bytes);
	poke(piece->word, piece->bytes, piece->beneath);
}

static void cover(struct kconc_piece *piece)
{
	piece->beneath = peek(piece->word, piece->bytes);
	poke(piece->word, piece->bytes, piece->value);
}

/* A store that we did not see replaced this parked update; writing it now would lose that. */
static bool is_replaced(const struct kconc_piece *piece)
{
	return piece->atomic && peek(piece->word, piece->bytes) != piece->beneath;
}

/* Write a parked thread's store to memory, beneath those that the running thread holds. */
static bool write_beneath(struct kconc_memory *memory, struct kconc_piece *piece)
{
	struct kconc_view *running = NULL;
	bool replaced;

	for (int thread = 0; thread < KCONC_MEMORY_THREADS; thread++)
		if (!memory->views[thread].parked && memory->views[thread].held_count)
			running = &memory->views[thread];
	for (uint32_t index = running ? running->held_count : 0; index--;)
		if (running->held[index].word == piece->word)
			uncover(&running->held[index]);
	replaced = is_replaced(piece);
	if (replaced)
		memory->lost_update = true;
	else
		cover(piece);
	for (uint32_t index = 0; running && index < running->held_count; index++)
		if (running->held[index].word == piece->word)
			cover(&running->held[index]);
	return !replaced;
}

/* Coherence: the oldest held store that must commit before this one, or else this one. */
static uint32_t first_in_line(const struct kconc_view *view, uint32_t index)
{
	for (uint32_t older = index; older--;)
		if (overlaps(&view->held[older], view->held[index].word, view->held[index].bytes))
			index = older;
	return index;
}

static RARE void publish(struct kconc_memory *memory, int thread, uint32_t index)
{
	struct kconc_view *view = &memory->views[thread];

	if (!view->parked || write_beneath(memory, &view->held[index])) {
		make_room(memory, 1);
		memory->clock++;
		add_version(memory, thread, &view->held[index]);
	}
	remove_held(memory, thread, index);
}

/* Only one thread holds read-modify-writes to a word, so these need claim nothing in turn. */
static void claim_word(struct kconc_memory *memory, int thread, uintptr_t word, uint8_t bytes)
{
	for (int other = 0; other < KCONC_MEMORY_THREADS; other++) {
		const struct kconc_view *view = &memory->views[other];

		for (uint32_t index = other == thread ? 0 : view->held_count; index--;)
			if (view->held[index].atomic && overlaps(&view->held[index], word, bytes)) {
				publish(memory, other, first_in_line(view, index));
				index = view->held_count;
			}
	}
}

void kconc_memory_claim(struct kconc_memory *memory, int thread, const void *address, size_t size)
{
	for_each_word(word, address, size)
		claim_word(memory, thread, word, bytes_in(word, address, size));
}

/* Take one step towards committing a held store. */
static RARE void commit_next(struct kconc_memory *memory, int thread, uint32_t index)
{
	const struct kconc_view *view = &memory->views[thread];

	index = first_in_line(view, index);
	claim_word(memory, thread, view->held[index].word, view->held[index].bytes);
	publish(memory, thread, index);
}

static void commit_range(struct kconc_memory *memory, int thread, const void *address, size_t size)
{
	const struct kconc_view *view = &memory->views[thread];

	for (uint32_t index = view->held_count; index--;)
		if (view->held[index].bytes & bytes_in(view->held[index].word, address, size)) {
			commit_next(memory, thread, index);
			index = view->held_count;
		}
}

bool kconc_memory_commit(struct kconc_memory *memory, int thread, uint32_t tag)
{
	struct kconc_view *view = &memory->views[thread];
	bool found = false;

	for (uint32_t index = 0; index < view->held_count; index++)
		if (view->held[index].tag == tag) {
			commit_next(memory, thread, index);
			found = true;
			index = (uint32_t)-1;
		}
	return found;
}

void kconc_memory_barrier(struct kconc_memory *memory, int thread, enum kconc_order order)
{
	while (kconc_order_drains(order) && memory->views[thread].held_count)
		commit_next(memory, thread, 0);
	if (order == KCONC_GRACE_PERIOD)
		close_all_windows(memory);
	else if (kconc_order_closes(order))
		memory->views[thread].window = memory->clock;
}

struct reading {
	struct kconc_read read;
	uint32_t time;	/* when the newest store that it read committed */
	bool looking;	/* leave no mark */
};

/* Returns the bytes that the thread's own buffer supplies. */
static uint8_t forward(const struct kconc_view *view, uintptr_t word, uint8_t bytes,
		       struct kconc_read *read)
{
	uint8_t forwarded = 0;

	for (uint32_t index = 0; index < view->held_count; index++)
		if (overlaps(&view->held[index], word, bytes)) {
			forwarded |= view->held[index].bytes & bytes;
			read->source = view->held[index].tag;
			if (view->held[index].after > read->time)
				read->time = view->held[index].after;
		}
	return forwarded;
}

/* Read one word's part of a load, undoing up to @age stores to it. */
static uint64_t read_word(struct kconc_memory *memory, const struct kconc_access *load,
			  uintptr_t word, uint32_t age, struct reading *reading)
{
	const struct kconc_view *view = &memory->views[load->thread];
	uint8_t wanted = bytes_in(word, load->address, load->size);
	uint64_t value = peek(word, wanted);
	uint8_t forwarded = forward(view, word, wanted, &reading->read);
	uint32_t undone = 0;

	wanted &= (uint8_t)~forwarded;
	for (uint32_t at = *bucket_of(memory, word); at && wanted;) {
		struct kconc_version *version = &memory->versions[at - 1];
		uint64_t bits = bits_of(version->piece.bytes & wanted);
		bool intact = !((value ^ version->piece.value) & bits);

		at = version->older;
		if (!overlaps(&version->piece, word, wanted))
			continue;
		if (undone < age && !forwarded && intact && version->time > view->window &&
		    version->time > load->after && !(version->seen_by >> load->thread & 1)) {
			value = (value & ~bits) | (version->piece.beneath & bits);
			undone++;
			continue;
		}
		age = 0;
		if (!reading->looking)
			version->seen_by |= 1u << load->thread;
		wanted &= (uint8_t)~version->piece.bytes;
		/* Code that we do not watch wrote here since, at a time that we do not know. */
		if (!intact) {
			reading->time = memory->clock;
		} else if (version->time > reading->time) {
			reading->time = version->time;
			if (!forwarded)
				reading->read.source = version->piece.tag;
		}
	}
	if (undone > reading->read.age)
		reading->read.age = undone;
	return value;
}

static struct reading read_words(struct kconc_memory *memory, const struct kconc_access *load,
				 uint32_t age, uint8_t *out, bool looking)
{
	struct reading reading = { { KCONC_NO_TAG, 0, load->after }, 0, looking };

	for_each_word(word, load->address, load->size) {
		uint64_t value = read_word(memory, load, word, age, &reading);
		uint8_t wanted = bytes_in(word, load->address, load->size);

		for (unsigned int n = 0; out && n < WORD; n++)
			if (wanted >> n & 1)
				*out++ = (uint8_t)(value >> 8 * n);
	}
	if (reading.time > reading.read.time)
		reading.read.time = reading.time;
	return reading;
}

struct kconc_read kconc_memory_look(struct kconc_memory *memory, const struct kconc_access *load,
				    uint32_t age, void *bytes)
{
	return read_words(memory, load, age, bytes, true).read;
}

struct kconc_read kconc_memory_load(struct kconc_memory *memory, const struct kconc_access *load,
				    uint32_t age, void *bytes)
{
	struct kconc_view *view = &memory->views[load->thread];
	struct reading reading = { { KCONC_NO_TAG, 0, 0 }, 0, false };

	if (load->size <= KCONC_MAX_ACCESS)
		reading = read_words(memory, load, age, bytes, false);
	/* A load is no older than the store that gave it its address. */
	if (load->dependency && reading.read.time > view->window)
		view->window = reading.read.time;
	if (kconc_order_closes(load->order) || load->size > KCONC_MAX_ACCESS)
		view->window = memory->clock;
	return reading.read;
}

bool kconc_memory_store(struct kconc_memory *memory, const struct kconc_access *store, bool hold)
{
	struct kconc_view *view = &memory->views[store->thread];
	uint32_t words = (uint32_t)((uintptr_t)store->address % WORD + store->size + WORD - 1) / WORD;

	if (kconc_order_drains(store->order))
		kconc_memory_barrier(memory, store->thread, KCONC_WMB);
	if (store->size > KCONC_MAX_ACCESS) {
		/* It leaves no version to tell a dependent load how old it may be. */
		kconc_memory_forget(memory, store->address, store->size);
		close_all_windows(memory);
		return false;
	}
	if (kconc_order_is_full(store->order) || !store->size)
		hold = false;
	if (hold && view->held_count + words > KCONC_BUFFER_WORDS) {
		memory->full_buffers++;
		hold = false;
	}
	if (store->atomic) {
		for_each_word(word, store->address, store->size)
			claim_word(memory, store->thread, word, 0xff);
		kconc_memory_load(memory, store, 0, NULL);
	}
	if (!hold) {
		kconc_memory_claim(memory, store->thread, store->address, store->size);
		commit_range(memory, store->thread, store->address, store->size);
		make_room(memory, words);
		memory->clock++;
	}
	for_each_word(word, store->address, store->size) {
		uint8_t bytes = bytes_in(word, store->address, store->size);
		struct kconc_piece piece = {
			word, peek(word, bytes), 0, store->tag, store->after, bytes,
			store->atomic
		};

		if (hold)
			view->held[view->held_count++] = piece;
		else
			add_version(memory, store->thread, &piece);
	}
	memory->unsettled_thread = store->thread;
	*(hold ? &memory->unsettled_held : &memory->unsettled_versions) = words;
	if (kconc_order_closes(store->order))
		view->window = memory->clock;
	return hold;
}

void kconc_memory_settle(struct kconc_memory *memory)
{
	struct kconc_view *view = &memory->views[memory->unsettled_thread];
	struct kconc_piece *piece;

	for (; memory->unsettled_held; memory->unsettled_held--) {
		piece = &view->held[view->held_count - memory->unsettled_held];
		piece->value = peek(piece->word, piece->bytes);
	}
	for (; memory->unsettled_versions; memory->unsettled_versions--) {
		piece = &memory->versions[memory->version_count - memory->unsettled_versions].piece;
		piece->value = peek(piece->word, piece->bytes);
	}
}

void kconc_memory_park(struct kconc_memory *memory, int thread)
{
	struct kconc_view *view = &memory->views[thread];

	for (uint32_t index = view->parked ? 0 : view->held_count; index--;)
		uncover(&view->held[index]);
	view->parked = true;
}

void kconc_memory_resume(struct kconc_memory *memory, int thread)
{
	struct kconc_view *view = &memory->views[thread];

	for (uint32_t index = 0; view->parked && index < view->held_count;)
		if (is_replaced(&view->held[index])) {
			memory->lost_update = true;
			remove_held(memory, thread, index);
		} else {
			cover(&view->held[index++]);
		}
	view->parked = false;
}

/* Whether memory shows, or should show, another held store in the place of this parked one's. */
static bool is_masked(const struct kconc_memory *memory, int thread, uint32_t index)
{
	const struct kconc_piece *piece = &memory->views[thread].held[index];

	for (int other = 0; other < KCONC_MEMORY_THREADS; other++) {
		const struct kconc_view *view = &memory->views[other];

		for (uint32_t at = 0; !view->parked && at < view->held_count; at++)
			if (overlaps(&view->held[at], piece->word, piece->bytes))
				return true;
	}
	return first_in_line(&memory->views[thread], index) != index;
}

bool kconc_memory_is_void(const struct kconc_memory *memory)
{
	for (int thread = 0; thread < KCONC_MEMORY_THREADS; thread++) {
		const struct kconc_view *view = &memory->views[thread];

		for (uint32_t index = 0; view->parked && index < view->held_count; index++)
			if (is_replaced(&view->held[index]) && !is_masked(memory, thread, index))
				return true;
	}
	return memory->lost_update;
}

static void forget_piece(struct kconc_piece *piece, const void *address, size_t size)
{
	piece->bytes &= (uint8_t)~bytes_in(piece->word, address, size);
}

void kconc_memory_forget(struct kconc_memory *memory, const void *address, size_t size)
{
	for (int thread = 0; thread < KCONC_MEMORY_THREADS; thread++)
		commit_range(memory, thread, address, size);

	if (size / WORD > memory->version_count) {
		for (uint32_t index = 0; index < memory->version_count; index++)
			forget_piece(&memory->versions[index].piece, address, size);
		return;
	}
	for_each_word(word, address, size)
		for (uint32_t at = *bucket_of(memory, word); at; at = memory->versions[at - 1].older)
			forget_piece(&memory->versions[at - 1].piece, address, size);
}
