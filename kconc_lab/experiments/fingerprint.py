"""Hashes of code, which differ if the code might behave differently."""

import io
import re
import types
from pathlib import Path
from typing import Any

import cloudpickle
import xxhash

from kconc_lab.building.cache import file_digest
from kconc_lab.core.files import read_text
from kconc_lab.strategies.registry import file_of

PACKAGE = Path(__file__).resolve().parent.parent

_CLASS_ID = re.compile("[0-9a-f]{32}")
_CODE_PARTS = (
    *("code", "consts", "names", "varnames", "freevars", "cellvars", "exceptiontable"),
    *("name", "flags", "argcount", "posonlyargcount", "kwonlyargcount"),
)


def digest(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(value).encode(errors="backslashreplace"))


def fingerprint(chosen: object) -> str:
    """Cover the text of a FILE.py, or all of an object that a worker is sent.

    What the worker then imports or reads is left to inputs.py.
    """
    if isinstance(chosen, str):
        file = file_of(chosen)
        return digest(read_text(file, "Python file")) if file else ""
    _StablePickler(stream := io.BytesIO()).dump(chosen)
    return xxhash.xxh3_128_hexdigest(stream.getvalue())


def package_fingerprint() -> str:
    """Cover kconc-lab itself, whose version stays the same while a checkout is edited."""
    files = (file for file in PACKAGE.rglob("*") if file.suffix in (".py", ".so", ".pyd"))
    return digest([file_digest(file) for file in sorted(files)])


class _StablePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what differs when the same cell runs again. Its pickles cannot be loaded."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self._sets: dict[int, tuple[int, object]] = {}

    def persistent_id(self, thing: object) -> object:
        # Equal strings may be one object or two, and their order in a set varies by process.
        if type(thing) is str:
            return int(digest(thing), 16)
        if type(thing) in (set, frozenset):
            assert isinstance(thing, set | frozenset)
            if id(thing) in self._sets:
                return (self._sets[id(thing)][0],)
            self._sets[id(thing)] = len(self._sets), thing
            return type(thing) is set, sorted(thing, key=repr)
        return None

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, types.CodeType):
            return tuple, ([getattr(thing, f"co_{part}") for part in _CODE_PARTS],)
        reduced = super().reducer_override(thing)
        if reduced is NotImplemented:
            return reduced
        make, arguments, *rest = reduced
        if isinstance(thing, type):
            # cloudpickle gives each class a random id, last but one.
            if len(arguments) > 1 and _CLASS_ID.fullmatch(str(arguments[-2])):
                arguments = (*arguments[:-2], arguments[-1])
        elif rest:
            # These are whichever submodules this process happens to have imported.
            rest[0][1].pop("_cloudpickle_submodules", None)
        return make, arguments, *rest
