"""What a job is, and what it finds in the process that runs it."""

from __future__ import annotations

import contextlib
import faulthandler
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

from kconc_lab.strategies.blame import blaming

if TYPE_CHECKING:
    from kconc_lab.guest.guest import Guest


class Job(Protocol):
    """It and its result are pickled."""

    @property
    def kernel(self) -> str | None:
        """The folder of the guest's kernel, on the machine that made the job."""

    @property
    def patience(self) -> float:
        """The seconds that one guarded call may take."""

    def run(self, worker: Worker) -> Any: ...


class Worker:
    """Keeps its guest, and `kept`, from one job to the next. `stacks` gets a hung call's stack."""

    def __init__(self, stacks: BinaryIO) -> None:
        self.kept: dict[object, Any] = {}
        self._stacks = stacks
        self._guest: Guest | None = None
        self._kernel, self._patience = "", 0.0

    def run(self, job: Job, kernel: str) -> Any:
        """`kernel` is where the job's kernel is on this machine."""
        self._kernel, self._patience = kernel, job.patience
        return job.run(self)

    def guest(self, *, parallel: bool) -> Guest:
        """Return a running guest, booting one if need be."""
        from kconc_lab.building.kernel import Kernel
        from kconc_lab.guest.guest import Guest

        guest, kernel = self._guest, Kernel(Path(self._kernel))
        if guest and guest.is_open and (guest.kernel, guest.parallel) == (kernel, parallel):
            return guest
        if guest:
            guest.close()
            # Its symbols and sites have been read already.
            kernel = guest.kernel if guest.kernel == kernel else kernel
        self._guest = Guest.boot(kernel=kernel, parallel=parallel)
        return self._guest

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Surround a call of a user's code."""
        # This also ends a loop in C, or one that catches every exception.
        faulthandler.dump_traceback_later(self._patience, file=self._stacks, exit=True)
        try:
            with blaming():
                yield
        finally:
            faulthandler.cancel_dump_traceback_later()
