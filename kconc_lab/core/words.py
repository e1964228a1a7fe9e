"""Numbers in sentences."""


def counted(number: int, noun: str) -> str:
    """Give "1 run" or "1,024 runs"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
