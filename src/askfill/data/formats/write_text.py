"""Writes tables as delimited text that askfill and spreadsheets read back."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from msgspec import json
from numpy.typing import NDArray

from askfill.data.formats.formulas import guarded
from askfill.data.parsing.columns import column_of, entries_of, factorized

_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]|::')
_CELLS_AT_ONCE = 200_000


def text_blocks(parts: Iterable[pd.DataFrame], separator: str, index: bool) -> Iterator[str]:
    """The header and the lines of a table in parts, with every digit that its numbers need."""
    for number, frame in enumerate(parts):
        if not number:
            corner = [_field(frame.index.name or "")] if index else []
            yield separator.join([*corner, *_fields(frame.columns.to_flat_index())]) + "\n"
        yield from _blocks(frame, separator, index)


def _blocks(frame: pd.DataFrame, separator: str, index: bool) -> Iterator[str]:
    """A frame's lines, a block at a time."""
    is_double = np.array([dtype == np.float64 for dtype in frame.dtypes], dtype=bool)
    doubles = frame.take(np.flatnonzero(is_double), axis=1).to_numpy(np.float64)
    others = {k: _fields(frame.iloc[:, k]) for k in np.flatnonzero(~is_double).tolist()}
    row_ids = _fields(frame.index.to_flat_index()) if index else None
    step = _CELLS_AT_ONCE // (frame.shape[1] + 1) + 1
    for start in range(0, len(frame), step):
        lines = slice(start, start + step)
        cells = np.empty((len(doubles[lines]), frame.shape[1]), dtype=object)
        cells[:, is_double] = _numerals(doubles[lines])
        for k, fields in others.items():
            cells[:, k] = fields[lines]
        if row_ids is not None:
            cells = np.column_stack([row_ids[lines], cells])
        yield "\n".join(map(separator.join, zip(*cells.T.tolist(), strict=True))) + "\n"


def _numerals(numbers: NDArray[np.float64]) -> NDArray[Any]:
    # msgspec finds the shortest exact spelling ten times as fast as repr.
    listing = json.encode(numbers.ravel().tolist()).decode()
    texts = np.array(listing[1:-1].split(",")[: numbers.size], dtype=object).reshape(numbers.shape)
    texts[np.isinf(numbers)] = numbers[np.isinf(numbers)].astype(str)
    texts[np.isnan(numbers)] = ""
    return texts


def _fields(column: Any) -> NDArray[Any]:
    """A column of any type as text, with each distinct entry formatted once."""
    if column.dtype == np.float32:
        texts = column.to_numpy().astype(str).astype(object)
        return np.where(pd.isna(column), "", texts)
    codes, distinct = factorized(column_of(column))
    return np.array([*map(_field, entries_of(distinct)), ""], dtype=object)[codes]


def _field(entry: object) -> str:
    text = guarded(entry) if isinstance(entry, str) else str(entry)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
