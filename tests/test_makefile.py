"""What `make lab` and `make test` do about missing packages, with a stand-in for apt-get."""

import subprocess
import sys

import pytest
from support import ROOT


@pytest.fixture
def install(tmp_path):
    def run(*arguments, apt_status):
        scripts = {
            "cc": "",
            "sudo": 'exec "$@"',
            "apt-get": f'echo apt-get ran "$@"; exit {apt_status}',
        }
        for name, text in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
            (tmp_path / name).chmod(0o755)
        # -S: the script runs before there is a virtual environment.
        command = [sys.executable, "-S", ROOT / "scripts/install_packages.py", *arguments]
        return subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    return run


def test_it_says_what_is_missing_before_it_installs_it(install):
    done = install("--tests", apt_status=0)
    assert done.returncode == 0
    for program, package in (("chromium", "chromium"), ("qemu-img", "qemu-utils")):
        lines = done.stdout.splitlines()
        said = next(n for n, line in enumerate(lines) if "Missing" in line and program in line)
        ran = next(n for n, line in enumerate(lines) if "ran install" in line and package in line)
        assert said < ran


def test_the_lab_opens_without_the_guests_packages_but_the_tests_do_not_run(install):
    done = install("--guest", "try", apt_status=100)
    assert done.returncode == 0
    assert "without the live guest" in done.stdout
    assert install(apt_status=100).returncode == 2
