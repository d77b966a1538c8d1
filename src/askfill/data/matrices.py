"""NumPy arrays and SciPy sparse matrices, whose ids are their positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.core.errors import InputError
from askfill.data.ids import Ids
from askfill.data.observations import Observations
from askfill.data.table import FrameSource, Gaps, Table

MAX_IDS = 2**31 - 1


def array_source(array: NDArray[Any]) -> FrameSource:
    """A 2-D array as a frame, with its masked cells as gaps."""
    if array.dtype.names:
        return FrameSource(pd.DataFrame(array), "the array")
    _check_shape("the array", array.shape)
    cells = np.asarray(array)
    if np.ma.is_masked(array):
        cells = cells if cells.dtype.kind in "biuf" else cells.astype(object)
        cells = np.where(np.ma.getmaskarray(array), np.nan, cells)
    return FrameSource(pd.DataFrame(cells, copy=False), "the array")


def read_sparse(matrix: Any, gaps: Gaps) -> Observations:
    """Read the stored entries of a sparse matrix, zeros and duplicates included."""
    source = "the sparse matrix"
    _check_shape(source, matrix.shape)
    rows, cols, stored = _entries(matrix)
    entries = _Entries(source, ["value"], pd.DataFrame(stored, copy=False), rows=rows, cols=cols)
    values = entries.numbers([0], gaps).ravel()
    measured = ~np.isnan(values)
    return Observations(
        Ids(pd.RangeIndex(matrix.shape[0])),
        Ids(pd.RangeIndex(matrix.shape[1])),
        rows[measured].astype(np.int32),
        cols[measured].astype(np.int32),
        values[measured],
        source=source,
    )


@dataclass(frozen=True, kw_only=True)
class _Entries(Table):
    rows: NDArray[Any]
    cols: NDArray[Any]

    def refusal(self, line: int, column: int, problem: str) -> InputError:
        place = f"row {self.rows[line]}, column {self.cols[line]}"
        return InputError(f"{self.source}, {place}: {problem}.")


def _entries(matrix: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    if matrix.format == "dia":
        # SciPy drops a diagonal's zeros when it converts, so convert the entries' numbers.
        numbers = np.arange(1, matrix.data.size + 1).reshape(matrix.data.shape)
        entries = type(matrix)((numbers, matrix.offsets), shape=matrix.shape).tocoo()
        return entries.row, entries.col, matrix.data.ravel()[entries.data - 1]
    entries = matrix.tocoo()
    return entries.row, entries.col, entries.data


def _check_shape(source: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(f"{source} has shape {shape}. Reshape it to rows x columns.")
    if max(shape) > MAX_IDS:
        raise InputError(
            f"{source} has more than {MAX_IDS:,} rows or columns. "
            "Pass its entries as a frame of row, col and value."
        )
