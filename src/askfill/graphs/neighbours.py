"""G1: each node's nearest neighbours by its features.

The search is exact. Nodes are sorted into the leaves of a k-d tree, and a leaf is scanned only if
its bounding box could hold a nearer node. A category is one coordinate whose squared difference is
capped, so a thousand levels cost no more than two.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.kernels import kernel, step
from askfill.core.threads import Workers
from askfill.data.features import Features
from askfill.data.graph import Graph, undirected

_LEAF = 256
# Two random nodes differ by this much, squared, in a standardised column.
_MISMATCH = 2.0

log = logging.getLogger(__name__)


class _Space(NamedTuple):
    """From i to j is ``sum(minimum((queries[i] - points[j]) ** 2, caps))``, plus a term in i."""

    queries: Floats
    points: Floats
    caps: Floats


def feature_graph(features: Features, k: int = 10, threads: int | None = None) -> Graph:
    """Join each node to its `k` nearest, with weight 1. `from_features` defines the distance."""
    nearest = nearest_neighbours(features, k, threads)
    sources, ranks = np.nonzero(nearest >= 0)
    if not len(sources):
        log.warning("%s: no feature tells the ids apart, so no edges are made.", features.source)
    edges = sources.astype(np.int32), nearest[sources, ranks], np.ones(len(sources))
    return Graph(features.ids, undirected(len(nearest), *edges), features.source)


def nearest_neighbours(features: Features, k: int, threads: int | None = None) -> Positions:
    """Nodes x at most `k` positions, nearest first; -1 for a node with no usable feature."""
    space, described = _embed(features)
    k = min(k, max(int(described.sum()) - 1, 0))
    nearest = np.full((len(described), k), -1, np.int32)
    if not k:
        return nearest
    leaves = list(_leaves(space, np.flatnonzero(described)))
    nodes = np.concatenate(leaves)
    blocks = [np.ascontiguousarray(space.points[leaf].T) for leaf in leaves]
    padded = np.stack([np.pad(block, ((0, 0), (0, _LEAF - block.shape[1]))) for block in blocks])
    lows = np.array([block.min(axis=1) for block in blocks])
    highs = np.array([block.max(axis=1) for block in blocks])

    def search(start: int, stop: int) -> None:
        for leaf in range(start, stop):
            queries = space.queries[leaves[leaf]]
            apart = np.maximum(lows - queries.max(axis=0), queries.min(axis=0) - highs).clip(0)
            bounds = np.minimum(apart**2, space.caps).sum(axis=1)
            bounds[leaf] = -1
            ranks = np.full((len(queries), k), np.iinfo(np.int64).max)
            found = np.empty((len(queries), k), np.int32)
            tree = padded, lows, highs, space.caps, len(nodes), np.argsort(bounds), bounds
            _search_leaf(leaf * _LEAF, queries, *tree, np.empty(_LEAF, np.float32), ranks, found)
            nearest[leaves[leaf]] = nodes[found]

    with Workers(threads) as workers:
        workers.each(search, len(leaves), _LEAF * len(nodes) * len(space.caps))
    return nearest


def _embed(features: Features) -> tuple[_Space, Flags]:
    """The coordinates, and which nodes have any feature that tells nodes apart."""
    count = len(features.ids)
    described, gap_counts = np.zeros(count, bool), np.zeros(count)
    columns: list[tuple[Floats, Floats, float]] = []
    categories = list(features.categories.T)
    for numbers in features.numbers.T:
        known = ~np.isnan(numbers)
        levels = np.unique(numbers[known])
        if len(levels) < 2 or len(levels) == 2 < known.sum():
            # Standardised, one rare flag would outweigh everything else.
            categories.append(np.where(known, np.searchsorted(levels, numbers), -1))
            continue
        # About the median, where single precision then has the most digits to spare.
        scaled = numbers / np.abs(levels).max()
        scaled -= np.median(scaled[known])
        scores = np.where(known, scaled, scaled[known].mean()) / scaled[known].std()
        columns.append((scores, scores, np.inf))
        described |= known
        gap_counts += ~known
    for codes in categories:
        if codes.max(initial=-1) == 0 and (codes < 0).mean() > 0.5:
            codes = codes + 1  # a column of ticks, where a blank means no
        sizes = np.bincount(codes + 1)[codes + 1]
        shared = (codes >= 0) & (sizes > 1)
        if codes.max(initial=0) > 0 and shared.any():
            # A gap has one code as a query and another as a point, so that it matches nothing.
            as_query, as_point = (np.where(shared, codes, gap) * _MISMATCH for gap in (-2, -1))
            columns.append((as_query, as_point, _MISMATCH))
            described |= codes >= 0
    if gap_counts.any() or not columns:
        columns.append((np.zeros(count), np.sqrt(gap_counts), np.inf))
    queries, points, caps = (np.array(part, np.float32).T for part in zip(*columns, strict=True))
    return _Space(np.ascontiguousarray(queries), np.ascontiguousarray(points), caps), described


def _leaves(space: _Space, nodes: Ints) -> Iterator[Ints]:
    """Halve the nodes along their widest coordinate. Every leaf but the last is full."""
    if len(nodes) <= _LEAF:
        yield nodes
        return
    sample = space.points[nodes[:: len(nodes) // _LEAF]]
    spread = np.minimum((sample - np.roll(sample, len(sample) // 2, 0)) ** 2, space.caps).sum(0)
    nodes = nodes[np.argsort(space.points[nodes, spread.argmax()], kind="stable")]
    half = -(-len(nodes) // (2 * _LEAF)) * _LEAF
    yield from _leaves(space, nodes[:half])
    yield from _leaves(space, nodes[half:])


@kernel
def _search_leaf(
    first: int,
    queries: Floats,
    leaves: Floats,
    lows: Floats,
    highs: Floats,
    caps: Floats,
    count: int,
    order: Ints,
    bounds: Floats,
    distances: Floats,
    ranks: Ints,
    found: Positions,
) -> None:
    """Find the neighbours of the nodes from `first` on, visiting the leaves in `order`.

    A rank is a squared distance's bits, which sort as it does, followed by a hash of the pair.
    So ties fall differently for every node, and none becomes a hub by coming first.
    """
    bits = distances.view(np.int32)
    for leaf in order:
        distances[0] = bounds[leaf]
        nearest_bits, in_reach = bits[0], False
        for i in range(len(queries)):
            limit = np.int32(ranks[i, -1] >> 32)
            if nearest_bits > limit:
                continue
            in_reach = True
            distances[0] = _distance_to_box(queries[i], lows[leaf], highs[leaf], caps)
            if bits[0] > limit:
                continue
            _distances_to_leaf(queries[i], leaves[leaf], caps, distances)
            least = bits[0]
            for t in range(len(bits)):
                least = min(least, bits[t])
            if least > limit:
                continue
            for t in range(min(len(bits), count - leaf * len(bits))):
                j = leaf * len(bits) + t
                if bits[t] <= limit and j != first + i:
                    rank = (np.int64(bits[t]) << 32) + _pair_hash(first + i, j)
                    if rank < ranks[i, -1]:
                        _insert(rank, j, ranks[i], found[i])
        if not in_reach:
            break


@step
def _distance_to_box(query: Floats, lows: Floats, highs: Floats, caps: Floats) -> np.float32:
    total = np.float32(0)
    for c in range(len(query)):
        apart = max(lows[c] - query[c], query[c] - highs[c], np.float32(0))
        total += min(apart * apart, caps[c])
    return total


@step
def _distances_to_leaf(query: Floats, leaf: Floats, caps: Floats, distances: Floats) -> None:
    for t in range(len(distances)):
        distances[t] = 0
    for c in range(len(query)):
        own, cap, others = query[c], caps[c], leaf[c]
        for t in range(len(distances)):
            square = (own - others[t]) * (own - others[t])
            distances[t] += square if square < cap else cap


@step
def _pair_hash(i: int, j: int) -> int:
    mixed = ((i << 32) + j) * 0x2545F4914F6CDD1D
    return ((mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D >> 32) & 0xFFFFFFFF


@step
def _insert(rank: np.int64, node: int, ranks: Ints, found: Positions) -> None:
    at = len(ranks) - 1
    while at and ranks[at - 1] > rank:
        ranks[at], found[at] = ranks[at - 1], found[at - 1]
        at -= 1
    ranks[at], found[at] = rank, node
