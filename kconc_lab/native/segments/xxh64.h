/* XXH64, from its specification. cffi reads the headers in this folder too. */
#ifndef KCONC_SEGMENTS_XXH64_H
#define KCONC_SEGMENTS_XXH64_H

#include <stddef.h>
#include <stdint.h>

/* Hashes the words' little-endian bytes, with seed 0. */
uint64_t xxh64_words(const uint64_t *words, size_t count);

#endif
