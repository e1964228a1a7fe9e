"""Saving findings as soon as they are known, and again as they improve."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import File
from kconc_lab.core.finding import Finding


class Saver:
    """The first finding goes to `path`, and others to new files beside it, such as NAME-2.json."""

    def __init__(self, path: File) -> None:
        self._path = Path(path)
        self._names = self._unused_names()
        self._saved: dict[Path, Finding | None] = {}

    def another(self) -> Saver:
        """Give a saver for one more search of the same command, which overwrites none of ours."""
        other = Saver(self._path)
        other._names = self._names
        return other

    def save(self, findings: Sequence[Finding]) -> list[str]:
        """Return notes for the result. A failure to write must not hide a finding."""
        notes = []
        while len(self._saved) < len(findings):
            self._saved[next(self._names)] = None
        for (file, saved), finding in zip(self._saved.items(), findings, strict=True):
            try:
                if finding != saved:
                    finding.save(file)
                self._saved[file] = finding
            except InputError as error:
                notes.append(f'"{finding.title}" was NOT saved: {str(error).rstrip(".")}')
            else:
                notes += [f'"{finding.title}" is saved in {file}'] * (file != self._path)
        return notes

    def _unused_names(self) -> Iterator[Path]:
        yield self._path
        names = (self._path.with_stem(f"{self._path.stem}-{n}") for n in itertools.count(2))
        yield from (name for name in names if not name.exists())
