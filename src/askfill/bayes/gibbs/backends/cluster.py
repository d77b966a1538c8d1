"""The observations on a Dask cluster, dealt out by row, one shard to a worker.

A row's cells are all in one shard, so its worker draws it. A column's are everywhere, so each
worker sends the Gram products of its part, and the column is drawn here from their sum.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any
from uuid import uuid4

import dask
import numpy as np

from askfill.bayes.gibbs.backends import shard
from askfill.bayes.gibbs.space import Space
from askfill.bayes.gibbs.sweep import Conditions, Lines, Results, half_sweep
from askfill.bayes.gibbs.targets import Targets
from askfill.core.arrays import Floats, Ints
from askfill.core.threads import Workers, blocks

# The most numbers to fetch at once. More would need fresh memory at every stop on their way.
_MESSAGE = 1 << 22


def on_each(client: Any, task: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    """Futures of a task for each shard, given a list of each argument.

    Arguments travel with their task, unlike scattered data, which is lost with its worker.
    """
    # Dask ignores where the inputs of a large group of tasks are, and would copy shards about.
    group = f"{task.__name__}-{uuid4().hex}"
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return [
            client.submit(task, *own, key=(group, k))
            for k, own in enumerate(zip(*arguments, strict=True))
        ]


class Cluster:
    """`rows` are the slots of each shard's rows. Those after the last have no cells."""

    def __init__(
        self,
        client: Any,
        shards: list[Any],
        rows: list[slice],
        counts: tuple[Ints, Ints],
        workers: Workers,
    ) -> None:
        self._client, self._shards, self._rows, self.counts = client, shards, rows, counts
        self._draws: list[Any] = [None] * len(shards)
        self.space = Space(workers)

    def partner_sums(self, axis: int, vectors: Floats) -> Floats:
        sums = np.zeros((len(self.counts[axis]), vectors.shape[1]), np.float32)
        parts = self._each(
            shard.sum_partners, lambda rows: (axis, vectors[rows] if axis else vectors)
        )
        for rows, part in zip(self._rows, parts, strict=True):
            sums[slice(None) if axis else rows] += part.result()
        return sums

    def half_sweep(self, axis: int, given: Conditions, results: Results) -> None:
        if axis:
            self._draw_columns(given, results)
        else:
            self._draw_rows(given, results)

    def follow(self, targets: Targets) -> None:
        scores, levels = targets.scores, targets.ratings and targets.ratings.levels
        replication = targets.replication if len(targets.weights) else None

        def arguments(rows: slice) -> tuple[Any, ...]:
            # Shards number their cells alike, so each needs a key of its own.
            key = np.random.default_rng([scores.key, rows.start]).integers(2**64, dtype=np.uint64)
            own = scores._replace(rows=scores.rows[rows], row_spreads=scores.row_spreads[rows])
            return levels, replication, own._replace(key=key)

        is_drawn = len(scores.rows) or replication
        self._draws = (
            self._each(shard.draw_targets, arguments) if is_drawn else [None] * len(self._shards)
        )

    def _draw_rows(self, given: Conditions, results: Results) -> None:
        wanted, size = bool(len(results.covariances)), len(given.precision)
        parts = self._each(
            shard.draw_rows, lambda rows: (given.of(rows), results.draws[rows], wanted), self._draws
        )
        rest = slice(self._rows[-1].stop, len(results.draws))
        none = Lines.empty(rest.stop - rest.start)
        half_sweep(none, given.of(rest), results.of(rest), self.space.workers)
        for rows, part in zip(self._rows, parts, strict=True):
            own, pieces = results.of(rows), [part]
            cuts = list(blocks(0, len(own.draws), size * (2 + wanted * size // 2), _MESSAGE))
            if len(cuts) > 1:
                pieces = on_each(self._client, Results.of, pieces * len(cuts), cuts)
            for at, piece in zip(cuts, pieces, strict=False):
                found = piece.result()
                own.draws[at], own.means[at], own.errors[at] = found[:3]
                if wanted:
                    _add_triangles(own.covariances[at, :size, :size], found.covariances)

    def _draw_columns(self, given: Conditions, results: Results) -> None:
        size = len(given.precision)
        parts = self._each(shard.sum_columns, lambda rows: (given.design[rows], size), self._draws)
        grams = reduce(np.add, (part.result() for part in parts))
        half_sweep(
            Lines.empty(len(grams))._replace(grams=grams), given, results, self.space.workers
        )

    def _each(
        self, task: Callable[..., Any], arguments: Callable[[slice], tuple[Any, ...]], *first: Any
    ) -> list[Any]:
        own = zip(*map(arguments, self._rows), strict=True)
        return on_each(self._client, task, self._shards, *first, *own)


def _add_triangles(matrices: Floats, triangles: Floats) -> None:
    places, (i, j) = np.empty(matrices.shape[1:], int), np.tril_indices(matrices.shape[1])
    places[i, j] = places[j, i] = np.arange(len(i))
    for block in blocks(0, len(matrices), 8 * places.size):
        matrices[block] += triangles[block].take(places, axis=1)
