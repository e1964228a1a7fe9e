"""New calls, with new arguments, and the calls that make the resources which they need."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kconc_lab.programs.calls import Call, Calls, new_variables
from kconc_lab.programs.descriptions import shared_calls
from kconc_lab.programs.types import (
    Array,
    Buffer,
    Const,
    Integer,
    Pages,
    Pointer,
    Record,
    Resource,
    Struct,
    Syscall,
    Type,
    Union,
)
from kconc_lab.programs.values import Blank, Choice, Made, Pointed, Use, Value

_MAX_CHAIN = 3
_MAX_EXTRA_ITEMS = 4
_BUFFER_SIZES = (0, 1, 1, 8, 16, 16, 64, 64, 256, 256, 4096, 5000)
_NUMBERS = (0, 0, 1, 1, 2, 3, 4, 8, 64, 255, 4096, 0x7FFFFFFF, -1)
_STRINGS = (b"", b"a", b"b", b"a:b")
# Few, so that calls meet. One is too long for a dentry to hold in place.
_FILE_NAMES = (b"./a", b"./a", b"./b", b"./d", b"./d/a", b".", b"./" + b"long" * 16)


def _resources(kind: Type, direction: str = "in") -> Iterator[tuple[Resource, str]]:
    """Yield the resources that any value of a type takes or gives, with their directions."""
    if isinstance(kind, Resource):
        yield kind, direction
    elif isinstance(kind, Pointer) and not kind.optional:
        yield from _resources(kind.target, kind.direction)
    elif isinstance(kind, Array):
        yield from _resources(kind.item, direction)
    elif isinstance(kind, Record):
        for member in kind.fields:
            yield from _resources(member.type, member.direction or direction)


@dataclass(frozen=True)
class _Signature:
    takes: tuple[Resource, ...]
    gives: tuple[Resource, ...]

    @classmethod
    def of(cls, syscall: Syscall) -> "_Signature":
        found = list(_resources(syscall.arguments))
        takes = tuple(kind for kind, way in found if way != "out" and not kind.optional)
        gives = (kind for kind, way in found if way == "out")
        return cls(takes, (*gives, *filter(None, [syscall.result])))


def _usable(syscalls: Sequence[Syscall]) -> dict[Syscall, _Signature]:
    """Leave out the calls that need a resource which nothing makes, and no special stands for."""
    waiting = {syscall: _Signature.of(syscall) for syscall in syscalls if syscall.generated}
    usable: dict[Syscall, _Signature] = {}
    while True:
        made = [kind for signature in usable.values() for kind in signature.gives]
        ready = {
            syscall: signature
            for syscall, signature in waiting.items()
            if all(k.specials[1:] or any(m.is_a(k) for m in made) for k in signature.takes)
        }
        if len(ready) == len(usable):
            return ready
        usable = ready


@dataclass
class Context:
    """Where a call is made. `calls` grows by those that make its resources."""

    calls: list[Call]
    variables: Iterator[int]
    chain: int = 0
    focus: int | None = None
    """The variable that the call in the making is to use."""

    @classmethod
    def at(cls, calls: Calls, position: int) -> "Context":
        return cls(list(calls[:position]), new_variables(calls))

    def fitting(self, wanted: Resource) -> list[int]:
        made = (item for call in self.calls for item in call.makes.items())
        return [variable for variable, kind in made if kind.is_a(wanted)]


class Generator:
    """`syscalls` are those of the given ones that can be made."""

    def __init__(self, syscalls: Sequence[Syscall], chance: random.Random) -> None:
        self.random = chance
        self._signatures = _usable(syscalls)
        self.syscalls = list(self._signatures)
        self._starters = [s for s in self.syscalls if s.name not in shared_calls()] or self.syscalls
        self._takers: dict[tuple[str, ...], list[Syscall]] = defaultdict(list)
        for syscall, signature in self._signatures.items():
            for lineage in dict.fromkeys(kind.lineage for kind in signature.takes):
                self._takers[lineage].append(syscall)

    def program(self) -> Calls:
        context = Context.at((), 0)
        for _ in range(self.random.randint(3, 8)):
            self.append_call(context)
        return tuple(context.calls)

    def append_call(self, context: Context) -> None:
        """Most calls work on something that the program has made, since races need sharing."""
        made = [item for call in context.calls for item in call.makes.items()]
        if made and self.random.random() < 0.85:
            uses = [sum(variable in call.uses for call in context.calls) for variable, _ in made]
            variable, kind = self.random.choices(made, [1 + count for count in uses])[0]
            if self._append_user(variable, kind, context, own_kind_odds=0.5):
                return
        self._append(self.random.choice(self._starters), context)

    def value(self, kind: Type, direction: str, context: Context) -> Value:
        chance = self.random
        match kind:
            case Const():
                return kind.value
            case Resource():
                is_made = direction == "out"
                return Made(next(context.variables)) if is_made else self._resource(kind, context)
            case Integer():
                return 0 if direction == "out" else self._integer(kind)
            case Buffer():
                data = self._buffer(kind)
                return Blank(len(data)) if direction == "out" else data
            case Pointer():
                if chance.random() < (0.3 if kind.optional else 0.002):
                    return 0
                return Pointed(self.value(kind.target, kind.direction, context))
            case Pages():
                return Blank(chance.choice(kind.span[:_MAX_EXTRA_ITEMS]))
            case Array():
                count = chance.choice((kind.span or range(_MAX_EXTRA_ITEMS))[:_MAX_EXTRA_ITEMS])
                return tuple(self.value(kind.item, direction, context) for _ in range(count))
            case Struct():
                fields = kind.fields
                return tuple(self.value(f.type, f.direction or direction, context) for f in fields)
            case Union():
                chosen = chance.choice(kind.fields)
                inner = self.value(chosen.type, chosen.direction or direction, context)
                return Choice(chosen.name, inner)
        return None

    def _append_user(
        self, variable: int, kind: Resource, context: Context, own_kind_odds: float
    ) -> bool:
        """The few calls for a resource's own kind would be lost among those for any descriptor."""
        lineages = (kind.lineage[:length] for length in range(len(kind.lineage), 0, -1))
        if not (levels := [self._takers[lineage] for lineage in lineages if self._takers[lineage]]):
            return False
        takers = levels[0] if self.random.random() < own_kind_odds else self.random.choice(levels)
        outer, context.focus = context.focus, variable
        self._append(self.random.choice(takers), context)
        context.focus = outer
        return True

    def _append(self, syscall: Syscall, context: Context) -> None:
        arguments = self.value(syscall.arguments, "in", context)
        result = next(context.variables) if syscall.result else None
        context.calls.append(Call(syscall, arguments, result))

    def _resource(self, kind: Resource, context: Context) -> Value:
        chance, there = self.random, context.fitting(kind)
        if context.focus in there:
            focus, context.focus = context.focus, None
            return Use(focus)
        has_own_special = len(kind.specials) > 1
        if chance.random() < (0.5 if has_own_special or kind.optional else 0.01):
            return kind.specials[0 if kind.optional else -1]
        if (not there or chance.random() < 0.08) and context.chain < _MAX_CHAIN:
            signatures = self._signatures.items()
            makers = [s for s, own in signatures if any(k.is_a(kind) for k in own.gives)]
            if makers:
                # One that needs the same kind of resource only finds what is there.
                needy = [sum(k.is_a(kind) for k in self._signatures[s].takes) for s in makers]
                context.chain += 1
                self._append(chance.choices(makers, [0.2**count for count in needy])[0], context)
                made = context.calls[-1].makes
                new = [variable for variable in made if made[variable].is_a(kind)]
                # Many objects are of no use until they have been configured.
                while new and context.chain < _MAX_CHAIN and chance.random() < 0.45:
                    self._append_user(new[0], made[new[0]], context, own_kind_odds=1)
                context.chain -= 1
                there = new or there
        if not there:
            return kind.specials[-1]
        uses = [sum(variable in call.uses for call in context.calls) for variable in there]
        return Use(chance.choices(there, [1 + count for count in uses])[0])

    def _integer(self, kind: Integer) -> int:
        chance, draw = self.random, self.random.random()
        if kind.choices and draw < 0.99:
            count = 1 if draw < 0.7 else chance.randint(2, 3)
            combined = 0
            for flag in chance.choices(kind.choices, k=count):
                combined |= flag
            return combined
        if (span := kind.span) and (draw < 0.98 or kind.offset):
            inside = chance.randrange(span.start, span.stop, span.step)
            return chance.choice((span[0], span[-1])) if draw < 0.2 else inside
        return (
            chance.choice(_NUMBERS) if chance.random() < 0.9 else chance.getrandbits(8 * kind.size)
        )

    def _buffer(self, kind: Buffer) -> bytes:
        chance, span = self.random, kind.span
        if kind.choices:
            return chance.choice(kind.choices)
        if kind.flavour != "blob":
            text = chance.choice(_FILE_NAMES if kind.flavour == "filename" else _STRINGS)
            text += b"\0" * (kind.flavour != "stringnoz")
            return text[: span.start].ljust(span.start, b"\0") if span else text
        size = chance.choice(span or _BUFFER_SIZES)
        return chance.randbytes(size) if size <= 64 and chance.random() < 0.5 else bytes(size)
