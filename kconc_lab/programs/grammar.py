"""What the two readers share: a parser whose errors name the line, and quoted strings."""

import functools
import re
from typing import Any

from lark import Lark, Transformer, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from kconc_lab.core.errors import InputError

NUMBER = r"-?(0x[0-9a-fA-F]{1,16}|[0-9]{1,20})"

_TERMINALS = f"""
NAME: /[A-Za-z_][A-Za-z0-9_$]*/
NUMBER: /{NUMBER}/
"""
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)", re.DOTALL)
_CONTROLS = dict(zip(b"abfnrtv0", b"\a\b\f\n\r\t\v\0", strict=True))


class Parser:
    """Builds its tables at the first use. `transformer` makes the values as it goes.

    The grammar may use NAME and NUMBER.
    """

    def __init__(self, grammar: str, transformer: Transformer[Any, Any], manual: str) -> None:
        self._grammar, self._transformer, self._manual = grammar, transformer, manual

    @functools.cached_property
    def _lark(self) -> Lark:
        return Lark(self._grammar + _TERMINALS, parser="lalr", transformer=self._transformer)

    def parse(self, text: str, name: str, first_line: int = 1) -> Any:
        try:
            return self._lark.parse(text)
        except UnexpectedInput as error:
            line = max(error.line, 1) + first_line - 1
            raise InputError(
                f"{name}:{line}: did not expect {_met(error)}. The syntax is in {self._manual}."
            ) from None


def _met(error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedCharacters):
        return repr(error.char)
    if isinstance(error, UnexpectedToken) and error.token.strip():
        return repr(str(error.token)[:40])
    return "the end of the line"


def normalised(text: str) -> str:
    """Give text from a cell or a paste the shape that a file's has once it is read."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\xa0", " ")


def unescaped(quoted: str) -> bytes:
    """Read a string with C's escapes, less its quotes."""

    def meaning(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code[1:], 16) if len(code) > 1 else _CONTROLS.get(code[0], code[0])])

    return _ESCAPE.sub(meaning, quoted[1:-1].encode(errors="replace"))


def whole_number(text: str) -> int:
    """Read what NUMBER matches. As in C, a leading 0 means octal."""
    return (
        int(text, 8) if re.fullmatch(r"-?0[0-7]+", text) else int(text, 16 if "x" in text else 10)
    )
