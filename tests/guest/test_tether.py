import subprocess
import sys

import pytest
from support import is_running, wait_until

from kconc_lab.building.cache import drafted, locked

OWNER = """
import sys, time
from kconc_lab.system.tether import Tethered
child = Tethered(["sh", "-c", "sleep 60 & echo $!; wait"], sys.stdout.fileno())
time.sleep(60)
"""


def test_grandchildren_end_when_the_owner_is_killed():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=subprocess.PIPE) as owner:
        grandchild = int(owner.stdout.readline())
        assert is_running(grandchild)
        owner.kill()
    wait_until(lambda: not is_running(grandchild), 10)


def test_a_second_builder_waits_for_the_first(tmp_path):
    second = (
        "import pathlib, sys; from kconc_lab.building.cache import locked\n"
        "entry = pathlib.Path(sys.argv[1])\n"
        "with locked(entry, 'it'): print(entry.exists())"
    )
    entry = tmp_path / "entry"
    with locked(entry, "it"):
        command = [sys.executable, "-c", second, entry]
        other = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert "Waiting for another process" in other.stderr.readline()
        entry.mkdir()
    assert other.communicate()[0] == "True\n"


def test_an_interrupted_entry_is_never_seen(tmp_path):
    with pytest.raises(KeyboardInterrupt), drafted(tmp_path / "entry") as draft:
        (draft / "half").touch()
        raise KeyboardInterrupt
    assert not (tmp_path / "entry").exists()
    with drafted(tmp_path / "entry") as draft:
        (draft / "whole").touch()
    assert [path.name for path in (tmp_path / "entry").iterdir()] == ["whole"]
