#include "conflicts.h"

#include <stdlib.h>
#include <string.h>

struct group {
	uint64_t address;
	uint32_t size;
	int32_t first;
};

static bool are_alike(const struct accesses *events, const uint16_t *owner, size_t one, size_t other)
{
	return events->address[one] == events->address[other] &&
	       events->size[one] == events->size[other] &&
	       events->role[one] == events->role[other] && owner[one] == owner[other];
}

/* Open addressing, at most half full. Returns how many groups there are, or -1. */
static long find_groups(const struct accesses *events, const uint16_t *owner,
			const struct conflicts *found)
{
	size_t capacity = 2;
	int32_t *table;
	long count = 0;

	while (capacity < 2 * events->count)
		capacity *= 2;
	if (!(table = malloc(capacity * sizeof(*table))))
		return -1;
	memset(table, TRACE_NONE, capacity * sizeof(*table));
	for (size_t event = 0; event < events->count; event++) {
		uint64_t key = events->address[event] + ((uint64_t)owner[event] << 40) +
			       ((uint64_t)events->size[event] << 20);
		size_t slot = (size_t)(key * 0x9e3779b97f4a7c15u >> 40) & (capacity - 1);

		found->group[event] = TRACE_NONE;
		found->meets[event] = 0;
		if (!(events->role[event] & (ROLE_READS | ROLE_WRITES)))
			continue;
		while (table[slot] != TRACE_NONE && !are_alike(events, owner, (size_t)table[slot], event))
			slot = (slot + 1) & (capacity - 1);
		if (table[slot] == TRACE_NONE) {
			table[slot] = (int32_t)event;
			count++;
		}
		found->group[event] = table[slot];
		found->last[table[slot]] = (int32_t)event;
	}
	free(table);
	return count;
}

static int by_address(const void *left, const void *right)
{
	const struct group *one = left, *other = right;

	if (one->address != other->address)
		return one->address < other->address ? -1 : 1;
	return one->first - other->first;
}

static bool sweep(const struct group *groups, size_t count, const uint8_t *role,
		  const uint16_t *owner, uint8_t *meets, struct pairs *pairs)
{
	for (const struct group *low = groups; low < groups + count; low++)
		for (const struct group *high = low + 1;
		     high < groups + count && high->address - low->address < low->size; high++) {
			int32_t one = low->first, other = high->first;

			if (owner[one] == owner[other] || !((role[one] | role[other]) & ROLE_WRITES))
				continue;
			meets[one] |= role[other];
			meets[other] |= role[one];
			if (pairs->count < TRACE_MAX_CONFLICTS && !pairs_add(pairs, one, other))
				return false;
		}
	return true;
}

bool find_conflicts(const struct accesses *events, const uint16_t *owner,
		    const struct conflicts *found, struct pairs *pairs)
{
	long count = find_groups(events, owner, found);
	struct group *groups = count < 0 ? NULL : malloc((size_t)(count + 1) * sizeof(*groups));
	size_t filled = 0;
	bool swept;

	if (!groups)
		return false;
	for (int32_t event = 0; (size_t)event < events->count; event++)
		if (found->group[event] == event)
			groups[filled++] = (struct group){
				events->address[event], events->size[event] + !events->size[event], event
			};
	qsort(groups, filled, sizeof(*groups), by_address);
	swept = sweep(groups, filled, events->role, owner, found->meets, pairs);
	for (size_t event = 0; event < events->count; event++)
		if (found->group[event] != TRACE_NONE)
			found->meets[event] = found->meets[found->group[event]];
	free(groups);
	return swept;
}
