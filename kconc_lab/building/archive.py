"""A built kernel as one file, for machines that build none. docs/formats.md has the format."""

import json
import os
import shutil
import stat
import uuid
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from kconc_lab.building import imported, tools
from kconc_lab.building.builder import kernel_named
from kconc_lab.building.cache import drafted, file_digest, locked
from kconc_lab.building.imported import HEADER, Header
from kconc_lab.building.kernel import Kernel
from kconc_lab.building.plugin import clang_version
from kconc_lab.building.recipe import DEFAULT_NAME
from kconc_lab.core.errors import InputError
from kconc_lab.core.records import Format, from_record
from kconc_lab.system.names import checked_name
from kconc_lab.system.progress import progress_bar, say

_FORMAT = Format(
    "a kernel archive", "Copy it again, or make one with `kconc kernel export`.", "kconc-kernel"
)
_MAX_FILES = 200_000
_MAX_BYTES = 8 << 30
_MAX_JSON_BYTES = 16 << 20
_MAX_DEPTH = 32
# What zipfile and our own checks raise for bad content. RuntimeError means encrypted.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, RuntimeError)


def export_kernel(file: str | os.PathLike[str], *, name: str = DEFAULT_NAME) -> Kernel:
    """Write the kernel of this name to a new file, building it first if need be."""
    path = Path(file)
    if os.path.lexists(path):
        raise InputError(f"{path} is there already. Remove it, or name another file.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}. Name a file in a folder that you may write in.")
    kernel = kernel_named(name)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as stream:
            pack_kernel(kernel, stream)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    return kernel


def pack_kernel(kernel: Kernel, stream: BinaryIO) -> None:
    header = Header(kernel.hash, imported.runtime_digest(), clang_version())
    files = sorted(path for path in kernel.folder.rglob("*") if path.is_file())
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
        progress_bar("Packing the kernel", len(files), "files", delay=1) as bar,
    ):
        archive.writestr(HEADER, json.dumps(_FORMAT.header | asdict(header)))
        for path in files:
            archive.write(path, path.relative_to(kernel.folder.parent))
            bar.update()


def import_kernel(file: str | os.PathLike[str], *, name: str = DEFAULT_NAME) -> Kernel:
    """Put an exported kernel in the cache under a name. A refused file changes nothing.

    The file holds a compiler plug-in that runs on this machine: trust it as you would a program.
    """
    path = Path(file)
    checked_name(name, "kernel")
    tools.require(tools.TO_COMPILE)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name one that `kconc kernel export` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            header = _read_header(archive, path)
            _check_members(archive.infolist(), header)
            entry = imported.imports_folder() / file_digest(path)
            with locked(entry, "a kernel from the same archive"):
                if not entry.exists():
                    _unpack(archive, header, entry)
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, cut short or not a kernel archive: {error}. {_FORMAT.advice}"
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot unpack {path} in {imported.imports_folder()}: {error.strerror}. "
            "Check the file, the folder's permissions and the room left."
        ) from None
    imported.remember(name, entry)
    if header.compiler != clang_version():
        say(
            f"This kernel was built with {header.compiler!r}, and this machine has "
            f"{clang_version()!r}. If kernel scenarios do not compile, install the former."
        )
    return Kernel(entry / header.hash)


def _read_header(archive: zipfile.ZipFile, path: Path) -> Header:
    for member in archive.infolist():
        # zipfile bounds the memory of only these two.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{member.filename!r} is compressed by an unknown method")
    if HEADER not in archive.namelist():
        raise ValueError(f"it has no {HEADER}")
    with archive.open(HEADER) as stream:
        header = from_record(Header, _FORMAT.parse(stream.read(_MAX_JSON_BYTES), path))
    if header.runtime != imported.runtime_digest():
        raise InputError(
            f"{path} was built by another release of kconc-lab, whose guest this one cannot "
            "drive. Install the same release on both machines, and export it again."
        )
    return header


def _check_members(members: list[zipfile.ZipInfo], header: Header) -> None:
    if len(members) > _MAX_FILES or sum(member.file_size for member in members) > _MAX_BYTES:
        raise ValueError(f"it holds over {_MAX_FILES} files or {_MAX_BYTES >> 30} GiB")
    if len({member.filename for member in members}) < len(members):
        raise ValueError("it holds two files of one name")
    for member in members:
        name = member.filename
        top, *parts = name.split("/")
        inside = top == header.hash and 0 < len(parts) <= _MAX_DEPTH
        if name != HEADER and not (inside and {"", ".", ".."}.isdisjoint(parts)):
            raise ValueError(f"{name!r:.200} is no file of the kernel's folder")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
            raise ValueError(f"{name!r:.200} is not a regular file")
        if name in (HEADER, f"{top}/manifest.json") and member.file_size > _MAX_JSON_BYTES:
            raise ValueError(f"{name} is too large")


def _unpack(archive: zipfile.ZipFile, header: Header, entry: Path) -> None:
    members = archive.infolist()
    if (size := sum(member.file_size for member in members)) > shutil.disk_usage(entry.parent).free:
        raise InputError(
            f"the kernel needs {size >> 20} MiB in {entry.parent}. Make room, or set KCONC_CACHE."
        )
    with (
        drafted(entry) as draft,
        progress_bar("Unpacking the kernel", len(members), "files", delay=1) as bar,
    ):
        try:
            for member in members:
                # It checks each file's CRC and size, and takes no mode or owner from the archive.
                archive.extract(member, draft)
                bar.update()
            _check_whole(Kernel(draft / header.hash))
        except BaseException:
            shutil.rmtree(draft)
            raise


def _check_whole(kernel: Kernel) -> None:
    for part in (kernel.vmlinux, kernel.initramfs, kernel.agent, kernel.tree):
        if not part.exists():
            raise ValueError(f"it has no {part.name}")
    try:
        _ = kernel.recipe, kernel.module_flags, kernel.dropped, kernel.reverts
        if not kernel.release.isprintable():
            raise ValueError
    except (OSError, ValueError, KeyError, TypeError):
        raise ValueError("its manifest.json cannot be read") from None
