"""The goals "row_means", "col_means" and "mastery": the summed variance of some averages."""

import numpy as np

from askfill.bayes.uses.averages import ROWS, Errors, Terms, errors_of
from askfill.bayes.uses.excerpt import Excerpt, Places, Responses
from askfill.core.arrays import Floats, Positions
from askfill.core.cells import Cells
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import Groups, add_outer_products, sums_by
from askfill.samplers.forecast import Forecast
from askfill.samplers.greedy import COL_SUM, ROW_SUM, SQUARES, Totals
from askfill.samplers.request import Request


class _Averages(Forecast):
    def _errors(self, side: int, terms: Terms, noisy: bool) -> Errors:
        terms = terms._replace(weights=terms.weights * self._scales(terms.cols))
        return errors_of(self.excerpt, side, terms, noisy)

    def _scales(self, cols: Positions) -> Floats:
        return self.excerpt.posterior.scaling.at(cols)[1] / self.unit

    def _add_up(self, errors: Errors, floors: Floats, targets: Floats) -> None:
        lines = errors.shared.lines
        parts = np.ones(len(lines)), errors.variances, floors, targets
        self.totals = Totals._make(self._total(lines, part) for part in parts)

    def _demand_of_strengths(self, errors: Errors, power: int) -> None:
        sums, demand = errors.shared, self.state.strengths.demand
        pairs = sums.lines[sums.pairs[0]].astype(np.int64) * demand.shape[1] + sums.pairs[1]
        demand.reshape(-1)[:] = sums_by(pairs, sums.loads**power, demand.size)


class LineGoal(_Averages):
    """Each row's, or each column's, mean. A measured cell is exact."""

    def __init__(self, excerpt: Excerpt, request: Request, side: int, terms: Terms) -> None:
        super().__init__(ROW_SUM if side == ROWS else COL_SUM, excerpt, request)
        self._side = side
        errors = self._errors(side, terms, noisy=True)
        aims = aligned_zeros(*excerpt.regressors[side].shape)
        aims[errors.shared.lines] = errors.shared.aims
        self._give(side, aims=aims)
        self._demand_of_strengths(errors, 1)
        targets = request.targets.row_counts if side == ROWS else request.targets.col_counts
        self._add_up(errors, np.zeros(len(terms.lines)), targets[terms.lines] * 1.0)

    def stakes(self, cells: Cells, places: Places, responses: Responses) -> tuple[Floats, Floats]:
        assert self.request.sizes is not None
        sizes = np.maximum(self.request.sizes[(cells.rows, cells.cols)[self._side]], 1)
        own = self.request.targets.holds(cells) * self._scales(cells.cols) / sizes
        return own * responses.slopes, np.zeros(len(cells))


class MasteryGoal(_Averages):
    """Each row's expected value in each group, of which an answer is only evidence."""

    def __init__(self, excerpt: Excerpt, request: Request, terms: Terms) -> None:
        super().__init__(SQUARES, excerpt, request)
        errors = self._errors(ROWS, terms, noisy=False)
        demand = aligned_zeros(*excerpt.covariances[ROWS].shape)
        sums = errors.shared
        starts = np.searchsorted(sums.lines, np.arange(len(demand) + 1))
        by_row = Groups(starts, np.arange(len(sums.lines), dtype=np.int32))
        add_outer_products(by_row, sums.aims, 1.0, demand, excerpt.workers)
        self._give(ROWS, demand=demand)
        self._demand_of_strengths(errors, 2)
        self._add_up(errors, errors.rest, np.full(len(terms.lines), np.inf))
