"""Cells grouped by row or by column, and sums over each group."""

from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.lanes import LANES, load, splat, store
from askfill.core.steps import add_outer
from askfill.core.threads import Workers


class Groups(NamedTuple):
    """Group ``i`` has the partners ``partners[starts[i]:starts[i + 1]]``."""

    starts: Ints
    partners: Positions

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def of(self, i: int) -> Positions:
        return self.partners[self.starts[i] : self.starts[i + 1]]

    def owners(self) -> Positions:
        """The group of each entry of `partners`."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.sizes)


def group(owners: Positions, partners: Positions, count: int) -> tuple[Groups, Ints]:
    """Group pairs by their first member, stably and in linear time; also return the order."""
    groups = Groups(np.zeros(count + 1, np.int64), np.empty_like(partners))
    order = np.empty(len(owners), np.int64)
    _counting_sort(owners, partners, *groups, order)
    return groups, order


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """For every index in some ranges, the number of its range, and the index."""
    sizes = stops - starts
    lines = np.repeat(np.arange(len(sizes)), sizes)
    return lines, np.arange(len(lines)) + (stops - np.cumsum(sizes))[lines]


def sums_by(owners: Positions | Ints, terms: Floats, count: int = 0) -> Doubles:
    """The sum of each owner's terms, for at least `count` owners."""
    return np.asarray(np.bincount(owners, terms, count), np.float64)


def partner_sums(groups: Groups, vectors: Floats, workers: Workers) -> Floats:
    """For each group, the sum of its partners' vectors, whose width is whole lanes."""
    sums = aligned_zeros(len(groups.starts) - 1, vectors.shape[1])
    workers.balanced(_sum_vectors, groups.starts * vectors.shape[1] * 4, *groups, vectors, sums)
    return sums


def add_outer_products(
    groups: Groups, vectors: Floats, weight: float, sums: Floats, workers: Workers
) -> None:
    """Add ``weight * x x'`` to each group's matrix, for each of its partners' vectors x."""
    spent = groups.starts * vectors.shape[1] ** 2
    workers.balanced(_sum_outer_products, spent, *groups, vectors, weight, sums)


@kernel
def _counting_sort(
    owners: Positions, partners: Positions, starts: Ints, grouped: Positions, order: Ints
) -> None:
    for owner in owners:
        starts[owner] += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]
    # Filling each group from its end walks its entry in `starts` back to its beginning.
    for t in range(len(owners) - 1, -1, -1):
        at = starts[owners[t]] - 1
        starts[owners[t]] = at
        grouped[at], order[at] = partners[t], t


@kernel
def _sum_vectors(
    start: int, stop: int, starts: Ints, partners: Positions, vectors: Floats, sums: Floats
) -> None:
    for i in range(start, stop):
        own = partners[starts[i] : starts[i + 1]]
        for left in range(0, vectors.shape[1], LANES):
            # Two sums, so that an addition need not wait for the one before it.
            even, odd = splat(0), splat(0)
            for pair in range(len(own) // 2):
                even += load(vectors, (own[2 * pair], left))
                odd += load(vectors, (own[2 * pair + 1], left))
            if len(own) % 2:
                even += load(vectors, (own[-1], left))
            store(sums, (i, left), even + odd)


@kernel
def _sum_outer_products(
    start: int,
    stop: int,
    starts: Ints,
    partners: Positions,
    vectors: Floats,
    weight: float,
    sums: Floats,
) -> None:
    for i in range(start, stop):
        for t in range(starts[i], starts[i + 1]):
            add_outer(sums, i, vectors, np.int64(partners[t]), weight)
