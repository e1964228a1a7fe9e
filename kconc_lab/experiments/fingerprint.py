"""Telling whether a user's strategy or metric has been edited, so that no stale trial is reused."""

import inspect
import types
from collections.abc import Iterator

import xxhash

from kconc_lab.core.files import read_text
from kconc_lab.strategies.registry import file_of

_PLAIN = (bool, int, float, str, bytes, tuple, list, dict, type(None))


def digest(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(value).encode(errors="replace"))


def fingerprint(chosen: object) -> str:
    """Cover a whole FILE.py, or an object's code and what that uses of its own module."""
    if isinstance(chosen, str):
        file = file_of(chosen)
        return digest(read_text(file, "Python file")) if file else ""
    return digest(list(_parts(chosen, getattr(chosen, "__module__", ""), set())))


def _parts(value: object, module: str, seen: set[int]) -> Iterator[object]:
    value = getattr(value, "__func__", None) or getattr(value, "fget", None) or value
    if isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif id(value) in seen or getattr(value, "__module__", None) != module:
        yield getattr(value, "__qualname__", type(value).__qualname__)
    elif isinstance(value, types.FunctionType):
        seen.add(id(value))
        used = inspect.getclosurevars(value).nonlocals
        for code in _codes(value.__code__):
            yield code.co_code, code.co_names, value.__defaults__
            used = {**used, **{n: value.__globals__.get(n) for n in code.co_names}}
            for constant in code.co_consts:
                yield from _parts(constant, module, seen)
        for other in used.values():
            yield from _parts(other, module, seen)
    else:
        seen.add(id(value))
        parents = value.__bases__ if isinstance(value, type) else (type(value),)
        members = getattr(value, "__dict__", {}).items()
        own = (m for name, m in members if not name.startswith("__") or inspect.isfunction(m))
        for other in (*parents, *own):
            yield from _parts(other, module, seen)


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)
