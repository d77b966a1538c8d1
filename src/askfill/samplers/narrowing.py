"""The promising rows of a table that has too many to copy.

Picking works on a copy of the rows' covariances, and on as much again for their targets. Where rows
far outnumber the picks, they are first tried against a few columns, a block at a time. The best are
kept, and a sample of the others stands for them all as targets.
"""

from dataclasses import replace

import numpy as np

from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.averages import ROWS
from askfill.bayes.uses.excerpt import Excerpt
from askfill.core.arrays import Positions
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.samplers.cell_goal import Glance
from askfill.samplers.pools import Gaps
from askfill.samplers.request import Request

# The rows kept: so many for each pick but no fewer than the least, and so many by lot.
_PER_PICK, _LEAST, _BY_LOT = 2, 10_000, 6000
_ROWS_AT_ONCE = 8000
# A row is tried against so many of the best columns, and as many at random.
_PROBES = 4
# So many rows, or columns, stand for all while the other side is tried.
_FEW = 256


def narrowed(
    request: Request, posterior: Posterior, rng: np.random.Generator, workers: Workers
) -> Request:
    """The request on fewer rows, if it is for the goal "cells" over very many rows' gaps."""
    pool, targets = request.candidates, request.targets
    if request.goal != "cells" or not (isinstance(pool, Gaps) and isinstance(targets, Gaps)):
        return request
    rows, wanted = request.rows_in_play, max(_PER_PICK * request.spendable, _LEAST)
    if len(rows) < 2 * (wanted + _BY_LOT):
        return request
    rows, multiples = rng.permutation(rows), np.zeros(pool.shape[0])
    multiples[_promising(request, posterior, rows, wanted / len(rows), rng, workers)] = 1
    if request.pending is not None:
        multiples[request.pending.rows] = 1
    others = rng.permutation(rows[multiples[rows] == 0])
    by_lot = others[:_BY_LOT]
    multiples[by_lot] = len(others) / max(len(by_lot), 1)
    pool, targets = pool.within(multiples > 0), targets.within(multiples > 0)
    try:
        return replace(request, candidates=pool, targets=targets, multiples=multiples)
    except InputError:  # within the limits, these rows have too few gaps
        return request


def _promising(
    request: Request,
    posterior: Posterior,
    rows: Positions,
    share: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Positions:
    """The share of some shuffled rows that rank highest for any one probe, or for clarity."""

    def glance(rows: Positions, cols: Positions) -> Glance:
        excerpt = Excerpt(posterior, np.sort(rows), np.unique(cols), workers)
        return Glance(excerpt, request, rng)

    cols = rng.permutation(request.candidates.shape[1]).astype(np.int32)
    gains = glance(rows[:_FEW], cols).grid_gains(rows[: 4 * _PROBES], cols).mean(axis=0)
    best = cols[np.argsort(-gains)[: int(request.spendable) + 1]]
    probes = np.append(best[np.geomspace(1, len(best), _PROBES).astype(int) - 1], cols[:_PROBES])
    kept = []
    for block in np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE)):
        seen = glance(block, np.append(probes, cols[:_FEW]))
        merits = np.column_stack([seen.grid_gains(block, probes), seen.clarity[ROWS][block]])
        ranks = np.argsort(-merits, axis=0).argsort(axis=0).min(axis=1)
        kept.append(block[np.argsort(ranks, kind="stable")[: int(share * len(block)) + 1]])
    return np.concatenate(kept)
