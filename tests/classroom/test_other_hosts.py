"""What can be checked on Linux about macOS and Windows."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import MAILBOX, ROOT

from kconc_lab.building import tools

HERE = Path(__file__).parent


def elsewhere(code, *arguments, **options):
    """Run Python as not_linux.py has it. A file read in the locale's encoding is an error."""
    strict = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning"]
    for library in ("bokeh.resources", "dask.config", "distributed.config"):
        strict += ["-W", f"ignore::EncodingWarning:{library}"]
    prelude = f"import sys; sys.path.append({str(HERE)!r}); import not_linux, kconc_lab.cli\n"
    command = [sys.executable, *strict, "-c", prelude + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def kconc_elsewhere(*arguments, **options):
    return elsewhere("sys.exit(kconc_lab.cli.main())", *arguments, **options)


def test_every_module_imports():
    done = elsewhere(
        "import pkgutil, importlib\n"
        "for module in pkgutil.walk_packages(kconc_lab.__path__, 'kconc_lab.'):\n"
        "    if not module.name.endswith('__main__') and '.native.build_' not in module.name:\n"
        "        print(importlib.import_module(module.name).__name__)"
    )
    assert done.returncode == 0, done.stderr
    assert "kconc_lab.guest.guest" in done.stdout.split()


@pytest.mark.parametrize("options", ["--model oemu", "--model pso", "--fix --svg why.svg"])
def test_litmus_tests_run(options, tmp_path):
    done = kconc_elsewhere("litmus", "MP", "--json", *options.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["observation"] == "Sometimes"


def test_lab_waits_for_jupyterlab_and_passes_on_its_status(tmp_path):
    (tmp_path / "jupyterlab.py").write_text("import sys; print(*sys.argv, sep='\\n'); sys.exit(7)")
    done = kconc_elsewhere("lab", "my notebooks", cwd=tmp_path)
    assert done.returncode == 7
    assert f"--ServerApp.root_dir={tmp_path / 'my notebooks'}" in done.stdout.splitlines()
    assert (tmp_path / "my notebooks/01-a-missing-barrier.ipynb").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["doctor"],
        ["build"],
        ["hunt", MAILBOX],
        ["hunt", MAILBOX, "--guest", "bench"],
        ["litmus", "--live", "MP"],
        ["guest", "list"],
        ["kernel", "export", "k.zip"],
        ["kernel", "import", MAILBOX],
    ],
    ids=lambda command: " ".join(word for word in command if isinstance(word, str)),
)
def test_a_command_that_needs_the_guest_says_so(command, tmp_path):
    env = os.environ | {"KCONC_CACHE": str(tmp_path)}
    done = kconc_elsewhere(*command, cwd=tmp_path, env=env)
    assert done.returncode == 2
    assert tools.NEEDS_LINUX in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.toolchain
@pytest.mark.parametrize("target", ["x86_64-pc-windows-msvc", "arm64-apple-macos11"])
def test_the_native_core_is_plain_c11(target):
    """MSVC has no GNU extensions or variable-length arrays, and its long has 32 bits."""
    sources = [*ROOT.glob("kernel/model/*.c"), *ROOT.glob("kconc_lab/native/*/*.c")]
    flags = "-std=c11 -pedantic -Wall -Wvla -Wshorten-64-to-32 -Werror -fsyntax-only"
    paths = ["-ffreestanding", "-nostdlibinc", "-isystem", HERE / "libc", "-I.", "-Ikernel"]
    command = [tools.CLANG, f"--target={target}", *flags.split(), *paths, *sources]
    subprocess.run(command, cwd=ROOT, check=True)
    for source in (*sources, *ROOT.glob("kconc_lab/native/*/*.h")):
        assert "__attribute__" not in source.read_text(), source
