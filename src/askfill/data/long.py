"""Long tables: one line per observation."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.errors import InputError
from askfill.data.observations import Observations
from askfill.data.roles import columns_named, role_of
from askfill.data.table import FrameSource, Gaps, Table
from askfill.data.text_file import TextFile
from askfill.data.wording import listed, option, quoted

Source: TypeAlias = FrameSource | TextFile
Names: TypeAlias = Mapping[str, str]
"""The headers that the caller gave, by role."""

_HOLDS = {"row": "the row ids", "col": "the column ids", "value": "the values"}
_EXPLAINED = ("repeat", "time", "cost", "aside")


def read_long(source: Source, names: Names, gaps: Gaps) -> Observations:
    """Read a long table, with the roles that the caller did not name taken from its header."""
    columns = _assign_roles(source, names)
    table = source.load([columns["row"], columns["col"]], [columns["value"]])
    if isinstance(source, TextFile) and table.frame.empty:
        raise InputError(f"{source.source} has a header but no lines. Add a line for each cell.")
    row_ids, rows = table.ids(columns["row"])
    col_ids, cols = table.ids(columns["col"])
    values = table.numbers([columns["value"]], gaps).ravel()
    time = pd.Index(table.column(columns["time"]), copy=True) if "time" in columns else None
    measured = ~np.isnan(values)
    if not measured.all():
        rows, cols, values = rows[measured], cols[measured], values[measured]
        time = None if time is None else time[measured]

    ignored = [k for k in range(len(table.headers)) if k not in columns.values()]
    unexplained = [k for k in ignored if role_of(table.headers[k]) not in _EXPLAINED]
    if unexplained:
        cells = pd.Series(rows * np.int64(len(col_ids)) + cols, np.flatnonzero(measured))
        reasons = [k for k in ignored if role_of(table.headers[k]) in ("repeat", "time")]
        reasons += [columns["time"]] if "time" in columns else []
        _refuse_unexplained_repeats(table, cells, reasons, unexplained)

    headers = {role: table.headers[k] for role, k in columns.items()}
    if isinstance(source, TextFile) and not source.has_header:
        headers = {}
    return Observations(
        row_ids,
        col_ids,
        rows,
        cols,
        values,
        time,
        row_name=headers.get("row", "row"),
        col_name=headers.get("col", "col"),
        value_name=headers.get("value", "value"),
        time_name=table.headers[columns["time"]] if "time" in columns else "time",
        source=table.source,
        ignored=tuple(table.headers[k] or f"column {k + 1}" for k in ignored),
    )


def named_column(source: Source, role: str, name: str) -> int:
    """The column that the caller named for a role."""
    found = columns_named(name, source.headers)
    if len(found) != 1:
        raise InputError(
            f"{source.source} has {len(found) or 'no'} columns named {quoted(name)}. "
            f"Give {option(role)} one of {listed(source.headers)}."
        )
    return found[0]


def _assign_roles(source: Source, names: Names) -> dict[str, int]:
    headers = source.headers
    columns = {role: named_column(source, role, name) for role, name in names.items()}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{source.source}: one column is named for two roles. Give each its own.")
    free = {k: role_of(header) for k, header in enumerate(headers) if k not in columns.values()}

    for role in (*_HOLDS, "time"):
        found = [] if role in columns else [k for k in free if free[k] == role]
        if len(found) == 1:
            columns[role] = found[0]
        elif found and role != "time":
            raise _choice_needed(source, role, found)

    # The roles still open go to the remaining columns in order, if there is just one for each.
    open_roles = [role for role in _HOLDS if role not in columns]
    left = [k for k in free if free[k] in (None, "row", "col") and k not in columns.values()]
    if open_roles and len(left) != len(open_roles):
        raise _choice_needed(source, open_roles[0], left if len(left) > len(open_roles) else [])
    return columns | dict(zip(open_roles, left, strict=False))


def _choice_needed(source: Source, role: str, found: list[int]) -> InputError:
    if found:
        return InputError(
            f"{source.source}: any of {listed([source.headers[k] for k in found])} could hold "
            f"{_HOLDS[role]}. Name the columns with --row, --col and --value (row=, col=, "
            f"value=), or use {option('layout', 'wide')} if the headers are ids."
        )
    return InputError(
        f"{source.source}: a long table needs row ids, column ids and values, but found no column "
        f"for {_HOLDS[role]} among {listed(source.headers)}. Add one, or name it with "
        f"{option(role)}."
    )


def _refuse_unexplained_repeats(
    table: Table, cells: "pd.Series[Any]", reasons: list[int], unexplained: list[int]
) -> None:
    """Refuse if an ignored column, a dose say, is all that tells a cell's lines apart."""
    if np.diff(np.sort(cells.to_numpy())).all():
        return
    cells = cells[cells.duplicated(keep=False)]

    def entries(column: int) -> NDArray[Any]:
        found = table.column(column).iloc[cells.index]
        return pd.factorize(found.astype(str) if found.dtype == object else found)[0]

    keys = pd.DataFrame({"cell": cells.to_numpy()} | {str(k): entries(k) for k in reasons})
    repeated = keys.duplicated()
    for k in unexplained if repeated.any() else []:
        differs = repeated & ~keys.assign(other=entries(k)).duplicated()
        if differs.any():
            raise table.refusal(
                cells.index[int(differs.argmax())],
                k,
                "only this column tells the line from an earlier one for the same cell. If the two "
                'are repeats, remove the column or rename it "replicate"; if it is a time, name it '
                f"with {option('time')}; otherwise make it part of the row or column id",
            )
