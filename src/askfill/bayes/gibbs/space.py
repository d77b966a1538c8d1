"""Where a chain keeps its vectors: the arrays that have a line for each row.

The chain's code works on them with operators that NumPy and PyTorch share, so that on a GPU they
never leave it. Small matrices, and arrays of one number for each row, are always NumPy's.
"""

from collections.abc import Callable
from functools import reduce
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from askfill.core.arrays import Doubles, Floats
from askfill.core.kernels import aligned_zeros
from askfill.core.sparse import Groups, add_outer_products
from askfill.core.threads import Workers

Held: TypeAlias = Any
"""An array in a space, in single precision."""

_Out = TypeVar("_Out")


class Space:
    """This process's memory. `xp` is the library of its arrays."""

    xp: ModuleType = np

    def __init__(self, workers: Workers) -> None:
        self.workers = workers

    def zeros(self, *shape: int) -> Held:
        return aligned_zeros(*shape)

    def put(self, array: Floats) -> Held:
        """The array in this space, which need not be a copy."""
        return array.astype(np.float32, copy=False)

    def get(self, held: Held) -> Floats:
        """The array as NumPy's, which need not be a copy."""
        return np.asarray(held)

    def blocks(self, task: Callable[[slice], _Out], count: int, width: int) -> list[_Out]:
        """The results of a task on blocks of so many lines."""
        return self.workers.blocks(task, count, width)

    def total(self, task: Callable[[slice], Doubles], count: int, width: int) -> Doubles:
        """The sum of those results."""
        return reduce(np.add, self.blocks(task, count, width))

    def inner(self, first: Held, second: Held) -> Doubles:
        """``first.T @ second``, for a block of each."""
        return np.asarray(first.T @ second, np.float64)

    def add_outer(self, matrices: Held, vectors: Held, weight: float) -> None:
        """Add ``weight * x x'`` to each line's matrix, where x is its vector."""
        each_alone = Groups(np.arange(len(vectors) + 1), np.arange(len(vectors), dtype=np.int32))
        add_outer_products(each_alone, vectors, weight, matrices, self.workers)
