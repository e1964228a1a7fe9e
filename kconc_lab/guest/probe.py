"""Proof that the runtime sees each kind of lock, atomic and barrier in one kernel.

One that it missed would order nothing, and correct code would then be reported.
"""

import contextlib
from importlib import resources
from pathlib import Path

import numpy as np

from kconc_lab.building.kernel import Kernel
from kconc_lab.core.errors import BuildError
from kconc_lab.core.machine import Machine
from kconc_lab.core.run import Run
from kconc_lab.core.scenario import Scenario
from kconc_lab.system.paths import cache_folder
from kconc_lab.trace.trace import Trace

# As in probe.c.
_DRAINS, _CLOSES, _UPDATES = 1, 2, 4


def scenario() -> Scenario:
    return Scenario((resources.files(__package__) / "probe.c").read_text("utf-8"), "probe.c")


def has_passed(kernel: Kernel) -> bool:
    return _receipt(kernel).exists()


def require_orders_seen(machine: Machine, kernel: Kernel) -> None:
    """Run the probe, and raise BuildError unless all of it is seen."""
    run = machine.run(scenario())
    if run.report:
        raise BuildError(f"this kernel fails on correct locking: {run.report!r}\nMend that first.")
    if missing := unseen_in(run):
        raise BuildError(
            "in this kernel the runtime cannot see what these order, so it would report correct "
            f"code: {'; '.join(missing)}. Build with a fragment that has only the options you need."
        )
    # In a cache that is shared and cannot be written, each guest runs the probe.
    with contextlib.suppress(OSError):
        _receipt(kernel).parent.mkdir(exist_ok=True)
        _receipt(kernel).touch()


def unseen_in(run: Run) -> list[str]:
    """List the probe's statements whose events lack something that they must have."""
    events, trace = run.columns, Trace.of(run)
    # Untraced reads close the window too, and would cover for a missing acquire.
    closes = trace.closes & ~events.where("kind", "unseen")
    traits = _DRAINS * trace.drains | _CLOSES * closes | _UPDATES * events.where("kind", "update")
    stores = np.flatnonzero(events.where("kind", "store"))
    marks = [row for row in stores if run.site(int(events["site"][row])).field == "probe_wants"]
    return [
        run.source_line(run.site(int(events["site"][start])).frame).partition(",")[2].strip()[:-2]
        for start, end in zip(marks[::2], marks[1::2], strict=True)
        if int(events["value"][start]) & ~np.bitwise_or.reduce(traits[start:end])
    ] or ["any access"] * (not marks)


def _receipt(kernel: Kernel) -> Path:
    return cache_folder() / "probed" / kernel.hash
