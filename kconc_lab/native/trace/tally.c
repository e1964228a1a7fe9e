#include "tally.h"

#include <stdlib.h>

bool tally_init(struct tally *tally, size_t capacity)
{
	tally->slots = calloc(capacity, sizeof(*tally->slots));
	tally->capacity = capacity;
	tally->used = 0;
	return tally->slots;
}

void tally_deinit(struct tally *tally)
{
	free(tally->slots);
}

static struct tally_slot *tally_find(const struct tally *tally, uint64_t key)
{
	size_t index = (size_t)(key * 0x9e3779b97f4a7c15u >> 32);

	for (;; index++) {
		struct tally_slot *slot = &tally->slots[index & (tally->capacity - 1)];

		if (!slot->count || slot->key == key)
			return slot;
	}
}

static bool tally_grow(struct tally *tally)
{
	struct tally larger;

	if (!tally_init(&larger, tally->capacity * 4))
		return false;
	for (size_t index = 0; index < tally->capacity; index++)
		if (tally->slots[index].count)
			*tally_find(&larger, tally->slots[index].key) = tally->slots[index];
	larger.used = tally->used;
	tally_deinit(tally);
	*tally = larger;
	return true;
}

uint32_t tally_add(struct tally *tally, uint64_t key)
{
	struct tally_slot *slot;

	if (tally->used * 2 >= tally->capacity && !tally_grow(tally))
		return 0;
	slot = tally_find(tally, key);
	tally->used += !slot->count;
	slot->key = key;
	return ++slot->count;
}

static uint64_t key_at(const int8_t *thread, const uint32_t *site, int32_t row)
{
	return (uint64_t)thread[row] << 32 | site[row];
}

bool count_repeats(const int8_t *thread, const uint32_t *site, const int32_t *rows, size_t count,
		   int32_t *repeats)
{
	struct tally tally;
	bool fits = tally_init(&tally, 256);

	for (size_t index = 0; fits && index < count; index++) {
		repeats[index] = (int32_t)tally_add(&tally, key_at(thread, site, rows[index]));
		fits = repeats[index];
	}
	for (size_t index = 0; fits && index < count; index++) {
		int32_t total = (int32_t)tally_find(&tally, key_at(thread, site, rows[index]))->count;
		int32_t earlier = repeats[index] - 1, later = total - repeats[index];

		repeats[index] = earlier < later ? earlier : later;
	}
	tally_deinit(&tally);
	return fits;
}
