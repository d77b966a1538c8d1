"""Small compiled pieces that kernels in several files share."""

from typing import Any

import numpy as np

from askfill.core.arrays import Floats, Index, Ints
from askfill.core.kernels import step
from askfill.core.lanes import (
    LANES,
    WIDE,
    load,
    splat,
    spread,
    store,
    total,
    wide_load,
    wide_splat,
    wide_spread,
)

NOT_FIRST = np.array([np.arange(LANES) > 0, np.ones(LANES)], np.float32)
"""A mask without place 0, for a line's first vector and then for its others."""


@step
def dot(first: Floats, i: Index, second: Floats, j: Index) -> float:
    """``first[i] @ second[j]``."""
    product = splat(0)
    for left in range(0, first.shape[1], LANES):
        product += load(first, (i, left)) * load(second, (j, left))
    return np.float64(total(product))


@step
def add_scaled(out: Floats, o: Index, vectors: Floats, j: Index, weight: float) -> None:
    """``out[o] += weight * vectors[j]``."""
    for left in range(0, out.shape[1], LANES):
        store(out, (o, left), load(out, (o, left)) + load(vectors, (j, left)) * splat(weight))


@step
def copy_line(out: Floats, o: Index, vectors: Floats, j: Index) -> None:
    """``out[o] = vectors[j]``."""
    for left in range(0, out.shape[1], LANES):
        store(out, (o, left), load(vectors, (j, left)))


def _matrix_steps(lanes: int, load: Any, splat: Any, spread: Any) -> tuple[Any, Any]:
    """The loops of `times` and `add_outer`, on vectors of so many lanes. All round alike."""

    @step
    def multiply(
        matrices: Floats, i: Index, vectors: Floats, j: Index, out: Floats, o: Index
    ) -> None:
        for left in range(0, vectors.shape[1], lanes):
            even, odd = splat(0), splat(0)
            for top in range(0, vectors.shape[1], lanes):
                for k in range(0, lanes, 2):
                    even += load(matrices, (i, top + k, left)) * spread(vectors, (j, top + k))
                    odd += load(matrices, (i, top + k + 1, left)) * spread(
                        vectors, (j, top + k + 1)
                    )
            store(out, (o, left), even + odd)

    @step
    def add(matrices: Floats, i: Index, vectors: Floats, j: Index, weight: float) -> None:
        for left in range(0, vectors.shape[1], lanes):
            x = load(vectors, (j, left)) * splat(weight)
            for k in range(vectors.shape[1]):
                added = load(matrices, (i, k, left)) + x * spread(vectors, (j, k))
                store(matrices, (i, k, left), added)

    return multiply, add


_multiply, _add = _matrix_steps(LANES, load, splat, spread)
_wide_multiply, _wide_add = _matrix_steps(WIDE, wide_load, wide_splat, wide_spread)


@step
def times(matrices: Floats, i: Index, vectors: Floats, j: Index, out: Floats, o: Index) -> float:
    """``out[o] = matrices[i] @ vectors[j]``; returns that vector's product with ``vectors[j]``."""
    if vectors.shape[1] % WIDE:
        _multiply(matrices, i, vectors, j, out, o)
    else:
        _wide_multiply(matrices, i, vectors, j, out, o)
    return max(dot(out, o, vectors, j), 0.0)


@step
def add_outer(matrices: Floats, i: Index, vectors: Floats, j: Index, weight: float) -> None:
    """``matrices[i] += weight * x x'``, where x is ``vectors[j]``."""
    if vectors.shape[1] % WIDE:
        _add(matrices, i, vectors, j, weight)
    else:
        _wide_add(matrices, i, vectors, j, weight)


@step
def trace_of_product(first: Floats, i: Index, second: Floats, j: Index) -> float:
    """``tr(first[i] @ second[j])`` for covariances, without their first row and column."""
    both = splat(0)
    for left in range(0, first.shape[1], LANES):
        even = splat(0)
        odd = load(first, (i, 1, left)) * load(second, (j, 1, left))
        for k in range(2, first.shape[1], 2):
            even += load(first, (i, k, left)) * load(second, (j, k, left))
            odd += load(first, (i, k + 1, left)) * load(second, (j, k + 1, left))
        both += (even + odd) * load(NOT_FIRST, (min(left, 1), 0))
    return max(np.float64(total(both)), 0.0)


@step
def sink(items: Ints, priorities: Floats, size: int, item: Index, priority: float) -> None:
    """Put an item in place of the highest in a binary heap, and let it sink to its place."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += priorities[min(child + 1, size - 1)] > priorities[child]
        if priorities[child] <= priority:
            break
        items[at], priorities[at] = items[child], priorities[child]
        at = child
    items[at], priorities[at] = item, priority
