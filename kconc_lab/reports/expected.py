"""A crash report that someone pasted, from x86 or arm64, and how like it another one is."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import read_text
from kconc_lab.core.report import Report
from kconc_lab.core.site import Frame
from kconc_lab.reports.titles import hinted_title, is_messenger, title_opened_by

_MAX_LINE = 400
_MAX_FRAMES = 256
_CALLERS_COMPARED = 6

_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
# A mail's quoting, the journal's or syslog's prefix, a log level, a time and a caller.
_PREFIX = re.compile(
    r"[>\s]*(.{0,80}? kernel: )?(<\d>)?(\[[ \d.]+\]|\[\w{3} \w{3} [\d :]+\])?(\[ *[TC]\d+\])?\s*"
)
_FRAME = re.compile(
    r"(?P<fault>RIP: 0010: ?|pc : )?(\[<[0-9a-f]+>\] +)*(?P<function>[A-Za-z_][\w.]*)"
    r"(?P<offset>\+0x[0-9a-f]+/0x[0-9a-f]+)?( \[(?!inline)[\w ]+\])?"
    r"( \(?(?P<file>[\w./+-]+\.[chS]):(?P<line>\d{1,9}))?"
)
_OTHER_STACK = re.compile(r"(Allocated|Freed) by task|(Second to l|L)ast potentially related")
_STACK_END = re.compile(r"</TASK>|---\[ end|Code: |Kernel panic|Modules linked in|RIP: 0033")
_WRAPPER = re.compile(r"^_+(x64|ia32|arm64|se|do)_(compat_)?sys_")
# One fault has several names, by the kernel's age and configuration.
_SYNONYMS = (
    (r"general protection fault|page fault|KASAN: (wild|user)-memory-access", "a bad address"),
    (r"slab-use-after-free", "use-after-free"),
    (r"list_(add|del) (corruption|double add)", "list corruption"),
)


def plain_name(function: str) -> str:
    """Leave out what the compiler or the architecture added to a function's name."""
    return _WRAPPER.sub("sys_", function.partition(".")[0])


@dataclass(frozen=True)
class Likeness:
    """`verdict` is same, related or different."""

    verdict: str
    reason: str

    def __str__(self) -> str:
        how = {"same": "the same crash as", "related": "related to", "different": "not"}
        return f"This is {how[self.verdict]} the expected one: {self.reason}."


@dataclass(frozen=True)
class Expected:
    """`stack` starts at the fault, and its first `inlined` frames lie inside the next one.

    `others` holds the stacks that KASAN adds, such as the one that freed the memory.
    """

    title: str
    stack: tuple[Frame, ...]
    inlined: int
    others: tuple[Frame, ...]

    @classmethod
    def of(cls, given: Expected | str | os.PathLike[str]) -> Expected:
        """Read a report's file, or its text."""
        if isinstance(given, Expected):
            return given
        if isinstance(given, str) and "\n" in given.strip():
            return cls.parse(given, "the expected report")
        return cls.parse(read_text(Path(given), "crash report"), os.fspath(given))

    @classmethod
    def parse(cls, text: str, name: str) -> Expected:
        plain = _COLOUR.sub("", text.lstrip("\ufeff"))
        cut = (line[:_MAX_LINE].replace("\xa0", " ") for line in plain.splitlines())
        lines = [" ".join(_PREFIX.sub("", line, count=1).split()) for line in cut]
        start, title = _opening(lines)
        frames = list(_frames(lines[start:]))[:_MAX_FRAMES]
        own = [(frame, inlined) for frame, inlined, is_other in frames if not is_other]
        culprit = next((n for n, (f, _) in enumerate(own) if not is_messenger(f.function)), 0)
        if not title or not own:
            raise InputError(
                f"{name} has no {'call trace' if title else 'kernel report'}. Paste the whole "
                "report, from its BUG, WARNING or Oops line to the end of its call trace."
            )
        title = hinted_title(lines[start:]) or title
        inlined = next((n for n, (_, inlined) in enumerate(own[culprit:]) if not inlined), 0)
        stack = tuple(dict.fromkeys(frame for frame, _ in own[culprit:]))
        function = own[culprit + inlined][0]
        others = (f for f, _, is_other in frames if is_other and not is_messenger(f.function))
        title = title.replace("{function}", function.function)
        return cls(title, stack, stack.index(function), tuple(others))

    def likeness(self, report: Report) -> Likeness:
        """Compare the kind of fault and its place, allowing for what each compiler inlined."""
        names = [plain_name(frame.function) for frame in report.stack]
        theirs = plain_name(report.title.rpartition(" in ")[2])
        their_top = names[: names.index(theirs) + 1] if theirs in names else names[:1]
        own_top = [frame.function for frame in self.stack[: self.inlined + 1]]
        place = own_top[-1]
        same_place = place in their_top or theirs in own_top
        same_fault = _fault(self.title) == _fault(report.title)
        if same_place and same_fault:
            return Likeness("same", f"both are {_fault(self.title)} in {place}")
        if same_place:
            return Likeness("related", f"it is in {place} too, but that was {self.title}")
        if same_fault and place in names[: len(their_top) + _CALLERS_COMPARED]:
            return Likeness("related", f"the same fault, in {theirs}, which {place} calls")
        return Likeness("different", f"that was {self.title}")


def _opening(lines: list[str]) -> tuple[int, str]:
    """A mail's subject and summary come before the report, and look like its first line."""
    found = (0, "")
    for number, line in enumerate(lines):
        if found[1] and line.startswith(("CPU: ", "Call Trace:", "Call trace:", "RIP: ", "pc : ")):
            break
        title = title_opened_by(line)
        is_cut = line.startswith(("=====", "------------[ cut here"))
        if is_cut and not found[1].startswith(("list_", "refcount_t")):
            found = (0, "")
        elif title and (not found[1] or not all(lines[found[0] : number])):
            found = (number, title)
    return found


def _frames(lines: list[str]) -> Iterator[tuple[Frame, bool, bool]]:
    """Yield each frame, whether it was inlined, and whether it is of another stack."""
    section, has_ended = "head", False
    for line in lines:
        if line.lower().startswith("call trace:") and section == "head":
            section, has_ended = "fault", False
        elif _OTHER_STACK.match(line):
            section, has_ended = "other", False
        elif section != "head" and (not line or _STACK_END.match(line)):
            has_ended = True
        elif (frame := _FRAME.match(line)) and not has_ended:
            is_frame = frame["offset"] or frame["file"]
            if is_frame and (section != "head" or frame["fault"]):
                file = re.sub(r"^(\./)+", "", frame["file"] or "")
                place = Frame(plain_name(frame["function"]), file, int(frame["line"] or 0))
                yield place, "[inline]" in line, section == "other"


def _fault(title: str) -> str:
    fault = title.rpartition(" in ")[0] or title
    for names, common in _SYNONYMS:
        fault = re.sub(names, common, fault)
    return fault
