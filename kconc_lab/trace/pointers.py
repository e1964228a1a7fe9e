"""Guessing which values are pointers, since a trace has no types."""

import numpy as np

from kconc_lab.native.structs import Array

KERNEL_SPACE = 0xFFFF_8000_0000_0000
OBJECT_BYTES = 4096
"""An access within this many bytes after a pointer is taken to go through it."""

_STATIC_DATA = 0xFFFF_FFFF_8000_0000
_ERROR_CODES = 2**64 - 4096


def is_pointer(values: Array) -> Array:
    return (values >= np.uint64(KERNEL_SPACE)) & (values < np.uint64(_ERROR_CODES))


def is_allocated(value: int) -> bool:
    """Whether it may be an address that the allocator chose, and so differ in another run."""
    return KERNEL_SPACE <= value < _STATIC_DATA
