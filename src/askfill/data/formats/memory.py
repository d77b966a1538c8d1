"""Tables in memory: frames, arrays, and lists of lines."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from askfill.core.errors import InputError
from askfill.data.formats.matrices import Matrix, check_shape
from askfill.data.formats.table import Table
from askfill.data.ids import Labels, as_labels
from askfill.data.parsing.columns import FEW, Column, column_of, entries_of, object_column
from askfill.data.places import Places
from askfill.data.roles import role_of
from askfill.data.wording import quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameTable(Table):
    """A frame or an array, which also has an index, and column labels of any type."""

    index: Labels
    labels: Labels

    @property
    def has_ids_in_index(self) -> bool:
        """Whether the index is more than the numbers that pandas gives its lines."""
        return self.index.name is not None or self.index.dtype.kind != "i"

    def index_table(self) -> Table:
        """The index as a table of one column."""
        cells = column_of(as_labels(self.index))
        return Table(self.source, [str(self.index.name or "index")], [cells], self.places)


def is_dask_frame(source: Any) -> bool:
    return hasattr(type(source), "map_partitions")


def as_frame(source: Any) -> pd.DataFrame | None:
    """A pandas, polars, Dask or Arrow table, or an array of records, as a frame; otherwise None."""
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, pd.Series):
        return source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, np.ndarray):
        return pd.DataFrame(source) if source.dtype.names else None
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):  # a lazy polars frame
        source = source.collect()
    if is_dask_frame(source):
        return as_frame(source.compute())
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        frame: pd.DataFrame = pa.table(source).to_pandas(integer_object_nulls=True)
        return frame
    return None


def frame_table(frame: pd.DataFrame, source: str, names: Collection[str] = ()) -> FrameTable:
    """A frame's columns. Where its index holds ids of a long table, those are columns too."""
    places = Places.labelled(source, frame.index)
    if _index_holds_roles(frame, names):
        frame = frame.reset_index(allow_duplicates=True)
    headers = [str(label).strip() for label in entries_of(column_of(as_labels(frame.columns)))]
    dtypes = set(frame.dtypes) if len(headers) > FEW else set()
    columns: Any
    if len(dtypes) == 1 and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in dtypes):
        columns = frame.to_numpy().T
    else:
        columns = [column_of(series) for _, series in frame.items()]
    return FrameTable(source, headers, columns, places, index=frame.index, labels=frame.columns)


def array_table(matrix: Matrix) -> FrameTable:
    """A 2-D array, with its masked cells as gaps."""
    source, array = matrix
    check_shape(source, array.shape)
    cells = np.asarray(array)
    if np.ma.is_masked(array):
        cells = cells if cells.dtype.kind in "biuf" else cells.astype(object)
        cells = np.where(np.ma.getmaskarray(array), np.nan, cells)
    return frame_table(pd.DataFrame(cells, copy=False), source)


def lines_table(
    lines: Iterable[Any], source: str, headers: Sequence[str], least: int, shape: str
) -> Table:
    """Dicts, named tuples, or plain tuples of at least `least` of the `headers`.

    `shape` says in a message what a line should be.
    """
    lines = list(lines)
    if lines and hasattr(lines[0], "_asdict") and all(hasattr(line, "_asdict") for line in lines):
        lines = [line._asdict() for line in lines]
    places = Places.numbered(f"{source}, item", range(len(lines)))
    if lines and all(isinstance(line, Mapping) for line in lines):
        keys = dict.fromkeys(key for line in lines for key in line)
        columns = [_column([line.get(key) for line in lines]) for key in keys]
        return Table(source, [str(key).strip() for key in keys], columns, places)
    for k, line in enumerate(lines):
        if not isinstance(line, tuple | list | np.ndarray) or not least <= len(line) <= len(
            headers
        ):
            raise InputError(f"{places[k]}: {quoted(line)} is not {shape}.")
    width = max(map(len, lines), default=least)
    columns = [_column([t[k] if k < len(t) else None for t in lines]) for k in range(width)]
    return Table(source, list(headers[:width]), columns, places)


def _column(entries: list[Any]) -> Column:
    if len(entries) > FEW:
        return column_of(as_labels(entries))
    if all(type(entry) is float for entry in entries):
        return np.array(entries, np.float64)
    return object_column(entries)


def _index_holds_roles(frame: pd.DataFrame, names: Collection[str]) -> bool:
    if frame.index.nlevels == 2 and frame.shape[1] == 1:
        return True
    levels = [str(name) for name in frame.index.names if name is not None]
    if not levels:
        return False
    in_index = {role_of(name) for name in levels}
    in_columns = {role_of(str(label)) for label in frame.columns}
    is_long = {"row", "col"} <= in_index | in_columns and in_index & {"row", "col", "time"}
    return bool(is_long or set(levels) & set(names))
