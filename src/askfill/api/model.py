"""The fitted model, as users see it."""

import html
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from askfill.api.asking import Wishes, ask_model
from askfill.api.learner import Learned, Learner
from askfill.api.means import means
from askfill.api.replay import replay
from askfill.api.resent import refuse_resent
from askfill.completers.completion import overwrite
from askfill.completers.ranking import best_gaps
from askfill.core.arrays import Doubles, Positions
from askfill.core.checks import check_share, check_whole
from askfill.core.errors import InputError
from askfill.core.memory import check_memory
from askfill.core.progress import progress_bar
from askfill.core.threads import Workers
from askfill.data.answers import is_in_files, is_plain_answer
from askfill.data.cell_list import is_plain_cell
from askfill.data.frames import column_with, frame_of
from askfill.data.ids import Ids
from askfill.data.observations import Observations
from askfill.samplers.registry import sampler_named

# Results beyond these would take over 4 GB.
_MOST_FILLED = 500_000_000
_MOST_RANKED = 30_000_000
_GAPS_AT_ONCE = 250_000
_SHOWN = (5, 8)
_SEEN = Ids(["neither", "row", "col", "both"])
_ONE_NEW = Learned(new=1, corrected=0, repeated=0, rows=0, cols=0)


class Model:
    """A table and what can be inferred from it. `askfill.fit` makes one.

    All its state is in `learner`, which is for askfill's own packages and may change.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    @property
    def method(self) -> str:
        """The name of the method that it was fitted by."""
        return self.learner.recipe.method

    @property
    def data(self) -> Observations:
        """The observations that the model was fitted to, and those that it has been told."""
        return self.learner.ledger.settled().data

    def __repr__(self) -> str:
        return f"<Model of {self.learner.ledger.describe()}>"

    def _repr_html_(self) -> str:
        ledger = self.learner.ledger
        summary, data = f"<p><b>Model</b> of {html.escape(ledger.describe())}</p>", ledger.at_hand()
        if not len(ledger):
            return summary
        corner = np.indices(list(map(min, data.shape, _SHOWN)), np.int32)
        rows, cols = data.row_ids.take(corner[0, :, 0]), data.col_ids.take(corner[1, 0])
        estimates = self.learner.predict(corner[0].ravel(), corner[1].ravel(), None, 0.9)
        shown = pd.DataFrame(estimates["estimate"].reshape(len(rows), -1), rows, cols)
        return f"{summary}<p>Its first estimates:</p>{shown.to_html(float_format='{:.3g}'.format)}"

    def predict(
        self, cells: Any, *, level: float = 0.9, threshold: float | None = None
    ) -> pd.DataFrame:
        """Estimate cells, with intervals.

        Parameters
        ----------
        cells
            A file, a frame, or (row, col) pairs. If the data has times, a `time` column asks for
            the past or the future; the default is the present.
        level
            The chance that a fresh measurement lies between `lower` and `upper`.
        threshold
            Adds a column `chance`: that of a fresh measurement above this value.

        Returns
        -------
        One line per cell, in the order given: `row, col, estimate, lower, upper, seen`. `seen`
        says which of the two ids have observations: "both", "row", "col" or "neither". Methods
        without a posterior give no `lower` and `upper`.
        """
        check_share("level", level)
        table = self.learner.ledger.table
        if is_plain_cell(cells):
            row, col = cells[0]
            i, j = table.row_ids.position(row), table.col_ids.position(col)
            if i >= 0 and j >= 0:
                ids = {"row": column_with(row), "col": column_with(col)}
                rows, cols = np.array([i], np.int32), np.array([j], np.int32)
                return self._frame(ids, rows, cols, level, None, threshold)
        _, listing, rows, cols = table.with_cells(cells)
        ids = {"row": listing.rows, "col": listing.cols}
        if listing.times is not None and table.data.clock is not None:
            ids["time"] = table.data.clock.labels(listing.times)
        return self._frame(ids, rows, cols, level, listing.times, threshold)

    def predict_gaps(
        self, *, level: float = 0.9, threshold: float | None = None
    ) -> Iterator[pd.DataFrame]:
        """`predict` for every unmeasured cell, row by row, in frames of a bounded size."""
        check_share("level", level)
        gaps, data = self.learner.ledger.settled().gaps(), self.data
        with progress_bar("Filling") as report:
            for start in range(0, max(gaps.count, 1), _GAPS_AT_ONCE):
                cells = gaps.at(np.arange(start, min(start + _GAPS_AT_ONCE, gaps.count)))
                ids = {"row": data.row_ids.take(cells.rows), "col": data.col_ids.take(cells.cols)}
                yield self._frame(ids, cells.rows, cells.cols, level, None, threshold)
                report((start + len(cells)) / max(gaps.count, 1))

    def fill(self) -> pd.DataFrame:
        """The wide table: measured values (averaged, if repeated), and estimates in the gaps."""
        check_fillable(self.data)
        check_memory("The filled table", 8 * math.prod(self.data.shape), "Use predict_gaps or top")
        with Workers(self.learner.recipe.threads) as workers:
            grid = self.learner.completion.grid(self.data.shape, workers)
        measured, rows = self.learner.as_measured().measured, np.arange(len(grid), dtype=np.int32)
        overwrite(grid, rows, measured.cells.by_row(len(rows)), measured.means)
        index = self.data.row_ids.labels.rename(self.data.row_name)
        return pd.DataFrame(grid, index, self.data.col_ids.labels, copy=False)

    def top(
        self, k: int = 10, *, rows: Any = None, lowest: bool = False, level: float = 0.9
    ) -> pd.DataFrame:
        """The `k` unmeasured columns with the highest, or `lowest`, estimates in each row.

        Returns
        -------
        `row, col, rank` and then the columns of `predict`, for all rows or those in `rows`. A row
        with fewer than `k` gaps has fewer lines.
        """
        check_whole("k", k, 1)
        check_share("level", level)
        table, chosen = self.learner.ledger.about(rows).with_rows(rows)
        _check_size(
            len(chosen) * min(k, table.shape[1]), _MOST_RANKED, "Lower k, or name fewer rows"
        )
        with Workers(self.learner.recipe.threads) as workers:
            best = best_gaps(self.learner.completion, table.measured, chosen, k, lowest, workers)
        lines, ranks = np.nonzero(best >= 0)
        rows, cols = chosen[lines], best[lines, ranks]
        figures = self._figures(rows, cols, level, None, None)
        costs = figures["estimate"] * (1 if lowest else -1)
        # Drawing wild estimates back can swap them.
        if (swapped := lines[1:][(costs[1:] < costs[:-1]) & (ranks[1:] > 0)]).size:
            order, at = np.arange(len(lines)), np.flatnonzero(np.isin(lines, swapped))
            order[at] = at[np.lexsort((costs[at], lines[at]))]
            cols, figures = cols[order], {name: part[order] for name, part in figures.items()}
        ids = {"row": table.row_ids.column(rows), "col": table.col_ids.column(cols)}
        return frame_of(ids | {"rank": ranks + 1} | figures)

    def means(
        self, by: str = "row", *, rows: Any = None, cols: Any = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Averages over measured and unmeasured cells, with intervals.

        Parameters
        ----------
        by
            "row" or "col": the mean of what `fill` gives, which is exact once every cell is
            measured. "row_group": mastery, the value to expect today in each group of columns.
        rows, cols
            Ids, to which the table is narrowed first.
        level
            The chance that the true average lies between `lower` and `upper`.

        Returns
        -------
        The ids, then `estimate, lower, upper`, and how many of the cells are `measured`. For
        "row_group", `population` is the group's mean over all rows. Methods without a posterior
        give no `lower` and `upper`.
        """
        return means(self.learner, by, rows, cols, level)

    def ask(
        self,
        budget: float | None = None,
        *,
        goal: str = "cells",
        until: float | None = None,
        threshold: float | None = None,
        candidates: Any = None,
        targets: Any = None,
        rows: Any = None,
        pending: Any = None,
        declined: Any = None,
        chance: str | None = None,
        per_row: int | None = None,
        per_col: int | None = None,
        max_rows: int | None = None,
        remeasure: bool = False,
    ) -> pd.DataFrame:
        """The cells whose measurement would serve the goal best, in order.

        This is variance sampling. A model fitted by another method fits the default one for it.

        Parameters
        ----------
        budget
            How many cells, or how much cost if the candidates have a `cost` column.
        goal
            What should be accurate: "cells", each of the targets; or "row_means", "col_means" or
            "mastery", the averages of `means`. "highest" and "lowest" look for extreme values.
        until
            Stop once `expected_error` is this low; for "highest" and "lowest", once no cell has
            this chance of a hit. The budget is then optional.
        threshold
            The value that a hit lies beyond. By default, a twentieth of the table is hits.
        candidates
            The cells that can be measured; by default, every unmeasured one.
        targets
            The cells that matter; by default, the whole table.
        rows
            Row ids, to which both candidates and targets are narrowed.
        pending
            Cells that are on order. They are not picked, and others are picked to go with them.
        declined
            Cells that got no answer, besides those given to `decline`.
        chance
            How likely each candidate is to be answered: the header of a column of the candidates,
            or "learn", to go by who has answered what.
        per_row, per_col, max_rows
            The most picks in one row, the most in one column, and the most rows with picks. Without
            a budget, picking goes on as far as the first two allow.
        remeasure
            Whether candidates that are measured already may be picked, for what a replicate would
            tell about the unmeasured targets.

        Returns
        -------
        `row, col, gain, expected_error`, and any `cost` and `chance`. `gain` is the forecast fall
        in the goal's summed squared error, and `expected_error` its root mean square error after
        that pick. For hits they are the chance of one, and the error of that cell's estimate. For
        the means of rows or columns there is `draw_chance` too, which `means` needs: keep it when
        you add the values and `tell` them.
        """
        wishes = Wishes(
            goal=goal,
            until=until,
            threshold=threshold,
            candidates=candidates,
            targets=targets,
            rows=rows,
            pending=pending,
            declined=declined,
            chance=chance,
            per_row=per_row,
            per_col=per_col,
            max_rows=max_rows,
            remeasure=remeasure,
        )
        return frame_of(ask_model(self.learner, sampler_named("variance"), budget, wishes))

    def decline(self, cells: Any) -> None:
        """Record that some cells were asked for and got no answer, so that `ask` leaves them out.

        `cells` is one (row, col) pair, or anything that `predict` takes. An answer may still come.
        """
        if isinstance(cells, tuple) and len(cells) == 2 and all(map(np.isscalar, cells)):
            cells = [cells]
        self.learner.declined.add(self.learner.ledger.table.with_cells(cells)[1])

    def tell(self, answers: Any, *, refit: bool = True, **reading: Any) -> Learned:
        """Learn new answers in place. New rows and columns are welcome.

        Parameters
        ----------
        answers
            Anything that `askfill.read` takes, or one (row, col, value[, time]) tuple. An answer
            without a time is now. One whose answer id has come before counts once, and corrects
            the value if that has changed.
        refit
            Whether to fit afresh each time the observations have grown by a tenth. A correction,
            or a value outside the present kind or far off its scale, brings on a refit either way.
            Methods other than the default are always refitted.
        **reading
            The options of `askfill.read`. The headers of the model's data need none.

        Returns
        -------
        How many answers were `new`, `corrected` and `repeated`, and how many `rows` and `cols`
        were new.

        Raises
        ------
        InputError
            And then nothing has changed. A file that repeats many of the model's own values without
            answer ids is refused, since they would count twice.
        """
        if not reading and is_plain_answer(answers) and self.learner.tell_one(answers, refit):
            return _ONE_NEW
        told = self.learner.read(answers, **reading)
        if is_in_files(answers):
            refuse_resent(told, self.data)
        learned = self.learner.tally(told)
        self.learner.tell(told, refit)
        self.learner.told += learned.new + learned.corrected
        return learned

    def replay(self, log: Any, *, level: float = 0.9, refit: bool = True) -> pd.DataFrame:
        """Predict each answer from those before it, and then learn it as `tell` does.

        Answers are taken in order of time, and ties in the order given.

        Returns
        -------
        One line per answer, in the order given: `row, col, value`, any `time`, and the columns of
        `predict`.
        """
        check_share("level", level)
        told = self.learner.read(log)
        learned = self.learner.tally(told)
        predicted, seen = replay(self.learner, told, level, refit)
        self.learner.told += learned.new + learned.corrected
        return frame_of(told.answers.to_columns() | predicted | {"seen": _SEEN.column(seen)})

    def refit(self) -> None:
        """Fit afresh to all the observations, as `askfill.fit` would."""
        self.learner.refit(self.learner.ledger.settled())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, whole or not at all, for `askfill.load`.

        The file holds every observation and side table. It may replace a model, and nothing else.
        """
        from askfill.api.saved.state import write_state

        write_state(path, self.learner)

    def _frame(
        self,
        ids: dict[str, Any],
        rows: Positions,
        cols: Positions,
        level: float,
        times: Doubles | None,
        threshold: float | None,
    ) -> pd.DataFrame:
        return frame_of(ids | self._figures(rows, cols, level, times, threshold))

    def _figures(
        self,
        rows: Positions,
        cols: Positions,
        level: float,
        times: Doubles | None,
        threshold: float | None,
    ) -> dict[str, Any]:
        prediction = self.learner.predict(rows, cols, times, level, threshold)
        seen = self.learner.ledger.seen(rows, cols)
        return prediction | {"seen": _SEEN.column(seen)}


def check_fillable(data: Observations) -> None:
    """Refuse at once a table whose every cell would not fit in memory."""
    rows, cols = data.shape
    _check_size(rows * cols, _MOST_FILLED, "Name the cells that you need (--cells), or use top")


def _check_size(cells: int, most: int, remedy: str) -> None:
    if cells > most:
        raise InputError(f"That is {cells:,} cells, above the limit of {most:,}. {remedy}.")
