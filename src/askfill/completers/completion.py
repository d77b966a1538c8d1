"""What a completer is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from askfill.core.arrays import Floats, Positions
from askfill.core.cells import Measured, Shape
from askfill.core.kernels import kernel
from askfill.core.sparse import Groups
from askfill.core.threads import Workers
from askfill.data.observations import Observations
from askfill.data.side_information import SideInformation
from askfill.graphs.product import GraphPair

_CACHED_CELLS, _MOST_CELLS, _ENOUGH_ROWS = 1 << 17, 1 << 22, 48


@dataclass(frozen=True)
class Problem:
    """`measured` is `data` with its replicates merged.

    `sides` holds what the user said of the rows and of the columns. `graphs` builds a graph for a
    side that has none, and only if it is called.
    """

    data: Observations
    measured: Measured
    sides: tuple[SideInformation, SideInformation]
    graphs: Callable[[], GraphPair]
    seed: int
    workers: Workers


class Completion(Protocol):
    """A filled table, by position. Positions beyond it stand for ids that it has never seen.

    A `DenseCompletion` or a `FactorCompletion` suits most methods, and can be saved as it is.
    """

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> dict[str, Floats]:
        """`estimate`, and `lower` and `upper` if the method has intervals."""

    def grid(self, shape: Shape, workers: Workers) -> Floats:
        """A new array of every cell's estimate."""

    def scorer(self, col_count: int) -> Callable[[Positions], Floats]:
        """A function from rows to new lines of scores, which order cells as their estimates do."""


def row_blocks(count: int, width: int) -> list[slice]:
    """Blocks of rows that stay in the cache if they can, but have enough for a fast product.

    They are the same for any number of threads, since a product's rounding depends on its size.
    """
    step = max(_CACHED_CELLS // max(width, 1), min(_ENOUGH_ROWS, _MOST_CELLS // max(width, 1)), 1)
    parts = max(round(count / step), min(count, 1))  # a few rows over are not worth a thread
    return [slice(k * count // parts, (k + 1) * count // parts) for k in range(parts)]


def grid_of(
    lines: Callable[[Positions], Floats], shape: Shape, width: int, workers: Workers
) -> Floats:
    """A new array of every row's line of estimates, which takes `width` numbers to work out."""
    grid, rows = np.empty(shape), np.arange(shape[0], dtype=np.int32)

    def fill(block: slice) -> None:
        grid[block] = lines(rows[block])

    workers.map(fill, row_blocks(shape[0], width))
    return grid


@kernel
def overwrite(lines: Floats, rows: Positions, cells: Groups, values: Floats) -> None:
    """Put the `values` of some cells, which are grouped by row, in these rows' lines."""
    for n in range(len(rows)):
        for t in range(np.uint64(cells.starts[rows[n]]), np.uint64(cells.starts[rows[n] + 1])):
            lines[n, np.uint32(cells.partners[t])] = values[t]


class Completer(NamedTuple):
    complete: Callable[[Problem, Any], Completion]
    options: type[Any]  # a dataclass that checks itself
    uses_sides: bool = True


@dataclass(frozen=True, eq=False)
class DenseCompletion:
    """A completion that is the table itself. Cells outside it get `default`."""

    estimates: Floats
    default: float

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> dict[str, Floats]:
        inside = (rows < self.estimates.shape[0]) & (cols < self.estimates.shape[1])
        estimates = np.full(len(rows), self.default)
        estimates[inside] = self.estimates[rows[inside], cols[inside]]
        return {"estimate": estimates}

    def grid(self, shape: Shape, workers: Workers) -> Floats:
        return self.estimates.copy()

    def scorer(self, col_count: int) -> Callable[[Positions], Floats]:
        def scores(rows: Positions) -> Floats:
            lines, inside = (
                np.full((len(rows), col_count), self.default),
                rows < len(self.estimates),
            )
            lines[inside] = self.estimates[rows[inside]]
            return lines

        return scores
