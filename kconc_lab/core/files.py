"""Reading what users wrote, and writing so that nothing is lost."""

import codecs
import os
import re
import uuid
from pathlib import Path

from kconc_lab.core.errors import InputError

MAX_TEXT_BYTES = 16 << 20

File = str | os.PathLike[str]


def read_text(path: Path, what: str, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a text file however it was saved: any line ending, with or without a BOM."""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    return text_of(raw, str(path), what, limit)


def text_of(raw: bytes, origin: str, what: str, limit: int = MAX_TEXT_BYTES) -> str:
    """Check and decode what was read, up to a byte past the limit."""
    if len(raw) > limit:
        raise InputError(f"{origin} is over {limit >> 20} MiB. Is it really a {what}?")
    text = decoded(raw)
    if "\0" in text:
        raise InputError(f"{origin} is not text. Is it really a {what}?")
    return re.sub(r"\r\n?", "\n", text)


def decoded(raw: bytes) -> str:
    """Guess the encoding: UTF-16 with a BOM, UTF-8, or else that of Windows in the West."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def check_writable(path: Path, unless_same_as: Path) -> None:
    """Refuse an output path now, rather than after the work that was to be saved in it."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}. Name a file in a folder that exists.")
    if path.exists() and unless_same_as.exists() and path.samefile(unless_same_as):
        raise InputError(f"saving to {path} would overwrite the input. Name another file.")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a reader or a crash sees all of it or none."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_if_changed(path: Path, content: bytes) -> None:
    """Leave an equal file's time alone, so that make rebuilds nothing for it."""
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
