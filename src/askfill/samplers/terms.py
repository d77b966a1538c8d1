"""The cells that averages are made of, thinned evenly where they are many."""

import numpy as np

from askfill.bayes.uses.averages import ROWS, Terms
from askfill.bayes.uses.excerpt import groups_of
from askfill.core.arrays import Ints, Positions
from askfill.core.sparse import Groups, group, spans
from askfill.samplers.pools import Gaps, Listed, Pool


def line_terms(pool: Pool, side: int, sizes: Ints, most: int, rng: np.random.Generator) -> Terms:
    """Up to `most` of the pool's cells in each row or column, for means over `sizes` cells."""
    given, pool = pool, pool if side == ROWS else pool.transposed()
    lines = np.flatnonzero(pool.row_counts > 0).astype(np.int32)
    owners, ranks, multiples = _evenly(pool.row_counts[lines], most, rng)
    cells = pool.at(ranks)
    rows, cols = (cells.rows, cells.cols) if side == ROWS else (cells.cols, cells.rows)
    if side != ROWS and isinstance(given, Gaps):
        rows = np.flatnonzero(given.open_rows).astype(np.int32)[rows]
    return Terms(rows, cols, owners, 1 / sizes[lines][owners], multiples * 1.0, lines)


def group_terms(rows: Positions, members: Groups, most: int, rng: np.random.Generator) -> Terms:
    """For each row and then each group that has `members`, up to `most` of those columns."""
    sizes = members.sizes[members.sizes > 0]
    groups, ranks, multiples = _evenly(sizes, most, rng)
    return Terms(
        np.repeat(rows, len(ranks)),
        np.tile(members.partners[ranks], len(rows)),
        (np.arange(len(rows))[:, None] * len(sizes) + groups).ravel(),
        np.tile(1 / sizes[groups], len(rows)),
        np.tile(multiples * 1.0, len(rows)),
        np.repeat(rows, len(sizes)),
    )


def listed_group_terms(pool: Listed, groups: Groups) -> Terms:
    """For each row and group that the pool has cells in, those cells."""
    own = groups_of(groups, pool.cells.cols)
    rows, cols = (part[own.owners()] for part in (pool.cells.rows, pool.cells.cols))
    keys, owners, sizes = np.unique(
        rows.astype(np.int64) << 32 | own.partners, return_inverse=True, return_counts=True
    )
    lines = (keys >> 32).astype(np.int32)
    return Terms(rows, cols, owners, 1 / sizes[owners], np.ones(len(rows)), lines)


def members_of(groups: Groups) -> Groups:
    """Each group's columns, from each column's groups."""
    return group(groups.partners, groups.owners(), int(groups.partners.max(initial=-1)) + 1)[0]


def _evenly(counts: Ints, most: int, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Cut runs that lie end to end into `most` stretches or fewer each, and draw one from each.

    Returns each draw's run, its rank counting through all the runs, and its stretch's length.
    """
    cuts = np.minimum(counts, most)
    runs, steps = spans(np.zeros_like(cuts), cuts)
    lows, highs = ((steps + end) * counts[runs] // cuts[runs] for end in (0, 1))
    offsets = (rng.random(len(runs)) * (highs - lows)).astype(np.int64)
    return runs, (np.cumsum(counts) - counts)[runs] + lows + offsets, highs - lows
