"""The kinds of value that a table may hold."""

from typing import Literal

import numpy as np

from askfill.core.arrays import Floats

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
