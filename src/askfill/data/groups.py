"""The skills, topics or other groups that a table's columns belong to."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.arrays import Positions
from askfill.core.errors import InputError
from askfill.data.formats.memory import FrameTable, as_frame, lines_table
from askfill.data.formats.sheet import Sheet
from askfill.data.formats.sources import open_table
from askfill.data.formats.table import Table
from askfill.data.ids import Ids
from askfill.data.layouts.assignment import RoleError, assign_roles
from askfill.data.layouts.headers import has_header
from askfill.data.parsing.columns import distinct_tuples, entries_of, spread
from askfill.data.parsing.numerals import is_gap
from askfill.data.roles import own_headers, role_of
from askfill.data.spelling import as_category
from askfill.data.wording import listed

_IN_MEMORY = "the groups"
_BETWEEN = re.compile(r"\s*(?:[;|]|~~)\s*")
_IN_A_CATALOGUE = ["category", "categories", "genre", "genres"]
_REMEDY = "Pass a path, a frame, a dict of groups by column id, or a list of (col, group) pairs"


@dataclass(frozen=True, eq=False)
class Grouping:
    """Which columns are in which groups. A column may be in several, or in none.

    Attributes
    ----------
    col_ids, group_ids
        Every column that is named, and every group.
    cols, groups
        The distinct pairs of a column and one of its groups, as positions in the ids.
    source
        What messages call the table.
    """

    col_ids: Ids
    group_ids: Ids
    cols: Positions
    groups: Positions
    source: str = _IN_MEMORY

    def joined(self, other: Grouping | None) -> Grouping:
        """The pairs of both. This one's ids and pairs keep their positions."""
        if other is None:
            return self
        col_ids, col_places = self.col_ids.extended(other.col_ids)
        group_ids, group_places = self.group_ids.extended(other.group_ids)
        cols = np.concatenate([self.cols, col_places[other.cols]])
        groups = np.concatenate([self.groups, group_places[other.groups]])
        return Grouping(col_ids, group_ids, *_distinct_pairs(cols, groups), self.source)

    def to_frame(self) -> pd.DataFrame:
        """One line per pair: `col, group`."""
        cols, groups = self.col_ids.take(self.cols), self.group_ids.take(self.groups)
        return pd.DataFrame({"col": cols, "group": groups})


def read_groups(source: Any, *, col_names: Sequence[str] = ()) -> Grouping:
    """Read and check the groups of some columns.

    Parameters
    ----------
    source
        A file or frame of `col, group`, a list of such pairs, a dict or a series that gives each
        column id a group or a list of groups, or a `Grouping`. A blank group is none, and
        `;`, `|` or `~~` separates several.
    col_names
        Headers of the column ids, which go before the usual ones.

    Examples
    --------
    >>> read_groups({"q1": "sums", "q2": ["sums", "shapes"], "q3": None}).to_frame()
      col   group
    0  q1    sums
    1  q2    sums
    2  q2  shapes
    """
    if isinstance(source, Grouping):
        return source
    table = _opened(source, col_names)
    known = {"col": [header for name in col_names for header in own_headers(name)]}
    if len(table.headers) > 2 and "group" not in map(role_of, table.headers):
        known["group"] = _IN_A_CATALOGUE
    try:
        roles = assign_roles(table, ("col", "group"), (), {}, known)
    except RoleError:
        raise InputError(
            f"{table.source}: cannot tell which of the columns {listed(table.headers)} hold the "
            'column ids and their groups. Keep just those two, or give them the headers "col" '
            'and "group".'
        ) from None
    return grouping_in(table, *table.ids(*roles["col"]), roles["group"][0])


def grouping_in(table: Table, col_ids: Ids, cols: Positions, column: int) -> Grouping:
    """The groups that one of a table's columns gives to the lines' column ids."""
    cells = table.columns[column]
    if cells.dtype == object and any(map(_is_several, cells)):
        lists = [list(cell) if _is_several(cell) else [cell] for cell in cells]
        return _of_lists(lists, table.source, col_ids, cols)
    codes, distinct = table.codes(column)
    if any(isinstance(label, str) and _BETWEEN.search(label) for label in entries_of(distinct)):
        parts = [_BETWEEN.split(x) if isinstance(x, str) else [x] for x in entries_of(distinct)]
        cols, codes = _distinct_pairs(cols[codes >= 0], codes[codes >= 0])
        return _of_lists([parts[code] for code in codes], table.source, col_ids, cols)
    # A frame holds whole numbers as floats once there is a gap among them.
    labels = [
        int(x) if isinstance(x, float) and x.is_integer() else x for x in entries_of(distinct)
    ]
    real = [k for k, label in enumerate(labels) if not (isinstance(label, str) and is_gap(label))]
    numbers = np.full(len(labels), -1, np.int32)
    firsts: dict[str, Any] = {}
    merged = [firsts.setdefault(as_category(str(labels[k])), labels[k]) for k in real]
    group_ids, numbers[real] = Ids.empty().extended(merged)
    groups = spread(numbers, codes, -1)
    pairs = _distinct_pairs(cols[groups >= 0], groups[groups >= 0])
    return Grouping(col_ids, group_ids, *pairs, table.source)


def _of_lists(lists: list[list[Any]], source: str, col_ids: Ids, cols: Positions) -> Grouping:
    table = lines_table([(x,) for groups in lists for x in groups], source, ["group"], 1, "a group")
    return grouping_in(table, col_ids, np.repeat(cols, [len(groups) for groups in lists]), 0)


def _opened(source: Any, col_names: Sequence[str]) -> Table:
    if isinstance(source, pd.Series) or (
        isinstance(source, Mapping) and source.keys() != {"col", "group"}
    ):
        source = list(source.items())
    table = open_table(source, _IN_MEMORY, ["col", *col_names])
    if isinstance(table, Sheet):
        return (table if has_header(table, col_names) else table.without_header()).checked("line")
    if isinstance(table, FrameTable) and len(table.headers) == 1:
        frame = as_frame(source)
        if frame is not None and table.has_ids_in_index:
            return _opened(frame.iloc[:, 0], col_names)
    if table is not None:
        return table
    if not isinstance(source, Iterable):
        raise InputError(f"Cannot read groups from a {type(source).__name__}. {_REMEDY}.")
    return lines_table(source, _IN_MEMORY, ["col", "group"], 2, f"a pair. {_REMEDY}")


def _is_several(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)


def _distinct_pairs(cols: Positions, groups: Positions) -> tuple[Positions, Positions]:
    if len(cols) < 2:
        return cols, groups
    _, firsts = distinct_tuples([cols, groups])
    return cols[firsts], groups[firsts]
