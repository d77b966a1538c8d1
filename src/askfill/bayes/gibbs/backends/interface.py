"""What the chain asks of whatever holds the observations."""

from typing import Protocol

from askfill.bayes.gibbs.space import Space
from askfill.bayes.gibbs.sweep import Conditions, Results
from askfill.bayes.gibbs.targets import Targets
from askfill.core.arrays import Floats, Ints


class Backend(Protocol):
    """`axis` is 0 for the rows and 1 for the columns, which go by the chain's slots."""

    counts: tuple[Ints, Ints]
    """How many cells each row has, and each column."""

    space: Space
    """Where a half-sweep finds the design, the prior means and all its results but the errors."""

    def partner_sums(self, axis: int, vectors: Floats) -> Floats:
        """For each row, the sum of `vectors` over the columns that it has cells in."""

    def half_sweep(self, axis: int, given: Conditions, results: Results) -> None:
        """Draw every row, as `askfill.bayes.gibbs.sweep` defines."""

    def follow(self, targets: Targets) -> None:
        """Give the cells the values and weights of the latest draw."""
