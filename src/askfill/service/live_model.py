"""The model of a running study, which never stops to refit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from askfill.api.asking import Wishes, ask_model
from askfill.api.model import Model
from askfill.bayes.options import BayesOptions
from askfill.core.arrays import Doubles
from askfill.data.cell_list import CellList
from askfill.data.ids import Ids, as_labels
from askfill.data.observations import Observations
from askfill.samplers.pools import in_rows
from askfill.samplers.request import Context, Picks, Request, Sampler
from askfill.samplers.variance import picks_for_each_row, variance_picks
from askfill.service.answers import Cell, Lines, lines_of


class LiveModel(Model):
    """
    Attributes
    ----------
    last
        The number in the record of the last answer that it was given.
    unlearned
        The cells of the answers that only a refit can take.
    """

    def __init__(self, model: Model, last: int) -> None:
        super().__init__(model.learner)
        self.last, self.unlearned = last, list[Cell]()

    @property
    def ids(self) -> tuple[Ids, Ids]:
        table = self.learner.ledger.table
        return table.row_ids, table.col_ids

    @property
    def count(self) -> int:
        """How many answers it has learned."""
        return len(self.learner.ledger)

    @property
    def fitted(self) -> int:
        """How many of those were in its fit."""
        return self.learner.fitted

    @property
    def has_groups(self) -> bool:
        return self.learner.ledger.table.data.grouping is not None

    @property
    def drifts(self) -> bool:
        return self.learner.posterior is not None and self.learner.posterior.drifts

    @property
    def _is_binary(self) -> bool:
        posterior = self.learner.posterior
        return posterior is not None and posterior.levels is not None and posterior.levels.binary

    @property
    def has_outgrown_its_fit(self) -> bool:
        return self.learner.room() <= 0

    def absorb(self, answers: Observations) -> None:
        """`tell` the answers that need no refit, and note the others in `unlearned`."""
        learner, told = self.learner, self.learner.ledger.read(answers)
        if not (able := learner.can_learn(told)).all():
            others = answers.take(~able)
            ids = others.row_ids.take(others.rows), others.col_ids.take(others.cols)
            self.unlearned += zip(ids[0].tolist(), ids[1].tolist(), strict=True)
            told = told.take(np.flatnonzero(able))
        learner.learn_in_time(told)

    def estimates(
        self, cells: Sequence[Cell], level: float = 0.9, threshold: float | None = None
    ) -> Lines:
        """The lines of `predict`. For a few cells, a frame would cost more than they do."""
        row_ids, col_ids = zip(*cells, strict=True)
        rows, cols = self.ids[0].extended(row_ids)[1], self.ids[1].extended(col_ids)[1]
        figures = self._figures(rows, cols, level, None, threshold)
        return lines_of(
            {"row": np.array(row_ids, object), "col": np.array(col_ids, object)} | figures
        )

    def ask_up_to(self, count: int, cost: float | None, wishes: Wishes, apart: bool) -> Lines:
        """The lines of `ask`, but fewer, or none, where that would refuse the budget.

        With `apart`, each of the rows gets the lines that it would get alone.
        """
        rows, cols = map(len, self.ids)
        if not (cols and (rows or wishes.rows)):
            return []
        choose = partial(_as_many_as_there_are, count, cost)
        sampler = Sampler(partial(picks_for_each_row, count) if apart else choose, BayesOptions)
        return lines_of(ask_model(self.learner, sampler, 0, wishes))[: None if apart else count]

    def measured_in(self, rows: range, cols: range) -> Doubles:
        """The mean measured values in a block of the table, with NaN for gaps and 0 for wrong."""
        positions = np.array(rows, np.int32)
        measured = self.learner.ledger.about(self.ids[0].take(positions)).measured
        cells, block = in_rows(measured.cells, positions), np.full((len(rows), len(cols)), np.nan)
        cells = cells.where((cols.start <= cells.cols) & (cells.cols < cols.stop))
        found = measured.cells.find(cells.rows, cells.cols)
        block[cells.rows - rows.start, cells.cols - cols.start] = measured.means[found]
        return (block + 1) / 2 if self.learner.ledger.least == -1 and self._is_binary else block

    def warm_up(self, cell: Cell) -> None:
        """Do the work that is left to the first answer and the first estimate after a fit."""
        ledger = self.learner.ledger
        ledger.read((*cell, 1.0))
        ledger.index_rows()
        self.estimates([cell])


def cell_list(cells: Sequence[tuple[Any, Any]]) -> CellList:
    rows, cols = (as_labels([cell[side] for cell in cells]) for side in (0, 1))
    return CellList(rows, cols)


def _as_many_as_there_are(
    count: int, cost: float | None, request: Request, context: Context, options: BayesOptions
) -> Picks:
    costs, budget = request.candidates.cost, 0.0
    if request.candidates.count and request.targets.count:
        if costs is None:
            budget = int(min(count, count if cost is None else cost, request.capacity()))
        elif cost is None or cost >= costs.min():
            budget = min(count * costs.max() if cost is None else cost, costs.sum())
    if not budget:
        return Picks(np.zeros(0, np.int32), np.zeros(0, np.int32))
    return variance_picks(replace(request, budget=budget), context, options)
