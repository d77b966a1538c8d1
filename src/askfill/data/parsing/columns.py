"""A column's cells, whether NumPy, pandas or Arrow holds them."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from askfill.core.arrays import Positions

Column: TypeAlias = Any
"""A flat NumPy array or a pandas extension array. A file's text is held by Arrow."""

FEW = 16
"""Up to this many cells, plain Python is quicker than a call to pandas or Arrow."""

MANY = 50_000
"""From this many cells on, compiled loops take over. Small tables never wait for a compiler."""

TEXT_TYPES = pa.string(), pa.large_string()

# Numbering is left to Arrow if a text has this many bytes.
_LONG = 64
# Unless told, pandas sizes its hash table for entries that never repeat, which is much slower.
_USUAL_COUNT = 1 << 14
_LEAST_TEXTS_AT_ONCE = 1 << 13


def column_of(values: "pd.Series[Any] | pd.Index[Any]") -> Column:
    """The cells of a series or a flat index, not copied."""
    plain = isinstance(values.dtype, np.dtype) and values.dtype.kind not in "mM"
    return values.values if plain else values.array


def object_column(entries: Sequence[Any]) -> NDArray[Any]:
    """Python objects as they are, tuples included."""
    return np.fromiter(entries, object, len(entries))


def arrow_text(column: Column) -> Any:
    """The Arrow array behind a column of text, if there is one."""
    if not isinstance(column, pd.arrays.ArrowExtensionArray):
        return None
    cells = column.__arrow_array__()
    return cells if cells.type in TEXT_TYPES else None


def holds_numbers(column: Column) -> bool:
    """Whether a column's type is one of numbers or flags."""
    # pandas is slow to name the kind of Arrow's text.
    return arrow_text(column) is None and column.dtype.kind in "biuf"


def bytes_of(chunk: Any) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The bytes behind an Arrow array of text, and its offsets, which need not start from 0."""
    _, offsets, data = chunk.buffers()
    offsets = np.frombuffer(offsets, np.int32 if chunk.type == TEXT_TYPES[0] else np.int64)
    offsets = offsets[chunk.offset :][: len(chunk) + 1]
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets


def byte_blocks(text: Any) -> Iterator[tuple[NDArray[np.uint8], NDArray[Any]]]:
    """`bytes_of` an Arrow column's chunks. Short ones are joined, as there may be thousands."""
    waiting, count = [], 0
    for k, chunk in enumerate(text.chunks, 1):
        waiting.append(chunk)
        count += len(chunk)
        if count >= _LEAST_TEXTS_AT_ONCE or (count and k == text.num_chunks):
            octets, offsets = bytes_of(pa.concat_arrays(waiting) if len(waiting) > 1 else chunk)
            yield frozen(octets), frozen(offsets)
            waiting, count = [], 0


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view, as Arrow's and pandas' may be, so that one compiled form serves all."""
    array = array.view()
    array.flags.writeable = False
    return array


def entries_of(column: Column) -> list[Any]:
    """The cells as Python objects."""
    text = arrow_text(column)
    return list(column.tolist() if text is None else text.to_pylist())


def is_missing(entry: object) -> bool:
    """Whether one cell holds None, NaN or one of pandas' marks for nothing."""
    differs: object = entry != entry  # an array, for a cell that holds one
    return entry is None or entry is pd.NA or differs is True or differs is np.True_


def factorized(column: Column) -> tuple[Positions, Column]:
    """Number cells by first appearance: each one's number (-1 if missing), and the distinct ones.

    >>> codes, distinct = factorized(object_column(["b", None, "a", "b"]))
    >>> codes.tolist(), distinct.tolist()
    ([0, -1, 1, 0], ['b', 'a'])
    """
    if len(column) <= FEW:
        entries = entries_of(column)
        if all(type(entry) in (str, int) for entry in entries):
            number_of = {entry: k for k, entry in enumerate(dict.fromkeys(entries))}
            typed = column.dtype.kind in "iu" and isinstance(column, np.ndarray)
            distinct = np.array(list(number_of), column.dtype if typed else object)
            return np.array([number_of[entry] for entry in entries], np.int32), distinct
    if (text := arrow_text(column)) is not None and not text.null_count:
        if len(text) > MANY and (longest := pc.max(pc.binary_length(text)).as_py()) < _LONG:
            from askfill.data.parsing.numbering import numbered_texts

            return numbered_texts(text, longest)
        chunks = text.dictionary_encode().chunks
        codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
        return codes, chunks[-1].dictionary.to_numpy(zero_copy_only=False)
    if isinstance(column, pd.arrays.ArrowExtensionArray):
        cells = column.__arrow_array__()
        if pa.types.is_dictionary(cells.type) and cells.type.value_type in TEXT_TYPES:
            cells = cells.combine_chunks()
            if not cells.null_count and not cells.dictionary.null_count:
                codes, order = factorized(cells.indices.to_numpy())
                return codes, cells.dictionary.to_numpy(zero_copy_only=False)[order]
            # pandas would keep the dictionary's order, and its unused entries.
            column = pd.arrays.ArrowExtensionArray(cells.dictionary_decode())
    if isinstance(column, pd.Categorical) and column.codes.min(initial=0) >= 0:
        codes, order = factorized(column.codes)
        return codes, column_of(column.categories.take(order))
    if len(column) > MANY and isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        from askfill.data.parsing.numbering import numbered_integers

        return numbered_integers(column)
    numbers, distinct = pd.factorize(column, size_hint=min(len(column), _USUAL_COUNT))
    if isinstance(distinct, pd.Categorical):
        distinct = column_of(distinct.categories.take(distinct.codes))
    return numbers.astype(np.int32), distinct


def spread(per_code: NDArray[Any], codes: Positions, missing: object) -> NDArray[Any]:
    """Each cell's entry in `per_code`, and `missing` for the code -1."""
    return np.concatenate([per_code, np.array([missing], per_code.dtype)])[codes]


def distinct_tuples(parts: Sequence[Positions]) -> tuple[Positions, Positions]:
    """Number the combinations of some codes by first appearance; also each one's first line."""
    codes = parts[0]
    for part in parts[1:]:
        codes, _ = factorized(codes * np.int64(part.max(initial=0) + 2) + part)
    is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    return codes, np.flatnonzero(is_first).astype(np.int32)


class CellError(ValueError):
    """The cell at `position` cannot be read, for `reason`."""

    def __init__(self, position: int, reason: str, *, could_be_gap: bool = False) -> None:
        super().__init__(reason)
        self.position, self.reason, self.could_be_gap = position, reason, could_be_gap

    def among(self, codes: Positions) -> "CellError":
        """The same error for the first cell with this distinct entry."""
        first = int(np.argmax(codes == self.position))
        return CellError(first, self.reason, could_be_gap=self.could_be_gap)
