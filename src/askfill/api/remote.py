"""A model that was fitted on a cluster, whose observations stay at their source until needed."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any, NamedTuple

from askfill.api.learner import Learner, Recipe
from askfill.api.ledger import Ledger, Told
from askfill.api.table import Table
from askfill.completers.bayes import BayesCompletion
from askfill.core.arrays import Flags
from askfill.core.errors import InputError
from askfill.core.memory import check_memory
from askfill.core.threads import Workers
from askfill.data.ids import as_labels
from askfill.data.observations import Observations
from askfill.data.partitions import Partitions
from askfill.data.roles import role_of
from askfill.data.wording import counted, listed

log = logging.getLogger(__name__)

# To fetch and sort an observation.
_BYTES = 80


class Origin(NamedTuple):
    """Where the observations are, how many, and which rows and columns have some."""

    partitions: Partitions
    lines: int
    rows: Flags
    cols: Flags


class RemoteLedger(Ledger):
    """`origin` is None once all the observations have been fetched."""

    def __init__(self, outline: Table, origin: Origin) -> None:
        super().__init__(outline)
        self.origin: Origin | None = origin
        self._seen = [origin.rows, origin.cols]

    def __len__(self) -> int:
        return self.origin.lines if self.origin else super().__len__()

    @property
    def takes_one(self) -> bool:
        return not self.origin and super().takes_one

    def at_hand(self) -> Observations:
        return self.table.data if self.origin else super().at_hand()

    def describe(self) -> str:
        if not self.origin:
            return super().describe()
        (rows, cols), name = self.table.shape, self.origin.partitions.name
        return f"{rows:,} x {cols:,}, with {counted(len(self), 'value')} in {name}"

    def settled(self) -> Table:
        if origin := self.origin:
            job = f"Fetching all {origin.lines:,} observations from {origin.partitions.name}"
            check_memory(job, origin.lines * _BYTES, "Name some rows (--rows, rows=)")
            log.info("%s.", job)
            super().__init__(self._table_of(origin.partitions.gathered(), origin.lines))
            self.origin = None
        return super().settled()

    def about(self, rows: Any) -> Table:
        if rows is None or not self.origin:
            return super().about(rows)
        return self._table_of(self.origin.partitions.gathered(as_labels(rows)), None)

    def read(self, source: Any, **options: Any) -> Told:
        self.settled()
        return super().read(source, **options)

    def _table_of(self, part: Observations, lines: int | None) -> Table:
        outline = self.table.data
        rows = outline.row_ids.positions(part.row_ids)[part.rows]
        cols = outline.col_ids.positions(part.col_ids)[part.cols]
        if min(rows.min(initial=0), cols.min(initial=0)) < 0 or lines not in (None, len(part)):
            raise InputError(f"{part.source} has changed since the model was fitted. Fit it again.")
        data = replace(part, row_ids=outline.row_ids, col_ids=outline.col_ids, rows=rows, cols=cols)
        return Table.from_data(data, self.table.sides)


def learner_on(client: Any, source: Any, recipe: Recipe, side_tables: dict[str, Any]) -> Learner:
    """Fit the default model to a Dask frame, to Parquet files or to `Partitions`."""
    if not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a Dask client, not a {type(client).__name__}.")
    if (
        recipe.method != "bayes"
        or recipe.settings.device != "cpu"
        or side_tables["col_groups"] is not None
    ):
        raise InputError(
            "A cluster fits the default method, on processors and without col_groups. "
            "Leave those options or the client out."
        )
    from askfill.bayes.shards import Shards

    partitions = source if isinstance(source, Partitions) else Partitions.of(source)
    shards = Shards(partitions, client, recipe.settings)
    if unused := [name for name in shards.outline.ignored if role_of(name) in ("time", "group")]:
        log.warning(
            "A fit on a cluster has no drift or groups, so it leaves out %s.", listed(unused)
        )
    table = Table.of(shards.outline, **side_tables)
    rows, cols = shards.counts(table.shape)
    ledger = RemoteLedger(table, Origin(partitions, shards.lines, rows > 0, cols > 0))
    log.info("%s", ledger.describe())
    with Workers(recipe.threads) as workers:
        sides = table.problem(recipe.seed, workers).sides
        posterior = shards.fit((table.row_ids, table.col_ids), sides, recipe.seed, workers)
    return Learner(recipe, ledger, BayesCompletion(posterior), shards.lines)
