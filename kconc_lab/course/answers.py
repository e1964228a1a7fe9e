"""An answer in the one form that is judged and saved. docs/formats.md has the file's format."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PureWindowsPath

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import write_atomically
from kconc_lab.core.finding import Finding
from kconc_lab.core.records import Format
from kconc_lab.core.run import Run
from kconc_lab.core.scenario import Scenario
from kconc_lab.core.schedule import Schedule
from kconc_lab.core.views import Move
from kconc_lab.litmus import Test, load, parse
from kconc_lab.litmus.embedded import EmbeddedMachine, Stepper
from kconc_lab.litmus.errors import refuse_failed_cell

_FORMAT = Format(
    "an answer",
    "Make one with a challenge's check(answer, save=FOLDER).",
    "kconc-answer",
    version=2,
)
_ADDITION = re.compile(r"\s*\w+@")
# Far above any real answer. They keep one file from stalling a whole folder.
_MAX_SOURCE = 1 << 16
_MAX_PLACES = 128
_MAX_PLACE = 512


@dataclass(frozen=True)
class Turn:
    """A thread's next step or, if `commit` names a location, its oldest held store to that.

    With `early`, the commit is of the store at that site, of that value, which it has yet to reach.
    """

    thread: int
    hold: bool = False
    age: int = 0
    commit: str | None = None
    early: tuple[int, int | str] | None = None

    @classmethod
    def of(cls, move: Move) -> Turn:
        if move.commit and move.early and move.written is not None:
            return cls(
                move.thread, commit=move.location, early=(move.statement.site.id, move.written)
            )
        if move.commit:
            return cls(move.thread, commit=move.location)
        return cls(move.thread, move.hold, move.age)

    def __str__(self) -> str:
        if self.commit is not None:
            return f"P{self.thread} commits its store to {self.commit}{' early' * bool(self.early)}"
        effects = [" and holds its store"] * self.hold + [" and reads an old value"] * (
            self.age > 0
        )
        return f"P{self.thread} steps{''.join(effects)}"


@dataclass(frozen=True)
class Answer:
    """A test as the student had it, the barriers that they changed, and their moves.

    `fingerprint` tells apart challenges of one name. It decides where to save, and never a mark.
    `version` is that of the file, which says what the moves mean.
    """

    challenge: str
    file: str
    source: str
    without: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    moves: tuple[Turn, ...] = ()
    fingerprint: str = ""
    version: int = _FORMAT.version

    def read_test(self) -> Test:
        places = (*self.without, *self.added)
        too_long = len(self.source) > _MAX_SOURCE or any(len(at) > _MAX_PLACE for at in places)
        if too_long or len(places) > _MAX_PLACES:
            raise InputError("this answer is too large. Start again from the challenge's test.")
        return parse(self.source, self.file)

    def save(self, path: Path) -> None:
        record = {**_FORMAT.header, **asdict(self)}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, json.dumps(record, indent=1).encode() + b"\n")
        except OSError as error:
            raise InputError(
                f"cannot write {path}: {error.strerror}. Try another folder."
            ) from None

    @classmethod
    def load(cls, path: Path) -> Answer:
        # Reading a pipe or a device might never end.
        if not path.is_file():
            raise InputError(f"{path} is not a file. {_FORMAT.advice}")
        return _FORMAT.load(cls, path)


def as_answer(given: object, challenge: str, test: Test, model: str) -> Answer:
    """Bring any route to one form. Moves, schedules and added barriers refer to `test`."""
    refuse_failed_cell(given)
    given = getattr(given, "stepper", given)
    if isinstance(given, Run | Finding):
        given = EmbeddedMachine(model=model).replay(given.scenario, given.schedule)
    elif isinstance(given, Schedule):
        given = EmbeddedMachine(model=model).replay(Scenario(test.source, test.file), given)
    elif isinstance(given, os.PathLike):
        given = load(given)
    elif isinstance(given, str):
        given = [given] if _ADDITION.match(given) else as_test(given)

    if isinstance(given, Stepper):
        answer = _unchanged(challenge, given.test)
        return replace(answer, without=given.without, added=given.added, moves=_turns(given.taken))
    if isinstance(given, Test):
        return _unchanged(challenge, given)
    if isinstance(given, list | tuple):
        if all(isinstance(part, Move) for part in given):
            return replace(_unchanged(challenge, test), moves=_turns(given))
        if all(isinstance(part, str) for part in given):
            return replace(_unchanged(challenge, test), added=tuple(given))
    raise InputError(
        f"a {type(given).__name__} is no answer. Give a workbench or stepper on the embedded "
        "machine, its moves, a Schedule, a litmus test, or barriers as BARRIER@FILE:LINE."
    )


def as_test(given: Test | str | os.PathLike[str], file: str = "<text>") -> Test:
    """Take a test, its file, its name in the library, or its text, which `file` then names."""
    refuse_failed_cell(given)
    if isinstance(given, Test):
        return given
    return parse(given, file) if isinstance(given, str) and "{" in given else load(given)


def _turns(moves: Iterable[Move]) -> tuple[Turn, ...]:
    return tuple(map(Turn.of, moves))


def _unchanged(challenge: str, test: Test) -> Answer:
    # A Windows path splits at either slash.
    return Answer(challenge, PureWindowsPath(test.file).name, test.source)
