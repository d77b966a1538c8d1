"""Features of a table's rows or columns: an id, then numbers and categories."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.arrays import Positions
from askfill.core.errors import InputError
from askfill.data.ids import Ids, as_labels, as_seen, encode
from askfill.data.layout import has_ids_in_index, wide_id_column
from askfill.data.matrices import array_source
from askfill.data.numerals import GAPS, is_fraction, is_number, is_value
from askfill.data.roles import is_unnamed, names_ids
from askfill.data.table import FrameSource, Table
from askfill.data.text_file import TextFile
from askfill.data.wide import without_summary
from askfill.data.wording import quoted

_INDEX = "index"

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


def read_features(source: Any) -> Features:
    """Read and check a table of features.

    Parameters
    ----------
    source
        The path of a delimited file or a frame, with the ids in the first column or the frame's
        index; a 2-D NumPy array, whose ids are its positions; or `Features`.

    Examples
    --------
    >>> people = {"user": ["ann", "bob"], "age": [31, None], "job": ["cook", "nurse"]}
    >>> features = read_features(pd.DataFrame(people))
    >>> features.numbers.tolist(), features.categories.tolist()
    ([[31.0], [nan]], [[0], [1]])
    """
    if isinstance(source, Features):
        return source
    table, id_column = _load(source)
    if len(table.headers) <= id_column + 1:
        raise InputError(f"{table.source} has no features. Add a column after the ids.")
    _announce_other_ids(table, id_column)
    ids, positions = table.ids(id_column)
    _, firsts = np.unique(positions, return_index=True)
    numbers: list[NDArray[Any]] = []
    categories: list[NDArray[Any]] = []
    for column in range(id_column + 1, len(table.headers)):
        entries = _entries(table, column, typed=not isinstance(source, str | os.PathLike))
        expected = entries[firsts[positions]]
        differs = (entries != expected) & ~(np.isnan(entries) & np.isnan(expected))
        if differs.any():
            line = int(differs.argmax())
            raise table.refusal(
                line,
                column,
                f"the id {quoted(ids.labels[positions[line]])} has an earlier line with other "
                "features. Keep one line for each id, with the ids in the first column",
            )
        (numbers if entries.dtype.kind == "f" else categories).append(entries[firsts])
    return Features(
        ids,
        np.array(numbers, np.float64).reshape(len(numbers), len(ids)).T,
        np.array(categories, np.int32).reshape(len(categories), len(ids)).T,
        table.source,
    )


def _load(source: Any) -> tuple[Table, int]:
    """The table, and its column of ids, which the features follow."""
    if isinstance(source, str | os.PathLike):
        return _load_file(TextFile.open(Path(source).expanduser()))
    if isinstance(source, np.ndarray):
        opened = array_source(source)
        in_index = not (source.dtype.names and names_ids(opened.headers[0]))
    elif isinstance(source, pd.DataFrame | pd.Series):
        opened = FrameSource(pd.DataFrame(source))
        in_index = isinstance(source, pd.Series) or not _starts_with_ids(opened)
    else:
        raise InputError(
            f"Cannot read features from a {type(source).__name__}. "
            "Pass a path, a pandas frame or a 2-D NumPy array."
        )
    if not in_index:
        return opened.load([0]), _id_column(opened.headers, opened.frame.iloc[:, 0])
    frame = opened.frame.set_axis(range(1, len(opened.headers) + 1), axis=1)
    frame.insert(0, 0, as_labels(frame.index))
    return Table(opened.source, [str(frame.index.name or _INDEX), *opened.headers], frame), 0


def _starts_with_ids(source: FrameSource) -> bool:
    frame = source.frame
    if has_ids_in_index(frame) or not source.headers:
        return False
    numbered = frame.index.equals(pd.RangeIndex(len(frame))) and len(source.headers) > 1
    return wide_id_column(source) == 0 or (numbered and frame.iloc[:, 0].dtype.kind in "iu")


def _id_column(headers: list[str], first: Any) -> int:
    """The first column, unless it is the line numbers that pandas writes before the ids."""
    before_ids = is_unnamed(headers[0]) and len(headers) > 2 and names_ids(headers[1])
    return int(before_ids and all(str(entry).strip().isdecimal() for entry in first))


def _announce_other_ids(table: Table, id_column: int) -> None:
    """Say so if a later column looks more like the ids than the one that is taken for them."""
    taken = table.headers[id_column]
    if names_ids(taken) and taken != _INDEX:
        return
    for column, header in enumerate(table.headers):
        named = names_ids(header) and not is_unnamed(header) and "name" not in header.lower()
        if column > id_column and named and table.column(column).astype(str).is_unique:
            message = "%s: the ids are taken from %s. If they are in %s, put that column first."
            log.warning(message, table.source, quoted(taken), quoted(header))
            return


def _load_file(file: TextFile) -> tuple[Table, int]:
    if not _has_header(file):
        file = file.without_header()
    below = _head_columns(file, int(file.has_header))
    id_column = _id_column(file.headers, below[0])
    if not names_ids(file.headers[id_column]) and any(map(is_fraction, below[id_column])):
        raise InputError(
            f"{file.source}: the first column seems to hold a feature, not ids. "
            'Start each line with its id, under the header "id".'
        )
    numeric = [k for k, texts in enumerate(below) if k > id_column and all(map(is_value, texts))]
    table = file.load(sorted({*range(len(below))} - {*numeric}), numeric)
    if table.frame.empty:
        raise InputError(f"{file.source} has a header but no lines. Add a line for each id.")
    table, notes = without_summary(table, id_column)
    for note in notes:
        log.warning("%s: %s.", file.source, note)
    return table, id_column


def _head_columns(file: TextFile, start: int) -> list[list[str]]:
    lines = [record.fields for record in file.head[start:]]
    return [[line[k].strip() for line in lines if k < len(line)] for k in range(len(file.headers))]


def _has_header(file: TextFile) -> bool:
    corner, *names = file.headers
    ids, *columns = _head_columns(file, 1)
    numbered = [any(map(str.isdigit, text)) for text in (corner, *ids)]
    if names_ids(corner) or (ids and all(numbered[1:]) and not numbered[0]):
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
    return any(named) or not named or (counts_up and len(names) > 2)


def _entries(table: Table, column: int, *, typed: bool) -> NDArray[Any]:
    """A column as floats if it is numeric, and otherwise as the numbers of its levels.

    In a `typed` table, a categorical column is one that the caller declared so.
    """
    entries = table.column(column)
    if entries.dtype.kind in "biuf":
        return table.numbers([column]).ravel()
    if entries.dtype.kind in "mM":
        return np.asarray((entries - entries.min()) / pd.Timedelta(days=1), np.float64)
    try:
        codes, levels = encode(as_labels(entries))
    except TypeError:
        problem = "features must be text or numbers. Give each part a column of its own"
        raise table.refusal(0, column, problem) from None
    texts = [as_seen(str(level)).casefold() for level in levels.tolist()]
    words = [k for k, text in enumerate(texts) if not is_value(text) and text.strip("+-") != "inf"]
    if not (typed and isinstance(entries.dtype, pd.CategoricalDtype)):
        if not words:
            return table.numbers([column]).ravel()
        if sum(map(is_number, texts)) > len(words):
            word = quoted(levels[words[0]])
            problem = f"{word} is not a number, so the whole column is read as categories"
            log.warning("%s", table.refusal(int(np.argmax(codes == words[0])), column, problem))
    merged, _ = encode(pd.Index([None if text in GAPS else text for text in texts], dtype=object))
    return np.append(merged, np.int32(-1))[codes]
