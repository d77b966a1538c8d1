"""G1: each node's nearest neighbours by its features.

The search is exact. Nodes are sorted into the leaves of a k-d tree, and a leaf is scanned only if
its bounding box could hold a nearer node. A category is one coordinate whose squared difference is
capped, so a thousand levels cost no more than two.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.kernels import kernel, step
from askfill.core.threads import Workers
from askfill.data.features import Features
from askfill.data.graph import Graph, undirected

_LEAF = 256
# Two random nodes differ by this much, squared, in a standardised column.
_MISMATCH = 2.0

_Keys: TypeAlias = NDArray[np.uint32]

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
    keys = np.random.default_rng(0).integers(2**32, size=len(leaves) * _LEAF, dtype=np.uint32)
    keys |= 1  # so that multiplying by a key loses no bits

    def search(start: int, stop: int) -> None:
        for leaf in range(start, stop):
            queries = space.queries[leaves[leaf]]
            apart = np.maximum(lows - queries.max(axis=0), queries.min(axis=0) - highs).clip(0)
            bounds = np.minimum(apart**2, space.caps).sum(axis=1)
            bounds[leaf] = -1
            ranks = np.full((len(queries), k), np.iinfo(np.int64).max)
            found = np.empty((len(queries), k), np.int32)
            tree = padded, lows, highs, space.caps, keys, len(nodes), np.argsort(bounds), bounds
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
    keys: _Keys,
    count: int,
    order: Ints,
    bounds: Floats,
    distances: Floats,
    ranks: Ints,
    found: Positions,
) -> None:
    """Find the neighbours of the nodes from `first` on, visiting the leaves in `order`.

    A rank is a squared distance's bits, which sort as it does, followed by the product of the
    pair's random `keys`. So ties fall differently for every node, and make no hubs.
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
            key, others = keys[first + i], keys[leaf * len(bits) :]
            if not _any_nearer(bits, key, others, ranks[i, -1]):
                continue
            for t in range(min(len(bits), count - leaf * len(bits))):
                j = leaf * len(bits) + t
                rank = (np.int64(bits[t]) << 32) + np.uint32(key * others[t])
                if rank < ranks[i, -1] and j != first + i:
                    _insert(rank, j, ranks[i], found[i])
        if not in_reach:
            break


@step
def _distance_to_box(query: Floats, lows: Floats, highs: Floats, caps: Floats) -> np.float32:
    total = np.float32(0)
    for c in range(len(query)):
        apart = max(lows[c] - query[c], query[c] - highs[c], np.float32(0))
        total += _capped_square(apart, caps[c])
    return total


@step
def _distances_to_leaf(query: Floats, leaf: Floats, caps: Floats, distances: Floats) -> None:
    for t in range(len(distances)):
        distances[t] = 0
    # Four coordinates a pass save most of the loads and stores.
    in_fours = len(query) // 4 * 4
    for c in range(0, in_fours, 4):
        w, x, y, z = query[c], query[c + 1], query[c + 2], query[c + 3]
        cap_w, cap_x, cap_y, cap_z = caps[c], caps[c + 1], caps[c + 2], caps[c + 3]
        for t in range(len(distances)):
            distances[t] = (
                distances[t]
                + _capped_square(w - leaf[c, t], cap_w)
                + _capped_square(x - leaf[c + 1, t], cap_x)
                + _capped_square(y - leaf[c + 2, t], cap_y)
                + _capped_square(z - leaf[c + 3, t], cap_z)
            )
    for c in range(in_fours, len(query)):
        x, cap_x = query[c], caps[c]
        for t in range(len(distances)):
            distances[t] += _capped_square(x - leaf[c, t], cap_x)


@step
def _capped_square(difference: np.float32, cap: np.float32) -> np.float32:
    square = difference * difference
    return square if square < cap else cap


@step
def _any_nearer(bits: Positions, key: np.uint32, others: _Keys, rank: np.int64) -> bool:
    """Whether a leaf has a rank below this one; in 32-bit halves, which vectorise."""
    limit, tie, nearer = np.int32(rank >> 32), np.uint32(rank), np.False_
    for t in range(len(bits)):
        nearer |= (bits[t] < limit) | ((bits[t] == limit) & (np.uint32(key * others[t]) < tie))
    return bool(nearer)


@step
def _insert(rank: np.int64, node: int, ranks: Ints, found: Positions) -> None:
    at = len(ranks) - 1
    while at and ranks[at - 1] > rank:
        ranks[at], found[at] = ranks[at - 1], found[at - 1]
        at -= 1
    ranks[at], found[at] = rank, node
