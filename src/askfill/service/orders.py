"""Callers' orders for cells, and which of them can be met in one go."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from askfill.samplers.request import HITS

# So many picks in one row take milliseconds, and are made without the cost of a thread.
_FEW_PICKS = 5
# More rows than this would share little more of the work, and take more memory.
_MOST_TOGETHER = 32


class Order(NamedTuple):
    """Up to `n` cells for at most `cost`, which nobody else gets for `hold` seconds."""

    n: int
    cost: float | None
    hold: float
    rows: list[str] | None
    options: Mapping[str, Any]

    @property
    def is_quick(self) -> bool:
        return self.rows is not None and len(self.rows) == 1 and self.n <= _FEW_PICKS


def companies(orders: Sequence[Order], usual_goal: str) -> list[list[int]]:
    """Sort quick orders, by their numbers, into companies that differ in their rows alone."""
    found: list[dict[Any, int]] = []
    for number, order in enumerate(orders):
        row = order.rows and order.rows[0]
        shares = order.cost is None and order.options.get("goal", usual_goal) not in HITS
        for company in found if shares else ():
            first = orders[next(iter(company.values()))]
            is_alike = first._replace(rows=order.rows) == order
            if is_alike and row not in company and len(company) < _MOST_TOGETHER:
                company[row] = number
                break
        else:
            found.append({row: number})
    return [list(company.values()) for company in found]
