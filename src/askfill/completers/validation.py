"""The part of the training data on which a method picks its penalty or its stopping point."""

import numpy as np

from askfill.core.arrays import Flags

_SHARE = 0.1
# More than this would hardly sharpen the choice, and the fit would miss them.
_MOST = 50_000


def held_out(count: int, seed: int) -> Flags:
    """Which of `count` cells to validate on: a random tenth, so none of fewer than ten."""
    held = np.zeros(count, bool)
    size = min(int(count * _SHARE), _MOST)
    held[np.random.default_rng(seed).choice(count, size, replace=False)] = True
    return held
