"""Choosing from a pool that may be too large to list, a shortlist at a time."""

from typing import Protocol

from askfill.core.arrays import Ints
from askfill.core.progress import progress_bar
from askfill.samplers.pools import Gaps, Listed, Pool
from askfill.samplers.request import Picks, Request

MOST_LISTED = 300_000
"""Up to this many gaps are all considered at once."""


class Chooser(Protocol):
    """A sampler's two parts."""

    picks_per_shortlist: int

    @property
    def satisfied(self) -> bool:
        """Whether to stop, whatever budget is left."""

    def shortlist(self, gaps: Gaps) -> Listed:
        """Some gaps worth considering, and at least one."""

    def choose(self, pool: Listed, spendable: float, room: Ints) -> Picks:
        """Pick within the budget, and take each pick off its row's `room`."""


def choose_in_rounds(request: Request, chooser: Chooser) -> Picks:
    """Meet the request. Gaps cost one each, so between rounds the budget is a count."""
    pool: Pool = request.candidates
    left, room, parts = request.spendable, request.room(), []
    most = min(left, request.capacity())
    with progress_bar("Choosing") as report:
        while isinstance(pool, Gaps) and pool.count > MOST_LISTED:
            parts.append(
                chooser.choose(
                    chooser.shortlist(pool), min(left, chooser.picks_per_shortlist), room
                )
            )
            left -= len(parts[-1])
            if left < 1 or chooser.satisfied:
                return Picks.joined(parts)
            pool = pool.without(parts[-1].rows, parts[-1].cols, room > 0)
            report(sum(map(len, parts)) / most)
        return Picks.joined([*parts, chooser.choose(pool.listed(), left, room)])
