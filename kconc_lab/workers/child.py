"""A worker process, so that a strategy that hangs or crashes costs only its own job.

The pools of multiprocessing and loky cannot start inside a Dask worker, which is a daemon.
loky also fails every job when one worker dies, and its workers outlive an owner that is killed.
"""

import contextlib
import io
import marshal
import pickle
import re
import subprocess
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

import cloudpickle

from kconc_lab.core.errors import InputError
from kconc_lab.strategies.blame import StrategyError

_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')


class WorkerEnded(StrategyError):
    """The process ended in mid-job: by the strategy's doing, or by someone else's."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: object) -> Any:
        # cloudpickle drops the file's name, without which a traceback shows no line of a cell.
        if isinstance(thing, types.CodeType):
            return marshal.loads, (marshal.dumps(thing),)
        return super().reducer_override(thing)


def pack(sent: object) -> bytes:
    """Pickle a job or a part of one, with the code of what a notebook's cell defined."""
    try:
        _Pickler(stream := io.BytesIO()).dump(sent)
        return stream.getvalue()
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"a strategy or the metric cannot be sent to a worker: {error}. "
            "They must not use a guest, a widget or an open file of this process."
        ) from None


class WorkerProcess:
    """Its process starts with the first job, and again after it has died."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="kconc-")
        self._stacks = Path(self._folder.name, "stacks")
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def run(self, pickled: bytes, kernel: str | None, patience: float) -> Any:
        """Return the job's result, or the KconcError that took its place."""
        try:
            process = self._process or self._start()
            assert process.stdin and process.stdout
            pickle.dump((pickled, kernel or ""), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return self._failure(patience, self._end())

    def close(self) -> None:
        self._is_closed = True
        self._end()
        self._folder.cleanup()

    def _start(self) -> "subprocess.Popen[bytes]":
        if self._is_closed:
            raise EOFError
        command = [sys.executable, "-m", "kconc_lab.workers.main", str(self._stacks)]
        # In a session of its own, it does not get the terminal's Ctrl-C.
        self._process = process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        assert process.stdin
        pickle.dump(sys.path, process.stdin)
        return process

    def _end(self) -> int | None:
        process, self._process = self._process, None
        if not process:
            return None
        with contextlib.suppress(OSError), process:
            process.kill()
        return process.wait()

    def _failure(self, patience: float, status: int | None) -> StrategyError:
        try:
            dump = self._stacks.read_text(errors="replace")
        except OSError:
            dump = ""
        # The main thread comes last, with its innermost call first.
        frames = _FRAME.findall(dump.rpartition("(most recent call first)")[2])
        places = [(file, int(line), name) for file, line, name in reversed(frames)]
        if dump.startswith("Timeout"):
            cause = f"no return in {patience:g} s. End the loop, or allow more patience."
            return StrategyError(cause, places)
        how = dump.partition("\n")[0] or f"status {status}"
        return WorkerEnded(f"the worker's process ended: {how}.", places)
