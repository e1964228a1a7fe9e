"""The cache's primitives: content hashes, locks, and folders that appear whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from kconc_lab.core.errors import SetupError
from kconc_lab.system.progress import say


def digest(*parts: str) -> str:
    """Hash some strings into a name for a cache entry."""
    return xxhash.xxh3_64_hexdigest("\0".join(parts).encode(errors="surrogateescape"))


def file_digest(path: Path) -> str:
    """Hash a file's content."""
    state = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def files_under(folder: Path) -> list[Path]:
    """List one of our own folders in a fixed order, less editors' hidden files."""
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def folder_digest(folder: Path) -> str:
    """Hash the names and contents of one of our own folders."""
    return digest(*(f"{p.relative_to(folder)} {file_digest(p)}" for p in files_under(folder)))


@contextmanager
def locked(entry: Path, what: str) -> Iterator[int]:
    """Hold the lock on a cache entry. A child that inherits the descriptor holds it too."""
    import fcntl  # Windows lacks it, and must get as far as saying that guests need Linux.

    nearest = next(folder for folder in entry.parents if os.access(folder, os.F_OK))
    if not os.access(nearest, os.W_OK):
        raise SetupError(
            f"this needs a new entry in the cache, and you cannot write in {nearest}. Ask its "
            "owner to import the kernel, or set KCONC_CACHE to a folder of your own."
        )
    entry.parent.mkdir(parents=True, exist_ok=True)
    with entry.with_name(f"{entry.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process, which is building {what}.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


@contextmanager
def drafted(entry: Path) -> Iterator[Path]:
    """Fill a folder under another name, and rename it on success. Call with a lock held."""
    draft = entry.with_name(f"{entry.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(entry)
