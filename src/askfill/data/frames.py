"""The frames that calls return."""

from collections.abc import Mapping
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd

from askfill.data.ids import TEXT
from askfill.data.parsing.columns import column_of

# Up to so many lines, it costs nothing that `_from_arrays` copies the numbers.
_SHORT = 1000
_from_arrays = cast(Any, pd.DataFrame)._from_arrays


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A frame that owns these arrays or indexes, which are equally long.

    >>> frame_of({"row": pd.Index(["ann"]), "gain": np.array([0.5])}).to_dict("records")
    [{'row': 'ann', 'gain': 0.5}]
    """
    if (count := len(next(iter(columns.values())))) > _SHORT:
        return pd.DataFrame(columns, copy=False)
    # An index lends its cells read-only.
    parts = [column_of(x).copy() if isinstance(x, pd.Index) else x for x in columns.values()]
    # The constructor would spend longer on its checks than a short call does on its work.
    headers, index = _headers(*columns).view(), pd.RangeIndex.from_range(range(count))
    frame: pd.DataFrame = _from_arrays(parts, headers, index, verify_integrity=False)
    return frame


def column_with(label: str | int) -> Any:
    """A column that holds one plain id."""
    return pd.array([label], TEXT) if isinstance(label, str) else np.array([label])


@cache
def _headers(*names: str) -> "pd.Index[str]":
    return pd.Index(names)
