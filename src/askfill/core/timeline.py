"""What a table's times mean."""

import numpy as np

from askfill.core.arrays import Doubles, Positions
from askfill.core.journal import with_room

# A position counts a row's answers, of which some may have been held out or lost.
_LEAST_KEPT, _MOST_KEPT = 0.5, 1.25
# In lengths of the other rows' whole history.
_FAR_AHEAD = 10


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


class Timeline:
    """How far each row's time has got, and so what "now" is.

    On a shared clock it is the latest time of any row, unless one row alone is far ahead, as a
    mistyped year would put it. Where time is a position, it is each row's own next step.

    >>> timeline = Timeline(np.array([0, 0, 1]), np.array([1.0, 2.0, 1.0]))
    >>> timeline.stamped(np.array([1, 0, 1, 2]), np.full(4, np.nan)).tolist()
    [2.0, 3.0, 3.0, 1.0]
    """

    def __init__(self, rows: Positions, times: Doubles) -> None:
        """At least one of the times must be known."""
        self.steps = counts_steps(rows, times)
        self._first = float(np.nanmin(times))
        self._last = np.full(1, -np.inf)
        self._leaders = np.zeros(0, np.int32)  # the two rows that have got furthest
        self.advance(rows, times)

    @property
    def now(self) -> float:
        """NaN where it differs from row to row."""
        if self.steps:
            return np.nan
        second, latest = self._last[self._leaders[[0, -1]]]
        alone = latest - second > _FAR_AHEAD * (second - self._first) > 0 and np.isfinite(second)
        return float(second if alone else latest)

    def advance(self, rows: Positions, times: Doubles) -> None:
        self._last = with_room(self._last, rows.max(initial=0) + 2, -np.inf)
        np.fmax.at(self._last, rows, times)
        if not self.steps:
            rivals = np.unique(np.concatenate([self._leaders, rows]))
            self._leaders = rivals[np.argsort(self._last[rivals])[-2:]]

    def stamped(self, rows: Positions, times: Doubles) -> Doubles:
        """The times of further answers, with the present for each NaN."""
        missing = np.isnan(times)
        if not missing.any():
            return times
        own = self._last.take(rows, mode="clip")
        if not self.steps:
            return np.where(
                missing, np.maximum(own, np.fmax.reduce(times, initial=self.now)), times
            )
        last = np.maximum(own, self._first - 1).tolist()
        reached, stamped = dict(zip(rows.tolist(), last, strict=True)), times.copy()
        for n, (row, time) in enumerate(zip(rows.tolist(), times.tolist(), strict=True)):
            stamped[n] = time = reached[row] + 1 if missing[n] else time
            reached[row] = max(reached[row], time)
        return stamped


def stamped(rows: Positions, times: Doubles | None) -> Doubles | None:
    """A table's own times, with the present for each NaN; None if none is known."""
    if times is None or (missing := np.isnan(times)).all():
        return None
    return Timeline(rows, times).stamped(rows, times) if missing.any() else times
