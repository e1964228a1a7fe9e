"""What a kernel is built from, and the names under which recipes are remembered."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import write_atomically
from kconc_lab.core.records import Format
from kconc_lab.system.names import checked_name
from kconc_lab.system.paths import cache_folder

DEFAULT_NAME = "default"


def _file_of(name: str) -> Path:
    return cache_folder() / "recipes" / f"{checked_name(name, 'kernel')}.json"


def _format_of(name: str) -> Format:
    advice = f"Start afresh with `kconc build --reset --name {name}`."
    return Format("a recipe", advice, version_key="format")


@dataclass(frozen=True)
class Recipe:
    """An absolute path or None for Debian's source, a configuration's text, and extra paths."""

    source: str | None = None
    config: str = ""
    instrument: tuple[str, ...] = ()

    @classmethod
    def named(cls, name: str) -> Recipe:
        file = _file_of(name)
        if file.exists():
            return _format_of(name).load(cls, file)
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
        write_atomically(file, json.dumps(_format_of(name).header | asdict(self)).encode())
