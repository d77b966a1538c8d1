"""What the default model believes, as a mean and a covariance for each row and each column.

With x = (1, v_j) and w = (1, u_i), and S_i and S_j the covariances of (a_i, u_i) and (b_j, v_j),
a fresh measurement of a cell has

    mean  a_i + b_j + u_i . v_j        variance  noise_ij + x' S_i x + w' S_j w + tr(S_i S_j)

where the trace runs over the factors alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from askfill.bayes.replicates import Replication
from askfill.bayes.scaling import Scaling
from askfill.core.arrays import Floats, Positions
from askfill.core.cells import Measured
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.lanes import LANES, load, splat, spread, total
from askfill.core.threads import Workers

# Doubt about a variance, as its relative variance, at which quantiles are tabulated.
_DOUBTS = np.linspace(0, 2, 41)
# In standard deviations; see `Posterior.plausible`.
_LEEWAY = 4
# A one in the bias's lane, for a row's first vector and then for its others.
_BIAS_LANE = np.array([np.arange(LANES) == 0, np.zeros(LANES)], np.float32)


@dataclass(frozen=True, eq=False)
class Beliefs:
    """One side's posterior, in standardised units.

    Rows with observations have a slot each in the arrays. All others share the last, the prior's.

    Attributes
    ----------
    slots
        Each row's slot, and then the prior's.
    means, covariances
        Of the bias and then the factors, padded with zeros to whole vectors.
    noise
        A cell's noise variance is its row's times its column's.
    doubt
        The relative variance of `noise` itself.
    """

    slots: Positions
    means: Floats
    covariances: Floats
    noise: Floats
    doubt: Floats

    @classmethod
    def uninformed(cls) -> Beliefs:
        """Before anything is measured: biases of unknown size, and no factors."""
        covariances = aligned_zeros(1, LANES, LANES)
        covariances[0, 0, 0] = 0.25
        slots, noise = np.zeros(1, np.int32), np.full(1, 0.5**0.5)
        return cls(slots, aligned_zeros(1, LANES), covariances, noise, np.full(1, 0.5))

    def slots_of(self, positions: Positions) -> Positions:
        """The slots of any positions, those of ids that came after the fit included."""
        return self.slots.take(positions, mode="clip")

    def regressors(self) -> Floats:
        """The means with a one in the bias's place: x for the columns, w for the rows."""
        regressors = self.means.copy()
        regressors[:, 0] = 1
        return regressors


class Moments(NamedTuple):
    """Cells' standardised means, and the three parts of their variances."""

    mean: Floats
    linear: Floats  # x' S_i x + w' S_j w
    cross: Floats  # tr(S_i S_j)
    noise: Floats


class Prediction(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    """The fitted model. `measured` holds the standardised cells that it was fitted to."""

    rows: Beliefs
    cols: Beliefs
    scaling: Scaling
    replication: Replication
    measured: Measured

    @cached_property
    def plausible(self) -> tuple[float, float]:
        """The standardised range that was measured, with a margin that is wide for few values.

        A product of two poorly known factors can land anywhere. An estimate outside this range is
        drawn back toward it, as far as its own uncertainty allows.
        """
        values = self.measured.means
        least, most = float(values.min(initial=0)), float(values.max(initial=0))
        margin = 3 * (most - least) / math.sqrt(len(values) + 1)
        return least - margin, most + margin

    def moments(self, rows: Positions, cols: Positions, workers: Workers) -> Moments:
        """What the factor model says of some cells."""
        i, j = self.rows.slots_of(rows), self.cols.slots_of(cols)
        out = np.empty((3, len(i)))
        sides = self.rows.means, self.rows.covariances, self.cols.means, self.cols.covariances
        workers.each(_moments, len(i), 6 * self.rows.covariances[0].size, i, j, *sides, out)
        return Moments(out[0], out[1], out[2], self.rows.noise[i] * self.cols.noise[j])

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> Prediction:
        """Estimates in the user's units, with central intervals for a fresh measurement.

        The interval is Student's, with tails as heavy as the doubt about the noise makes them.
        """
        mean, linear, cross, noise = self.moments(rows, cols, workers)
        variance = noise + linear + cross
        leeway = _LEEWAY * np.sqrt(linear + cross)
        mean += np.clip(np.clip(mean, *self.plausible) - mean, -leeway, leeway)
        if self.measured.has_replicates:
            self._add_cell_effects(rows, cols, mean, variance, noise)
        doubt = self.rows.doubt[self.rows.slots_of(rows)]
        doubt = (doubt + self.cols.doubt[self.cols.slots_of(cols)]) * (noise / variance) ** 2
        freedom = 2 + 2 / np.maximum(_DOUBTS, 1e-9)
        quantiles = stdtrit(freedom, (1 + level) / 2) * np.sqrt(1 - 2 / freedom)
        reach = np.interp(doubt, _DOUBTS, quantiles) * np.sqrt(variance)
        reach *= self.scaling.widening(cols, (1 + level) / 2)
        return Prediction(*self.scaling.restore(np.stack([mean, mean - reach, mean + reach]), cols))

    def row_factors(self, rows: Positions) -> Floats:
        """Times ``col_factors(cols).T``, these give the standardised means of whole rows."""
        factors = self.rows.means[self.rows.slots_of(rows)]
        factors[:, -1] = 1  # the last place is always padding, which leaves room for b_j
        return factors

    def col_factors(self, cols: Positions) -> Floats:
        factors = self.cols.means[self.cols.slots_of(cols)]
        factors[:, -1], factors[:, 0] = factors[:, 0], 1
        return factors

    def _add_cell_effects(
        self, rows: Positions, cols: Positions, mean: Floats, variance: Floats, noise: Floats
    ) -> None:
        """Move measured cells toward their own values, as far as replicates are seen to agree."""
        found = self.measured.cells.find(rows, cols)
        at, found = np.flatnonzero(found >= 0), found[found >= 0]
        counts, parts = self.measured.counts[found], self.replication
        trust = parts.shared / parts.variance(counts)
        mean[at] += trust * (self.measured.means[found] - mean[at])
        doubt_of_model = (1 - trust) ** 2 * (variance[at] - noise[at])
        noise[at] *= parts.scatter * (1 + trust / counts) / parts.variance(1)
        variance[at] = noise[at] + doubt_of_model


@kernel
def _moments(
    start: int,
    stop: int,
    rows: Positions,
    cols: Positions,
    row_means: Floats,
    row_covariances: Floats,
    col_means: Floats,
    col_covariances: Floats,
    out: Floats,
) -> None:
    width = row_means.shape[1]
    for t in range(start, stop):
        i, j = rows[t], cols[t]
        mean, linear, cross = splat(0), splat(0), splat(0)
        for left in range(0, width, LANES):
            # Masks that put x's and w's one in the bias's place, and keep it out of the trace.
            one = load(_BIAS_LANE, (min(left, 1), 0))
            rest = splat(1) - one
            u, v = load(row_means, (i, left)), load(col_means, (j, left))
            by_row, by_col = (
                load(row_covariances, (i, 0, left)),
                load(col_covariances, (j, 0, left)),
            )
            both = splat(0)
            for k in range(1, width):
                s_i, s_j = load(row_covariances, (i, k, left)), load(col_covariances, (j, k, left))
                by_row += s_i * spread(col_means, (j, k))
                by_col += s_j * spread(row_means, (i, k))
                both += s_i * s_j
            mean += one * (u + v) + rest * u * v
            linear += by_row * (one + rest * v) + by_col * (one + rest * u)
            cross += rest * both
        out[0, t], out[1, t], out[2, t] = total(mean), abs(total(linear)), abs(total(cross))
