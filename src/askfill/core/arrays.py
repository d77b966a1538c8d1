"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Positions: TypeAlias = NDArray[np.int32]
"""Row or column numbers, counted from 0."""

Ints: TypeAlias = NDArray[np.int64]
Index: TypeAlias = int | np.int64
"""A kernel passes a constant as `np.int64`, or numba compiles the callee again for each one."""

Flags: TypeAlias = NDArray[np.bool_]

Doubles: TypeAlias = NDArray[np.float64]

Floats: TypeAlias = NDArray[np.floating[Any]]
"""Double precision for the user's values; single for whatever a vector kernel reads."""
