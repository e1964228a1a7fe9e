"""The threads to race."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import read_text
from kconc_lab.core.scenario_kind import ScenarioKind, kind_of

_DEFINE = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*)?", re.ASCII)


@dataclass(frozen=True, repr=False)
class Scenario:
    """Source text, the file name that messages and sites give it, and its macros.

    Each of `defines` is `NAME` or `NAME=VALUE`. `reverts` names cases of the catalogue whose
    fix is undone in the kernel while this scenario runs. A run also fails if its `values` are
    those of `unwanted`, where None stands for a name that it lacks.
    """

    source: str
    name: str = "scenario.c"
    defines: tuple[str, ...] = ()
    reverts: tuple[str, ...] = ()
    unwanted: tuple[tuple[str, int | None], ...] = ()

    def __post_init__(self) -> None:
        if self.source.startswith("\N{BOM}"):
            object.__setattr__(self, "source", self.source[1:])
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

    @functools.cached_property
    def kind(self) -> ScenarioKind:
        """What the text is. It follows from the fields, and is not stored with them."""
        return kind_of(self.source, self.name, self.defines)

    @property
    def is_litmus(self) -> bool:
        """Whether it is for the embedded machine."""
        return self.kind == "litmus"

    @property
    def is_program(self) -> bool:
        """Whether it is system calls in syzkaller's form."""
        return self.kind == "program"

    def define(self, defines: Iterable[str]) -> Scenario:
        """Return this scenario with more macros."""
        more = [defines] if isinstance(defines, str) else defines
        return replace(self, defines=(*self.defines, *more))

    def __repr__(self) -> str:
        reverted = "".join(f", {name} reverted" for name in self.reverts)
        return f"<Scenario {' -D '.join([self.name, *self.defines])}{reverted}>"
