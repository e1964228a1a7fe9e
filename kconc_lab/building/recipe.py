"""What a kernel is built from, and the names under which recipes are remembered."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import write_atomically
from kconc_lab.system.names import checked_name
from kconc_lab.system.paths import cache_folder

DEFAULT_NAME = "default"
_FORMAT = 1


def _file_of(name: str) -> Path:
    return cache_folder() / "recipes" / f"{checked_name(name, 'kernel')}.json"


@dataclass(frozen=True)
class Recipe:
    """An absolute path or None for Debian's source, a configuration's text, and extra paths."""

    source: str | None = None
    config: str = ""
    instrument: tuple[str, ...] = ()

    @classmethod
    def from_record(cls, saved: dict[str, Any]) -> Recipe:
        return cls(saved["source"], saved["config"], tuple(saved["instrument"]))

    @classmethod
    def named(cls, name: str) -> Recipe:
        file = _file_of(name)
        if file.exists():
            with suppress(ValueError, KeyError, TypeError):
                if (saved := json.loads(file.read_bytes()))["format"] == _FORMAT:
                    return cls.from_record(saved)
            raise InputError(
                f"{file} is damaged, or from a newer release. Upgrade kconc-lab, or start "
                f"afresh with `kconc build --reset --name {name}`."
            )
        if name == DEFAULT_NAME:
            return cls()
        known = sorted({DEFAULT_NAME, *(other.stem for other in file.parent.glob("*.json"))})
        raise InputError(
            f"no kernel is called {name}; there is {', '.join(known)}. "
            f"Make it with `kconc build --name {name}`."
        )

    @staticmethod
    def exists(name: str) -> bool:
        return _file_of(name).exists()

    def remember(self, name: str) -> None:
        file = _file_of(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, json.dumps({"format": _FORMAT, **asdict(self)}).encode())
