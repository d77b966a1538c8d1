"""Features of a table's rows or columns: an id, then numbers and categories."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.arrays import Positions
from askfill.core.errors import InputError
from askfill.data.formats.matrices import Matrix
from askfill.data.formats.memory import FrameTable, array_table
from askfill.data.formats.sheet import Sheet, as_text
from askfill.data.formats.sources import open_source
from askfill.data.formats.table import Table
from askfill.data.ids import Ids
from askfill.data.layouts.row_ids import (
    find_id_column,
    is_distinct,
    later_id_column,
    starts_with_ids,
)
from askfill.data.layouts.totals import without_totals
from askfill.data.limits import check_cells
from askfill.data.parsing.columns import (
    entries_of,
    factorized,
    holds_numbers,
    object_column,
    spread,
)
from askfill.data.parsing.numerals import is_fraction, is_gap, is_number, is_value
from askfill.data.roles import columns_named, is_unnamed, names_ids, own_headers, role_of
from askfill.data.spelling import as_category
from askfill.data.wording import listed, quoted

_INDEX = "index"
_AMOUNT = re.compile(r"[$€£] ?\d[\d.,]*|-?\d[\d.,]* ?([$€£]|[^\W\d][^\d]{0,5})")  # $5, 12 kg

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Features:
    """What is known about each of some ids.

    Attributes
    ----------
    numbers
        Ids x numeric columns, with NaN for gaps.
    categories
        Ids x categorical columns. Each column's levels are numbered from 0, and a gap is -1.
    source
        What messages call the table.
    """

    ids: Ids
    numbers: NDArray[np.float64]
    categories: Positions
    source: str = "the features"


def read_features(source: Any, *, id_name: str = "id", ids: Ids | None = None) -> Features:
    """Read and check a table of features.

    Parameters
    ----------
    source
        A file or a frame, with the ids in the first column or the frame's
        index; a matrix, whose ids are its positions; or `Features`.
    id_name, ids
        The data's header for these ids, and the ids, which show whether a file has a header.

    Examples
    --------
    >>> people = {"user": ["ann", "bob"], "age": [31, None], "job": ["cook", "nurse"]}
    >>> features = read_features(pd.DataFrame(people))
    >>> features.numbers.tolist(), features.categories.tolist()
    ([[31.0], [nan]], [[0], [1]])
    """
    if isinstance(source, Features):
        return source
    table, id_column = _load(source, id_name, ids or Ids.empty())
    columns = [k for k in range(len(table.headers)) if k != id_column]
    if id_column and is_unnamed(table.headers[0]):  # the line numbers that pandas writes first
        columns.pop(0)
    if not columns:
        raise InputError(f"{table.source} has no features. Add a column after the ids.")
    ids, positions = table.ids(id_column)
    typed = [k for k in columns if holds_numbers(table.columns[k])]
    numbers = dict(zip(typed, table.numbers(typed).T, strict=True))
    found: Iterator[NDArray[Any]]
    found = (numbers[k] if k in numbers else _entries(table, k) for k in columns)
    if len(ids) < len(positions):
        found = _once_each(table, zip(columns, found, strict=True), ids, positions)
    entries = list(found)
    numeric = [part for part in entries if part.dtype.kind == "f"]
    others = [part for part in entries if part.dtype.kind != "f"]
    return Features(
        ids,
        np.array(numeric, np.float64).reshape(len(numeric), len(ids)).T,
        np.array(others, np.int32).reshape(len(others), len(ids)).T,
        table.source,
    )


def _once_each(
    table: Table, entries: Iterable[tuple[int, NDArray[Any]]], ids: Ids, positions: Positions
) -> Iterator[NDArray[Any]]:
    """The entries of each id's first line, which its other lines must repeat."""
    _, firsts = np.unique(positions, return_index=True)
    for column, found in entries:
        expected = found[firsts[positions]]
        if (differs := (found != expected) & ~(np.isnan(found) & np.isnan(expected))).any():
            line = int(differs.argmax())
            raise table.refusal(
                line,
                column,
                f"the id {quoted(ids.at(positions[line]))} has an earlier line with other "
                "features. Keep one line for each id, with the ids in the first column",
            )
        yield found[firsts]


def _load(source: Any, id_name: str, ids: Ids) -> tuple[Table, int]:
    """The table, and its column of ids."""
    if isinstance(source, pd.Series):
        source = source.to_frame().rename_axis(str(source.index.name or _INDEX))
    table = open_source(source, "the frame")
    if isinstance(table, Sheet):
        sheet = table if _has_header(table, id_name, ids) else table.without_header()
        return _load_sheet(sheet, id_name)
    if isinstance(table, Matrix):
        return _with_index(array_table(_dense(table))), 0
    if not isinstance(table, FrameTable):
        raise InputError(
            f"Cannot read features from a {type(source).__name__}. "
            "Pass a path, a frame or a 2-D NumPy array."
        )
    id_column = find_id_column(table)
    numbered = table.index.equals(pd.RangeIndex(len(table))) and not table.has_ids_in_index
    if id_column is None and numbered and len(table.headers) > 1:
        # Whole numbers that never repeat are ids, under any header.
        whole = table.columns[0].dtype.kind in "iu"
        id_column = 0 if whole and len(table.codes(0)[1]) == len(table) else None
    if id_column is None:
        return _with_index(table), 0
    return table, _id_column(table, id_name, id_column)


def _dense(matrix: Matrix) -> Matrix:
    """What a sparse matrix of features does not store is 0, as after one-hot encoding."""
    if not matrix.is_sparse:
        return matrix
    check_cells(matrix.source, matrix.cells.shape[0], matrix.cells.shape[-1])
    return Matrix(matrix.source, matrix.cells.toarray())


def _with_index(table: FrameTable) -> Table:
    index = table.index_table()
    columns = [*index.columns, *table.columns]
    return replace(index, headers=index.headers + table.headers, columns=columns)


def _id_column(table: Table, id_name: str, first: int = 0) -> int:
    """The column under the data's header, or else the first, unless one is more like ids."""
    for header in own_headers(id_name) if table.has_header else ():
        if named := [k for k in columns_named(header, table.headers) if is_distinct(table, k)]:
            return named[0]
    corner = table.headers[first]
    if first or (starts_with_ids(table) and is_distinct(table, 0)):
        return first
    if (later := later_id_column(table)) is None:
        return 0
    if not is_unnamed(corner):
        log.warning("%s: the ids are taken from %s.", table.source, quoted(table.headers[later]))
    return later


def _load_sheet(sheet: Sheet, id_name: str) -> tuple[Table, int]:
    sheet = sheet.checked("line")
    id_column = _id_column(sheet, id_name)
    if not names_ids(sheet.headers[id_column]) and any(
        map(is_fraction, sheet.head_column(id_column))
    ):
        raise InputError(
            f"{sheet.source}: the first column seems to hold a feature, not ids. "
            'Start each line with its id, under the header "id".'
        )
    shorter = without_totals(sheet, [id_column])
    if len(shorter) < len(sheet):
        log.warning("%s: %s.", sheet.source, sheet.notes[-1])
    return shorter, id_column


def _has_header(sheet: Sheet, id_name: str, known: Ids) -> bool:
    corner, *names = sheet.headers
    ids, *columns = map(sheet.head_column, range(len(sheet.headers)))
    numbered = [any(map(str.isdigit, text)) for text in (corner, *ids)]
    if names_ids(corner) or (columns_named(id_name, [corner]) and not corner.isdigit()):
        return True
    if not numbered[0] and known.positions([corner])[0] >= 0:
        return False
    if ids and all(numbered[1:]) and not numbered[0]:
        return True
    pairs = list(zip(names, columns, strict=True))
    if any(name in rest for name, rest in pairs if not is_value(name)):
        return False
    named = [
        not is_value(name)
        for name, rest in pairs
        if all(map(is_value, rest)) and any(map(is_number, rest))
    ]
    if numbered[0]:
        return bool(named) and all(named)
    # Embeddings often have their columns numbered.
    counts_up = any(names == [str(k + start) for k in range(len(names))] for start in (0, 1))
    if not named and not counts_up and not any(map(role_of, names)):
        raise InputError(
            f"{sheet.source}: the first line, {listed(sheet.headers)}, could be a header or the "
            "features of an id, since all the columns are text. Start the file with a header, and "
            'call its first column "id".'
        )
    return any(named) or not named or (counts_up and len(names) > 2)


def _entries(table: Table, column: int) -> NDArray[Any]:
    """Text or dates as floats if they are numeric, and otherwise as the numbers of their levels."""
    cells = table.columns[column]
    if cells.dtype.kind in "mM":
        moments = pd.Series(cells)
        return np.asarray((moments - moments.min()) / pd.Timedelta(days=1), np.float64)
    try:
        codes, levels = factorized(cells)
    except (TypeError, NotImplementedError):
        problem = "features must be text or numbers. Give each part a column of its own"
        raise table.refusal(0, column, problem) from None
    texts = [as_category(as_text(level)) for level in entries_of(levels)]
    if cells.dtype.type is not pd.CategoricalDtype.type:  # which Arrow's dictionaries have too
        words = [k for k, t in enumerate(texts) if not is_value(t) and t.strip("+-") != "inf"]
        if not words:
            return table.numbers([column]).ravel()
        if 2 * sum(is_number(t) or bool(_AMOUNT.fullmatch(t)) for t in texts) > len(texts):
            word = quoted(levels[words[0]])
            problem = f"{word} is not a number, so the whole column is read as categories"
            log.warning("%s", table.refusal(int(np.argmax(codes == words[0])), column, problem))
    merged, _ = factorized(object_column([None if is_gap(text) else text for text in texts]))
    return spread(merged, codes, -1)
