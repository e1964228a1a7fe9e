#include "accesses.h"

#include <stdlib.h>

bool pairs_add(struct pairs *pairs, int32_t first, int32_t second)
{
	if (pairs->count == pairs->capacity) {
		size_t capacity = 2 * pairs->capacity + 64;
		struct pair *items = realloc(pairs->items, capacity * sizeof(*items));

		if (!items)
			return false;
		pairs->items = items;
		pairs->capacity = capacity;
	}
	pairs->items[pairs->count++] = (struct pair){ first, second };
	return true;
}

void pairs_deinit(struct pairs *pairs)
{
	free(pairs->items);
	*pairs = (struct pairs){ 0 };
}
