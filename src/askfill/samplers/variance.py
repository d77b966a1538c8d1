"""Variance sampling: the cells whose measurement lowers the error on the targets most."""

import logging

import numpy as np

from askfill.bayes.fitting import BayesOptions
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Floats, Ints
from askfill.core.errors import InputError
from askfill.samplers.forecast import Forecast
from askfill.samplers.greedy import Queue, pick
from askfill.samplers.pools import Gaps, Listed
from askfill.samplers.request import Context, Picks, Request
from askfill.samplers.rounds import choose_in_rounds
from askfill.samplers.shortlist import shortlist

log = logging.getLogger(__name__)

# The kernel returns to Python this often, which lets Ctrl-C through.
_PICKS_AT_ONCE = 512


def variance_picks(request: Request, context: Context, options: BayesOptions) -> Picks:
    """Pick greedily by gain per cost.

    `gain` is the fall in the targets' summed squared error, and `expected_error` the root mean
    square error over the targets still unmeasured, both after the picks before it.
    """
    if not request.targets.count:
        raise InputError("No unmeasured target is left in these rows, so there is nothing to gain.")
    posterior = context.posterior(options)
    rng = np.random.default_rng(request.seed)
    forecast = Forecast(posterior, request.targets, rng, context.workers)
    if request.until is not None:
        _check_until(request.until, posterior, forecast)
    chooser = _Greedy(forecast, request.until, rng)
    picks = choose_in_rounds(request, chooser)
    if not forecast.totals.count:
        log.info("These picks include every target, so no more are needed.")
    elif chooser.satisfied and not len(picks):
        log.info("The expected error is that low already.")
    elif request.until is not None and not chooser.satisfied:
        log.warning("The budget or the candidates ran out above an error of %g.", request.until)
    return picks


def _check_until(until: float, posterior: Posterior, forecast: Forecast) -> None:
    if not len(posterior.measured):
        raise InputError(
            'Nothing is measured yet, so there is no error to forecast for "until". '
            "Ask for a first batch with a budget."
        )
    floor = forecast.unit * np.sqrt(forecast.totals.noise / forecast.totals.count)
    if until < floor:
        raise InputError(
            f"An error of {until:g} is below the noise floor of {floor:.4g}: the part of the "
            "targets' error that the model now puts down to noise. More data may lower it. Choose "
            'a higher "until", or a budget.'
        )


class _Greedy:
    picks_per_shortlist = 1000

    def __init__(self, forecast: Forecast, until: float | None, rng: np.random.Generator) -> None:
        self._forecast, self._until, self._rng = forecast, until, rng
        self._allowed = ((until or 0) / forecast.unit) ** 2

    @property
    def satisfied(self) -> bool:
        return not self._forecast.totals.count or self._excess <= 0

    @property
    def _excess(self) -> float:
        totals = self._forecast.totals
        if self._until is None:
            return np.inf
        return float(totals.error - self._allowed * totals.count)

    def shortlist(self, gaps: Gaps) -> Listed:
        return shortlist(gaps, self._forecast, self._rng)

    def choose(self, pool: Listed, spendable: float, room: Ints) -> Picks:
        forecast = self._forecast
        cells = forecast.candidates(pool.cells)
        cost = np.ones(pool.count) if pool.cost is None else pool.cost
        # Equal gains, as when nothing is measured yet, are taken in a random order.
        priorities = forecast.gains(cells) / cost * (1 + 1e-9 * self._rng.random(pool.count))
        order = np.argsort(-priorities)  # a sorted array is a heap
        state = forecast.rows, forecast.cols, cells, Queue(order, priorities[order]), cost, room
        size, cheapest, parts = pool.count, float(cost.min(initial=np.inf)), list[Picks]()
        while not parts or len(parts[-1]) == _PICKS_AT_ONCE:
            chosen, gains = np.empty(_PICKS_AT_ONCE, np.int64), np.empty(_PICKS_AT_ONCE)
            limits = (
                size,
                float(spendable),
                cheapest,
                int(forecast.totals.count),
                self._excess,
                self._allowed,
            )
            count, size, spendable = pick(*state, *limits, forecast.workspace(), chosen, gains)
            chosen = chosen[:count]
            figures = self._record(gains[:count], cells.own[chosen])
            parts.append(Picks(cells.rows[chosen], cells.cols[chosen], figures))
        return Picks.joined(parts)

    def _record(self, gains: Floats, own: Floats) -> dict[str, Floats]:
        """Take some picks off the totals, and give their figures in the user's units."""
        totals, unit = self._forecast.totals, self._forecast.unit
        errors, counts = totals.error - np.cumsum(gains), totals.count - np.cumsum(own > 0)
        if len(gains):
            totals.error, totals.count = errors[-1], counts[-1]
        mean_squares = np.where(counts > 0, np.maximum(errors, 0), 0) / np.maximum(counts, 1)
        return {"gain": gains * unit * unit, "expected_error": np.sqrt(mean_squares) * unit}
