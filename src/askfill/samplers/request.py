"""What a sampler is asked for, and what it answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from askfill.bayes.fitting import BayesOptions
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Measured
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.data.wording import counted
from askfill.graphs.product import GraphPair
from askfill.samplers.pools import Listed, Pool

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
    per_row
        The most picks in any one row.
    until
        The expected error at which to stop.
    remeasure
        Whether the candidates may include measured cells.
    """

    candidates: Pool
    targets: Pool
    budget: float | None
    per_row: int | None = None
    until: float | None = None
    seed: int = 0
    remeasure: bool = False

    def __post_init__(self) -> None:
        if self.budget is None:
            if self.until is None and self.per_row is None:
                raise InputError("Say how much to ask for: a budget (-n), until or per_row.")
        elif self.candidates.cost is None:
            self._check_count(self.budget)
        else:
            self._check_cost(self.budget, self.candidates.cost)

    @property
    def spendable(self) -> float:
        return np.inf if self.budget is None else self.budget * (1 + _ROUNDING)

    def plain_count(self, method: str) -> int:
        """The number of picks, for a method that has no forecast of the error to go by."""
        for name, given in (
            ("until", self.until is not None),
            ("targets", isinstance(self.targets, Listed)),
            ("costs", self.candidates.cost is not None),
            ("remeasure", self.remeasure),
        ):
            if given:
                raise InputError(f"The method {method} has no use for {name}. Leave that out.")
        return int(min(self.spendable, self.capacity()))

    def room(self) -> Ints:
        """How many picks each row can take."""
        rows, cols = self.candidates.shape
        return np.full(rows, min(self.per_row or cols, cols))

    def capacity(self) -> int:
        """How many picks the candidates and the limit per row allow, whatever the budget."""
        return int(np.minimum(self.candidates.row_counts, self.room()).sum())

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
            raise InputError(
                f"The budget of {cells} is above the {most:,} candidates that a limit of "
                f"{self.per_row} per row leaves. Ask for fewer, or raise the limit."
            )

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
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.cols for part in parts]),
            {name: np.concatenate([p.figures[name] for p in parts]) for name in parts[0].figures},
        )
