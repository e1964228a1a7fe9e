"""Names that users give to kernels and guests. They become file names."""

import re

from kconc_lab.core.errors import InputError


def checked_name(name: str, what: str) -> str:
    """Return the name, or raise InputError."""
    if not re.fullmatch(r"\w[\w.-]{0,39}", name, re.ASCII):
        raise InputError(
            f"{name!r} cannot name a {what}. Use up to 40 letters, digits, dots, dashes and "
            "underscores, starting with a letter or a digit."
        )
    return name
