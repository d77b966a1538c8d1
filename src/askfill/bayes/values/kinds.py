"""Which likelihood a table's values call for."""

import logging

import numpy as np
import pandas as pd

from askfill.bayes.values.levels import Levels
from askfill.core.arrays import Floats, Ints
from askfill.core.errors import InputError
from askfill.core.kinds import Kind, check_binary, is_binary
from askfill.data.observations import Observations

log = logging.getLogger(__name__)

_SAMPLE = 20_000
# A rating scale has at most this many levels, each used this many times on average, and its longest
# step is at most this many of its shortest.
_MOST_LEVELS, _USES, _UNEVEN = 12, 4, 4
MOST_DECLARED = 201
# Unless an end of the scale has this share of the ratings, Gaussian noise predicts as well, sooner.
_CROWDED = 0.25


def sample_of(values: Floats) -> Floats:
    return values[sampled_lines(len(values))]


def sampled_lines(count: int) -> Ints:
    # At random, since a fixed stride could keep to one column of a full table.
    rng = np.random.default_rng(0)
    return np.arange(count) if count <= _SAMPLE else rng.integers(count, size=_SAMPLE)


def is_rating_scale(sample: Floats) -> bool:
    return _is_scale(np.unique(sample), len(sample))


def binary_levels(data: Observations, kind: Kind | None) -> Levels | None:
    """The levels of right/wrong answers, or None if the values are something else."""
    if kind == "binary":
        check_binary(data.values, data.place)
    elif kind is not None or not is_binary(data.values):
        return None
    else:
        log.info("The values are taken as right/wrong answers: estimates are chances of right.")
    return Levels.of(np.array([min(data.values.min(), 0), 1]), data.values, binary=True)


def rating_levels(data: Observations, declared: bool) -> Levels | None:
    """The levels of a rating scale, or None if the values are as well taken as numbers."""
    levels, uses = np.unique(sample_of(data.values), return_counts=True)
    may_be_crowded = max(uses[0], uses[-1]) > 0.9 * _CROWDED * uses.sum()
    if not (declared or (may_be_crowded and _is_scale(levels, len(data)))):
        return None
    levels = np.sort(pd.unique(data.values))  # with those too rare for the sample
    if declared and len(levels) > MOST_DECLARED:
        raise InputError(
            f"{data.source} has {len(levels):,} different values, and a rating scale may have "
            f'{MOST_DECLARED}. Round them, or use the kind "number".'
        )
    if len(levels) < 2 or not (declared or _is_scale(levels, len(data))):
        return None
    at_an_end = max(np.mean(data.values == levels[0]), np.mean(data.values == levels[-1]))
    if not declared:
        if at_an_end < _CROWDED:
            return None
        log.info("The values are taken as ratings on a scale of %d levels.", len(levels))
    return Levels.of(levels.astype(float), data.values, binary=False)


def _is_scale(levels: Floats, count: int) -> bool:
    steps = np.diff(levels)
    few = len(steps) < min(_MOST_LEVELS, count / _USES)
    return bool(few and steps.max(initial=0) <= _UNEVEN * steps.min(initial=np.inf))
