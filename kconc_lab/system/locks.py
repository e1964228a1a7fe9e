"""Locks between processes, which end with their holders."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def exclusive(
    path: Path, if_busy: Callable[[], None] = lambda: None, *, create: bool = False
) -> Iterator[int]:
    """Lock a file or a folder. If another holds it, call `if_busy`, which may raise, and wait.

    Yield the descriptor: a child that inherits it holds the lock too. `create` makes a file.
    """
    import fcntl  # Windows lacks it, and must get as far as saying that guests need Linux.

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT if create else os.O_RDONLY, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if_busy()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)
