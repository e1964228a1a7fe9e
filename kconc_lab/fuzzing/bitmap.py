"""A set of numbers in a fixed amount of memory."""

from typing import TypeVar

import numpy as np

from kconc_lab.native.structs import Array

BLOCK_BITS = 1 << 24
SEGMENT_BITS = 1 << 27

_Address = TypeVar("_Address", int, Array)


def block_at(address: _Address) -> _Address:
    """Number a block of code. No two calls of KCOV lie within four bytes."""
    return (address >> 2) % BLOCK_BITS


class Bitmap:
    """Numbers that are equal modulo the number of bits count as one."""

    def __init__(self, bits: int) -> None:
        self.bytes = np.zeros(bits // 8, np.uint8)
        self.count = 0

    def load(self, saved: Array) -> None:
        self.bytes[:] = saved
        self.count = int(np.bincount(saved, minlength=256) @ [n.bit_count() for n in range(256)])

    def fresh(self, numbers: Array) -> Array:
        """Give the bits of those numbers that are not in the set, each once."""
        bits = (numbers & (8 * len(self.bytes) - 1)).astype(np.uint32)
        return np.unique(bits[self.bytes[bits >> 3] >> (bits & 7) & 1 == 0])

    def add(self, numbers: Array) -> Array:
        """Add numbers, and give the bits that are new."""
        fresh = self.fresh(numbers)
        np.bitwise_or.at(self.bytes, fresh >> 3, (1 << (fresh & 7)).astype(np.uint8))
        self.count += len(fresh)
        return fresh
