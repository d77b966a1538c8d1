"""What a sampler is asked for, and what it answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from askfill.bayes.options import BayesOptions
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, Measured
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.data.wording import counted
from askfill.graphs.product import GraphPair
from askfill.samplers.pools import Listed, Pool

GOALS = ("cells", "row_means", "col_means", "mastery", "highest", "lowest")
HITS = ("highest", "lowest")

# Costs such as 0.1 do not add up exactly; a budget stretches by this share to absorb that.
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Request:
    """A checked request for cells.

    Attributes
    ----------
    candidates, targets
        The cells that can be measured, and the unmeasured cells that matter.
    budget
        In cells, or in cost if the candidates have one. None takes all that the rest allows.
    per_row, per_col, max_rows
        The most picks in any one row and column, and the most rows with a pick.
    until
        The expected error at which to stop.
    remeasure
        Whether the candidates may include measured cells.
    goal, threshold
        One of `GOALS`, and for "highest" and "lowest" the value that a hit lies beyond.
    sizes
        For the means of rows or columns: how many cells, measured or not, each is over.
    pending
        Cells that will be measured anyway. They are not among the candidates.
    chance
        How likely some candidates are to be answered.
    importance
        For the goal "cells": how much each column's targets count, 1 on average.
    multiples
        For the goal "cells": how many rows' targets each row's stand for, if they are a sample.
    apart
        Whether each row is a study of its own, whose picks serve only its targets.
    """

    candidates: Pool
    targets: Pool
    budget: float | None
    per_row: int | None = None
    until: float | None = None
    seed: int = 0
    remeasure: bool = False
    per_col: int | None = None
    max_rows: int | None = None
    goal: str = "cells"
    threshold: float | None = None
    sizes: Ints | None = None
    pending: Cells | None = None
    chance: Callable[[Cells], Floats] | None = None
    importance: Floats | None = None
    multiples: Floats | None = None
    apart: bool = False

    def __post_init__(self) -> None:
        if self.budget is None:
            if self.until is None and self.per_row is None and self.per_col is None:
                raise InputError(
                    "Say how much to ask for: a budget (-n), until, per_row or per_col."
                )
        elif self.candidates.cost is None:
            self._check_count(self.budget)
        else:
            self._check_cost(self.budget, self.candidates.cost)

    @property
    def spendable(self) -> float:
        return np.inf if self.budget is None else self.budget * (1 + _ROUNDING)

    @cached_property
    def rows_in_play(self) -> Positions:
        """The rows with a candidate, a target or a pending cell."""
        in_play = np.logical_or(self.candidates.row_counts, self.targets.row_counts)
        if self.pending is not None:
            in_play[self.pending.rows] = True
        return in_play.nonzero()[0].astype(np.int32)

    @property
    def is_apart(self) -> bool:
        """One row always is."""
        return self.apart or len(self.rows_in_play) == 1

    def within(self, open_rows: Flags) -> Request:
        """The same for some of its rows."""
        pools = {name: getattr(self, name).within(open_rows) for name in ("candidates", "targets")}
        pending = self.pending and self.pending.where(open_rows[self.pending.rows])
        return replace(self, pending=pending, **pools)

    def plain_count(self, method: str) -> int:
        """The number of picks, for a method that has no forecast of the error to go by."""
        self.refuse_forecasts(method)
        for name, given in (
            ("per_col", self.per_col is not None),
            ("max_rows", self.max_rows is not None),
            ("until", self.until is not None),
            ("targets", isinstance(self.targets, Listed)),
            ("costs", self.candidates.cost is not None),
            ("remeasure", self.remeasure),
        ):
            if given:
                raise InputError(f"The method {method} has no use for {name}. Leave that out.")
        return int(min(self.spendable, self.capacity()))

    def refuse_forecasts(self, method: str) -> None:
        for name, given in (("a goal", self.goal != "cells"), ("chance", self.chance is not None)):
            if given:
                raise InputError(f"The method {method} has no use for {name}. Leave that out.")

    def chances(self, cells: Cells) -> Floats:
        return np.ones(len(cells)) if self.chance is None else self.chance(cells)

    @property
    def is_limited(self) -> bool:
        return bool(self.per_row or self.per_col or self.max_rows)

    def room(self) -> Ints:
        """How many picks each row can take."""
        rows, cols = self.candidates.shape
        return np.full(rows, min(self.per_row or cols, cols))

    def capacity(self) -> int:
        """A bound on the picks that the limits allow; exact unless columns are limited too."""
        if not self.is_limited:
            return self.candidates.count
        by_row = np.minimum(self.candidates.row_counts, self.room())
        most = (np.sort(by_row)[-self.max_rows :] if self.max_rows else by_row).sum()
        if self.per_col:
            each = min(self.per_col, self.max_rows or self.per_col)
            most = min(most, np.minimum(self.candidates.col_counts, each).sum())
        return int(most)

    def too_tight(self, most: int) -> InputError:
        """The refusal of a budget in cells, when the limits leave only so many."""
        named = {"per row": self.per_row, "per column": self.per_col, "rows": self.max_rows}
        limits = " and ".join(f"{limit} {unit}" for unit, limit in named.items() if limit)
        return InputError(
            f"The budget of {counted(int(self.budget or 0), 'cell')} is above the {most:,} "
            f"candidates that a limit of {limits} leaves. Ask for fewer, or raise the limit."
        )

    def _check_count(self, budget: float) -> None:
        if budget != int(budget):
            raise InputError(
                f"A budget of {budget:g} is not a whole number of cells. Round it, or give the "
                'candidates a "cost" column.'
            )
        cells, count = counted(int(budget), "cell"), self.candidates.count
        if budget > count:
            raise InputError(
                f"The budget of {cells} is above the {counted(count, 'unmeasured candidate')}. "
                "Ask for fewer, or offer more candidates."
            )
        if budget > (most := self.capacity()):
            raise self.too_tight(most)

    def _check_cost(self, budget: float, cost: Floats) -> None:
        if budget > cost.sum() * (1 + _ROUNDING):
            raise InputError(
                f"The budget of {budget:g} is above the {cost.sum():g} that all unmeasured "
                "candidates cost together. Lower it, or offer more candidates."
            )
        if budget and self.spendable < cost.min():
            raise InputError(
                f"The budget of {budget:g} is below the {cost.min():g} that the cheapest "
                "candidate costs. With a cost column, the budget is in cost and not in cells."
            )


@dataclass(frozen=True)
class Context:
    """What a sampler may go by. The graphs and the posterior are made only if called for."""

    measured: Measured
    graphs: Callable[[], GraphPair]
    posterior: Callable[[BayesOptions], Posterior]
    workers: Workers


@dataclass(frozen=True)
class NoOptions:
    """The options of a sampler that has none."""


@dataclass(frozen=True, eq=False)
class Picks:
    """Cells to measure, in order, with whatever figures the sampler has for each."""

    rows: Positions
    cols: Positions
    figures: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def joined(cls, parts: list[Picks]) -> Picks:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.cols for part in parts]),
            {name: np.concatenate([p.figures[name] for p in parts]) for name in parts[0].figures},
        )


class Sampler(NamedTuple):
    choose: Callable[[Request, Context, Any], Picks]
    options: type[Any]  # a dataclass that checks itself
    uses_sides: bool = True
