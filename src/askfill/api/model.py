"""The fitted model, as users see it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from askfill.api.asking import choose_cells
from askfill.api.learner import Learner
from askfill.api.replay import replay
from askfill.bayes.fitting import BayesOptions
from askfill.completers.ranking import best_gaps
from askfill.core.arrays import Doubles, Positions
from askfill.core.checks import check_share, check_whole
from askfill.core.errors import InputError
from askfill.core.progress import progress_bar
from askfill.core.threads import Workers
from askfill.data.observations import Observations
from askfill.samplers.registry import SAMPLERS

# Results beyond these would take over 4 GB.
_MOST_FILLED = 500_000_000
_MOST_RANKED = 30_000_000
_GAPS_AT_ONCE = 250_000
_SEEN = pd.Index(["neither", "row", "col", "both"])


class Model:
    """A table and what can be inferred from it. `askfill.fit` makes one."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._threads = learner, learner.recipe.threads

    @property
    def data(self) -> Observations:
        """The observations that the model was fitted to, and those that it has been told."""
        return self._learner.ledger.settled().data

    def __repr__(self) -> str:
        return f"<Model of {self.data.describe()}>"

    def predict(self, cells: Any, *, level: float = 0.9) -> pd.DataFrame:
        """Estimate cells, with intervals.

        Parameters
        ----------
        cells
            A file, a frame, or (row, col) pairs. If the data has times, a `time` column asks for
            the past or the future; the default is the present.
        level
            The chance that a fresh measurement lies between `lower` and `upper`.

        Returns
        -------
        One line per cell, in the order given: `row, col, estimate, lower, upper, seen`. `seen`
        says which of the two ids have observations: "both", "row", "col" or "neither". Methods
        without a posterior give no `lower` and `upper`.
        """
        check_share("level", level)
        table, listing, rows, cols = self._learner.ledger.table.with_cells(cells)
        ids = {"row": listing.rows, "col": listing.cols}
        if listing.times is not None and table.data.clock is not None:
            ids["time"] = table.data.clock.labels(listing.times)
        return self._frame(ids, rows, cols, level, listing.times)

    def predict_gaps(self, *, level: float = 0.9) -> Iterator[pd.DataFrame]:
        """`predict` for every unmeasured cell, row by row, in frames of a bounded size."""
        check_share("level", level)
        gaps, data = self._learner.ledger.settled().gaps(), self.data
        with progress_bar("Filling") as report:
            for start in range(0, max(gaps.count, 1), _GAPS_AT_ONCE):
                cells = gaps.at(np.arange(start, min(start + _GAPS_AT_ONCE, gaps.count)))
                ids = {"row": data.row_ids.take(cells.rows), "col": data.col_ids.take(cells.cols)}
                yield self._frame(ids, cells.rows, cells.cols, level)
                report((start + len(cells)) / max(gaps.count, 1))

    def fill(self) -> pd.DataFrame:
        """The wide table: measured values (averaged, if repeated), and estimates in the gaps."""
        check_fillable(self.data)
        with Workers(self._threads) as workers:
            grid = self._learner.completion.grid(self.data.shape, workers)
        measured = self._learner.ledger.settled().measured
        right = (measured.means + 1) / 2 if self._learner.reads_signs() else measured.means
        grid[measured.cells.rows, measured.cells.cols] = right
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
        table, chosen = self._learner.ledger.about(rows).with_rows(rows)
        _check_size(
            len(chosen) * min(k, table.shape[1]), _MOST_RANKED, "Lower k, or name fewer rows"
        )
        with Workers(self._threads) as workers:
            best = best_gaps(self._learner.completion, table.measured, chosen, k, lowest, workers)
        lines, ranks = np.nonzero(best >= 0)
        rows, cols = chosen[lines], best[lines, ranks]
        ids = {"row": table.row_ids.take(rows), "col": table.col_ids.take(cols), "rank": ranks + 1}
        frame = self._frame(ids, rows, cols, level)
        # Drawing wild estimates back can swap them.
        order = np.lexsort((frame["estimate"] * (1 if lowest else -1), lines))
        return frame.take(order).assign(rank=ranks + 1).reset_index(drop=True)

    def ask(
        self,
        budget: float | None = None,
        *,
        goal: str = "cells",
        until: float | None = None,
        candidates: Any = None,
        targets: Any = None,
        rows: Any = None,
        per_row: int | None = None,
        remeasure: bool = False,
    ) -> pd.DataFrame:
        """The cells whose measurement would lower the error most, best first.

        This is variance sampling. A model fitted by another method fits the default one for it.

        Parameters
        ----------
        budget
            How many cells, or how much cost if the candidates have a `cost` column.
        goal
            What should be accurate: "cells", each of the targets.
        until
            Stop once `expected_error` is this low. The budget is then optional.
        candidates
            The cells that can be measured; by default, every unmeasured one.
        targets
            The cells that matter; by default, the whole table.
        rows
            Row ids, to which both candidates and targets are narrowed.
        per_row
            The most picks in one row. Without a budget, every row gets that many.
        remeasure
            Whether candidates that are measured already may be picked, for what a replicate would
            tell about the unmeasured targets.

        Returns
        -------
        `row, col, gain, expected_error`, and `cost` if there is one. `gain` is the forecast fall in
        the targets' summed squared error, and `expected_error` the root mean square error forecast
        after that pick, over the targets still unmeasured.
        """
        learner = self._learner
        return choose_cells(
            learner.ledger.about(rows if learner.posterior else None),
            learner.posterior,
            SAMPLERS["variance"],
            BayesOptions(),
            learner.recipe.seed,
            self._threads,
            budget,
            goal=goal,
            until=until,
            candidates=candidates,
            targets=targets,
            rows=rows,
            per_row=per_row,
            remeasure=remeasure,
        )

    def tell(self, answers: Any, *, refit: bool = True) -> None:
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

        Raises
        ------
        InputError
            And then nothing has changed.
        """
        self._learner.tell(self._learner.read(answers), refit)

    def replay(self, log: Any, *, level: float = 0.9, refit: bool = True) -> pd.DataFrame:
        """Predict each answer from those before it, and then learn it as `tell` does.

        Answers are taken in order of time, and ties in the order given.

        Returns
        -------
        One line per answer, in the order given: `row, col, value`, any `time`, and the columns of
        `predict`.
        """
        check_share("level", level)
        told = self._learner.read(log)
        predicted, seen = replay(self._learner, told, level, refit)
        return told.answers.to_frame().assign(**predicted, seen=_SEEN.take(seen))

    def refit(self) -> None:
        """Fit afresh to all the observations, as `askfill.fit` would."""
        self._learner.refit(self._learner.ledger.settled())

    def _frame(
        self,
        ids: dict[str, Any],
        rows: Positions,
        cols: Positions,
        level: float,
        times: Doubles | None = None,
    ) -> pd.DataFrame:
        prediction = self._learner.predict(rows, cols, times, level)
        seen = self._learner.ledger.seen(rows, cols)
        return pd.DataFrame(ids | prediction | {"seen": _SEEN.take(seen)}, copy=False)


def check_fillable(data: Observations) -> None:
    """Refuse at once a table whose every cell would not fit in memory."""
    rows, cols = data.shape
    _check_size(rows * cols, _MOST_FILLED, "Name the cells that you need (--cells), or use top")


def _check_size(cells: int, most: int, remedy: str) -> None:
    if cells > most:
        raise InputError(f"That is {cells:,} cells, above the limit of {most:,}. {remedy}.")
