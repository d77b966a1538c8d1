"""Random sampling: the baseline that any other way of choosing has to beat."""

import numpy as np

from askfill.core.arrays import Ints
from askfill.core.errors import InputError
from askfill.samplers.pools import Gaps, Listed
from askfill.samplers.request import Context, NoOptions, Picks, Request
from askfill.samplers.rounds import MOST_LISTED, choose_in_rounds


def random_picks(request: Request, context: Context, options: NoOptions) -> Picks:
    """Take candidates in a random order, passing over those that the limits rule out."""
    if request.until is not None:
        raise InputError('Random sampling forecasts no error, so "until" needs method "variance".')
    return choose_in_rounds(request, _Shuffler(np.random.default_rng(request.seed)))


class _Shuffler:
    picks_per_shortlist = MOST_LISTED
    satisfied = False

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def shortlist(self, gaps: Gaps) -> Listed:
        return gaps.sample(MOST_LISTED, self._rng)

    def choose(self, pool: Listed, spendable: float, room: Ints) -> Picks:
        rows, chosen = pool.cells.rows, []
        cost = np.ones(pool.count) if pool.cost is None else pool.cost
        cheapest = cost.min(initial=np.inf)
        for k in self._rng.permutation(pool.count):
            if spendable < cheapest:
                break
            if room[rows[k]] and cost[k] <= spendable:
                chosen.append(k)
                room[rows[k]] -= 1
                spendable -= cost[k]
        return Picks(rows[chosen], pool.cells.cols[chosen])
