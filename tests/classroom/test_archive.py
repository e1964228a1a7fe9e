"""Exporting a kernel, importing it, and sharing it read-only."""

import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from support import MAILBOX, kconc, kconc_json

from kconc_lab import InputError, SetupError, doctor, export_kernel, import_kernel
from kconc_lab.building import builder, imported, tools
from kconc_lab.building.builder import build
from kconc_lab.building.plugin import clang_version
from kconc_lab.building.recipe import Recipe

pytestmark = pytest.mark.toolchain

HASH = "0123456789abcdef"
MANIFEST = {"release": "6.12.1", "recipe": vars(Recipe()), "module_flags": [], "dropped": []}
FILES = {
    f"{HASH}/vmlinux": b"the kernel",
    f"{HASH}/initramfs.cpio": b"the agent",
    f"{HASH}/agent/kconc.h": b"",
    f"{HASH}/tree/fs/pipe.c": b"int pipe;",
    f"{HASH}/manifest.json": json.dumps(MANIFEST),
}


def archive(path, files=FILES, method=zipfile.ZIP_STORED, **changes):
    """Write version 1 as the manual describes it, with a kernel that is never booted."""
    header = {"format": "kconc-kernel", "version": 1, "hash": HASH, "compiler": clang_version()}
    header |= {"runtime": imported.runtime_digest()} | changes
    with zipfile.ZipFile(path, "w", method) as packed:
        packed.writestr("kconc-kernel.json", json.dumps(header))
        for name, content in files.items():
            packed.writestr(name, content)
    return path


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.suffix != ".lock")
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KCONC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(builder, "_realise", lambda recipe: recipe)
    return tmp_path / "cache"


def test_an_imported_kernel_stands_for_its_name_until_that_is_built(cache, tmp_path):
    own = build(instrument="mm/mmap.c")
    kernel = import_kernel(archive(tmp_path / "k.zip"))
    assert kernel.source_lines("fs/pipe.c") == ["int pipe;"]
    assert builder.kernel_named("default") == build() == kernel
    assert Recipe.named("default") == own
    assert build(instrument="lib/sort.c") == Recipe(instrument=("lib/sort.c",))
    assert builder.kernel_named("default") == Recipe(instrument=("lib/sort.c",))


def test_an_export_holds_what_was_imported_and_overwrites_nothing(cache, tmp_path):
    import_kernel(archive(tmp_path / "k.zip"), name="mine")
    export_kernel(tmp_path / "again.zip", name="mine")
    with zipfile.ZipFile(tmp_path / "again.zip") as packed:
        assert set(packed.namelist()) == {"kconc-kernel.json", *FILES}
    assert import_kernel(tmp_path / "again.zip").vmlinux.read_bytes() == b"the kernel"
    before = (tmp_path / "k.zip").read_bytes()
    with pytest.raises(InputError, match="is there already"):
        export_kernel(tmp_path / "k.zip", name="mine")
    assert (tmp_path / "k.zip").read_bytes() == before


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def edited(path, change):
    path.write_bytes(change(archive(path).read_bytes()))


def huge(data):
    """Make each file claim 4 GiB in the central directory."""
    first, *entries = data.split(b"PK\1\2")
    return b"PK\1\2".join([first, *(e[:20] + b"\xfe\xff\xff\xff" + e[24:] for e in entries)])


BAD = {
    "empty": (lambda p: p.touch(), "not a kernel archive"),
    "absent": (lambda p: None, "is not a file"),
    "pipe": (os.mkfifo, "is not a file"),
    "cut short": (lambda p: edited(p, lambda data: data[:-40]), "cut short"),
    "flipped": (lambda p: edited(p, lambda d: d.replace(b"int pipe", b"int pope")), "Bad CRC"),
    "huge": (lambda p: edited(p, huge), "8 GiB"),
    "another zip": (lambda p: zipfile.ZipFile(p, "w").close(), "no kconc-kernel.json"),
    "newer": (lambda p: archive(p, version=2), "Upgrade"),
    "other release": (lambda p: archive(p, runtime="0"), "another release"),
    "hash as a path": (lambda p: archive(p, hash=".."), "hexadecimal"),
    "hash as a number": (lambda p: archive(p, hash=1), "Expected `str`.*hash"),
    "lzma": (lambda p: archive(p, method=zipfile.ZIP_LZMA), "unknown method"),
    "climbs": (lambda p: archive(p, FILES | {f"{HASH}/../../x": b""}), "no file of the kernel"),
    "absolute": (lambda p: archive(p, FILES | {f"{p}.x": b""}), "no file of the kernel"),
    "deep": (lambda p: archive(p, FILES | {HASH + "/a" * 1500: b""}), "no file of the kernel"),
    "link": (lambda p: archive(p, FILES | {link(f"{HASH}/up"): b".."}), "not a regular file"),
    "file as a folder": (lambda p: archive(p, FILES | {f"{HASH}/vmlinux/x": b""}), "cannot unpack"),
    "no kernel": (lambda p: archive(p, dict(list(FILES.items())[1:])), "no vmlinux"),
    "manifest": (lambda p: archive(p, FILES | {f"{HASH}/manifest.json": b"[]"}), "manifest.json"),
}


@pytest.mark.parametrize("flaw", BAD)
def test_a_bad_archive_is_refused_and_changes_nothing(flaw, cache, tmp_path):
    kernel = import_kernel(archive(tmp_path / "good.zip"))
    make, message = BAD[flaw]
    make(tmp_path / "bad.zip")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        import_kernel(tmp_path / "bad.zip")
    assert contents(tmp_path) == before
    assert builder.kernel_named("default") == kernel


def test_an_upgrade_makes_an_imported_kernel_an_error_not_a_build(cache, tmp_path, monkeypatch):
    import_kernel(archive(tmp_path / "k.zip"))
    monkeypatch.setattr(imported, "runtime_digest", lambda: "newer")
    with pytest.raises(SetupError, match="another release"):
        builder.kernel_named("default")
    assert "another release" in doctor().problems[0]
    assert build(reset=True) == builder.kernel_named("default") == Recipe()


def test_with_an_imported_kernel_doctor_asks_for_no_source(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(tools.Need, "is_met", lambda need: False)
    assert "linux-source" in doctor().install
    with monkeypatch.context() as patch:
        patch.setattr(tools.Need, "is_met", lambda need: True)
        import_kernel(archive(tmp_path / "k.zip"))
    assert "qemu" in doctor().install
    assert "linux-source" not in doctor().install


# Root becomes nobody, but may still read: the interpreter and the checkout can be in its home.
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
MAY_READ = "--inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
WITHOUT_SOURCE = """
import sys, kconc_lab.cli, kconc_lab.building.tools as tools
tools.DEFAULT_SOURCE = (tools.Need("/no/source", "linux-source-6.12"),)
sys.exit(kconc_lab.cli.main())
"""


@pytest.fixture
def public():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.mark.live
def test_another_account_hunts_from_a_read_only_cache_with_no_source(public):
    status, exported = kconc_json("kernel", "export", public / "k.zip")
    assert (status, exported["hash"]) == (0, build().hash)
    env = os.environ | {"KCONC_CACHE": str(public / "cache")}
    env.pop("KCONC_GUESTS", None)
    assert kconc("kernel", "import", public / "k.zip", env=env, umask=0o022).returncode == 0
    assert all(path.stat().st_mode & stat.S_IROTH for path in (public / "cache").rglob("*"))
    shutil.copy(MAILBOX, public)
    subprocess.run(["chmod", "-R", "a-w", public], check=True)

    def student(*arguments):
        switch = f"{AS_NOBODY} {MAY_READ}".split() if os.geteuid() == 0 else []
        command = [*switch, sys.executable, "-c", WITHOUT_SOURCE, *arguments, "--json"]
        done = subprocess.run(command, env=env, cwd=public, stdout=subprocess.PIPE)
        return done.returncode, json.loads(done.stdout)

    assert student("doctor")[0] == 0
    status, answer = student("hunt", "mailbox.c")
    assert (status, answer["kind"]) == (1, "reordering")
    status, answer = student("kernel", "import", "k.zip")
    assert status == 2
    assert "set KCONC_CACHE to a folder of your own" in answer["error"]
