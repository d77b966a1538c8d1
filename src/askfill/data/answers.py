"""New answers for a table that is known already."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from askfill.core.errors import InputError
from askfill.data.columns import CellError, column_of
from askfill.data.observations import Observations
from askfill.data.read import read_as
from askfill.data.reading import Reading, known_names
from askfill.data.times import Clock, times_of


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
    if isinstance(source, Observations):
        return on_clock(source, like.clock)
    if isinstance(source, tuple) and len(source) > 2 and np.isscalar(source[2]):
        source = [source]
    elif isinstance(source, pd.Series) and source.dtype == object and source.index.nlevels == 1:
        source = source.to_dict()  # a line of a frame
    return read_as(source, Reading(known=known_names(like), clock=like.clock), "the answers")


def on_clock(data: Observations, clock: Clock | None) -> Observations:
    """The same observations with their times on another clock."""
    if clock is None or data.times is None or data.clock is None:
        return replace(data, clock=clock or data.clock)
    if data.clock.dated == clock.dated:
        return replace(data, clock=clock)
    try:
        times, _ = times_of(column_of(data.clock.labels(data.times)), clock)
    except CellError as error:
        raise InputError(f"{data.place(error.position)}: the time {error.reason}.") from None
    return replace(data, times=times, clock=clock)
