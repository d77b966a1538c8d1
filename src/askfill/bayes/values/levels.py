"""The likelihood of ratings and right/wrong answers: a latent Gaussian value, cut into levels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtr, ndtri

from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.sparse import counts_of, sums_by
from askfill.core.threads import blocks

_ROOT_TWO_PI = (2 * np.pi) ** 0.5
# A cut is held where it is as firmly as by this many values.
_INERTIA = 30


@dataclass(frozen=True, eq=False)
class Levels:
    """A value is ``values[k]`` when its latent value lies between ``cuts[k - 1]`` and ``cuts[k]``.

    Right/wrong answers have the `values` 0 and 1, or -1 and 1, and are worth the chance of right: 0
    and 1, but for the `lapses`, which are the chances of a guess and of a slip.
    """

    values: Doubles
    cuts: Doubles
    binary: bool = False
    lapses: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, values: Doubles, observed: Floats, binary: bool) -> Levels:
        """Cuts that give a standard Gaussian the observed shares of the levels."""
        counts = counts_of(_codes(values, observed), len(values)) + 1
        return cls(values, ndtri(np.cumsum(counts)[:-1] / counts.sum()), binary)

    @cached_property
    def edges(self) -> Doubles:
        return np.concatenate([[-np.inf], self.cuts, [np.inf]])

    @cached_property
    def brackets(self) -> dict[float, tuple[float, float]]:
        """Each value's two edges."""
        return dict(zip(self.values.tolist(), pairwise(self.edges.tolist()), strict=True))

    @cached_property
    def worth(self) -> Doubles:
        return np.array([self.lapses[0], 1 - self.lapses[1]]) if self.binary else self.values

    def codes(self, values: Floats) -> Positions:
        return _codes(self.values, values)

    def centres(self) -> Doubles:
        """The mean of a standard Gaussian within each level."""
        return -np.diff(density(self.edges)) / np.diff(ndtr(self.edges))

    def refined(self, codes: Positions, scores: Floats, spreads: Floats) -> Levels:
        """One scoring step on the cuts' spacing. Their shift and scale are the chain's business."""
        count, edges = len(self.cuts), self.edges
        low, high = (edges[codes] - scores) / spreads, (edges[codes + 1] - scores) / spreads
        chance = np.maximum(ndtr(high) - ndtr(low), 1e-9) * spreads
        down, up = -density(low) / chance, density(high) / chance

        def by_level(terms: Floats) -> Floats:
            return sums_by(codes, terms, count + 1)

        slope = by_level(up)[:-1] + by_level(down)[1:]
        beside = np.diag(by_level(up * down)[1:-1], 1)
        own = by_level(up**2)[:-1] + by_level(down**2)[1:] + _INERTIA
        curvature = np.diag(own) + beside + beside.T
        fixed = np.column_stack([np.ones(count), self.cuts])
        move = np.linalg.solve(curvature, slope)
        move -= fixed @ np.linalg.solve(fixed.T @ curvature @ fixed, fixed.T @ slope)
        closing = (-np.diff(move) / np.diff(self.cuts)).max()
        return replace(self, cuts=self.cuts + move / max(1, 2 * closing))  # no level may vanish

    def expected(self, mean: Floats, variance: Floats) -> Floats:
        """The expected value, given the moments of the latent one."""
        spread, total = np.sqrt(variance), np.full(mean.shape, self.worth[0])
        for cut, rise in zip(self.cuts, np.diff(self.worth), strict=True):
            total += rise * ndtr((mean - cut) / spread)
        return total

    def response(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """The value's slope in the latent mean, its variance, and its information on that mean."""
        spread, worth = np.sqrt(variance), self.worth
        below, edge = np.zeros((2, len(mean)))
        slope, first, second, information = np.zeros((4, len(mean)))
        for cut, value in zip(self.edges[1:], worth - worth[0], strict=True):
            z = (cut - mean) / spread
            chance, change = (up_to := ndtr(z)) - below, edge - (height := density(z))
            slope, first = slope + value * change, first + value * chance
            second += value**2 * chance
            information += change**2 / np.maximum(chance, 1e-12)
            below, edge = up_to, height
        if self.binary:  # lapses blur the answer
            right = worth[0] + first
            second = right * (1 - right) + first**2
            information = slope**2 / np.maximum(right * (1 - right), 1e-12)
        return (
            slope / spread,
            np.maximum(second - first**2, 0),
            np.maximum(information, 1e-9) / variance,
        )


def _codes(levels: Doubles, values: Floats) -> Positions:
    codes = np.empty(len(values), np.int32)
    for block in blocks(0, len(values), 1):
        codes[block] = np.searchsorted(levels, values[block])
    return codes


def density(z: Floats) -> Doubles:
    """The standard Gaussian's."""
    return np.asarray(np.exp(-z * z / 2) / _ROOT_TWO_PI)
