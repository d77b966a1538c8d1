"""Lines for the same cell: replicates, one answer given twice, or cells that only seem the same."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from askfill.core.arrays import Ints, Positions
from askfill.core.cells import keys_of
from askfill.data.formats.table import Table
from askfill.data.observations import Observations
from askfill.data.parsing.columns import column_of, distinct_tuples, factorized, object_column
from askfill.data.wording import counted, option


def counted_once(data: Observations) -> Observations:
    """Of the observations that share a cell and an answer id, keep the last."""
    if data.answer_ids is None or len(data) < 2:
        return data
    codes, distinct = factorized(column_of(data.answer_ids))
    if len(distinct) == np.count_nonzero(codes >= 0):
        return data
    codes = np.where(codes < 0, len(distinct) + np.arange(len(codes), dtype=np.int32), codes)
    answers, firsts = distinct_tuples([codes, data.rows, data.cols])
    if len(firsts) == len(data):
        return data
    lasts = firsts.copy()
    np.maximum.at(lasts, answers, np.arange(len(data), dtype=np.int32))
    note = f"{counted(len(data) - len(lasts), 'line')} with a repeated answer id counted once"
    if corrected := len(np.unique(answers[data.values != data.values[lasts][answers]])):
        note += f", with {counted(corrected, 'value')} corrected"
    return replace(data.take(np.sort(lasts)), notes=(*data.notes, note))


def first_shared_id(codes: Positions, rows: Positions, cols: Positions) -> int | None:
    """The first line whose answer id an earlier line has for another cell."""
    if len(codes) < 2:
        return None
    (lines,) = (codes >= 0).nonzero()
    cells = keys_of(rows[lines], cols[lines])
    answers, _ = factorized(codes[lines])
    _, firsts = distinct_tuples([answers])
    shared = lines[cells != cells[firsts[answers]]]
    return int(shared[0]) if len(shared) else None


def refuse_unexplained(
    table: Table,
    cells: Ints,
    col: Sequence[int],
    reasons: Sequence[int],
    unexplained: Sequence[int],
) -> None:
    """Refuse if an ignored column, a dose say, is all that tells a cell's lines apart."""
    if np.diff(np.sort(cells)).all():
        return
    lines = np.flatnonzero(pd.Index(cells).duplicated(keep=False))

    def entries(column: int) -> Positions:
        found = table.columns[column][lines]
        return factorized(object_column([*map(str, found)]) if found.dtype == object else found)[0]

    keys, firsts = distinct_tuples([factorized(cells[lines])[0], *map(entries, reasons)])
    for k in unexplained if len(firsts) < len(lines) else []:
        other = entries(k)
        if (differs := other != other[firsts[keys]]).any():
            parts = [table.name([part]) for part in (*col, k)]
            raise table.refusal(
                int(lines[differs.argmax()]),
                k,
                "only this column tells the line from an earlier one for the same cell. If the two "
                f"are repeats, leave it out with {option('ignore')}; if it is a time, name it with "
                f"{option('time')}; otherwise make it part of an id, as in "
                f"--col {shlex.quote(','.join(parts))} (col={parts})",
            )
