"""Where the project's own folders and the user's cache are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(folder: str) -> Path:
    """Find kernel/, llvm-pass/ or notebooks/, in an installed wheel or in a checkout."""
    installed = _PACKAGE / "_bundled"
    return (installed if installed.is_dir() else _PACKAGE.parent) / folder


def cache_folder() -> Path:
    """Return $KCONC_CACHE, or kconc-lab under the user's cache folder."""
    if chosen := os.environ.get("KCONC_CACHE"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kconc-lab"
