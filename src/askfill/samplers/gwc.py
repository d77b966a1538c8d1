"""GWC-random: leverage sampling (Puy, Tremblay, Gribonval and Vandergheynst, ACHA 44(2), 2018).

With eigenpairs (l_a, u_a) of the row graph and (m_b, v_b) of the column graph, the product graph's
k lowest modes are the pairs with the least ``alpha l_a + beta m_b``. A cell is drawn with chance

    p_ij = (1 / k) * sum of u_a(i)^2 v_b(j)^2 over those pairs.

Departures. The chances are exact, not estimated by filtering noise, and the draws are without
replacement, among the candidates. Pairs that tie for the last places share them equally, or else
the order of the nodes would decide which components of a disconnected graph are ever sampled.
Every cell thus has some chance.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, keys_of
from askfill.core.checks import check_whole
from askfill.core.sparse import group
from askfill.core.threads import Workers, blocks
from askfill.graphs.product import GraphPair, Smoothness
from askfill.graphs.spectrum import lowest_modes
from askfill.samplers.pools import Gaps
from askfill.samplers.request import Context, Picks, Request, Sampler

# Eigenvalues this close, relatively, are equal.
_TIE = 1e-8
# Listing the gaps is quicker than drawing from the whole table and dropping the others.
_FEW_GAPS = 25_000
_MOST_SPARE_DRAWS = 75_000


@dataclass(frozen=True)
class GwcOptions(Smoothness):
    """`bandwidth` is k, the number of the product graph's modes."""

    bandwidth: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bandwidth is not None:
            check_whole("bandwidth", self.bandwidth, 1)


class Leverage(NamedTuple):
    """The chances ``rows @ cols.T``, up to a factor. Each column of `cols` sums to one."""

    rows: Floats
    cols: Floats

    def at(self, cells: Cells) -> Floats:
        chances = np.empty(len(cells))
        for part in blocks(0, len(cells), self.rows.shape[1]):
            rows, cols = self.rows.take(cells.rows[part], 0), self.cols.take(cells.cols[part], 0)
            chances[part] = np.einsum("ij,ij->i", rows, cols)
        return chances

    def draw(
        self, count: int, open_rows: Flags, rng: np.random.Generator
    ) -> tuple[Positions, Positions]:
        """The distinct cells, in the order drawn, of `count` draws with replacement."""
        masses = (self.rows.T * open_rows).ravel()
        drawn = rng.choice(len(masses), count, p=masses / masses.sum())
        terms, rows = drawn // len(open_rows), (drawn % len(open_rows)).astype(np.int32)
        # Each term's columns take up one unit of the running sum.
        places = np.searchsorted(np.cumsum(self.cols.T), terms + rng.random(count))
        cols = (places % len(self.cols)).astype(np.int32)
        firsts = np.sort(np.unique(keys_of(rows, cols), return_index=True)[1])
        return rows[firsts], cols[firsts]


def leverage(graphs: GraphPair, bandwidth: int, workers: Workers) -> Leverage:
    sides, bandwidth = (graphs.rows, graphs.cols), min(bandwidth, math.prod(graphs.shape))
    if math.prod(side.components.count for side in sides) >= bandwidth:
        # Only constant modes are kept, one for each pair of components: too many to compute.
        rows, cols = (1 / side.components.sizes[side.components.labels, None] for side in sides)
        return Leverage(rows, cols / cols.sum())
    # A side has modes below a given eigenvalue in proportion to its nodes, roughly.
    scale = 3 * math.sqrt(bandwidth / math.prod(graphs.shape))
    counts = (min(math.ceil(scale * side.size) + 4, bandwidth + 1) for side in sides)
    modes = [lowest_modes(side, count, workers) for side, count in zip(sides, counts, strict=True)]
    while True:
        sums = np.add.outer(modes[0].values, modes[1].values)
        last = np.sort(sums, axis=None)[bandwidth - 1] if sums.size >= bandwidth else np.inf
        for axis, side in enumerate(sides):
            values = modes[axis].values
            if len(values) < min(side.size, bandwidth + 1) and values[-1] <= last * (1 + _TIE):
                modes[axis] = lowest_modes(side, min(3 * len(values), bandwidth + 1), workers)
                break
        else:
            below, tied = sums < last * (1 - _TIE), abs(sums - last) <= last * _TIE
            kept = np.where(tied, (bandwidth - below.sum()) / tied.sum(), below)
            used = kept.any(axis=0)
            return Leverage(modes[0].vectors ** 2 @ kept[:, used], modes[1].vectors[:, used] ** 2)


def gwc_picks(request: Request, context: Context, options: GwcOptions) -> Picks:
    left, pool, room = request.plain_count("gwc"), request.candidates, request.room()
    # About k log k draws recover k modes.
    bandwidth = options.bandwidth or int(left / math.log(left + 2)) + 1
    chances = leverage(context.graphs().weighted(options), bandwidth, context.workers)
    rng, parts = np.random.default_rng(request.seed), list[Picks]()
    while left or not parts:
        # More each round, since the likeliest cells may be the ones that are taken.
        count = left + min(left * 8 ** len(parts), _MOST_SPARE_DRAWS)
        if isinstance(pool, Gaps) and pool.count > _FEW_GAPS + 4 * count:
            rows, cols = chances.draw(count, pool.row_counts > 0, rng)
            free = (pool.measured.find(rows, cols) < 0) & (pool.withheld.find(rows, cols) < 0)
            rows, cols = rows[free], cols[free]
        else:
            # Each cell waits an exponential time at its own rate: the same law as drawing in turn.
            cells = pool.listed().cells
            order = np.argsort(rng.exponential(size=len(cells)) / chances.at(cells))
            rows, cols = cells.rows[order], cells.cols[order]
        taken = np.flatnonzero(_earlier_in_row(rows, len(room)) < room[rows])[:left]
        parts.append(Picks(rows[taken], cols[taken]))
        left -= len(taken)
        room -= np.bincount(rows[taken], minlength=len(room))
        if left and isinstance(pool, Gaps):
            pool = pool.without(Cells(rows[taken], cols[taken])).within(room > 0)
    return Picks.joined(parts)


def _earlier_in_row(rows: Positions, height: int) -> Ints:
    """For each entry, how many before it have the same row."""
    groups, order = group(rows, rows, height)
    counts = np.empty(len(rows), np.int64)
    counts[order] = np.arange(len(rows)) - groups.starts[groups.partners]
    return counts


SAMPLER = Sampler(gwc_picks, GwcOptions)
