"""Summarises a chain's draws as beliefs."""

import numpy as np

from askfill.bayes.filtering.beliefs import Beliefs, Priors
from askfill.bayes.gibbs.chain import Side
from askfill.bayes.gibbs.space import Held
from askfill.core.arrays import Floats, Positions


class Sums:
    """Running sums over one side's kept sweeps."""

    moving = (
        *("means", "covariances", "_draws", "_covariance_draws"),
        *("_noise", "_doubt", "_prior_means", "_stretches"),
    )

    def __init__(self, side: Side) -> None:
        self._side, space = side, side.space
        count, width = side.vectors.shape[1:]
        self._draws = self._covariance_draws = 0
        self.means = space.zeros(count, width)
        self.covariances = space.zeros(count, width, width)
        self._noise, self._doubt = np.zeros(count), np.zeros(count)
        self._prior_means = space.zeros(count, width)
        self._stretches = np.zeros(count, np.float32)

    def add(self, noise: Floats, with_covariances: bool) -> None:
        means, prior, space = self._side.vectors[1], self._side.prior, self._side.space
        if with_covariances:
            # A vector's variance is its mean conditional one plus that of its conditional mean.
            offsets = means - self.means / max(self._draws, 1)
            space.add_outer(self.covariances, offsets, self._draws / (self._draws + 1))
            self._covariance_draws += 1

        def add_block(at: slice) -> None:
            self.means[at] += means[at]
            self._prior_means[at] += prior.means[at]

        space.blocks(add_block, *means.shape)
        self._noise += noise
        self._doubt += 1 / (self._side.noise.shapes - 1)
        self._stretches += prior.tightness[-1] / prior.tightness
        self._draws += 1

    def averages(self, slots: Positions) -> tuple[Beliefs, Priors]:
        """They take over the sums' memory."""
        side, measured, size = self._side, self._side.measured, len(self._side.prior.precision)
        means, centres = (self._mean(sums, self._draws) for sums in (self.means, self._prior_means))
        covariances = self._mean(self.covariances, self._covariance_draws)
        priors = Priors(centres, self._stretches / self._draws, covariances[-1].copy())
        covariances[measured:-1, :size, :size] += side.prior.unforeseen
        # A row of which nothing is known may turn out like any of the others.
        means[-1] = centres[-1] = centres[:measured].mean(axis=0)
        covariances[-1] += np.cov(centres[:measured].T, ddof=0)
        # Each side takes half of the doubt about the table's overall noise.
        doubt = self._doubt / self._draws + 1 / (side.counts.sum() + 1)
        noise = self._noise / self._draws
        return Beliefs(slots, means, covariances, noise, doubt, len(doubt)), priors

    def _mean(self, sums: Held, count: int) -> Floats:
        space = self._side.space
        space.blocks(lambda at: space.xp.divide(sums[at], count, out=sums[at]), *sums.shape[:2])
        return space.get(sums)
