"""Blows at random moments of booting, compiling, hunting and saving."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest
from support import MAILBOX, STRESS, is_running, wait_until

from kconc_lab import Finding, Guest

pytestmark = pytest.mark.live

# Like a notebook, it outlives a failed cell, keeps the traceback, and runs the cell again.
NOTEBOOK = """
import select, signal, sys
from kconc_lab import Guest, GuestError, hunt

# A shell starts its background jobs with interrupts ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
guest = None

def cell():
    global guest
    guest = guest or Guest.boot()
    if not guest.is_open:
        guest.restart()
    hunt(guest, sys.argv[1]).finding.save(sys.argv[2])

try:
    print(flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        cell()
except (KeyboardInterrupt, GuestError) as error:
    kept = error
cell()
print(len(Guest.running()))
"""


def processes_with(mark):
    def is_marked(process):
        with contextlib.suppress(OSError):
            return mark.encode() in (process / "environ").read_bytes() and is_running(process.name)

    return [process for process in Path("/proc").glob("[0-9]*") if is_marked(process)]


def kill_a_qemu(mark):
    for process in processes_with(mark):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text().startswith("qemu-system"):
                os.kill(int(process.name), signal.SIGKILL)
                return True
    return False


@pytest.mark.parametrize("seed", range(STRESS))
@pytest.mark.parametrize("blow", ["interrupt", "restart", "kill QEMU"])
def test_a_blow_leaves_no_process_and_no_broken_file(guest, tmp_path, blow, seed):
    mark, saved = uuid.uuid4().hex, tmp_path / "finding.json"
    moment = random.Random(f"{blow} {seed}").uniform(0, 4)
    environment = os.environ | {"KCONC_TEST_MARK": mark}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    others = len(Guest.running())
    command = [sys.executable, "-c", NOTEBOOK, MAILBOX, saved]
    with subprocess.Popen(command, env=environment, **pipes) as notebook:
        try:
            notebook.stdout.readline()
            time.sleep(moment)
            if blow == "kill QEMU":
                wait_until(lambda: kill_a_qemu(mark))
                # One that dies while it resumes is replaced, and no cell fails.
                notebook.stdin.close()
            else:
                notebook.send_signal(signal.SIGINT if blow == "interrupt" else signal.SIGKILL)
            if blow != "restart":
                assert notebook.wait(120) == 0
                assert int(notebook.stdout.read()) == others + 1
        finally:
            notebook.kill()
    wait_until(lambda: not processes_with(mark), 10)
    if blow != "restart" or saved.exists():
        assert Finding.load(saved).kind == "reordering"
