"""The time spent on work that a process does once and keeps, such as reading a kernel's DWARF."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_spent = threading.local()


def one_off_seconds() -> float:
    """Return this thread's total so far."""
    return getattr(_spent, "seconds", 0.0)


@contextmanager
def one_off() -> Iterator[None]:
    """Count a block, or a decorated function, as such work. These may nest."""
    before, started = one_off_seconds(), time.perf_counter()
    try:
        yield
    finally:
        _spent.seconds = before + time.perf_counter() - started
