"""Limits that several entry points check, before any guest boots."""

from kconc_lab.core.errors import InputError

MAX_TIMEOUT_SECONDS = 3600


def check_timeout(seconds: float) -> None:
    """Check how long one run may take."""
    if not 0 < seconds <= MAX_TIMEOUT_SECONDS:
        raise InputError(f"a timeout of {seconds} s is not between 0 and {MAX_TIMEOUT_SECONDS}.")
