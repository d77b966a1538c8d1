"""Variance sampling: the cells whose measurement serves the goal best."""

import logging
from dataclasses import replace

import numpy as np

from askfill.bayes.options import BayesOptions
from askfill.core.arrays import Flags, Ints
from askfill.core.cells import Cells, Measured
from askfill.core.errors import InputError
from askfill.core.sparse import group
from askfill.data.layouts.long import DRAW_CHANCE
from askfill.samplers.forecast import Forecast
from askfill.samplers.goals import forecast_for
from askfill.samplers.greedy import (
    COL_SUM,
    ROW_SUM,
    WORTH,
    Lottery,
    Purse,
    Queue,
    Record,
    Room,
    pick,
)
from askfill.samplers.narrowing import narrowed
from askfill.samplers.pools import Gaps, Listed
from askfill.samplers.request import Context, Picks, Request, Sampler
from askfill.samplers.rounds import choose_in_rounds, offer_of, room_of
from askfill.samplers.screening import are_long, screened
from askfill.samplers.shortlist import shortlist

log = logging.getLogger(__name__)

# The kernel returns to Python this often, which lets Ctrl-C through.
_PICKS_AT_ONCE = 512
# The first picks change the ranks of rows and columns most, so shortlists last longer and longer.
_PICKS_PER_SHORTLIST = 250, 1000
_NO_LOTTERY = Lottery._make(np.zeros(0, kind) for kind in (np.int64, np.int64, np.int64, np.int32))


def variance_picks(request: Request, context: Context, options: BayesOptions) -> Picks:
    """Pick greedily by gain per cost. Each pick's figures take those before it into account."""
    if not request.targets.count:
        raise InputError("No unmeasured target is left in these rows, so there is nothing to gain.")
    posterior = context.posterior(options)
    if request.until is not None and not len(posterior.measured):
        raise InputError(
            'Nothing is measured yet, so there is no error to forecast for "until". '
            "Ask for a first batch with a budget."
        )
    # Each round of a campaign has to draw other lots, though the seed stays the same.
    rng = np.random.default_rng([request.seed, request.candidates.count])
    request = narrowed(request, posterior, rng, context.workers)
    pool, choosers, offered, hurried = request.candidates, [], None, False
    if request.is_apart:
        hurried = bool(are_long(request).all())
        pool = screened(request, posterior, rng) if hurried else pool.listed()
        offered = pool.cells

    def start() -> _Greedy:
        measured, workers = context.measured, context.workers
        forecast = forecast_for(request, posterior, measured.cells, offered, hurried, rng, workers)
        choosers.append(_Greedy(forecast, measured, rng))
        return choosers[-1]

    picks = choose_in_rounds(request, start, pool)
    choosers[-1].report(len(picks))
    return picks


def picks_for_each_row(
    count: int, request: Request, context: Context, options: BayesOptions
) -> Picks:
    """Up to `count` picks in each row, as if it were asked about alone, at a shared cost.

    It is not for the goals in `HITS`, whose threshold and chances go by the rows in play.
    """
    most = min(count, request.per_row or count)
    request = replace(request, budget=None, per_row=most, per_col=None, max_rows=None, apart=True)
    rows, parts = request.rows_in_play, []
    useful = np.minimum(request.candidates.row_counts[rows], request.targets.row_counts[rows]) > 0
    long = are_long(request)
    for alike in (useful & long, useful & ~long):
        if alike.all() and len(rows):
            return variance_picks(request, context, options)
        if alike.any():
            open_rows = np.zeros(request.candidates.shape[0], bool)
            open_rows[rows[alike]] = True
            parts.append(variance_picks(request.within(open_rows), context, options))
    return Picks.joined(parts) if parts else Picks(rows[:0], rows[:0])


class _Greedy:
    def __init__(self, forecast: Forecast, measured: Measured, rng: np.random.Generator) -> None:
        self._forecast, self._rng, request = forecast, rng, forecast.request
        self._until: float | None = None
        self._least_gain, self._side = 0.0, {ROW_SUM: 0, COL_SUM: 1}.get(forecast.state.rule)
        if self._side is not None:
            (rows, cols), cells, pool = request.candidates.shape, measured.cells, request.candidates
            by_row = self._side == 0
            self._turns = (
                cells.by_row(rows).sizes if by_row else np.bincount(cells.cols, None, cols)
            )
            self._offered = (pool.row_counts if by_row else pool.col_counts).copy()
        if request.until is not None and forecast.state.rule != WORTH:
            _check_floor(request.until, forecast)
        if request.pending:
            self._count_in(request.pending)
        if forecast.state.rule == WORTH:
            self._least_gain = float(request.until or 0)
        else:
            self._until = request.until
        self.satisfied, self._shortlists, self.picks_per_shortlist = False, 0, 0

    def report(self, count: int) -> None:
        if self._forecast.totals.targets.max() <= 0:
            log.info("These picks include every target, so no more are needed.")
        elif self._until is not None and not self.satisfied:
            log.warning("The budget or the candidates ran out above an error of %g.", self._until)
        elif self._until is not None and not count:
            log.info("The expected error is that low already.")

    def shortlist(self, gaps: Gaps, open_cols: Flags) -> Listed:
        self._shortlists += 1
        least, most = _PICKS_PER_SHORTLIST
        self.picks_per_shortlist = min(least * max(self._shortlists - 1, 1), most)
        return shortlist(gaps, open_cols, self._forecast, self._rng)

    def choose(self, pool: Listed, spendable: float, room: Room, certain: bool = False) -> Picks:
        """With `certain`, the pool is on order already: none of it is drawn, or in doubt."""
        forecast, offer = self._forecast, offer_of(pool)
        cells = forecast.candidates(pool.cells)
        if certain:
            cells.chance[:] = 1
        # Equal gains, as when nothing is measured yet, are taken in a random order.
        priorities = forecast.gains(cells) / offer.cost * (1 + 1e-9 * self._rng.random(pool.count))
        order = np.argsort(-priorities)  # a sorted array is a heap
        lottery = _NO_LOTTERY if certain else self._lottery(pool)
        queue = Queue(order, priorities[order])
        state = forecast.state, cells, offer, room, lottery, queue, forecast.totals
        size, cheapest, parts = pool.count, offer.cost.min(initial=np.inf), list[Picks]()
        while not parts or len(parts[-1]) == _PICKS_AT_ONCE:
            out = Record._make(np.empty(_PICKS_AT_ONCE, t) for t in (np.int64, bool, float, float))
            purse, work = self._purse(spendable, cheapest), forecast.workspace()
            count, size, spendable, is_met = pick(*state, size, purse, work, out)
            picked = pool.at(chosen := out.chosen[:count])
            figures = forecast.figures(picked, out.gains[:count], out.errors[:count])
            if forecast.request.chance is not None:
                figures["chance"] = cells.chance[chosen]
            if self._side is not None and not certain:
                figures[DRAW_CHANCE] = out.drawn[:count] / self._take_off_offer(picked)
            parts.append(Picks(picked.rows, picked.cols, figures))
        self.satisfied = is_met or (self._least_gain > 0 and spendable >= cheapest)
        return Picks.joined(parts)

    def _purse(self, spendable: float, cheapest: float) -> Purse:
        forecast, until = self._forecast, self._until
        allowed = np.nan if until is None else min(until / forecast.unit, 1e100) ** 2
        limits = spendable, cheapest, allowed, self._least_gain, forecast.leaves
        return Purse._make(map(float, limits))

    def _count_in(self, pending: Cells) -> None:
        request = self._forecast.request
        pool = Listed(request.candidates.shape, pending)
        self.choose(pool, np.inf, room_of(request, limited=False), certain=True)
        if self._side is not None:
            np.add.at(self._turns, (pending.rows, pending.cols)[self._side], 1)

    def _lottery(self, pool: Listed) -> Lottery:
        if self._side is None:
            return _NO_LOTTERY
        entered = np.arange(pool.count) if pool.fair is None else np.flatnonzero(pool.fair)
        tickets = self._rng.permutation(entered).astype(np.int32)
        lines = (pool.cells.rows, pool.cells.cols)[self._side]
        starts, tickets = group(lines[tickets], tickets, len(self._turns))[0]
        return Lottery(self._turns, starts[:-1].copy(), starts[1:], tickets)

    def _take_off_offer(self, picked: Cells) -> Ints:
        """How many candidates each pick's line had left when it was made."""
        lines = (picked.rows, picked.cols)[self._side or 0]
        order = np.argsort(lines, kind="stable")
        left = self._offered[lines]
        left[order] -= np.arange(len(lines)) - np.searchsorted(lines[order], lines[order])
        np.subtract.at(self._offered, lines, 1)
        return left


def _check_floor(until: float, forecast: Forecast) -> None:
    floor = forecast.unit * np.sqrt((forecast.totals.floors / forecast.totals.counts).max())
    if until < floor:
        raise InputError(
            f"An error of {until:g} is below the noise floor of {floor:.4g}: the part of the "
            "targets' error that the model now puts down to noise. More data may lower it. Choose "
            'a higher "until", or a budget.'
        )


SAMPLER = Sampler(variance_picks, BayesOptions)
