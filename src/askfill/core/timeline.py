"""What a table's times mean."""

import numpy as np

from askfill.core.arrays import Doubles, Positions
from askfill.core.journal import with_room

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


class Timeline:
    """How far each row's time has got, and so what "now" is.

    On a shared clock it is the latest time of any row. Where time is a position, it is each row's
    own next step.

    >>> timeline = Timeline(np.array([0, 0, 1]), np.array([1.0, 2.0, 1.0]))
    >>> timeline.stamped(np.array([1, 0, 1, 2]), np.full(4, np.nan)).tolist()
    [2.0, 3.0, 3.0, 1.0]
    """

    def __init__(self, rows: Positions, times: Doubles) -> None:
        """At least one of the times must be known."""
        self.steps = counts_steps(rows, times)
        self._before_first = float(np.nanmin(times)) - 1
        self._latest, self._last = -np.inf, np.full(1, -np.inf)
        self.advance(rows, times)

    @property
    def now(self) -> float:
        """NaN where it differs from row to row."""
        return np.nan if self.steps else self._latest

    def advance(self, rows: Positions, times: Doubles) -> None:
        self._latest = float(np.fmax.reduce(times, initial=self._latest))
        if self.steps:
            self._last = with_room(self._last, rows.max(initial=0) + 2, -np.inf)
            np.fmax.at(self._last, rows, times)

    def stamped(self, rows: Positions, times: Doubles) -> Doubles:
        """The times of further answers, with the present for each NaN."""
        missing = np.isnan(times)
        if not missing.any():
            return times
        if not self.steps:
            return np.where(missing, np.fmax.reduce(times, initial=self._latest), times)
        last = np.maximum(self._last.take(rows, mode="clip"), self._before_first).tolist()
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
