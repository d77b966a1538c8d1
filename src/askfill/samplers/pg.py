"""PG: product-graph sampling (Ortiz-Jimenez, Coutino, Chepuri and Leus, arXiv 1807.00145).

It chooses a set of rows and a set of columns, and measures their whole grid. With u_a a node's
entries in its graph's lowest modes, scaled to unit length, a set's frame potential is

    F(S) = sum of <u_a, u_b>^2 over the pairs a < b in S.

Both sets start full. Each one above ``bandwidth + slack`` nodes nominates the node whose removal
lowers its F most, and the nominee that leaves the smaller product of the two goes. A removal costs
nodes x bandwidth, so the time is quadratic in the longer side.

Departures. The published budget counts nodes. Here a nominee stays if the grid without it would
have too few unmeasured cells, and the picks are the final grid's, diagonal by diagonal, so that
any first few are spread over its rows and columns. A node on which every mode vanishes adds nothing
to F and so would never go; as it tells nothing about the modes, it goes first.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, Shape
from askfill.core.checks import check_whole
from askfill.core.errors import InputError
from askfill.core.kernels import kernel
from askfill.core.lanes import LANES, load, padded, spread, store
from askfill.core.threads import ALONE
from askfill.graphs.product import check_dense
from askfill.graphs.spectrum import lowest_modes
from askfill.samplers.pools import Gaps, Pool, in_rows
from askfill.samplers.request import Context, Picks, Request, Sampler

_MOST_DEFAULT_MODES = 50
# Rounding leaves sums of squared cosines uncertain by less than this.
_TIE = 1e-8
_STRETCH = 128
# Ranking fewer nodes takes less time than starting a thread.
_WORTH_A_THREAD = 400


@dataclass(frozen=True)
class PgOptions:
    """Each graph has `bandwidth` modes, and keeps at least `slack` more nodes than that."""

    bandwidth: int | None = None
    slack: int = 5

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            check_whole("bandwidth", self.bandwidth, 1)
        check_whole("slack", self.slack, 0)


class _Ranking(NamedTuple):
    """One side's nodes, the last to be removed first. Neither side's order depends on the other.

    ``shares[n]`` is the part of F that goes with ``nodes[n]``, from among the first n + 1.
    """

    nodes: Positions
    shares: list[float]

    @classmethod
    def of(cls, nodes: Positions, modes: Floats) -> "_Ranking":
        lengths = np.linalg.norm(modes[nodes], axis=1)
        count = int(np.count_nonzero(lengths))
        nodes, shares = np.r_[nodes[lengths > 0], nodes[lengths == 0]], np.full(len(nodes), np.inf)
        units = np.zeros((modes.shape[1], padded(count)))
        units[:, :count] = modes[nodes[:count]].T / lengths[lengths > 0]
        _rank(units, np.sum(units @ units.T @ units * units, axis=0) - 1, nodes[:count], shares)
        return cls(nodes, shares.tolist())


def pg_picks(request: Request, context: Context, options: PgOptions) -> Picks:
    budget, pool, known = request.plain_count("pg"), request.candidates, context.measured.cells
    if not budget:
        return Picks(known.rows[:0], known.cols[:0])
    bandwidth = options.bandwidth or min(math.isqrt(budget) // 2 + 1, _MOST_DEFAULT_MODES)
    grid, graphs, rng = _grid(pool, known), context.graphs(), np.random.default_rng(request.seed)
    # Shuffled, so that the seed settles ties.
    sides = [
        (
            rng.permutation(np.flatnonzero(inside)).astype(np.int32),
            lowest_modes(graph, bandwidth, context.workers).vectors,
        )
        for graph, inside in zip((graphs.rows, graphs.cols), grid, strict=True)
    ]
    workers = context.workers if min(pool.shape) > _WORTH_A_THREAD else ALONE
    rows, cols = rankings = workers.map(lambda side: _Ranking.of(*side), sides)
    room, col_ranks = request.room(), np.full(pool.shape[1], pool.shape[1])
    col_ranks[cols.nodes] = np.arange(len(cols.nodes))

    def is_too_small(shape: Shape) -> bool:
        kept = rows.nodes[: shape[0]]
        cells = in_rows(known, kept)
        measured = np.bincount(cells.rows[col_ranks[cells.cols] < shape[1]], minlength=len(room))
        return bool(np.minimum(shape[1] - measured[kept], room[kept]).sum() < budget)

    shape, least = (len(rows.nodes), len(cols.nodes)), [bandwidth + options.slack] * 2
    while smaller := _shrinking(rankings, shape, least):
        done = bisect_left(smaller, True, key=is_too_small)
        shape = smaller[done - 1] if done else shape
        if done < len(smaller):  # the side whose nominee has to stay is final
            axis = int(smaller[done][0] == shape[0])
            least[axis] = shape[axis]
    kept_rows, kept_cols = np.sort(rows.nodes[: shape[0]]), np.sort(cols.nodes[: shape[1]])
    picks = _diagonals(kept_rows, kept_cols, known, room)
    return Picks(picks.rows[:budget], picks.cols[:budget])


def _shrinking(rankings: list[_Ranking], shape: Shape, least: list[int]) -> list[Shape]:
    """The grid's shape after each removal, until both sides are down to their `least`."""
    (height, width), (rows, cols), shapes = shape, (side.shares for side in rankings), []
    while height > least[0] or width > least[1]:
        if width <= least[1] or (
            height > least[0] and (rows[height - 1], height) >= (cols[width - 1], width)
        ):
            height -= 1
        else:
            width -= 1
        shapes.append((height, width))
    return shapes


def _grid(pool: Pool, known: Cells) -> tuple[Flags, Flags]:
    """The rows and columns of a pool that holds every unmeasured cell among them."""
    if isinstance(pool, Gaps):
        return pool.open_rows, np.ones(pool.shape[1], bool)
    rows, cols = pool.row_counts > 0, np.bincount(pool.cells.cols, minlength=pool.shape[1]) > 0
    gaps = rows.sum() * cols.sum() - np.sum(rows[known.rows] & cols[known.cols])
    if pool.count < gaps:
        raise InputError(
            f"The method pg measures whole rows and columns, but the candidates leave out "
            f"{gaps - pool.count:,} of the {gaps:,} unmeasured cells in their {rows.sum():,} x "
            f"{cols.sum():,} grid. Offer the full grid, or use igcs, gwc or loc."
        )
    return rows, cols


def _diagonals(rows: Positions, cols: Positions, known: Cells, room: Ints) -> Picks:
    """A grid's unmeasured cells, along one wrapped diagonal after another, while rows have room."""
    height, width = shape = len(rows), len(cols)
    check_dense(shape, "PG", "Ask for fewer cells, or lower bandwidth and slack")
    shifts = np.add.outer(np.arange(width), np.arange(height) * width // height)
    rows, cols = np.broadcast_arrays(rows, cols[shifts % width])
    free = (known.find(rows.ravel(), cols.ravel()) < 0).reshape(rows.shape)
    free &= free.cumsum(axis=0) <= room[rows]
    return Picks(rows[free], cols[free])


@kernel
def _rank(units: Floats, potentials: Floats, nodes: Positions, shares: Floats) -> None:
    """Move the node with the largest potential to the end, again and again.

    `units` has a column for each node, whose potential is the sum of its terms of F.
    """
    total = 0.0
    for node in range(len(nodes)):
        total += potentials[node] / 2
    for last in range(len(nodes) - 1, -1, -1):
        worst, most = 0, potentials[0]
        for first in range(0, last + 1, _STRETCH):
            some, has_larger = potentials[first : min(first + _STRETCH, last + 1)], False
            for k in range(len(some)):  # a test that vectorises, and seldom passes
                has_larger |= some[k] > most + _TIE
            for k in range(len(some) if has_larger else 0):
                if some[k] > most + _TIE:
                    worst, most = first + k, some[k]
        shares[last] = most / max(total, most) if most > _TIE else 0.0
        total -= most
        nodes[worst], nodes[last], potentials[worst] = nodes[last], nodes[worst], potentials[last]
        for mode in range(len(units)):
            units[mode, worst], units[mode, last] = units[mode, last], units[mode, worst]
        for first in range(0, last, LANES):
            cosines = load(units, (0, first)) * spread(units, (0, last))
            for mode in range(1, len(units)):
                cosines += load(units, (mode, first)) * spread(units, (mode, last))
            store(potentials, (first,), load(potentials, (first,)) - cosines * cosines)


SAMPLER = Sampler(pg_picks, PgOptions)
