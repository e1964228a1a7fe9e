"""What a user's code takes from outside itself while it runs in a worker.

An input is a file, a folder's listing, a module or an environment variable, named as in
"file weights.json". Its stamp is a hash of its state, or UNKNOWN.
"""

import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from kconc_lab.building.cache import digest, file_digest
from kconc_lab.experiments.fingerprint import PACKAGE
from kconc_lab.system.one_off import one_off
from kconc_lab.system.paths import cache_folder

UNKNOWN = ""

_ABSENT = "absent"
_HOSTS_FOLDERS = ("/proc", "/sys", "/dev/null", "/dev/urandom")
_OUTSIDE_EVENTS = {
    *("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork"),
    *("socket.connect", "socket.sendto", "sqlite3.connect"),
}
_NOT_FOR_READING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


def stamp(name: str) -> str:
    """Hash an input as it is now."""
    kind, _, what = name.partition(" ")
    try:
        if kind == "variable":
            return digest(repr(os.environ.get(what)))
        if kind == "module":
            return _module_stamp(what)
        if kind in ("file", "folder") and not Path(what).exists():
            return _ABSENT
        if kind == "folder":
            return digest(*sorted(entry.name for entry in Path(what).iterdir()))
        if kind == "file" and Path(what).is_file():
            return file_digest(Path(what))
    except (OSError, ValueError):
        pass
    return UNKNOWN


def _module_stamp(name: str) -> str:
    """Cover each place where a module is to be found, and when an installed one was installed."""
    specs = filter(None, (PathFinder.find_spec(name, [entry]) for entry in sys.path))
    paths = dict.fromkeys(Path(spec.origin).resolve() for spec in specs if spec.origin)
    return digest(*(f"{p} {p.stat().st_mtime_ns if _is_covered(p) else ''}" for p in paths))


@functools.cache
def _covered_folders() -> list[Path]:
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    ours = [PACKAGE, cache_folder() / "kernels", cache_folder() / "imported"]
    return [path.resolve() for path in (*ours, *map(Path, [*installed, *_HOSTS_FOLDERS]))]


def _is_covered(path: Path) -> bool:
    """Whether a trial's key or a module's stamp stands for this file, or it is the host's."""
    return any(map(path.resolve().is_relative_to, _covered_folders()))


class Recorder:
    """Notes inputs, through Python's audit events.

    It forgets none, since a module that one trial imported keeps what it read for the next.
    """

    def __init__(self) -> None:
        self._stamps: dict[str, str] = {}
        self._is_on = False
        self._own_files: tuple[str, ...] = ()
        sys.addaudithook(self._on_event)
        note = self._note

        class Watched(type(os.environ)):  # type: ignore[misc]
            def __getitem__(self, key: str) -> Any:
                note(f"variable {key}")
                return super().__getitem__(key)

        # No audit event tells of these.
        os.environ.__class__ = Watched

    @contextmanager
    def recording(self, own_files: tuple[str, ...] = ()) -> Iterator[None]:
        """Surround a user's code. `own_files` are in the trial's key, and are not noted."""
        self._is_on, self._own_files = True, own_files
        try:
            yield
        finally:
            self._is_on = False

    def stamps(self) -> dict[str, str]:
        """Give each input's stamp, which is UNKNOWN if it has changed since it was first read."""
        with self.recording():
            for module in list(sys.modules):
                self._note_module(module)
        for name, first in self._stamps.items():
            if stamp(name) != first:
                self._stamps[name] = UNKNOWN
        return dict(self._stamps)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_on:
            return
        if event in _OUTSIDE_EVENTS:
            self._note(f"call {event}")
        elif event == "import":
            self._note_module(arguments[0])
            self._note_path("file", arguments[1])
        elif event == "ctypes.dlopen" or (event == "open" and not arguments[2] & _NOT_FOR_READING):
            self._note_path("file", arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            # An import lists each folder of sys.path.
            is_import = "importlib" in sys._getframe(1).f_code.co_filename
            self._note_path("folder", None if is_import else arguments[0] or ".")

    def _note_module(self, name: str) -> None:
        top = name.partition(".")[0]
        if top not in sys.stdlib_module_names and not top.startswith(("kconc_", "__")):
            self._note(f"module {top}")

    def _note_path(self, kind: str, given: object) -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            return
        path = os.fsdecode(given)
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        name = f"{kind} {path}"
        if name not in self._stamps and path not in self._own_files:
            with self._paused():
                is_covered = _is_covered(Path(path))
            if not is_covered:
                self._note(name)

    def _note(self, name: str) -> None:
        if self._is_on and name not in self._stamps:
            with self._paused():
                self._stamps[name] = stamp(name)

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self._is_on = False
        try:
            with one_off():
                yield
        finally:
            self._is_on = True


@functools.cache
def recorder() -> Recorder:
    """Return this process's one recorder. An audit hook cannot be removed."""
    return Recorder()
