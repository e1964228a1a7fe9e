"""The cache's primitives: content hashes, locks, and folders that appear whole."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import xxhash

from kconc_lab.core.errors import SetupError
from kconc_lab.system.locks import exclusive
from kconc_lab.system.progress import say


def digest(*parts: str) -> str:
    """Hash some strings into a name for a cache entry."""
    return xxhash.xxh3_64_hexdigest("\0".join(parts).encode(errors="surrogateescape"))


def file_digest(path: Path) -> str:
    """Hash a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def files_under(folder: Path) -> list[Path]:
    """List one of our own folders in a fixed order, less editors' hidden files."""
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def folder_digest(folder: Path) -> str:
    """Hash the names and contents of one of our own folders."""
    return digest(*(f"{p.relative_to(folder)} {file_digest(p)}" for p in files_under(folder)))


@contextmanager
def locked(entry: Path, what: str) -> Iterator[int]:
    """Hold the lock on a cache entry. A child that inherits the descriptor holds it too."""
    nearest = next(folder for folder in entry.parents if os.access(folder, os.F_OK))
    if not os.access(nearest, os.W_OK):
        raise SetupError(
            f"this needs a new entry in the cache, and you cannot write in {nearest}. Ask its "
            "owner to import the kernel, or set KCONC_CACHE to a folder of your own."
        )
    entry.parent.mkdir(parents=True, exist_ok=True)
    waiting = partial(say, f"Waiting for another process, which is building {what}.")
    with exclusive(entry.with_name(f"{entry.name}.lock"), waiting, create=True) as descriptor:
        yield descriptor


@contextmanager
def drafted(entry: Path) -> Iterator[Path]:
    """Fill a folder under another name, and rename it on success. Call with a lock held."""
    draft = entry.with_name(f"{entry.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(entry)
