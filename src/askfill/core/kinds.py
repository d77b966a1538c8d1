"""The kinds of value that a table may hold."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from askfill.core.arrays import Floats
from askfill.core.errors import InputError

Kind = Literal["number", "ordinal", "binary"]


def is_binary(values: Floats) -> bool:
    """Whether there are values, and they are all 0 or 1, or all -1 or +1. Right is positive.

    >>> [is_binary(np.array(values)) for values in ([0, 1], [-1, 1], [1, 1], [1, 2], [-1, 0, 1])]
    [True, True, True, False, False]
    """
    if not len(values) or abs(values[0]) > 1:
        return False
    wrong = values[values != 1]
    return not len(wrong) or bool(wrong[0] in (0, -1) and (wrong == wrong[0]).all())


def check_binary(values: Floats, place: Callable[[int], str], wrong: float | None = None) -> None:
    """Refuse the first value that is neither 1 nor `wrong`: by default, the first 0 or -1."""
    others = np.flatnonzero(values != 1)
    if wrong is None:
        wrong = next((value for value in values[others[:1]] if value in (0, -1)), 0)
    for line in others[values[others] != wrong][:1]:
        raise InputError(
            f"{place(int(line))}: {values[line]:g} is neither right (1) nor wrong ({wrong:g}). "
            'Correct it, or do not declare the kind "binary".'
        )
