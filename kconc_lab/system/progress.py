"""Progress goes to standard error, as text, in a terminal and in a notebook alike."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

_LOG_INTERVAL_SECONDS = 20.0


def say(message: str) -> None:
    """Tell the user what is taking the time."""
    print(message, file=sys.stderr, flush=True)


def progress_bar(
    title: str, total: int | None, unit: str, delay: float = 0, leave: bool = True
) -> tqdm[NoReturn]:
    """Make a bar that appears after `delay` seconds, and redraws seldom in a log."""
    from tqdm import tqdm

    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    interval = 0.5 if watched else _LOG_INTERVAL_SECONDS
    return tqdm(
        desc=title,
        total=total,
        unit=f" {unit}",
        delay=delay,
        leave=leave,
        mininterval=interval,
        maxinterval=2 * interval,
        smoothing=0.02,
        # A widget's work in the background would draw its bar under some other cell.
        disable=threading.current_thread() is not threading.main_thread(),
    )
