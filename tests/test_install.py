"""The installed package works away from the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT, WATCH_QUEUE, WATCH_QUEUE_RELEASE, kconc_json

pytestmark = pytest.mark.live


def wheel(folder):
    # This builds the source distribution first, and the wheel from that.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, check=True, cwd=folder)
    return next(folder.glob("*abi3*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


def committed_files():
    """Yield where each committed file that the package needs should be installed."""
    command = ["git", "ls-tree", "-r", "--name-only", "HEAD"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).splitlines():
        top = name.partition("/")[0]
        if top in ("kernel", "llvm-pass", "notebooks"):
            yield f"kconc_lab/_bundled/{name}"
        elif top == "kconc_lab":
            yield name


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_an_installed_copy_finds_the_watch_queue_bug(origin, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # Optimising the native core would take most of the time, and prove nothing.
    monkeypatch.setenv("CFLAGS", f"{os.environ.get('CFLAGS', '')} -O0")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    # Dependencies are borrowed from this environment. Its link to the checkout is not.
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    install = ["install", "--no-deps", "--no-build-isolation", "--target", packages]
    subprocess.run([sys.executable, "-m", "pip", *install, origin(tmp_path)], check=True)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert [name for name in committed_files() if not (packages / name).exists()] == []

    where = "from kconc_lab.system.paths import bundled; print(bundled('kernel'))"
    assert str(packages) in subprocess.check_output([python, "-c", where], cwd=tmp_path, text=True)
    arguments = ("hunt", WATCH_QUEUE, "--without", WATCH_QUEUE_RELEASE)
    status, answer = kconc_json(*arguments, python=python, cwd=tmp_path)
    assert (status, answer["title"]) == (1, "NULL pointer dereference in pipe_read")
    assert kconc_json("lab", "--copy-only", python=python, cwd=tmp_path)[0] == 0
