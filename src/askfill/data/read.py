"""Turns any table that askfill takes into checked observations."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.layout import as_long, as_wide, is_long, wide_id_column
from askfill.data.long import Names, Source, named_column, read_long
from askfill.data.matrices import array_source, read_sparse
from askfill.data.observations import Observations
from askfill.data.table import FrameSource, Gaps
from askfill.data.text_file import TextFile
from askfill.data.wide import read_wide
from askfill.data.wording import counted, option, quoted


def read(
    source: Any,
    *,
    row: Hashable | None = None,
    col: Hashable | None = None,
    value: Hashable | None = None,
    time: Hashable | None = None,
    layout: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
) -> Observations:
    """Read and check a partly measured table.

    Parameters
    ----------
    source
        The path of a delimited file (plain or `.gz`), a pandas frame, a 2-D NumPy array with NaN
        for gaps, a SciPy sparse matrix, or `Observations`, which are returned as they are.
    row, col, value, time
        The headers of a long table's columns, where they are not recognised. In a wide table,
        `row` names the column of ids.
    layout : {"long", "wide"}, optional
        One line per observation, or one line per row. By default the header and the ids decide.
    missing
        One or more codes that stand for a gap, such as 99, besides blanks, NA and the like.

    Raises
    ------
    InputError
        If the table is malformed, or could be read in more than one way.

    Examples
    --------
    >>> ratings = {"user": ["ann", "ann", "bob"], "movie": [7, 9, 7], "rating": [4, 0, 5]}
    >>> read(pd.DataFrame(ratings))
    <Observations: 2 users x 2 movies, 3 ratings from 0 to 5>
    """
    if isinstance(source, Observations):
        return source
    if layout not in (None, "long", "wide"):
        raise InputError(f'The layout must be "long" or "wide", not {quoted(layout)}.')
    given = {"row": row, "col": col, "value": value, "time": time}
    names = {role: str(name).strip() for role, name in given.items() if name is not None}
    gaps = _gap_codes(missing)

    if isinstance(source, str | os.PathLike):
        file = TextFile.open(Path(source).expanduser())
        observations = _read_table(file, names, layout, gaps)
        skipped = [f"skipped {counted(len(file.title), 'title line')}"] if file.title else []
        return replace(observations, notes=(*skipped, *observations.notes))
    if isinstance(source, pd.DataFrame | pd.Series):
        return _read_table(FrameSource.of(source, names.values()), names, layout, gaps)
    if isinstance(source, np.ndarray):
        if not (names or layout or source.dtype.names):
            return read_wide(array_source(source), None, gaps)
        return _read_table(array_source(source), names, layout, gaps)
    if hasattr(source, "tocoo"):
        if names or layout == "long":
            raise InputError("A sparse matrix is wide and has no headers. Leave those options out.")
        return read_sparse(source, gaps)
    raise InputError(
        f"Cannot read a table from a {type(source).__name__}. "
        "Pass a path, a pandas frame, a 2-D NumPy array or a SciPy sparse matrix."
    )


def _read_table(source: Source, names: Names, layout: str | None, gaps: Gaps) -> Observations:
    if layout == "long" or (layout is None and is_long(source, names)):
        return read_long(as_long(source, names), names, gaps)
    if unused := sorted(names.keys() - {"row"}):
        raise InputError(f"{option(unused[0])} is for long tables. Leave it out for a wide one.")
    source = as_wide(source)
    id_column = named_column(source, "row", names["row"]) if names else wide_id_column(source)
    return read_wide(source, id_column, gaps)


def _gap_codes(missing: Any) -> Gaps:
    if missing is None:
        return []
    several = isinstance(missing, Iterable) and not isinstance(missing, str)
    return [str(code).strip() for code in (missing if several else [missing])]
