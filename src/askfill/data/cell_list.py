"""Lists of cells: those to predict, those that can be measured, and those that matter."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.arrays import Doubles
from askfill.core.errors import InputError
from askfill.data.formats.memory import FrameTable, frame_table, lines_table
from askfill.data.formats.sheet import Sheet
from askfill.data.formats.sources import open_table
from askfill.data.formats.table import Table
from askfill.data.ids import TEXT, Labels, as_labels, is_plain_id
from askfill.data.layouts.assignment import (
    HOLDS,
    Names,
    RoleError,
    Roles,
    assign_roles,
    named_columns,
)
from askfill.data.layouts.headers import has_header
from askfill.data.layouts.layout import as_long
from askfill.data.layouts.options import Reading
from askfill.data.layouts.totals import without_totals
from askfill.data.observations import Observations
from askfill.data.parsing.columns import Column, arrow_text, bytes_of
from askfill.data.times import Clock
from askfill.data.wording import listed

_IN_MEMORY = "the list of cells"
_HEADERS = ["row", "col", "time"]
_REMEDY = "Pass a path, a frame, or a list of (row, col) pairs"


@dataclass(frozen=True, eq=False)
class CellList:
    """Cells by their ids, in the order given and with repeats kept.

    Attributes
    ----------
    rows, cols
        Each cell's ids.
    cost
        What measuring each cell costs, if the list says so.
    source
        What messages call the list.
    times
        Each cell's time on the clock that it was read against, or NaN; None if there are none.
    chance
        How likely each cell is to be answered, if that was asked for.
    """

    rows: Labels
    cols: Labels
    cost: Doubles | None = None
    source: str = _IN_MEMORY
    times: Doubles | None = None
    chance: Doubles | None = None

    def __len__(self) -> int:
        return len(self.rows)


def read_cells(
    source: Any,
    *,
    row_names: Sequence[str] = (),
    col_names: Sequence[str] = (),
    time_names: Sequence[str] = (),
    clock: Clock | None = None,
    chance: str | None = None,
) -> CellList:
    """Read and check a list of cells.

    Parameters
    ----------
    source
        A file, a frame, (row, col[, time]) tuples, dicts, an n x 2 array or `Observations`.
    row_names, col_names, time_names
        Headers that go before the usual ones.
    clock
        What the times are read against. Without one, they are ignored.
    chance
        The header of a column of chances.

    Examples
    --------
    >>> cells = read_cells([("ann", 7), ("bob", 9)])
    >>> cells.rows.tolist(), cells.cols.tolist()
    (['ann', 'bob'], [7, 9])
    """
    if isinstance(source, CellList):
        return source
    if isinstance(source, Observations):
        table: Table = frame_table(source.to_frame(), source.source)
    else:
        table = _opened(source, [*row_names, *col_names])
    given = {} if chance is None else {"chance": named_columns(table, "chance", [chance])}
    roles = _roles(table, given, {"row": row_names, "col": col_names, "time": time_names}, clock)
    if isinstance(table, Sheet):
        table = without_totals(table, roles["row"] + roles["col"])
    rows, cols = _labels(table, roles["row"]), _labels(table, roles["col"])
    cost = _costs(table, roles["cost"][0]) if "cost" in roles else None
    times = table.times(roles["time"], clock)[0] if "time" in roles else None
    chances = _chances(table, roles["chance"][0]) if given else None
    return CellList(rows, cols, cost, table.source, times, chances)


def is_plain_cell(source: Any) -> bool:
    """Whether a source is a list of one (row, col) pair with nothing in it to refuse."""
    pair = source[0] if type(source) is list and len(source) == 1 else None
    return type(pair) is tuple and len(pair) == 2 and is_plain_id(pair[0]) and is_plain_id(pair[1])


def _opened(source: Any, names: Sequence[str]) -> Table:
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        source = pd.DataFrame(source, columns=_HEADERS[:2])
    table = open_table(source, _IN_MEMORY, names)
    if isinstance(table, Sheet):
        if has_header(table, names):
            return table.checked("cell")
        # Only a time in the fourth column shows that the third is a value, and not a cost.
        if as_long(table, Reading(header=False)).headers[3:] == ["time"]:
            return replace(table.without_header(), headers=["row", "col", "value", "time"])
        return table.without_header().checked("cell")
    if table is not None:
        return table if table.headers or len(table) else _opened([], names)
    if not isinstance(source, Iterable):
        raise InputError(f"Cannot read cells from a {type(source).__name__}. {_REMEDY}.")
    lines = [source] if isinstance(source, Mapping) else source
    headers = _HEADERS[:2] if isinstance(source, np.ndarray) else _HEADERS
    return lines_table(lines, _IN_MEMORY, headers, 2, f"a pair. {_REMEDY}")


def _roles(table: Table, given: Roles, known: Names, clock: Clock | None) -> Roles:
    try:
        optional = ("cost", "time") if clock else ("cost",)
        return assign_roles(table, ("row", "col"), optional, given, known)
    except RoleError as error:
        if error.role in ("cost", "time"):
            found = listed([table.headers[k] for k in error.found])
            problem = f"any of {found} could hold {HOLDS[error.role]}. Keep one"
        else:
            problem = (
                f"cannot tell which of the columns {listed(table.headers)} hold the row and column "
                'ids. Keep just those two, or give them the headers "row" and "col"'
            )
        raise InputError(f"{table.source}: {problem}.") from None


def _labels(table: Table, columns: list[int]) -> Labels:
    cells = table.columns[columns[0]]
    if len(columns) == 1 and isinstance(table, FrameTable) and _are_ids_as_they_stand(cells):
        return as_labels(cells.copy())
    ids, positions = table.ids(*columns)
    return ids.take(positions)


def _are_ids_as_they_stand(cells: Column) -> bool:
    """Whether they are integers, or texts of which none is blank."""
    if (text := arrow_text(cells)) is None:
        return isinstance(cells, np.ndarray) and cells.dtype.kind == "i"
    if cells.dtype != TEXT or text.null_count:
        return False
    starts = (bytes_of(chunk)[1] for chunk in text.chunks if len(chunk))
    return all((offsets[1:] > offsets[:-1]).all() for offsets in starts)


def _costs(table: Table, column: int) -> Doubles:
    return table.amounts(column, "cost", lambda x: x > 0, "Give every cell a cost above 0")


def _chances(table: Table, column: int) -> Doubles:
    return table.amounts(column, "chance", lambda x: (x >= 0) & (x <= 1), "Give one from 0 to 1")
