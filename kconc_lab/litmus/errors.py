"""Why a litmus test is refused."""

from dataclasses import dataclass

from kconc_lab.core.errors import InputError


class LitmusSyntaxError(InputError):
    """The text is not a C litmus test. The message starts with file:line:column."""

    def __init__(self, file: str, line: int, column: int, problem: str) -> None:
        super().__init__(f"{file}:{line}:{column}: {problem}")
        self.file, self.line, self.column, self.problem = file, line, column, problem

    def __reduce__(self) -> tuple[type, tuple[str, int, int, str]]:
        return type(self), (self.file, self.line, self.column, self.problem)


class LitmusLimitError(InputError):
    """The test is well formed, but larger than the search accepts."""


@dataclass(frozen=True, repr=False)
class FailedCell:
    """What the variable of `%%litmus --as` holds once its cell has failed, in place of old text."""

    variable: str

    def __repr__(self) -> str:
        return f"the cell that sets {self.variable} failed. Mend it, and run it again."


def refuse_failed_cell(given: object) -> None:
    if isinstance(given, FailedCell):
        raise InputError(repr(given))
