"""The frames that calls return."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from askfill.data.ids import TEXT


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """A frame that owns these arrays or indexes, which are equally long.

    >>> frame_of({"row": pd.Index(["ann"]), "gain": np.array([0.5])}).to_dict("records")
    [{'row': 'ann', 'gain': 0.5}]
    """
    # Working out the index would take pandas as long as all the rest of a short frame.
    index = pd.RangeIndex(len(next(iter(columns.values()))))
    return pd.DataFrame(columns, index, copy=False)


def column_with(label: str | int) -> Any:
    """A column that holds one plain id."""
    return pd.array([label], TEXT) if isinstance(label, str) else np.array([label])
