#include "xxh64.h"

#define PRIME1 0x9e3779b185ebca87u
#define PRIME2 0xc2b2ae3d27d4eb4fu
#define PRIME3 0x165667b19e3779f9u
#define PRIME4 0x85ebca77c2b2ae63u
#define PRIME5 0x27d4eb2f165667c5u

#define LANES 4
#define WORD 8

static inline uint64_t rotate(uint64_t value, int bits)
{
	return value << bits | value >> (64 - bits);
}

static inline uint64_t mix(uint64_t lane, uint64_t word)
{
	return rotate(lane + word * PRIME2, 31) * PRIME1;
}

static inline uint64_t converge(const uint64_t lanes[LANES])
{
	uint64_t hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) +
			rotate(lanes[3], 18);

	for (int lane = 0; lane < LANES; lane++)
		hash = (hash ^ mix(0, lanes[lane])) * PRIME1 + PRIME4;
	return hash;
}

static inline uint64_t add_word(uint64_t hash, uint64_t word)
{
	return rotate(hash ^ mix(0, word), 27) * PRIME1 + PRIME4;
}

static inline uint64_t avalanche(uint64_t hash)
{
	hash = (hash ^ hash >> 33) * PRIME2;
	hash = (hash ^ hash >> 29) * PRIME3;
	return hash ^ hash >> 32;
}

uint64_t xxh64_words(const uint64_t *words, size_t count)
{
	uint64_t hash = PRIME5, lanes[LANES] = { PRIME1 + PRIME2, PRIME2, 0, -PRIME1 };
	size_t at = 0;

	if (count >= LANES) {
		while (count - at >= LANES)
			for (int lane = 0; lane < LANES; lane++)
				lanes[lane] = mix(lanes[lane], words[at++]);
		hash = converge(lanes);
	}
	hash += count * WORD;
	while (at < count)
		hash = add_word(hash, words[at++]);
	return avalanche(hash);
}
