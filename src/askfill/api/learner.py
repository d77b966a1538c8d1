"""A model's changing state: its observations and its completion, and when to fit them afresh."""

from __future__ import annotations

import math
from contextlib import nullcontext
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from askfill.api.declined import Declined
from askfill.api.ledger import Ledger, Told
from askfill.api.table import Table
from askfill.bayes.intervals import Moments
from askfill.bayes.options import BayesOptions
from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.chances import Threshold
from askfill.bayes.uses.learning import add_columns, admits, learn, learn_one
from askfill.bayes.uses.predictions import predictions
from askfill.bayes.values.logarithm import check_positive, logarithms
from askfill.completers.bayes import BayesCompletion
from askfill.completers.completion import Completion
from askfill.completers.registry import completer_named
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.checks import check_number, check_whole
from askfill.core.errors import InputError
from askfill.core.kinds import check_binary
from askfill.core.threads import ALONE, Workers
from askfill.data.wording import counted
from askfill.samplers.answering import Answering

# Filtering cannot discover factors, so the model is refitted whenever it has grown by this share.
_GROWTH = 0.1
AT_ONCE = 1 << 16
# The default model predicts so many cells too soon for threads to help.
_FEW_CELLS = 500


@dataclass(frozen=True)
class Recipe:
    """How a model is fitted."""

    method: str
    settings: Any
    seed: int
    threads: int | None

    def on(self, threads: int | None, device: str | None) -> Recipe:
        """The same recipe with these threads and this device, where they are given."""
        recipe = self
        if threads is not None:
            check_whole("threads", threads, 1)
            recipe = replace(recipe, threads=threads)
        if device is not None:
            if not hasattr(self.settings, "device"):
                raise InputError(f"The method {self.method} has no option 'device'. Leave it out.")
            recipe = replace(recipe, settings=replace(self.settings, device=device))
        return recipe

    def chosen(self) -> dict[str, Any]:
        """The settings that are not the defaults, without those that belong to the machine."""
        given = {f.name: (getattr(self.settings, f.name), f.default) for f in fields(self.settings)}
        return {
            name: own for name, (own, usual) in given.items() if own != usual and name != "device"
        }

    def complete(self, table: Table) -> Completion:
        if (place := table.data.first_bound()) and not isinstance(self.settings, BayesOptions):
            raise InputError(f"{place}: only the default method can use a bound. Use that one.")
        with Workers(self.threads) as workers:
            problem = table.problem(self.seed, workers)
            return completer_named(self.method).complete(problem, self.settings)


class Learned(NamedTuple):
    """How many answers were new, corrected or merely sent again, and how many ids were new."""

    new: int
    corrected: int
    repeated: int
    rows: int
    cols: int

    def describe(self) -> str:
        """One line on what was learned.

        >>> Learned(new=12, corrected=1, repeated=0, rows=2, cols=0).describe()
        'Learned 12 new answers, 1 correction, 2 new rows'
        """
        counts = {"correction": self.corrected, "new row": self.rows, "new column": self.cols}
        parts = [counted(count, noun) for noun, count in counts.items() if count]
        line = ", ".join([f"Learned {counted(self.new, 'new answer')}", *parts])
        return line + f"; {self.repeated:,} had come before" * (self.repeated > 0)


@dataclass(eq=False)
class Learner:
    """A change that fails leaves everything as it was.

    Attributes
    ----------
    fitted
        How many observations the last fit had.
    told
        How many answers it has been told, corrections included, beyond its first data.
    """

    recipe: Recipe
    ledger: Ledger
    completion: Completion
    fitted: int
    told: int = 0
    declined: Declined = field(default_factory=Declined)
    _answering: Answering | None = None

    @classmethod
    def of(cls, table: Table, recipe: Recipe) -> Learner:
        completion = recipe.complete(table)
        return cls(recipe, Ledger(table), completion, len(table.data))

    @property
    def posterior(self) -> Posterior | None:
        return self.completion.posterior if isinstance(self.completion, BayesCompletion) else None

    def move(self, threads: int | None, device: str | None) -> None:
        """Work with these threads and on this device from now on, where they are given."""
        self.recipe = self.recipe.on(threads, device)
        if self.posterior is not None:
            self.posterior.device = self.recipe.settings.device

    def refit(self, table: Table) -> None:
        self.completion = self.recipe.complete(table)
        self.ledger, self.fitted, self._answering = Ledger(table), len(table.data), None

    def answering(self) -> Answering:
        """Who answers what, learned on first use after each fit."""
        if self._answering is None:
            posterior = self.posterior
            fitted = posterior if posterior and not posterior.sampled else self.ledger.settled()
            self._answering = Answering.learn(fitted.measured, self.recipe.seed)
        return self._answering

    def predict(
        self,
        rows: Positions,
        cols: Positions,
        times: Doubles | None,
        level: float,
        threshold: float | None = None,
    ) -> dict[str, Floats]:
        posterior = self.posterior
        if threshold is not None:
            check_number("The threshold", threshold)
            if posterior is None:
                raise InputError(
                    'Only the default method, "bayes", gives the chance above a threshold.'
                )
        is_small = posterior is not None and threshold is None and len(rows) <= _FEW_CELLS
        with nullcontext(ALONE) if is_small else Workers(self.recipe.threads) as workers:
            if posterior is None:
                return self.completion.predict(rows, cols, level, workers)
            above = None if threshold is None else Threshold(posterior, threshold, False, workers)
            return predictions(posterior, (rows, cols, times), level, above, workers)

    def read(self, source: Any, **options: Any) -> Told:
        """Checked answers."""
        told = self.ledger.read(source, **options)
        if getattr(self.recipe.settings, "transform", None) == "log":
            check_positive(told.answers)
        if getattr(self.recipe.settings, "kind", None) == "binary":
            wrong = self.ledger.least if self.ledger.least < 1 else None
            check_binary(told.answers.values, told.answers.place, wrong)
        return told

    def tally(self, told: Told) -> Learned:
        """What some answers would add."""
        new, corrected = len(told.answers), 0
        if told.answers.answer_ids is not None:
            new = int(np.count_nonzero(told.earlier < 0))
            corrected = int(np.count_nonzero(self.ledger.is_correction(told)))
        (rows, cols), known = told.answers.shape, self.ledger.table.shape
        repeated = len(told.answers) - new - corrected
        return Learned(new, corrected, repeated, rows - known[0], cols - known[1])

    def tell(self, told: Told, refit: bool) -> None:
        if told.answers.answer_ids is not None:
            told = told.take(np.flatnonzero(self.is_news(told)))
        answers = told.answers
        if not len(answers):
            self._take_ids(told)
            return
        if not self.can_learn(told).all() or (refit and len(answers) >= self.room()):
            self.refit(self.ledger.joined(told))
            return
        self.learn_in_time(told)

    def tell_one(self, answer: tuple[Any, Any, float], refit: bool) -> bool:
        """Learn a plain answer, unless it brings anything new besides. Says whether it did."""
        posterior, ledger = self.posterior, self.ledger
        if posterior is None or not ledger.takes_one or (refit and self.room() <= 1):
            return False
        row, col, value = answer
        i, j = ledger.table.row_ids.position(row), ledger.table.col_ids.position(col)
        if i < 0 or j < 0 or not learn_one(posterior, i, j, value := float(value)):
            return False
        ledger.add_one(i, j, value)
        self.told += 1
        return True

    def learn_in_time(self, told: Told) -> None:
        """`learn` any number of answers, in order of time."""
        order = told.in_order_of_time()
        for start in range(0, len(order), AT_ONCE):
            self.learn(told if len(order) == 1 else told.take(order[start : start + AT_ONCE]))

    def _take_ids(self, told: Told) -> None:
        """A line without a value still names a row and a column, as it does in a fit."""
        if not self.ledger.lacks_ids(told):
            return
        if self.posterior is None or not self.ledger.takes(told):
            self.refit(self.ledger.joined(told))
        else:
            self._add_columns(self.posterior, told)
            self.ledger.add(told)

    def _add_columns(self, posterior: Posterior, told: Told) -> None:
        known = self.ledger.table.shape[1]
        if told.answers.shape[1] > known and len(told.pairs[0]):
            add_columns(posterior, known, told.groups_from(known))

    def as_measured(self) -> Table:
        """The settled table, on the estimates' terms.

        Wrong is 0, a bound is the value to expect beyond it, and replicates of a table that is
        fitted in logarithms have their geometric mean.
        """
        table, posterior = self.ledger.settled(), self.posterior
        data, means = table.data, table.measured.means
        if self._reads_signs():
            return replace(table, measured=replace(table.measured, means=(means + 1) / 2))
        if posterior is None:
            return table
        if data.beyond is not None:
            bounds, values = data.take(data.beyond != 0), data.values.copy()
            with Workers(self.recipe.threads) as workers:
                values[data.beyond != 0] = posterior.beyond_bounds(bounds, workers)
            table = Table.from_data(replace(data, values=values, beyond=None), table.sides)
        if posterior.scaling.logarithmic and (measured := table.measured).has_replicates:
            logs = Table.from_data(logarithms(table.data), table.sides).measured.means
            means = np.where(measured.scatter > 0, np.exp(logs), measured.means)
            table = replace(table, measured=replace(measured, means=means))
        return table

    def _reads_signs(self) -> bool:
        """Whether the values are -1 and +1, while the estimates are chances."""
        if not self.ledger.holds_signs:
            return False
        if (posterior := self.posterior) is not None:
            return posterior.levels is not None and posterior.levels.binary
        return getattr(self.recipe.settings, "kind", "number") in (None, "binary")

    def can_learn(self, told: Told) -> Flags:
        """Which answers the filter can take, without a refit."""
        answers, posterior = told.answers, self.posterior
        if posterior is None or not self.ledger.takes(told):
            return np.zeros(len(answers), bool)
        return admits(posterior, answers.values, answers.cols, answers.beyond) & (told.earlier < 0)

    def learn(self, told: Told) -> Moments:
        """Filter answers in the order given. Returns what was expected of each beforehand."""
        assert self.posterior is not None
        self._add_columns(self.posterior, told)
        moments = learn(self.posterior, told.answers)
        self.ledger.add(told)
        return moments

    def is_news(self, told: Told) -> Flags:
        """Which answers are new or corrected, and not merely sent again."""
        return np.asarray((told.earlier < 0) | self.ledger.is_correction(told))

    def room(self) -> int:
        """How many more answers bring on a refit."""
        return max(math.ceil(self.fitted * _GROWTH), 1) + self.fitted - len(self.ledger)
