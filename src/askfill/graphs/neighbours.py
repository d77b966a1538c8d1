"""G1: each node's nearest neighbours by its features.

The search is exact. Nodes are sorted into the leaves of a k-d tree, and a leaf is scanned only if
its bounding box could hold a nearer node. A category is one coordinate whose squared difference is
capped, so a thousand levels cost no more than two.
"""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel, step
from askfill.core.lanes import WIDE, store, wide_load, wide_splat, wide_spread
from askfill.core.threads import Workers
from askfill.data.features import Features
from askfill.data.graph import Graph, undirected

_LEAF = 256
# Queries that meet a leaf together, and so share the loads of its points.
_TOGETHER = 4
_STRETCH = 32
# What it costs to pick one neighbour from a node's distances, in multiply-adds.
_SORTING = 2000
# Keeps a box's distance below its points', however either is rounded.
_SHRINK = np.float32(1 - 1e-4)
# Two random nodes differ by this much, squared, in a standardised column.
_MISMATCH = 2.0

_Keys: TypeAlias = NDArray[np.uint32]

log = logging.getLogger(__name__)


class _Space(NamedTuple):
    """From i to j is ``sum(minimum((queries[i] - points[j]) ** 2, caps))``, plus a term in i.

    The coordinates without a cap come first.
    """

    queries: Floats
    points: Floats
    caps: Floats


class _Tree(NamedTuple):
    """Leaves x coordinates x `_LEAF` points, their boxes, and a random key for each point."""

    leaves: Floats
    lows: Floats
    highs: Floats
    keys: _Keys
    caps: Floats
    uncapped: int
    size: int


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
    points, queries = (_by_leaf(part[nodes]) for part in (space.points, space.queries))
    keys = np.random.default_rng(0).integers(2**32, size=len(leaves) * _LEAF, dtype=np.uint32)
    keys |= 1  # so that multiplying by a key loses no bits
    lows, highs, uncapped = points.min(axis=2), points.max(axis=2), int(np.isinf(space.caps).sum())
    tree = _Tree(points, lows, highs, keys, space.caps, uncapped, len(nodes))

    def search(start: int, stop: int) -> None:
        distances, active = aligned_zeros(_TOGETHER, _LEAF), np.empty(_LEAF + _TOGETHER, np.int64)
        for leaf in range(start, stop):
            own, size = queries[leaf], len(leaves[leaf])
            apart = np.maximum(lows - own.max(axis=1), own.min(axis=1) - highs).clip(0)
            bounds = np.minimum(apart**2, space.caps).sum(axis=1) * _SHRINK
            bounds[leaf] = -1
            ranks, found = np.full((size, k), np.iinfo(np.int64).max), np.empty((size, k), np.int32)
            lines, order = space.queries[leaves[leaf]], np.argsort(bounds)
            _search_leaf(own, lines, tree, order, bounds, distances, active, ranks, found)
            nearest[leaves[leaf]] = nodes[found]

    with Workers(threads) as workers:
        workers.each(search, len(leaves), _LEAF * (len(nodes) * len(space.caps) + _SORTING * k))
    return nearest


def _embed(features: Features) -> tuple[_Space, Flags]:
    """The coordinates, and which nodes have any feature that tells nodes apart."""
    count = len(features.ids)
    scores, known, flags = _standard_scores(features.numbers.T)
    described, gap_counts = np.asarray(known.any(axis=0)), np.sum(~known, axis=0)
    columns: list[tuple[Floats, Floats, float]] = [(line, line, np.inf) for line in scores]
    categories = [*features.categories.T, *flags]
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
    columns.sort(key=lambda column: -column[2])
    queries, points, caps = (np.array(part, np.float32).T for part in zip(*columns, strict=True))
    return _Space(np.ascontiguousarray(queries), np.ascontiguousarray(points), caps), described


def _standard_scores(columns: Floats) -> tuple[Floats, Flags, list[Ints]]:
    """The scores of the columns that have many values, which of them are known, and the others.

    The others are given as categories, since one rare flag, standardised, would outweigh the rest.
    """
    ordered, known = np.sort(columns), ~np.isnan(columns)
    counts, steps = known.sum(axis=1), np.sum(ordered[:, 1:] > ordered[:, :-1], axis=1)
    is_flag = (steps == 0) | ((steps == 1) & (counts > 2))
    flags = [np.where(known[k], columns[k] > ordered[k, :1], -1) for k in np.flatnonzero(is_flag)]
    (kept,), known, counts = np.nonzero(~is_flag), known[~is_flag], counts[~is_flag, None]
    marks = ordered[kept[:, None], np.c_[0 * counts, counts - 1, (counts - 1) // 2, counts // 2]]
    largest = np.abs(marks).max(axis=1, keepdims=True)
    # About the median, where single precision then has the most digits to spare.
    scaled = columns[kept] / largest - np.mean(marks[:, 2:] / largest, axis=1, keepdims=True)
    means = np.sum(scaled, axis=1, where=known, keepdims=True) / counts
    scaled = np.where(known, scaled, means)
    return scaled / np.sqrt(np.sum((scaled - means) ** 2, 1, keepdims=True) / counts), known, flags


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


def _by_leaf(lines: Floats) -> Floats:
    """Leaves x coordinates x `_LEAF`. The last leaf is filled up with its last point."""
    count = -(-len(lines) // _LEAF)
    full = lines[np.arange(count * _LEAF).clip(max=len(lines) - 1)]
    leaves = aligned_zeros(count, lines.shape[1], _LEAF)
    leaves[:] = full.reshape(count, _LEAF, -1).transpose(0, 2, 1)
    return leaves


@kernel
def _search_leaf(
    queries: Floats,
    lines: Floats,
    tree: _Tree,
    order: Ints,
    bounds: Floats,
    distances: Floats,
    active: Ints,
    ranks: Ints,
    found: Positions,
) -> None:
    """Find the neighbours of the nodes in leaf ``order[0]``, visiting the leaves in `order`.

    `queries` has a column for each of these nodes, and `lines` a line. A rank is a squared
    distance's bits, which sort as it does, followed by the product of the pair's random keys. So
    ties fall differently for every node, and make no hubs.
    """
    bits = distances.view(np.int32)
    for leaf in order:
        _distances_to_box(queries, tree, leaf, distances[0])
        distances[1, 0], count, farthest = bounds[leaf], 0, 0
        for i in range(len(ranks)):
            limit = ranks[i, -1] >> 32
            active[count], farthest = i, max(farthest, limit)
            count += bits[0, i] <= limit
        if bits[1, 0] > farthest:
            break
        for spare in range(count, count + _TOGETHER):
            active[spare] = 0
        for first in range(0, count, _TOGETHER):
            _distances_to_leaf(lines, active[first:], tree.leaves[leaf], tree.uncapped, distances)
            for place in range(min(_TOGETHER, count - first)):
                i, out = active[first + place], distances[place]
                for c in range(tree.uncapped, len(queries)):
                    x, cap, points = lines[i, c], tree.caps[c], tree.leaves[leaf, c]
                    for t in range(len(out)):
                        out[t] += _capped_square(x - points[t], cap)
                _keep_nearer(order[0] * _LEAF + i, leaf, bits[place], tree, ranks[i], found[i])


@step
def _distances_to_box(queries: Floats, tree: _Tree, leaf: int, out: Floats) -> None:
    for t in range(len(out)):
        out[t] = 0
    for c in range(len(queries)):
        low, high, cap, line = tree.lows[leaf, c], tree.highs[leaf, c], tree.caps[c], queries[c]
        for t in range(len(out)):
            apart = max(low - line[t], line[t] - high, np.float32(0))
            out[t] += _capped_square(apart, cap) * _SHRINK


@step
def _distances_to_leaf(lines: Floats, which: Ints, leaf: Floats, count: int, out: Floats) -> None:
    """Four queries' squared distances in the first `count` coordinates."""
    for t in range(0, _LEAF, 2 * WIDE):
        a = b = c = d = wide_splat(0), wide_splat(0)
        for axis in range(count):
            points = wide_load(leaf, (axis, t)), wide_load(leaf, (axis, t + WIDE))
            a = _add_squares(a, points, wide_spread(lines, (which[0], axis)))
            b = _add_squares(b, points, wide_spread(lines, (which[1], axis)))
            c = _add_squares(c, points, wide_spread(lines, (which[2], axis)))
            d = _add_squares(d, points, wide_spread(lines, (which[3], axis)))
        for place, sums in ((0, a), (1, b), (2, c), (3, d)):
            store(out, (place, t), sums[0])
            store(out, (place, t + WIDE), sums[1])


@step
def _add_squares(sums: Any, points: Any, query: Any) -> Any:
    left, right = points[0] - query, points[1] - query
    return sums[0] + left * left, sums[1] + right * right


@step
def _keep_nearer(
    node: int, leaf: int, bits: Positions, tree: _Tree, ranks: Ints, found: Positions
) -> None:
    key, first = tree.keys[node], leaf * _LEAF
    if not _any_nearer(bits, key, tree.keys[first:], ranks[-1]):
        return
    for start in range(0, _LEAF, _STRETCH):
        some, others = bits[start : start + _STRETCH], tree.keys[first + start :]
        if _any_nearer(some, key, others, ranks[-1]):
            for t in range(min(_STRETCH, tree.size - first - start)):
                rank = (np.int64(some[t]) << 32) + np.uint32(key * others[t])
                if rank < ranks[-1] and first + start + t != node:
                    _insert(rank, first + start + t, ranks, found)


@step
def _capped_square(difference: np.float32, cap: np.float32) -> np.float32:
    square = difference * difference
    return square if square < cap else cap


@step
def _any_nearer(bits: Positions, key: np.uint32, others: _Keys, rank: np.int64) -> bool:
    """Whether some points have a rank below this one; in 32-bit halves, which vectorise."""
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
