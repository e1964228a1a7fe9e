import random
import struct

import xxhash

from kconc_lab.native._segments import lib


def test_words_hash_as_their_little_endian_bytes():
    generator = random.Random(1)
    for count in range(12):
        words = [generator.getrandbits(64) for _ in range(count)]
        expected = xxhash.xxh64_intdigest(struct.pack(f"<{count}Q", *words))
        assert lib.xxh64_words(words, count) == expected
