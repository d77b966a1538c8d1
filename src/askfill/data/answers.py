"""New answers for a table that is known already."""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from askfill.data.observations import Observations
from askfill.data.read import read_as
from askfill.data.reading import Reading

_NO_OPTIONS = Reading()


def read_answers(source: Any, like: Observations) -> Observations:
    """Read answers that add to `like`, under its headers or the usual ones, and on its clock.

    Parameters
    ----------
    source
        Anything that `askfill.read` takes, or one (row, col, value[, time]) tuple or dict.

    Returns
    -------
    Observations with ids of their own. Their clock is that of `like`, if it has one.

    Examples
    --------
    >>> read_answers(("ann", "q7", "right"), Observations.empty())
    <Observations: 1 row x 1 column, 1 value from 1 to 1>
    """
    if isinstance(source, tuple) and len(source) > 2 and _is_answer(source):
        source = [source]
    elif isinstance(source, pd.Series) and source.dtype == object and source.index.nlevels == 1:
        source = source.to_dict()  # a line of a frame
    return read_as(source, _NO_OPTIONS.after(like), "the answers")


def _is_answer(source: tuple[Any, ...]) -> bool:
    """Whether a tuple is one line, rather than several lines or tables."""
    value = source[2]
    return value is None or np.isscalar(value) or isinstance(value, Number)
