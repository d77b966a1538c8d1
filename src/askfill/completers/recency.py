"""LOWEMS's bins of time and their weights, and the latest part of a log."""

import math
from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Doubles, Flags, Ints, Positions
from askfill.core.timeline import counts_steps

_LATEST_SHARE = 0.1


def bin_weights(ages: Ints, kappa: float) -> Doubles:
    """``1 / (1 + age * kappa)``: equation 5 of the one-bit paper, before it is scaled to sum to 1.

    >>> (0.48 * bin_weights(np.array([3, 2, 1, 0]), 1)).round(2).tolist()
    [0.12, 0.16, 0.24, 0.48]
    """
    return (ages == 0).astype(float) if kappa == math.inf else 1 / (1 + ages * float(kappa))


class History(NamedTuple):
    """Each line's time, as a rank, and the sequence that it belongs to.

    With a shared clock there is one sequence. When time is a position, each id has its own.
    """

    sequences: Ints
    moments: Ints

    @classmethod
    def of(cls, owners: Positions, times: Doubles | None) -> "History":
        """`owners` are the ids on the side that drifts. A line without a time is the latest."""
        shared = np.zeros(len(owners), np.int64)
        if times is None:
            return cls(shared, shared)
        moments = np.unique(times, return_inverse=True)[1]
        return cls(owners.astype(np.int64) if counts_steps(owners, times) else shared, moments)

    def where(self, keep: Flags) -> "History":
        return History(self.sequences[keep], self.moments[keep])

    def ages(self, bins: int) -> Ints:
        """How many bins before the last one each line falls.

        Bins hold equal shares of a sequence, and equal times share a bin. If there are no more
        times than bins, each time is a bin.
        """
        span = int(self.moments.max()) + 1
        keys, places, ties = np.unique(
            self.sequences * span + self.moments, return_inverse=True, return_counts=True
        )
        sequences = keys // span
        last = np.cumsum(np.bincount(sequences))[sequences] - 1
        steps_back, before = last - np.arange(len(keys)), np.cumsum(ties)
        if steps_back.max() < bins:
            return steps_back[places]
        later = before[last] - before + (ties - 1) / 2
        ages = (bins * later / np.bincount(self.sequences)[sequences]).astype(np.int64)
        return np.where(steps_back > 0, ages, 0)[places]

    def latest(self, seed: int) -> Flags:
        """The last tenth of each sequence, rounded down, with ties broken at random."""
        shuffled = np.random.default_rng(seed).permutation(len(self.moments))
        keys = self.sequences * (self.moments.max() + 1) + self.moments
        order = shuffled[np.argsort(keys[shuffled], kind="stable")]
        sizes, sequences = np.bincount(self.sequences), self.sequences[order]
        later = np.cumsum(sizes)[sequences] - 1 - np.arange(len(order))
        held = np.empty(len(order), bool)
        held[order] = later < (sizes[sequences] * _LATEST_SHARE).astype(int)
        return held
