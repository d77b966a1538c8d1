"""From the error of an average to its interval, with what its line's own answers say against it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.averages import COLS, ROWS, Sums, Terms, errors_of
from askfill.bayes.uses.excerpt import Excerpt
from askfill.bayes.uses.learning import admits
from askfill.bayes.uses.residuals import Residuals, mean_misses, residuals_of, widening
from askfill.bayes.values.levels import density
from askfill.core.arrays import Doubles, Flags, Ints, Positions
from askfill.core.cells import Measured, keys_of
from askfill.core.sparse import places_among
from askfill.core.threads import Workers
from askfill.data.observations import Observations


@dataclass(frozen=True, eq=False)
class Bounding:
    """For averages within the `chosen` rows and columns, which ascend.

    Each method returns three lines: the estimates, corrected, and their lower and upper bounds.
    """

    posterior: Posterior
    data: Observations
    measured: Measured
    chosen: tuple[Positions, Positions]
    level: float
    workers: Workers

    def of_terms(self, side: int, terms: Terms, estimates: Doubles, noisy: bool) -> Doubles:
        """For averages of measurements if `noisy`, one to a line, and else of expectations."""
        posterior, lines = self.posterior, np.unique(terms.lines)
        answers, owners = self._answers(side, lines)
        rows, cols = self.data.rows[answers], self.data.cols[answers]
        excerpt = Excerpt(
            posterior, _union(terms.rows, rows), _union(terms.cols, cols), self.workers
        )
        residuals = self._residuals(answers)
        if side == ROWS and posterior.levels is not None:
            excerpt.recount(rows, cols, residuals.precisions)
        unit = float(posterior.scaling.scales.max())  # the kernels work in single precision
        scales = posterior.scaling.at(terms.cols)[1] / unit
        errors = errors_of(excerpt, side, terms._replace(weights=terms.weights * scales), noisy)
        given = Terms(rows, cols, owners, residuals.pulls, residuals.pulls, lines)
        # The answers pull as hard as the prior holds back: this is where they alone would lead.
        pulled = Sums.of(excerpt, side, given, residuals.pulls)
        held_back = unit * errors.shared.covariances(pulled, np.searchsorted(lines, terms.lines))
        if noisy:
            return self.of_lines(side, lines, estimates, errors.variances * unit**2, held_back)
        return self._figures(estimates, errors.variances * unit**2, held_back, held_back)

    def of_lines(
        self,
        side: int,
        lines: Positions,
        estimates: Doubles,
        variances: Doubles,
        held_back: Doubles,
    ) -> Doubles:
        """For one average of measurements in each line, which any drawn cells check."""
        data = self.data
        if side == COLS:
            variances = (
                variances * self.posterior.scaling.widening(lines, (1 + self.level) / 2) ** 2
            )
        if data.draw_chances is None:
            return self._figures(estimates, variances, held_back, held_back)
        answers, owners = self._answers(side, lines)
        inside = places_among(self.chosen[ROWS], data.rows[answers]) >= 0
        inside &= places_among(self.chosen[COLS], data.cols[answers]) >= 0
        chances = np.where(inside, data.draw_chances[answers], np.nan)
        drawn = chances > 0
        shown, suspected, luck = mean_misses(
            self._residuals(answers[drawn]), owners[drawn], chances[drawn], len(lines)
        )
        variances = variances * widening(owners, chances, len(lines)) ** 2 + luck
        return self._figures(estimates + shown, variances, held_back, suspected - shown)

    def _answers(self, side: int, lines: Positions) -> tuple[Ints, Ints]:
        """Some lines' answers, and the place of each one's line."""
        owners = places_among(lines, (self.data.rows, self.data.cols)[side])
        answers = answers_among(self.data, self.measured, self.posterior, owners >= 0)
        return answers, owners[answers].astype(np.int64)

    def _residuals(self, answers: Ints) -> Residuals:
        data = self.data
        given = data.rows[answers], data.cols[answers], data.values[answers]
        return residuals_of(self.posterior, *given, self.workers)

    def _figures(
        self, estimates: Doubles, variances: Doubles, doubt: Doubles, other_doubt: Doubles
    ) -> Doubles:
        """The bounds reach further on the side of either doubt."""
        reach = ndtri((1 + self.level) / 2) * np.sqrt(variances)
        down = np.minimum(np.minimum(doubt, other_doubt), 0) - reach
        up = np.maximum(np.maximum(doubt, other_doubt), 0) + reach
        least, most = _limits(self.posterior)
        estimates = estimates.clip(least, most)
        figures = np.array([estimates, estimates + down, estimates + up])
        if np.isfinite(span := most - least):  # near the end of a scale, errors lean away from it
            z = ndtri(np.clip((estimates - least) / span, 1e-3, 1 - 1e-3))
            slope = span * np.maximum(density(z), 0.1)
            np.minimum(figures[1], least + span * ndtr(z + down / slope), out=figures[1])
            np.maximum(figures[2], least + span * ndtr(z + up / slope), out=figures[2])
        return figures.clip(least, most, out=figures)


def answers_among(
    data: Observations, measured: Measured, posterior: Posterior, chosen: Flags
) -> Ints:
    """Of the chosen observations, one for each cell. Where rows drift, all are out of date."""
    lines = np.flatnonzero(chosen & (not posterior.drifts))
    lines = lines[admits(posterior, data.values[lines], data.cols[lines])]
    if measured.has_replicates:
        lines = lines[np.unique(keys_of(data.rows[lines], data.cols[lines]), True)[1]]
    return lines


def _union(*positions: Positions) -> Positions:
    """`np.union1d`, which is many times slower where few positions come many times."""
    return np.flatnonzero(np.bincount(np.concatenate(positions))).astype(np.int32)


def _limits(posterior: Posterior) -> tuple[float, float]:
    levels = posterior.levels
    if levels is None:
        return posterior.scaling.limits
    return (0, 1) if levels.binary else (levels.values[0], levels.values[-1])
