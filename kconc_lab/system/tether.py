"""Child processes that end when their owner does, even by kill -9."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

# A subshell waits on a pipe that only the owner can write. End of file means that the
# owner is gone; a line means that it let go on purpose. PR_SET_PDEATHSIG would not do:
# it fires when the thread that forked ends, and it reaches no grandchildren.
_WATCHER = """
exec 3<&0 </dev/null
(trap '' TERM; read -r _ <&3 || { kill -TERM 0; sleep 2; kill -KILL 0; }) >/dev/null 2>&1 &
exec "$@" 3<&-
"""
_GRACE_SECONDS = 2


class Tethered:
    """A command in a process group of its own, with both output streams on `output`."""

    def __init__(
        self,
        command: Sequence[str | Path],
        output: int,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        inherit: Sequence[int] = (),
    ) -> None:
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER, "kconc-tether", *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env=env,
            pass_fds=inherit,
            start_new_session=True,
        )

    def let_go(self) -> None:
        """Let the command outlive this process."""
        tether = self.process.stdin
        if tether and not tether.closed:
            with contextlib.suppress(BrokenPipeError), tether:
                tether.write(b"\n")

    def end(self) -> None:
        """End the command and all that it started, politely first."""
        for how in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, how)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
        self.let_go()
