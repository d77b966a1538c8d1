"""Judges whether a table's columns are on one scale, from statistics that outliers cannot move."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from askfill.core.arrays import Floats, Positions
from askfill.core.sparse import group

# A column is judged from at least the first number of values, and at most the second.
_LEAST, _MOST = 5, 64
# The model's own per-column noise and heavy tails absorb spreads that differ by less than this.
_UNLIKE_SPREADS = 4
# Likewise its biases, for centres that lie within this many spreads of each other.
_UNLIKE_CENTRES = 10
# Beyond this, the columns cannot be in one unit, and their errors cannot be added up.
_OTHER_UNITS = 30


class Columns(NamedTuple):
    """Each column's robust centre and spread, and whether the columns share a unit."""

    centres: Floats
    spreads: Floats
    comparable: bool


def unlike_columns(cols: Positions, values: Floats, count: int) -> Columns | None:
    """The columns' own scales if they need them, or None if one scale serves them all."""
    groups, order = group(cols, cols, count)
    sizes = groups.sizes
    judged = np.flatnonzero(sizes >= _LEAST)
    if len(judged) < max(2, np.count_nonzero(sizes) / 2):
        return None
    taken = np.minimum(sizes[judged], _MOST)[:, None]
    steps = np.arange(taken.max())
    places = groups.starts[judged, None] + steps % taken * sizes[judged, None] // taken
    sample = np.where(steps < taken, values[order[places]], np.inf)
    centres = _quantile(sample, taken, 0.5)
    # Four in five Gaussian values lie within 1.28 standard deviations.
    spreads = _quantile(np.abs(sample - centres[:, None]), taken, 0.8) / 1.28
    varies = spreads > 0
    if varies.sum() < 2:
        return None

    # Bounds that hold for all columns at once. A quantile is worth about half its sample.
    freedom, chance = (taken[varies, 0] - 1) / 2, 0.05 / varies.sum()
    at_least = spreads[varies] * np.sqrt(freedom / chdtri(freedom, chance))
    at_most = spreads[varies] * np.sqrt(freedom / chdtri(freedom, 1 - chance))
    ratio, typical = at_least.max() / at_most.min(), np.median(spreads[varies])
    if ratio < _UNLIKE_SPREADS and np.ptp(centres) < _UNLIKE_CENTRES * typical:
        return None
    columns = Columns(np.zeros(count), np.full(count, np.inf), bool(ratio < _OTHER_UNITS))
    columns.centres[judged], columns.spreads[judged[varies]] = centres, spreads[varies]
    return columns


def _quantile(sample: Floats, taken: Floats, share: float) -> Floats:
    """The value at or below this share of each line, whose first `taken` places are in use."""
    places = ((taken - 1) * share).astype(np.int64)
    return np.take_along_axis(np.sort(sample, axis=1), places, axis=1)[:, 0]
