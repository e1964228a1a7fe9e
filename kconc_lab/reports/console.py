"""Reading a kernel report out of console text."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from kconc_lab.core.report import Report
from kconc_lab.core.site import Frame
from kconc_lab.reports.titles import hinted_title, is_messenger, title_opened_by


@dataclass(frozen=True)
class Address:
    """A place in code, as the kernel prints it."""

    function: str
    offset: int
    size: int
    in_module: bool


Symboliser = Callable[[Address], list[Frame]]

_ASSERTION = re.compile(
    r"Kernel panic - not syncing: KCONC_ASSERT failed in (\S+) at (.*?):(\d+): (.*)"
)
# Only the kernel's lines have a time. What a scenario prints is never a report.
_KERNEL_LINE = re.compile(r"\[ *\d+\.\d{6}\] ?(.*)")
_FRAME = re.compile(r"(RIP: 0010:| )([\w.]+)\+0x([0-9a-f]+)/0x([0-9a-f]+)( \[\w+)?")


def _addresses(lines: list[str]) -> list[Address]:
    """Read the first call trace, less the frames that the kernel marks as guesses."""
    addresses = []
    in_trace = False
    for line in lines:
        in_trace |= line.startswith("Call Trace:")
        if in_trace and (line.startswith(" </TASK>") or not line.strip()):
            break
        frame = _FRAME.match(line)
        if frame and (in_trace or frame[1] != " "):
            # Any address but RIP is where a call returns to, which may be the next line.
            offset = int(frame[3], 16) - (frame[1] == " ")
            addresses.append(Address(frame[2], offset, int(frame[4], 16), bool(frame[5])))
    culprit = (index for index, at in enumerate(addresses) if not is_messenger(at.function))
    return addresses[next(culprit, 0) :]


def parse_report(console: str, symbolise: Symboliser) -> Report | None:
    """Return the first report in the text, if there is one."""
    lines = [found[1] for found in map(_KERNEL_LINE.search, console.splitlines()) if found]
    last_evidence = max(
        (n for n, line in enumerate(lines) if line.startswith(("Call Trace:", "Kernel panic"))),
        default=-1,
    )
    for start, line in enumerate(lines[: last_evidence + 1]):
        if title := title_opened_by(line):
            return _read(lines[start:], hinted_title(lines[start:]) or title, symbolise)
    return None


def _read(lines: list[str], title: str, symbolise: Symboliser) -> Report:
    addresses = _addresses(lines)
    stack = [frame for address in addresses for frame in symbolise(address)]
    text = "\n".join(lines)
    if assertion := _ASSERTION.match(lines[0]):
        function, file, line, condition = assertion.groups()
        # The compiler merges failure paths, so only the message knows the line.
        stack = [Frame(function, file, int(line))]
        return Report(f"KCONC_ASSERT({condition}) failed in {function}", tuple(stack), text)
    function = addresses[0].function if addresses else "an unknown function"
    return Report(title.replace("{function}", function), tuple(stack), text)
