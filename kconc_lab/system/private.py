"""Folders of one user's own, in places where anyone can write."""

import os
import stat
from pathlib import Path

from kconc_lab.core.errors import SetupError


def private_folder(folder: Path, variable: str) -> Path:
    """Make it if need be. `variable` is the one with which the user can avoid it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise SetupError(
            f"{folder} is not a folder private to you. Remove it, or set {variable} to another."
        )
    return folder.resolve()
