"""What a table's times mean."""

import numpy as np

from askfill.core.arrays import Doubles, Positions

# A position counts a row's answers, of which some may have been held out or lost.
_LEAST_KEPT, _MOST_KEPT = 0.5, 1.25


def counts_steps(rows: Positions, times: Doubles) -> bool:
    """Whether time is a position in each row's own sequence, and not a clock that all share.

    >>> rows = np.array([0, 0, 0, 1, 1])
    >>> [counts_steps(rows, np.array(times)) for times in ([1, 2, 3, 1, 2], [1, 5, 9, 20, 31])]
    [True, False]
    """
    known = ~np.isnan(times)
    rows, times = rows[known], times[known].astype(float)
    if not len(times) or times.min() < 0 or (times != np.rint(times)).any():
        return False
    last = np.full(rows.max() + 1, -1.0)
    np.maximum.at(last, rows, times)
    steps = last[last >= 0] + 1 - min(times.min(), 1)
    return bool(_LEAST_KEPT <= len(times) / steps.sum() <= _MOST_KEPT)
