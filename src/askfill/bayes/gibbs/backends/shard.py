"""What a Dask worker does with a shard: all the observations of some rows.

Each function's result follows from its arguments, so Dask can make it again if a worker is lost.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from dask.sizeof import sizeof
from distributed import get_worker

from askfill.bayes.gibbs.backends.local import Local
from askfill.bayes.gibbs.evidence import Evidence
from askfill.bayes.gibbs.latents import Scores
from askfill.bayes.gibbs.sweep import Conditions, Lines, Results, gram_products, half_sweep
from askfill.bayes.gibbs.targets import Targets
from askfill.bayes.options import BayesOptions
from askfill.bayes.values.kinds import MOST_DECLARED
from askfill.bayes.values.levels import Levels
from askfill.bayes.values.replicates import Replication
from askfill.bayes.values.scaling import Scaling
from askfill.bayes.values.screening import Screened
from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.cells import Measured, keys_of
from askfill.core.sparse import Groups, counts_of, partner_sums
from askfill.core.threads import ALONE, Workers, blocks
from askfill.data.ids import Ids
from askfill.data.observations import Observations


class Survey(NamedTuple):
    """A shard's ids, without its observations; its cells by row and by column; its outliers."""

    outline: Observations
    counts: tuple[Ints, Ints]
    lines: int
    outliers: Observations


class Draw(NamedTuple):
    """The cells' values and weights, by row and by column."""

    values: tuple[Floats, Floats]
    weights: tuple[Floats, Floats]


@dataclass(eq=False)
class Shard:
    """Its rows go by their own numbers, and its columns by the chain's slots."""

    local: Local
    targets: Targets

    def lines(self, axis: int, draw: Draw | None) -> Lines:
        lines = self.local.lines[axis]
        if draw is None:
            return lines
        return lines._replace(values=draw.values[axis], weights=draw.weights[axis])


def screen(data: Observations, options: BayesOptions) -> Screened:
    with _threads() as workers:
        measured = Measured.merge(data.shape, data.rows, data.cols, data.values, workers)
        if not len(data):
            return Screened(data, data, measured, None, data)
        return Screened.of(data, measured, options, workers)


def survey(table: Screened) -> Survey:
    data, cells = table.data, table.measured.cells
    rows, cols = Ids(data.row_ids.labels), Ids(data.col_ids.labels)  # without their look-up tables
    counts = counts_of(cells.rows, data.shape[0]), counts_of(cells.cols, data.shape[1])
    outline, outliers = (
        replace(part, row_ids=rows, col_ids=cols) for part in (data.take([]), table.outliers)
    )
    return Survey(outline, counts, len(data) + len(outliers), outliers)


def sample(table: Screened, chances: Doubles) -> Observations:
    """Random cells, with a chance for each column, and those that show what values there are."""
    data = table.data
    keys = keys_of(data.rows, data.cols)
    chosen = pd.util.hash_array(keys) < chances[data.cols] * 2.0**64
    telling = [data.values.argmin(), data.values.argmax()] if len(data) else []
    if len(levels := np.unique(data.values[chosen])) <= MOST_DECLARED:
        rare = np.flatnonzero(~np.isin(data.values, levels))
        telling += rare[
            np.unique(data.values[rare], return_index=True)[1][: MOST_DECLARED + 1]
        ].tolist()
    if data.beyond is not None:
        telling += np.flatnonzero(data.beyond)[:1].tolist()
    chosen |= np.isin(keys, keys[telling])
    return replace(data.take(chosen), row_ids=Ids.empty(), col_ids=Ids.empty())


def prepare(
    table: Screened,
    likelihood: tuple[Scaling, Levels | None],
    col_slots: Positions,
    slot_count: int,
) -> Shard:
    """The scaling and `col_slots` go by the shard's own columns."""
    has_cells = table.measured.occupied[0]
    row_slots = np.cumsum(has_cells, dtype=np.int32) - 1
    with _threads() as workers:
        evidence = Evidence.of(table, likelihood, (row_slots, col_slots), None, workers)
        shape = int(has_cells.sum()), slot_count
        local = Local(evidence.slots, evidence.measured.means, shape, workers)
    local.space.workers = ALONE  # the pool ends with this task
    return Shard(local, Targets(evidence))


def draw_targets(
    shard: Shard, levels: Levels | None, replication: Replication | None, scores: Scores
) -> Draw:
    """Only the latent values of replicates start from the shard's last, and any start is valid."""
    targets = shard.targets
    if targets.ratings is not None and levels is not None:
        targets.ratings = replace(targets.ratings, levels=levels)
    with _threads() as workers:
        if len(scores.rows):
            targets.draw_latents(scores, workers)
    if replication is not None:
        targets.weigh(replication)
    values, weights = targets.values.copy(), targets.weights
    by_col = shard.local.by_col
    return Draw((values, by_col(values)), (weights, by_col(weights) if len(weights) else weights))


def sum_partners(shard: Shard, axis: int, vectors: Floats) -> Floats:
    with _threads() as workers:
        return partner_sums(Groups(*shard.local.lines[axis][:2]), vectors, workers)


def draw_rows(
    shard: Shard, draw: Draw | None, given: Conditions, last: Floats, with_covariances: bool
) -> Results:
    """Any covariances are just their lower triangles, as `np.tril_indices` orders them."""
    (count, width), lines = last.shape, shard.lines(0, draw)
    lower = np.ravel_multi_index(np.tril_indices(len(given.precision)), (width, width))
    triangles = np.empty((count * with_covariances, len(lower)), np.float32)
    results = Results(last.copy(), np.zeros_like(last), np.zeros(count, np.float32), triangles)

    def draw_block(rows: slice) -> None:
        whole = np.zeros((len(triangles[rows]), width, width), np.float32)
        own = results.of(rows)._replace(covariances=whole)
        starts = lines.starts[rows.start : rows.stop + 1]
        half_sweep(lines._replace(starts=starts), given.of(rows), own, ALONE)
        whole.reshape(-1, width * width).take(lower, 1, triangles[rows], mode="wrap")

    with _threads() as workers:
        workers.map(draw_block, list(blocks(0, count, width * width)))
    return results


def sum_columns(shard: Shard, draw: Draw | None, design: Floats, size: int) -> Floats:
    with _threads() as workers:
        return gram_products(shard.lines(1, draw), design, size, workers)


@contextmanager
def _threads() -> Iterator[Workers]:
    with Workers(get_worker().state.nthreads) as workers:
        yield workers


# Dask moves and spills results by their size, which it cannot see inside these.
sizeof.register(Observations)(lambda data: 16 * len(data))
sizeof.register(Screened)(lambda table: 32 * len(table.data))
sizeof.register(Shard)(lambda shard: 24 * len(shard.local.lines[0].values))
