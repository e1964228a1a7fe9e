"""What all commands share in how they answer."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping

EXIT_DONE = 0
EXIT_FOUND = 1
EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


def encodable(text: str) -> str:
    """Escape the characters that standard output's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_json(record: Mapping[str, object]) -> None:
    """Print one object on one line of standard output."""
    print(json.dumps(record), flush=True)
