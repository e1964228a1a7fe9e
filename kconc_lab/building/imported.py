"""Kernels that came from an archive. Using one needs no source, and writes nothing.

In the cache, imported/DIGEST holds what the archive with that digest held, and
imported/NAME.json says which of them a name stands for.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kconc_lab.building.cache import digest, folder_digest
from kconc_lab.building.kernel import Kernel
from kconc_lab.core.errors import SetupError
from kconc_lab.core.files import write_atomically
from kconc_lab.core.records import from_record
from kconc_lab.system.names import checked_name
from kconc_lab.system.paths import bundled, cache_folder

HEADER = "kconc-kernel.json"


@dataclass(frozen=True)
class Header:
    """An archive's description of its kernel, whose files are in a folder called `hash`."""

    hash: str
    runtime: str
    compiler: str

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{16}", self.hash):
            raise ValueError("its kernel's hash is not 16 hexadecimal digits")


def runtime_digest() -> str:
    """Hash our own code in a kernel, whose binary layouts the host must share."""
    return digest(folder_digest(bundled("kernel")), folder_digest(bundled("llvm-pass")))


def imports_folder() -> Path:
    """Return the part of the cache that holds imported kernels."""
    return cache_folder() / "imported"


def _link(name: str) -> Path:
    return imports_folder() / f"{checked_name(name, 'kernel')}.json"


def find(name: str) -> Kernel | None:
    """Return the kernel that was imported under a name, if any was."""
    if not _link(name).exists():
        return None
    problem = "is damaged"
    with suppress(OSError, ValueError, KeyError, TypeError):
        entry = imports_folder() / json.loads(_link(name).read_bytes())["archive"]
        header = from_record(Header, json.loads((entry / HEADER).read_bytes()))
        if header.runtime != runtime_digest():
            problem = "was built by another release of kconc-lab"
        elif (kernel := Kernel(entry / header.hash)).vmlinux.exists():
            return kernel
    raise SetupError(
        f"the imported kernel {name} in {imports_folder()} {problem}. Import one that this "
        f"release exported, or build your own with `kconc build --reset --name {name}`."
    )


def remember(name: str, entry: Path) -> None:
    """Make a name stand for an unpacked archive, ahead of any recipe of that name."""
    write_atomically(_link(name), json.dumps({"format": 1, "archive": entry.name}).encode())


def forget(name: str) -> None:
    """Give a name back to its recipe."""
    _link(name).unlink(missing_ok=True)
