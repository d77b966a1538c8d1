"""Finds the few values that are off the scale of all the others, such as slips of the keyboard.

One of these would set the scale for the whole table and swamp its row and column. The rule is
cautious, since a screen's hits and a long tail are real: it needs a clear gap in size between the
suspects and every other value, and spares those that look like structure.
"""

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions

# At most this share of the values can be outliers, or three of them in a table of twelve or more.
_MOST_SHARE = 0.02
# Beyond the first gap, suspects are outliers unless they cluster; beyond the second, even so.
_GAP = 6
_VAST_GAP = 100


def find_outliers(rows: Positions, cols: Positions, distances: Floats) -> Ints:
    """The indices of the outliers, given each value's distance from the centre."""
    most = max(int(_MOST_SHARE * len(distances)), min(3, len(distances) // 4))
    if len(distances) < 8 or np.count_nonzero(distances * _GAP >= distances.max()) > most:
        return np.zeros(0, np.int64)
    largest = np.argpartition(distances, -most - 1)[-most - 1 :]
    largest = largest[np.argsort(-distances[largest], kind="stable")]
    sizes = distances[largest]
    # Where all the rest are equal there is no scale to be off.
    gaps = np.flatnonzero((sizes[:-1] > _GAP * sizes[1:]) & (sizes[1:] > 0))
    if not len(gaps):
        return np.zeros(0, np.int64)
    suspects, rest = largest[: gaps[-1] + 1], sizes[gaps[-1] + 1]
    (in_row, fills_row), (in_col, fills_col) = (_company(ids, suspects) for ids in (rows, cols))
    clustered = in_row & in_col & (distances[suspects] < _VAST_GAP * rest)
    return np.sort(suspects[~(clustered | fills_row | fills_col)])


def _company(ids: Positions, suspects: Ints) -> tuple[Flags, Flags]:
    """Whether each suspect's row has others, and whether they are most of its values."""
    own = ids[suspects]
    together = np.bincount(own)[own]
    return together > 1, (together > 1) & (2 * together > np.bincount(ids)[own])
