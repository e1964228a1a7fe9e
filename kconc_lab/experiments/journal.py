"""A comparison's file, which only grows. docs/formats.md has the format."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kconc_lab.core.errors import InputError
from kconc_lab.core.files import read_text
from kconc_lab.core.records import Format, from_record
from kconc_lab.experiments.plan import Plan, Slot
from kconc_lab.experiments.trial import Outcome

_FORMAT = Format(
    "a comparison", "Name a new file, or one that `kconc compare --out` wrote.", "kconc-comparison"
)
_MAX_BYTES = 256 << 20

Outcomes = dict[tuple[str, str, int], Outcome]
"""By target, strategy and seed."""


def append_plan(path: Path, plan: Plan, reused: dict[Slot, Outcome]) -> None:
    """Each plan is followed by all of its own trials, so reading needs no keys to be worked out."""
    records = [{**_FORMAT.header, "plan": asdict(plan)}]
    _append(path, records + [_record(slot, outcome) for slot, outcome in reused.items()])


def append_trial(path: Path, slot: Slot, outcome: Outcome) -> None:
    _append(path, [_record(slot, outcome)])


def read(path: Path) -> tuple[Plan, Outcomes, dict[str, Outcome]]:
    """Return the last plan, its outcomes, and the outcomes of every plan by key."""
    plan, outcomes, by_key = None, Outcomes(), {}
    for number, line in enumerate(read_text(path, "comparison", _MAX_BYTES).split("\n"), 1):
        try:
            record: Any = json.loads(line)
        except (ValueError, RecursionError):
            # A line that a kill cut short costs only its own trial.
            if plan or not line.strip():
                continue
            break
        try:
            if not plan or "format" in record:
                _FORMAT.checked(record, path)
                plan, outcomes = from_record(Plan, record["plan"]), {}
            else:
                outcome = by_key[record["key"]] = from_record(Outcome, record)
                outcomes[record["target"], record["strategy"], record["seed"]] = outcome
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}:{number} is damaged: {error}. Remove that line.") from None
    if not plan:
        raise InputError(f"{path} is not a comparison. {_FORMAT.advice}")
    return plan, outcomes, by_key


def _record(slot: Slot, outcome: Outcome) -> dict[str, Any]:
    names = {"target": slot.subject.name, "strategy": slot.strategy.name, "seed": slot.seed}
    return {**names, "key": slot.key, **asdict(outcome)}


def _append(path: Path, records: list[dict[str, Any]]) -> None:
    text = "".join(f"{json.dumps(record, separators=(',', ':'))}\n" for record in records)
    try:
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                text = text if file.read(1) == b"\n" else f"\n{text}"
            file.write(text.encode())
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}. Mend that and run the comparison again: "
            "the trials that are in the file will be kept."
        ) from None
