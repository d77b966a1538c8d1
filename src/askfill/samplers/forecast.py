"""What a goal keeps while picks are made: a working copy of the posterior, and its error."""

from functools import cached_property

import numpy as np

from askfill.bayes.uses.excerpt import Excerpt, Places, Responses
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.cells import Cells
from askfill.core.devices import is_worth
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import group, sums_by
from askfill.core.threads import ALONE, Workers
from askfill.samplers.greedy import (
    SQUARES,
    WORK_LINES,
    Axis,
    Candidates,
    State,
    Strengths,
    Totals,
    score,
)
from askfill.samplers.request import Request

# So many cells' figures stay in the cache, and so many numbers of a band of columns' covariances.
_CELLS_AT_ONCE = _NUMBERS_AT_ONCE = 1 << 15


class Forecast:
    """The base of the goals. Picks update the state as if they had been measured.

    Squared errors are in `unit` squared. Every row and column of the excerpt has its own entry,
    since picks tell apart even those that share the prior.
    """

    leaves = False
    """Whether a measured target stops counting."""
    totals: Totals

    def __init__(self, rule: int, excerpt: Excerpt, request: Request) -> None:
        self.excerpt, self.request = excerpt, request
        levels, scales = excerpt.posterior.levels, excerpt.posterior.scaling.scales
        self.unit = float(scales.max() if levels is None else levels.worth[-1] - levels.worth[0])
        none = np.zeros((0, 0, 0), np.float32)
        rows, cols = (
            Axis(regressors, covariances, none, none.reshape(0, 0))
            for regressors, covariances in zip(excerpt.regressors, excerpt.covariances, strict=True)
        )
        variances = excerpt.strengths.copy()
        strengths = Strengths(excerpt.groups, variances, excerpt.priors, np.zeros(variances.shape))
        self.state = State(rule, rows, cols, strengths)

    def stakes(self, cells: Cells, places: Places, responses: Responses) -> tuple[Floats, Floats]:
        """The candidates' `own` and `exact`; see `Candidates`."""
        return np.zeros(len(cells)), np.zeros(len(cells))

    def candidates(self, cells: Cells) -> Candidates:
        excerpt, workers, count = self.excerpt, self.excerpt.workers, len(cells) // _CELLS_AT_ONCE
        if count < 2 or self.request.is_apart or excerpt.posterior.device != "cpu":
            return self._candidates(cells, workers)
        blocks = map(Cells, np.array_split(cells.rows, count), np.array_split(cells.cols, count))
        parts = workers.map(lambda block: self._candidates(block, ALONE), list(blocks))
        return Candidates._make(map(np.concatenate, zip(*parts, strict=True)))

    def _candidates(self, cells: Cells, workers: Workers) -> Candidates:
        places = self.excerpt.places(cells.rows, cells.cols)
        responses = self.excerpt.responses(*places, workers)
        stakes = self.stakes(cells, places, responses)
        return Candidates(*places, responses.fixed, *stakes, self.request.chances(cells))

    def gains(self, cells: Candidates) -> Doubles:
        """What measuring each candidate now would be worth."""
        state, device = self.state, self.excerpt.posterior.device
        is_plain = state.rule == SQUARES and not len(state.strengths.groups.partners)
        is_plain = is_plain and len(state.cols.covariances) > 0
        if is_plain and is_worth(device, cells.rows, cells.cols):
            from askfill.samplers.device_gains import gains_on

            return gains_on(device, state, cells)
        gains, order = np.empty(len(cells.rows)), np.arange(len(cells.rows))
        size, cols = state.rows.covariances[0].size, len(state.cols.covariances)
        if len(order) > _CELLS_AT_ONCE and cols > 2 * (band := _NUMBERS_AT_ONCE // size + 1):
            order = group(cells.cols // band, cells.cols, cols // band + 1)[1]

        def score_share(start: int, stop: int) -> None:
            score(order[start:stop], state, cells, self.workspace(), gains)

        self.excerpt.workers.each(score_share, len(gains), 8 * size)
        return gains

    def grid_gains(self, rows: Positions, cols: Positions) -> Doubles:
        """The gain of each of some rows' cells in each of some columns."""
        cells = Cells(np.repeat(rows, len(cols)), np.tile(cols, len(rows)))
        return self.gains(self.candidates(cells)).reshape(len(rows), len(cols))

    @cached_property
    def clarity(self) -> list[Doubles]:
        """How clearly each row's cells show their columns, and vice versa: signal over noise."""
        excerpt, found = self.excerpt, [np.zeros(size) for size in self.request.candidates.shape]
        sides = (excerpt.posterior.rows, excerpt.rows), (excerpt.posterior.cols, excerpt.cols)
        for out, vectors, (beliefs, positions) in zip(
            found, excerpt.regressors, sides, strict=True
        ):
            noise = beliefs.noise[beliefs.slots_of(positions)]
            out[positions] = np.einsum("ik,ik->i", vectors, vectors) / noise
        return found

    def figures(self, cells: Cells, gains: Floats, errors: Floats) -> dict[str, Floats]:
        """Some picks' gains, and the mean squared errors after them, in the user's units."""
        unit = self.unit
        return {"gain": gains * unit * unit, "expected_error": np.sqrt(errors) * unit}

    def workspace(self) -> Floats:
        return aligned_zeros(WORK_LINES, self.state.rows.regressors.shape[1])

    def _total(self, places: Positions, terms: Floats) -> Doubles:
        """An entry of `totals`, from terms that belong to the rows at some places."""
        if self.request.is_apart:
            return sums_by(places, terms, len(self.excerpt.rows))
        return np.array([terms.sum()], float)

    def _give(self, side: int, **arrays: Floats) -> None:
        """Give the rows, or the columns, a `demand` or `aims`."""
        name = ("rows", "cols")[side]
        axis = getattr(self.state, name)._replace(**arrays)
        self.state = self.state._replace(**{name: axis})
