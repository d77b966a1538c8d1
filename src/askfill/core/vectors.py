"""Passes over long vectors, shared among threads in blocks that no thread count changes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from askfill.core.arrays import Floats
from askfill.core.threads import CACHED, Workers


def in_blocks(
    workers: Workers, task: Callable[..., Any], vectors: tuple[Floats, ...], *numbers: Any
) -> Any:
    """The sum of ``task(*blocks, *numbers)`` over the vectors' blocks, if it returns any."""
    if len(vectors[0]) <= CACHED:
        return task(*vectors, *numbers)
    results = workers.blocks(
        lambda part: task(*(vector[part] for vector in vectors), *numbers), len(vectors[0])
    )
    return None if results[0] is None else np.sum(results, axis=0)


def dot(workers: Workers, left: Floats, right: Floats) -> float:
    return float(in_blocks(workers, np.dot, (left, right)))
