"""The frames that calls return."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from askfill.data.ids import TEXT


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A frame that owns these arrays or indexes, which are equally long.

    >>> frame_of({"row": pd.Index(["ann"]), "gain": np.array([0.5])}).to_dict("records")
    [{'row': 'ann', 'gain': 0.5}]
    """
    # Working out the index and the headers would take pandas most of a short frame's time.
    index = pd.RangeIndex(len(next(iter(columns.values()))))
    frame = pd.DataFrame(dict(enumerate(columns.values())), index, copy=False)
    frame.columns = _headers(*columns).view()
    return frame


@lru_cache
def _headers(*names: str) -> pd.Index:
    return pd.Index(names)


def column_with(label: str | int) -> Any:
    """A column that holds one plain id."""
    return pd.array([label], TEXT) if isinstance(label, str) else np.array([label])
