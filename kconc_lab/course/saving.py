"""Keeping an answer in a folder, at the cost of no earlier work."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.course.answers import Answer


def save_answer(
    answer: Answer, folder: Path, *, is_empty: bool, solves: Callable[[Answer], bool]
) -> str:
    """Save an answer unless that would lose a better one, and say what was done.

    Challenges may share a name. Each then has a file of its own: NAME.json, NAME.2.json and so on.
    """
    others = []
    for path in _paths(folder, answer.challenge):
        if not os.path.lexists(path):
            break
        earlier = _answer_in(path, answer.challenge)
        # An answer with no fingerprint is this challenge's only if it solves it.
        if earlier.fingerprint == answer.fingerprint or (
            not earlier.fingerprint and solves(earlier)
        ):
            if solves(earlier) and not solves(answer):
                return f"Your earlier solution stays in {path}."
            if is_empty:
                return f"Your earlier attempt stays in {path}."
            break
        others.append(path)
    stays = f"Your answer to another version of {answer.challenge} stays in"
    kept = [f"{stays} {other}." for other in others]
    if is_empty and others:
        return " ".join(kept)
    answer.save(path)
    return " ".join([f"Saved in {path}.", *kept])


def _paths(folder: Path, name: str) -> Iterator[Path]:
    yield folder / f"{name}.json"
    yield from (folder / f"{name}.{number}.json" for number in count(2))


def _answer_in(path: Path, name: str) -> Answer:
    with suppress(InputError):
        if (earlier := Answer.load(path)).challenge == name:
            return earlier
    raise InputError(
        f"{path} holds something other than an answer to {name}, so nothing was saved. "
        "Move it away, or save in another folder."
    )
