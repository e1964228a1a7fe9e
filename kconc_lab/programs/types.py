"""The types of a system call's arguments."""

from __future__ import annotations

from dataclasses import dataclass, field

PAGE = 4096
WORD = 8


@dataclass(frozen=True)
class Scalar:
    size: int
    big_endian: bool


@dataclass(frozen=True)
class Integer(Scalar):
    """Any number, one of `choices`, or one in `span`. The kernel gets it plus `offset`."""

    span: range | None = None
    choices: tuple[int, ...] = ()
    offset: int = 0


@dataclass(frozen=True)
class Const(Scalar):
    value: int


@dataclass(frozen=True)
class Length(Scalar):
    """Of a sibling or of an enclosing struct, in units of `bits`, or else in items."""

    of: str
    bits: int


@dataclass(frozen=True)
class Resource(Scalar):
    """`lineage` runs from the most general kind to this one. The first special is the default."""

    lineage: tuple[str, ...]
    specials: tuple[int, ...]
    optional: bool = False

    def is_a(self, wanted: Resource) -> bool:
        return self.lineage[: len(wanted.lineage)] == wanted.lineage


@dataclass(frozen=True)
class Digits(Resource):
    """A resource as text, in the printf() format `form`."""

    form: str = ""

    @property
    def base(self) -> int:
        return {"u": 10, "x": 16, "o": 8}[self.form[-1]]


@dataclass(frozen=True)
class Buffer:
    """`flavour` is blob, string, stringnoz or filename."""

    flavour: str
    span: range | None = None
    choices: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Pointer:
    direction: str
    target: Type
    optional: bool = False


@dataclass(frozen=True)
class Pages:
    span: range


@dataclass(frozen=True)
class Array:
    item: Type
    span: range | None = None


@dataclass(frozen=True)
class Field:
    """With no `direction`, it has that of the pointer that led to it."""

    name: str
    type: Type
    direction: str = ""


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    fields: tuple[Field, ...] = field(repr=False)
    size: int = 0

    def field_named(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)


@dataclass(frozen=True, eq=False)
class Struct(Record):
    packed: bool = False
    alignment: int = 0


@dataclass(frozen=True, eq=False)
class Union(Record):
    varlen: bool = False


Type = Scalar | Buffer | Pointer | Pages | Array | Struct | Union


@dataclass(frozen=True, eq=False)
class Syscall:
    """One description. `text` has it and all that it needs, a declaration to each item."""

    name: str
    number: int
    arguments: Struct = field(repr=False)
    result: Resource | None = field(repr=False)
    generated: bool
    text: tuple[str, ...] = field(repr=False)

    @property
    def base(self) -> str:
        """The name less its $variant."""
        return self.name.partition("$")[0]


ANY = Union(
    "ANY",
    (
        Field("ANYBLOB", Buffer("blob")),
        *(Field(f"ANYRES{8 * n}", Resource(n, False, (), (-1,))) for n in (1, 2, 4, 8)),
        Field("ANYRESDEC", Digits(20, False, (), (-1,), form="%020lu")),
        Field("ANYRESHEX", Digits(18, False, (), (-1,), form="0x%016lx")),
        Field("ANYRESOCT", Digits(23, False, (), (-1,), form="%023lo")),
        *(Field(n, Pointer("in", Buffer("blob"), True)) for n in ("ANYPTR", "ANYPTR64")),
    ),
    varlen=True,
)
SQUASHED = Array(ANY)
"""What a pointer has after `=ANY=`, whatever its description says."""
