"""Lists of cells: those to predict, those that can be measured, and those that matter."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.errors import InputError
from askfill.data.ids import Labels, as_labels
from askfill.data.long import Source
from askfill.data.observations import Observations
from askfill.data.roles import columns_named, names_ids, role_of, simplified
from askfill.data.table import FrameSource, Table
from askfill.data.text_file import TextFile
from askfill.data.wording import listed, quoted

_IN_MEMORY = "the list of cells"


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
    """

    rows: Labels
    cols: Labels
    cost: NDArray[np.float64] | None = None
    source: str = _IN_MEMORY

    def __len__(self) -> int:
        return len(self.rows)


def read_cells(
    source: Any, *, row_names: Sequence[str] = (), col_names: Sequence[str] = ()
) -> CellList:
    """Read and check a list of cells.

    Parameters
    ----------
    source
        The path of a delimited file, a frame, (row, col) pairs, an n x 2 array or `Observations`.
    row_names, col_names
        Headers of the id columns, which go before the usual ones.

    Examples
    --------
    >>> cells = read_cells([("ann", 7), ("bob", 9)])
    >>> cells.rows.tolist(), cells.cols.tolist()
    (['ann', 'bob'], [7, 9])
    """
    if isinstance(source, CellList):
        return source
    if isinstance(source, Observations):
        rows, cols = source.row_ids.take(source.rows), source.col_ids.take(source.cols)
        return CellList(rows, cols, source=source.source)
    opened = _opened(source, [*row_names, *col_names])
    row, col = _id_columns(opened, {"row": row_names, "col": col_names})
    costs = [k for k, header in enumerate(opened.headers) if role_of(header) == "cost"]
    if len(costs) > 1:
        raise InputError(f"{opened.source} has {len(costs)} cost columns. Keep one.")
    table = opened.load([row, col], costs)
    if isinstance(opened, TextFile) and table.frame.empty:
        raise InputError(f"{opened.source} has a header but no cells. Add a line for each cell.")
    (row_ids, row_positions), (col_ids, col_positions) = table.ids(row), table.ids(col)
    cost = _costs(table, costs[0]) if costs else None
    return CellList(row_ids.take(row_positions), col_ids.take(col_positions), cost, table.source)


def _opened(source: Any, names: Sequence[str]) -> Source:
    if isinstance(source, str | os.PathLike):
        file = TextFile.open(Path(source).expanduser())
        return file if has_header(file, names) else file.without_header()
    if not isinstance(source, pd.DataFrame):
        return FrameSource(_frame_of_pairs(source), _IN_MEMORY)
    if source.shape == (0, 0):
        return _opened([], names)
    return FrameSource(FrameSource.of(source, names).frame, _IN_MEMORY)


def has_header(file: TextFile, names: Sequence[str]) -> bool:
    """Whether a file of id pairs starts with a header, which may use `names` or the usual words."""
    columns = list(zip(*(record.fields[: len(file.headers)] for record in file.head), strict=False))
    known = [
        bool(role_of(header)) or names_ids(header) or simplified(header) in map(simplified, names)
        for header in file.headers
    ]
    if sum(known) > 1:
        return True
    if any(first in rest for first, *rest in columns):
        return False
    # An unknown header still shows as a word above a column of numbered ids.
    numbered = [[any(map(str.isdigit, field)) for field in column] for column in columns]
    if any(first for first, *_ in numbered):
        return any(header in names for header in file.headers)
    return any(known) or any(rest and all(rest) for _, *rest in numbered)


def _frame_of_pairs(source: Any) -> pd.DataFrame:
    if isinstance(source, np.ndarray) and source.shape[1:] == (2,):
        return pd.DataFrame(source, columns=["row", "col"])
    remedy = "Pass a path, a frame, or a list of (row, col) pairs."
    if not isinstance(source, Iterable) or isinstance(source, Mapping):
        raise InputError(f"Cannot read cells from a {type(source).__name__}. {remedy}")
    pairs = list(source)
    for position, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise InputError(
                f"{_IN_MEMORY}, item {position}: {quoted(pair)} is not a pair. {remedy}"
            )
    rows, cols = (as_labels([pair[k] for pair in pairs]) for k in (0, 1))
    return pd.DataFrame({"row": rows, "col": cols})


def _id_columns(source: Source, names: Mapping[str, Sequence[str]]) -> tuple[int, int]:
    headers = source.headers
    own = {
        role: {k for name in names[role] for k in columns_named(name, headers)} for role in names
    }
    roles = {k: role_of(h) for k, h in enumerate(headers) if k not in own["row"] | own["col"]}
    found = {role: sorted(own[role]) or [k for k in roles if roles[k] == role] for role in names}
    open_roles = [role for role in found if not found[role]]
    taken = found["row"] + found["col"]
    left = [k for k in roles if k not in taken and roles[k] in (None, "row", "col")]
    if len(left) == len(open_roles):
        found |= {role: [k] for role, k in zip(open_roles, left, strict=True)}
    if len(found["row"]) != 1 or len(found["col"]) != 1 or found["row"] == found["col"]:
        raise InputError(
            f"{source.source}: cannot tell which of the columns {listed(headers)} hold the row and "
            'column ids. Keep just those two, or give them the headers "row" and "col".'
        )
    return found["row"][0], found["col"][0]


def _costs(table: Table, column: int) -> NDArray[np.float64]:
    costs = table.numbers([column]).ravel()
    if not (costs > 0).all():
        line = int(np.argmin(costs > 0))
        problem = "is missing" if np.isnan(costs[line]) else f"is {costs[line]:g}"
        raise table.refusal(line, column, f"the cost {problem}. Give every cell a cost above 0")
    return costs
