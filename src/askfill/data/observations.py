"""The measured cells of a table."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.arrays import Doubles, Positions
from askfill.data.groups import Grouping
from askfill.data.ids import Ids, Labels
from askfill.data.places import Places
from askfill.data.roles import noun_for
from askfill.data.times import Clock
from askfill.data.wording import counted, listed, quoted

_LINES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """Measured cells, as positions and values. A repeated cell is two observations.

    Attributes
    ----------
    row_ids, col_ids
        Every row and column of the table, those without a value included.
    rows, cols, values
        Each observation's positions in the ids, and its finite value.
    times, clock
        Each observation's time, or NaN, and what these mean; None if the table has no times.
    grouping
        The skills or topics of the columns, if the table names any.
    answer_ids
        Each observation's answer id as text, missing where it has none. No two observations of
        one cell share one.
    beyond
        1 where the value is a bound that the truth lies above, as in `>10`, -1 where it lies below,
        and else 0; None if no value is a bound.
    draw_chances
        From a sheet that `ask` wrote: the chance with which each cell was drawn at random, 0 if it
        was chosen, or NaN if it came from elsewhere.
    row_name, col_name, value_name, time_name, group_name, id_name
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
    values: Doubles
    times: Doubles | None = None
    clock: Clock | None = None
    grouping: Grouping | None = None
    answer_ids: Labels | None = None
    row_name: str = "row"
    col_name: str = "col"
    value_name: str = "value"
    time_name: str = "time"
    group_name: str = "group"
    id_name: str = "id"
    source: str = "the data"
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    places: Places | None = None
    draw_chances: Doubles | None = None
    beyond: Doubles | None = None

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

    def first_bound(self) -> str | None:
        """The place of the first value that is a bound, if any is."""
        if self.beyond is None or not self.beyond.any():
            return None
        return self.place(int(np.flatnonzero(self.beyond)[0]))

    def place(self, k: int) -> str:
        """Where an observation stands in its source, such as `answers.csv, line 7`."""
        if self.places is not None and len(self.places) == len(self):
            return self.places[k]
        row, col = self.row_ids.at(int(self.rows[k])), self.col_ids.at(int(self.cols[k]))
        return f"{self.source}, row {quoted(row)}, column {quoted(col)}"

    def take(self, chosen: Any) -> Observations:
        """Some of the observations, given as positions or a mask, in a table of the same ids."""
        chosen = np.asarray(chosen)
        lines = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        names = (
            "rows",
            "cols",
            "values",
            "times",
            "answer_ids",
            "places",
            "draw_chances",
            "beyond",
        )
        parts = {name: getattr(self, name) for name in names}
        return replace(self, **{n: p.take(lines) for n, p in parts.items() if p is not None})

    def to_frame(self) -> pd.DataFrame:
        """One line per observation: `row, col, value` and, if there is one, `time`."""
        return pd.DataFrame(self.to_columns(), copy=False)

    def to_columns(self) -> dict[str, Any]:
        """The columns of `to_frame`, which share no memory with the observations."""
        columns = {
            "row": self.row_ids.column(self.rows),
            "col": self.col_ids.column(self.cols),
            "value": self.values.copy(),
        }
        if self.beyond is not None and self.beyond.any():
            bounds = np.char.add(np.where(self.beyond > 0, ">", "<"), self.values.astype(str))
            columns["value"] = np.where(self.beyond, bounds.astype(object), self.values)
        if self.times is not None:
            columns["time"] = (self.clock or Clock()).labels(self.times)
        return columns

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
        if self.beyond is not None and (bounds := np.count_nonzero(self.beyond)):
            line += f", with {counted(int(bounds), 'bound')}"
        if self.times is not None:
            line += f', time from "{self.time_name}"'
        if self.grouping is not None:
            line += f", {counted(len(self.grouping.group_ids), 'group')}"
            if self.group_name != "group":  # which a side table's groups have too
                line += f' from "{self.group_name}"'
        ignored = [f"ignored {listed(self.ignored)}"] if self.ignored else []
        return "; ".join([line, *ignored, *self.notes])

    def __repr__(self) -> str:
        return f"<Observations: {self.describe()}>"

    def _repr_html_(self) -> str:
        first = self.take(range(min(len(self), _LINES_SHOWN))).to_frame().to_html(index=False)
        return f"<p><b>Observations</b>: {html.escape(self.describe())}</p>{first}"
