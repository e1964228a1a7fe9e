"""Running build tools, so that a failure shows the tool's own words."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kconc_lab.core.errors import BuildError
from kconc_lab.system.tether import Tethered

_LINES_SHOWN = 30
_ROUTINE = re.compile(r"  [A-Z]{2,}\b|.*warning: objtool")


def job_count() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0))


def run_tool(
    command: Sequence[str | Path],
    failure: str,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    inherit: Sequence[int] = (),
    on_line: Callable[[str], None] | None = None,
) -> None:
    """Run a command to its end. If it fails, raise BuildError with `failure` and its output."""
    child = Tethered(command, subprocess.PIPE, cwd, env, inherit)
    notable: list[str] = []
    assert child.process.stdout
    try:
        with child.process.stdout as output:
            for raw in output:
                line = raw.decode(errors="replace")
                if on_line:
                    on_line(line)
                if not _ROUTINE.match(line):
                    notable.append(line)
        status = child.process.wait()
    finally:
        child.end()
    if status:
        errors = (index for index, line in enumerate(notable) if "error" in line.lower())
        start = next(errors, max(0, len(notable) - _LINES_SHOWN))
        raise BuildError(f"{failure}\n{''.join(notable[start:][:_LINES_SHOWN]).rstrip()}")
