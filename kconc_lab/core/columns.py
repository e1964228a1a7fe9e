"""A run's events, a column to an array."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Columns:
    """Searches read these, since making a DataFrame takes a good part of a short run's time.

    A column that has `names` holds indexes into them, and -1 for none.
    """

    arrays: Mapping[str, NDArray[Any]]
    names: Mapping[str, tuple[str, ...]]

    def __len__(self) -> int:
        return len(self["thread"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.arrays[column]

    def where(self, column: str, *names: str) -> NDArray[Any]:
        """Say, for each event, whether the column holds one of these names."""
        matches: list[NDArray[Any]] = [
            self[column] == self.names[column].index(name) for name in names
        ]
        return functools.reduce(operator.or_, matches)

    def tolist(self, column: str, rows: NDArray[Any] | slice = slice(None)) -> list[Any]:
        values: list[Any] = self[column][rows].tolist()
        if column not in self.names:
            return values
        names = (*self.names[column], "")
        return [names[value] for value in values]

    @functools.cached_property
    def frame(self) -> pd.DataFrame:
        import pandas as pd

        named = {
            column: pd.Categorical.from_codes(self[column], dtype=_dtype(names), validate=False)
            for column, names in self.names.items()
        }
        return pd.DataFrame({**self.arrays, **named}, copy=False)


@functools.cache
def _dtype(names: tuple[str, ...]) -> pd.CategoricalDtype:
    import pandas as pd

    return pd.CategoricalDtype(list(names))
