"""The measured cells of a table."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.arrays import Positions
from askfill.data.ids import Ids, Labels
from askfill.data.roles import noun_for
from askfill.data.wording import counted, listed


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """Measured cells, as positions and values. A repeated cell is two observations.

    Attributes
    ----------
    row_ids, col_ids
        Every row and column of the table, those without a value included.
    rows, cols, values
        Each observation's positions in the ids, and its finite value.
    time
        Each observation's time as it was given, if the table has one.
    row_name, col_name, value_name, time_name
        The headers that these came from.
    source
        What messages call the table.
    ignored
        The headers of the columns that were not used.
    notes
        Whatever else was left out or assumed in reading.
    """

    row_ids: Ids
    col_ids: Ids
    rows: Positions
    cols: Positions
    values: NDArray[np.float64]
    time: Labels | None = None
    row_name: str = "row"
    col_name: str = "col"
    value_name: str = "value"
    time_name: str = "time"
    source: str = "the data"
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def empty(cls) -> Observations:
        """A table of which nothing is known, not even its ids."""
        return cls(
            Ids.empty(), Ids.empty(), np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.row_ids), len(self.col_ids)

    def __len__(self) -> int:
        return len(self.values)

    def to_frame(self) -> pd.DataFrame:
        """One line per observation: `row, col, value` and, if there is one, `time`."""
        columns = {
            "row": self.row_ids.take(self.rows),
            "col": self.col_ids.take(self.cols),
            "value": self.values,
        }
        return pd.DataFrame(columns if self.time is None else columns | {"time": self.time})

    def describe(self) -> str:
        """One line on how the table was understood."""
        rows = counted(len(self.row_ids), noun_for(self.row_name, "row"))
        cols = counted(len(self.col_ids), noun_for(self.col_name, "column"))
        named = re.fullmatch("rating|score|grade|measurement", self.value_name.lower())
        line = f"{rows} x {cols}, {counted(len(self), named[0] if named else 'value')}"
        if len(self):
            line += f" from {self.values.min():g} to {self.values.max():g}"
        if not named and self.value_name.lower() != "value":
            line += f' in "{self.value_name}"'
        if self.time is not None:
            line += f', time from "{self.time_name}"'
        ignored = [f"ignored {listed(self.ignored)}"] if self.ignored else []
        return "; ".join([line, *ignored, *self.notes])

    def __repr__(self) -> str:
        return f"<Observations: {self.describe()}>"
