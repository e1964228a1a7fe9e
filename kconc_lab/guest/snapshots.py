"""Snapshots of guests that had just booted, from which later guests start."""

import contextlib
import mmap
import os
import shutil
import tempfile
from pathlib import Path

from kconc_lab.core.files import write_atomically
from kconc_lab.guest.home import Home
from kconc_lab.guest.memory_image import save_memory
from kconc_lab.system.paths import cache_folder

_KEPT = 6


class CachedSnapshot:
    """A folder with the devices' state, memory, and the console. It only ever saves time."""

    def __init__(self, machine: str) -> None:
        self._folder = cache_folder() / "snapshots" / machine
        self.memory = self._folder / "memory"
        self.was_kept = False

    def copy_to(self, home: Home) -> int:
        """Give a new guest the snapshot, and return a descriptor of its memory."""
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            for own in (home.disk, home.console):
                shutil.copyfile(f"/proc/self/fd/{folder}/{own.name}", own)
            with contextlib.suppress(OSError):
                os.utime(folder)
            return os.open(self.memory.name, os.O_RDONLY, dir_fd=folder)
        finally:
            os.close(folder)

    def copy_from(self, home: Home, memory: mmap.mmap) -> None:
        """Keep a guest's snapshot, unless the cache is read-only or full."""
        snapshots = self._folder.parent
        with contextlib.suppress(OSError):
            snapshots.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=snapshots) as scratch:
                (draft := Path(scratch, "draft")).mkdir()
                for own in (home.disk, home.console):
                    write_atomically(draft / own.name, own.read_bytes())
                with (draft / self.memory.name).open("wb") as image:
                    save_memory(memory, image.fileno())
                    os.fsync(image.fileno())
                # Its parts belong together, so another guest's is replaced whole.
                with contextlib.suppress(FileNotFoundError):
                    self._folder.rename(Path(scratch, "refused"))
                draft.rename(self._folder)
            self.was_kept = True
            for old in sorted(snapshots.iterdir(), key=lambda old: old.stat().st_mtime)[:-_KEPT]:
                shutil.rmtree(old) if old.is_dir() else old.unlink()
