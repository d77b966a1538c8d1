"""Estimates for the gaps in any row, from a posterior that stays as it is.

With the row's own vector integrated out, the default model says that a row is Gaussian with the
covariance C = L'L + diag(noise). Conditioning on the row's values gives a linear estimate. Tables
bend and cluster, so the row is then conditioned again, on a local Gaussian: its mean is that of the
nearest training rows, and its covariance is theirs plus ``trust * C``. An infinite `trust` stands
for the linear estimate alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from askfill.bayes.beliefs import regressors
from askfill.bayes.grid import Grid
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Flags, Ints
from askfill.core.threads import Workers, blocks

_NEIGHBOURS = 96
# In a distance, a gap's first estimate counts this much, or neighbours would merely confirm it.
_GAP_WEIGHT = 0.02
# A row's cost grows with the number of training rows that it is compared with.
_MOST_EXAMPLES = 10_000
_TRUSTS = (math.inf, 3.0, 0.5, 0.1, 0.02)
# The model has seen the validation cells. With fewer rows than this it has all but learned them by
# heart, and they would flatter it: the middle trust is taken.
_LEAST_TO_VALIDATE = 50
_VALIDATION_ROWS, _VALIDATION_SHARE = 600, 0.15
# Relative to the squared lengths, a distance this small is rounding error.
_SAME = 1e-12


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Rows with the covariance ``loadings.T @ loadings + diag(noise)``.

    `mean` and `loadings` may have a leading axis, with an entry for each row to be completed.
    """

    mean: Doubles
    loadings: Doubles
    noise: Doubles

    @classmethod
    def of_rows(cls, posterior: Posterior, count: int) -> Gaussian:
        """What the model believes of a new row's first `count` values."""
        rows, cols = posterior.rows, posterior.cols
        positions = np.arange(count, dtype=np.int32)
        fitted, slots = slice(rows.prior), cols.slots_of(positions)
        vectors, by_column = rows.means[fitted].astype(float), cols.means[slots].astype(float)
        centre = vectors.mean(axis=0)
        spread = np.cov(vectors.T, bias=True) + rows.covariances[fitted].mean(axis=0, dtype=float)
        variances, axes = np.linalg.eigh(spread)
        used, inputs = variances > _SAME * variances[-1], regressors(by_column)
        # What is unknown of a column's own vector acts as more noise.
        partners = regressors(vectors)
        moments = partners.T @ partners / len(partners)
        unsure = np.einsum("jab,ab->j", cols.covariances[slots], moments)
        shifts, scales = posterior.scaling.at(positions)
        return cls(
            shifts + scales * (by_column[:, 0] + inputs @ centre),
            scales * (inputs @ axes[:, used] * np.sqrt(variances[used])).T,
            scales**2 * (cols.noise[slots] * np.median(rows.noise[fitted]) + unsure),
        )

    def completed(self, rows: Doubles) -> Doubles:
        """Rows with conditional means in their gaps, by the smaller of two equivalent systems."""
        gaps = np.isnan(rows)
        weights = ~gaps / np.sqrt(self.noise)
        seen = self.loadings * weights[:, None, :]
        residuals = (np.where(gaps, 0, rows - self.mean) * weights)[:, :, None]
        rank, width = seen.shape[1:]
        if rank <= width:
            factors = np.linalg.solve(seen @ seen.mT + np.eye(rank), seen @ residuals)
        else:
            factors = seen @ np.linalg.solve(seen.mT @ seen + np.eye(width), residuals)
        return np.where(gaps, self.mean + (factors.mT @ self.loadings)[:, 0], rows)


@dataclass(frozen=True, eq=False)
class RowFiller:
    """Fills each row on its own, in a table whose columns are on like scales.

    Attributes
    ----------
    limits
        Each column's least and greatest estimate.
    examples, places
        Some training rows, filled as well as can be and by `linear`. Nearness goes by `places`.
    """

    limits: tuple[Doubles, Doubles]
    linear: Gaussian
    examples: Doubles
    places: Doubles
    squared_places: Doubles
    trust: float = math.inf

    @classmethod
    def of(cls, posterior: Posterior, table: Doubles, seed: int, workers: Workers) -> RowFiller:
        """From the posterior of a table of numbers in which every row and column has a value."""
        rng, (count, width) = np.random.default_rng(seed), table.shape
        chosen = rng.choice(count, min(count, _MOST_EXAMPLES), replace=False).astype(np.int32)
        rows, linear = table[chosen], Gaussian.of_rows(posterior, width)
        examples, places, grid = rows.copy(), rows.copy(), Grid(posterior, width)
        least, most = np.nanmin(table, axis=0), np.nanmax(table, axis=0)
        for block in blocks(0, len(rows), linear.loadings.size):
            estimates = np.clip(grid.estimates(chosen[block]), least, most)
            np.copyto(examples[block], estimates, where=np.isnan(rows[block]))
            places[block] = linear.completed(rows[block])
        # An end that several values reach is a limit, such as a count's zero. Others are not.
        below, above = (((table == end).sum(axis=0) == 1) * (most - least) for end in (least, most))
        filler = cls((least - below / 2, most + above / 2), linear, examples, places, places**2)
        filler = replace(filler, trust=filler._best_trust(rows, rng, workers))
        # The examples' own gaps were filled without neighbours, which hides how the table bends.
        return replace(filler, examples=filler.fill(rows, workers))

    def fill(self, rows: Doubles, workers: Workers) -> Doubles:
        """A copy of some rows with an estimate in every gap."""
        filled, gaps = rows.copy(), np.isnan(rows)
        needy = gaps.any(axis=1)
        filled[gaps] = self._estimates(rows[needy], [self.trust], workers)[0][gaps[needy]]
        return filled

    def _best_trust(self, rows: Doubles, rng: np.random.Generator, workers: Workers) -> float:
        """The trust that best restores some hidden values of the examples from the other ones."""
        if len(rows) < _LEAST_TO_VALIDATE:
            return _TRUSTS[len(_TRUSTS) // 2]
        sources = rng.integers(len(rows), size=_VALIDATION_ROWS)
        truth = rows[sources]
        hidden = ~np.isnan(truth) & (rng.random(truth.shape) < _VALIDATION_SHARE)
        estimates = self._estimates(np.where(hidden, np.nan, truth), _TRUSTS, workers, sources)
        # Absolute errors, since a few wild values would settle a sum of squares.
        return _TRUSTS[np.abs(estimates[:, hidden] - truth[hidden]).sum(axis=1).argmin()]

    def _estimates(
        self, rows: Doubles, trusts: Sequence[float], workers: Workers, sources: Ints | None = None
    ) -> Doubles:
        """Trusts x rows x columns. `sources` are the examples that the rows were made from."""
        estimates = np.empty((len(trusts), *rows.shape))
        rank, width = self.linear.loadings.shape
        floats_a_row = max((rank + _NEIGHBOURS) * width, len(self.examples))

        def estimate(block: slice) -> None:
            estimates[:, block] = places = self.linear.completed(rows[block])
            if min(trusts) == math.inf or len(self.examples) < 3:
                return
            own = None if sources is None else sources[block]
            mean, deviations = self._neighbourhoods(places, np.isnan(rows[block]), own)
            shared = np.broadcast_to(self.linear.loadings, (len(mean), rank, width))
            for k in np.flatnonzero(np.isfinite(trusts)).tolist():
                loadings = np.concatenate([deviations / math.sqrt(trusts[k]), shared], axis=1)
                local = Gaussian(mean, loadings, self.linear.noise)
                estimates[k, block] = local.completed(rows[block])

        workers.map(estimate, list(blocks(0, len(rows), 4 * floats_a_row)))
        return np.clip(estimates, *self.limits, out=estimates)

    def _neighbourhoods(
        self, places: Doubles, gaps: Flags, sources: Ints | None
    ) -> tuple[Doubles, Doubles]:
        """The weighted mean of each row's nearest examples, and a root of their covariance."""
        shares = np.where(gaps, _GAP_WEIGHT, 1)
        lengths = np.vecdot(shares, places**2)[:, None] + shares @ self.squared_places.T
        distances = lengths - 2 * (shares * places) @ self.places.T
        # A training row would only hand its own estimates back to itself.
        own: Flags = distances <= _SAME * lengths
        if sources is not None:
            own[np.arange(len(places)), sources] = True
        np.copyto(distances, distances.max(axis=1, keepdims=True), where=own)
        count = min(_NEIGHBOURS, len(self.examples) - 1)
        nearest = np.argpartition(distances, count, axis=1)[:, : count + 1]
        distances = np.take_along_axis(distances, nearest, axis=1)
        # Weights fall to nothing at the edge, so that estimates do not jump as neighbours change.
        weights = np.maximum(distances[:, count:] - distances[:, :count], 1e-300)
        weights /= weights.sum(axis=1, keepdims=True)
        neighbours = self.examples[nearest[:, :count]]
        mean = weights[:, None, :] @ neighbours
        return mean[:, 0], (neighbours - mean) * np.sqrt(weights)[:, :, None]
