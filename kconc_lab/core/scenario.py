"""The threads to race."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import read_text

_DEFINE = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*)?", re.ASCII)
_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t]*include")
_CALL = re.compile(r"(\w+\s*=\s*)?[A-Za-z_][\w$]*\s*\(")


@dataclass(frozen=True, repr=False)
class Scenario:
    """Source text, the file name that messages and sites give it, and its macros.

    Each of `defines` is `NAME` or `NAME=VALUE`. `reverts` names cases of the catalogue whose
    fix is undone in the kernel while this scenario runs.
    """

    source: str
    name: str = "scenario.c"
    defines: tuple[str, ...] = ()
    reverts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in ("defines", "reverts"):
            texts = getattr(self, field)
            object.__setattr__(self, field, (texts,) if isinstance(texts, str) else tuple(texts))
        for define in self.defines:
            if not _DEFINE.fullmatch(define):
                raise InputError(f"{define!r} is not a macro. Write NAME or NAME=VALUE.")

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], defines: Iterable[str] = ()) -> Scenario:
        """Read a scenario file."""
        file = Path(path)
        return cls(read_text(file, "scenario"), str(file)).define(defines)

    @property
    def is_litmus(self) -> bool:
        """Whether it is for the embedded machine: C code includes a header, and a test does not."""
        return not _INCLUDE.search(self.source) and not self.is_program

    @property
    def is_program(self) -> bool:
        """Whether it is system calls in syzkaller's form, by its name or by its first line."""
        if self.name.endswith(".syz"):
            return True
        lines = (line.strip() for line in self.source.split("\n"))
        first = next((line for line in lines if line and not line.startswith("#")), "")
        return bool(_CALL.match(first)) and not _INCLUDE.search(self.source)

    def define(self, defines: Iterable[str]) -> Scenario:
        """Return this scenario with more macros."""
        more = [defines] if isinstance(defines, str) else defines
        return replace(self, defines=(*self.defines, *more))

    def __repr__(self) -> str:
        reverted = "".join(f", {name} reverted" for name in self.reverts)
        return f"<Scenario {' -D '.join([self.name, *self.defines])}{reverted}>"
