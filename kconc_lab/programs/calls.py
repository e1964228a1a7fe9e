"""A program's calls, and the resources that pass between them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kconc_lab.programs.types import Resource, Syscall
from kconc_lab.programs.values import Made, Part, Path, Use, Value, replaced

MAX_CALLS = 256
MAX_RACERS = 4


@dataclass(frozen=True)
class Call:
    """`result` is the variable for what it returns. An async call races with the next."""

    syscall: Syscall
    arguments: Value
    result: int | None = None
    is_async: bool = False

    @functools.cached_property
    def parts(self) -> list[Part]:
        """Every value in it. The first holds all the arguments."""
        return list(Part(self.syscall.arguments, self.arguments).walk())

    @functools.cached_property
    def makes(self) -> dict[int, Resource]:
        made = {
            part.value.variable: part.type
            for part in self.parts
            if isinstance(part.value, Made) and isinstance(part.type, Resource)
        }
        if self.result is not None and self.syscall.result:
            made[self.result] = self.syscall.result
        return made

    @functools.cached_property
    def uses(self) -> set[int]:
        return {part.value.variable for part in self.parts if isinstance(part.value, Use)}

    def with_part(self, path: Path, value: Value) -> Call:
        return replace(self, arguments=replaced(self.arguments, path, value))

    def renamed(self, names: dict[int, int]) -> Call:
        call = replace(self, result=names.get(self.result, self.result))  # type: ignore[arg-type]
        for part in self.parts:
            if isinstance(part.value, Use | Made) and part.value.variable in names:
                value = replace(part.value, variable=names[part.value.variable])
                call = call.with_part(part.path, value)
        return call


Calls = tuple[Call, ...]


def new_variables(calls: Iterable[Call]) -> Iterator[int]:
    return itertools.count(1 + max((v for call in calls for v in call.makes), default=-1))


def mended(calls: Iterable[Call]) -> Calls:
    """Put the default for each resource that no earlier call makes."""
    made, whole = set[int](), []
    for call in calls:
        for part in call.parts if call.uses - made else ():
            if isinstance(part.value, Use) and part.value.variable not in made:
                assert isinstance(part.type, Resource)
                call = call.with_part(part.path, part.type.specials[0])
        made |= call.makes.keys()
        whole.append(call)
    return tuple(whole)


def racers(calls: Sequence[Call]) -> range | None:
    """Give the calls that race, if the async ones are a single stretch with a call after it."""
    marked = [n for n, call in enumerate(calls) if call.is_async]
    if not marked or marked[-1] - marked[0] + 1 != len(marked) or len(marked) >= MAX_RACERS:
        return None
    return range(marked[0], marked[-1] + 2) if marked[-1] + 1 < len(calls) else None


def in_sequence(calls: Iterable[Call]) -> Calls:
    return tuple(replace(call, is_async=False) if call.is_async else call for call in calls)


def raced(calls: Sequence[Call], first: int, second: int) -> Calls | None:
    """Bring two calls together, as a racing pair, unless resources keep them apart.

    Those between them go before the pair if they can, or else after it. A call may race itself.
    """
    plain = in_sequence(calls)
    one, other, between = (
        replace(plain[first], is_async=True),
        plain[second],
        plain[first + 1 : second],
    )
    before, after = plain[:first], plain[second + 1 :]
    if first == second:
        other = other.renamed(dict(zip(other.makes, new_variables(plain), strict=False)))
    elif other.uses & one.makes.keys():
        return None
    if not any(call.uses & one.makes.keys() for call in between):
        return (*before, *between, one, other, *after)
    if not any(other.uses & call.makes.keys() for call in between):
        return (*before, one, other, *between, *after)
    return None
