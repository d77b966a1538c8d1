"""Cells grouped by row or by column, and sums over each group."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.lanes import LANES, load, splat, store
from askfill.core.steps import add_outer
from askfill.core.threads import ALONE, Workers

_Array = TypeVar("_Array", bound=NDArray[Any])

_WORTH_A_THREAD = 100_000
# So many partners' vectors stay in the cache from their first lanes to their last.
_AT_ONCE = 128


class Groups(NamedTuple):
    """Group ``i`` has the partners ``partners[starts[i]:starts[i + 1]]``."""

    starts: Ints
    partners: Positions

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def of(self, i: int) -> Positions:
        return self.partners[self.starts[i] : self.starts[i + 1]]

    def owners(self, workers: Workers = ALONE) -> Positions:
        """The group of each entry of `partners`."""
        owners = np.empty(len(self.partners), np.int32)
        workers.balanced(_fill_owners, self.starts * 20, self.starts, owners)
        return owners


def group(owners: Positions, partners: Positions, count: int) -> tuple[Groups, Ints]:
    """Group pairs by their first member, stably and in linear time; also return the order."""
    return group_with(owners, partners, np.arange(len(owners)), count)


def group_with(
    owners: Positions, partners: Positions, cargo: _Array, count: int, workers: Workers = ALONE
) -> tuple[Groups, _Array]:
    """Like `group`, but return each pair's `cargo` in the new order."""
    shares = min(workers.threads, len(owners) // (count + _WORTH_A_THREAD) + 1)
    parts = [
        slice(k * len(owners) // shares, (k + 1) * len(owners) // shares) for k in range(shares)
    ]
    places = np.zeros((shares, count), np.int64)
    workers.map(lambda k: _count(owners[parts[k]], places[k]), range(shares))
    starts = np.zeros(count + 1, np.int64)
    _counts_to_places(places, starts)
    grouped, moved = np.empty_like(partners), np.empty_like(cargo)

    def deal(k: int) -> None:
        _deal(owners[parts[k]], partners[parts[k]], cargo[parts[k]], places[k], grouped, moved)

    workers.map(deal, range(shares))
    return Groups(starts, grouped), moved


def counts_of(owners: Positions, count: int) -> Ints:
    """`np.bincount`, without its copy of the owners."""
    counts = np.zeros(count, np.int64)
    _count(owners, counts)
    return counts


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """For every index in some ranges, the number of its range, and the index."""
    sizes = stops - starts
    lines = np.arange(len(sizes)).repeat(sizes)
    return lines, np.arange(len(lines)) + (stops - sizes.cumsum())[lines]


def places_among(chosen: Positions, positions: Positions) -> Positions:
    """Where some positions are among the chosen ones, which ascend, or -1."""
    places = np.full(chosen[-1] + 2, -1, np.int32)
    places[chosen] = np.arange(len(chosen))
    return places.take(positions, mode="clip")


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
def _fill_owners(start: int, stop: int, starts: Ints, owners: Positions) -> None:
    for i in range(start, stop):
        for t in range(starts[i], starts[i + 1]):
            owners[np.uint64(t)] = i


@kernel
def _count(owners: Positions, counts: Ints) -> None:
    for owner in owners:
        counts[owner] += 1


@kernel
def _counts_to_places(counts: Ints, starts: Ints) -> None:
    """Replace each share's count of each group with the place of its first pair."""
    place = 0
    for i in range(counts.shape[1]):
        for share in range(len(counts)):
            counts[share, i], place = place, place + counts[share, i]
        starts[i + 1] = place


@kernel
def _deal(
    owners: Positions,
    partners: Positions,
    cargo: NDArray[Any],
    places: Ints,
    grouped: Positions,
    moved: NDArray[Any],
) -> None:
    for t in range(len(owners)):
        at = np.uint64(places[owners[t]])
        places[owners[t]] += 1
        grouped[at], moved[at] = partners[t], cargo[t]


@kernel
def _sum_vectors(
    start: int, stop: int, starts: Ints, partners: Positions, vectors: Floats, sums: Floats
) -> None:
    for i in range(start, stop):
        for first in range(starts[i], starts[i + 1], _AT_ONCE):
            own = partners[first : min(first + _AT_ONCE, starts[i + 1])]
            for left in range(0, vectors.shape[1], LANES):
                # Two sums, so that an addition need not wait for the one before it.
                even, odd = load(sums, (i, left)), splat(0)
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
