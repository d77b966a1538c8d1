"""The half-sweep of `askfill.bayes.gibbs.sweep` as two Triton kernels, for NVIDIA's GPUs.

The first gathers a piece's lines straight into the matrix units. The second solves a row in
registers. Only each piece's G passes through memory.
"""

import math

import triton
import triton.language as tl
from torch import Tensor

from askfill.bayes.gibbs.backends.device.pieces import Batch, Observed
from askfill.bayes.gibbs.sweep import ROUNDING

PIECE = 2048
# By the side of the square that holds a G. `step` cells are gathered at a time.
_SUMMING = {
    16: {"step": 32, "num_warps": 1},
    32: {"step": 32, "num_warps": 1},
    64: {"step": 32, "num_warps": 4},
}
_SOLVING = {16: {"num_warps": 1}, 32: {"num_warps": 1}, 64: {"num_warps": 4}}


def numbers_per_piece(width: int) -> int:
    return width * width


def draw(
    cells: Observed,
    batch: Batch,
    design: Tensor,
    given: tuple[Tensor, ...],
    relaxation: float,
    results: tuple[Tensor, ...],
) -> None:
    """As `askfill.bayes.gibbs.backends.device.plain.draw`."""
    size, width = len(given[0]), design.shape[1]
    tile = max(triton.next_power_of_2(width), 16)
    shape = {"size": size, "width": width, "tile": tile}
    grams = design.new_empty(len(batch.edges) - 1, width, width)
    pieces, rows = (len(grams),), (len(batch.firsts) - 1,)
    weighted, inverting = len(cells.weights) > 0, len(results[-1]) > 0
    _sum_pieces[pieces](*cells, batch.edges, design, grams, weighted, **shape, **_SUMMING[tile])
    shares = relaxation, math.sqrt(1 - relaxation**2), ROUNDING
    _solve_rows[rows](
        batch.firsts, grams, *given, *results, *shares, inverting, **shape, **_SOLVING[tile]
    )


@triton.jit(do_not_specialize=["size"])
def _sum_pieces(
    partners: tl.tensor,
    values: tl.tensor,
    weights: tl.tensor,
    edges: tl.tensor,
    design: tl.tensor,
    grams: tl.tensor,
    weighted: tl.constexpr,
    size: tl.tensor,
    width: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    piece, k = tl.program_id(0).to(tl.int64), tl.arange(0, tile)
    start, stop = tl.load(edges + piece), tl.load(edges + piece + 1)
    half = tl.zeros((tile, tile), tl.float32)
    for first in range(0, (stop - start).to(tl.int32), step):
        at = start + first + tl.arange(0, step)
        inside = at < stop
        line = design + tl.load(partners + at, inside, 0).to(tl.int64) * width
        x = tl.load(line[:, None] + k, inside[:, None] & (k < width), 0.0)
        target = tl.load(line, inside, 0.0) * tl.load(values + at, inside, 0.0)
        x += tl.where(k == size, target[:, None], 0.0)
        if weighted:
            x *= tl.load(weights + at, inside, 0.0)[:, None]
        # The matrix units keep 11 bits of a number, so x goes in as high + low. Half of G, added
        # to its transpose, has all the terms but low' low, which rounding loses anyway.
        high = ((x.to(tl.int32, bitcast=True) + 0x1000) & -0x2000).to(tl.float32, bitcast=True)
        # Their sums are cut off, not rounded, so they get only short ones.
        half += tl.dot(high.T, 0.5 * high, tl.dot(high.T, x - high))
    square = (k[:, None] < width) & (k < width)
    tl.store(grams + (piece * width + k[:, None]) * width + k, half + half.T, square)


# A batch's slices start anywhere, and Triton would compile again for each new alignment.
@triton.jit(do_not_specialize=["size", "noise", "tightness", "prior_means", "errors"])
def _solve_rows(
    firsts: tl.tensor,
    grams: tl.tensor,
    prior: tl.tensor,
    noise: tl.tensor,
    tightness: tl.tensor,
    prior_means: tl.tensor,
    normals: tl.tensor,
    draws: tl.tensor,
    means: tl.tensor,
    errors: tl.tensor,
    covariances: tl.tensor,
    lean: tl.tensor,
    fresh: tl.tensor,
    rounding: tl.constexpr,
    inverting: tl.constexpr,
    size: tl.tensor,
    width: tl.constexpr,
    tile: tl.constexpr,
) -> None:
    row, k = tl.program_id(0).to(tl.int64), tl.arange(0, tile)
    i, used = k[:, None], k < size
    gram = tl.zeros((tile, tile), tl.float32)
    for piece in range(tl.load(firsts + row), tl.load(firsts + row + 1)):
        gram += tl.load(grams + (piece * width + i) * width + k, (i < width) & (k < width), 0.0)
    gram = tl.where(i == k, gram * (1 + rounding), gram)

    # A, with P m + t X'y as its next row and column.
    known = tl.load(tightness + row) * tl.load(prior + i * size + k, (i < size) & used, 0.0)
    pull = tl.sum(known * tl.load(prior_means + row * size + k, used, 0.0), 1)
    matrix = known + tl.load(noise + row) * gram + tl.where(k == size, pull[:, None], 0.0)
    pivots = rounding * tl.sum(tl.where(i == k, matrix, 0.0), 0)
    # Elimination leaves the inverse of the unit lower factor below the diagonal. Its last row is
    # minus the mean, and the others, over the roots of the pivots, are L^-1.
    for j in range(size):
        line = tl.sum(tl.where(i == j, matrix, 0.0), 0)
        pivot = tl.sum(tl.where(k == j, tl.maximum(line, pivots), 0.0))
        pivots = tl.where(k == j, pivot, pivots)
        shares = tl.where(k > j, line / pivot, 0.0)
        matrix = tl.where(k == j, 0.0, matrix) - shares[:, None] * tl.where(k == j, 1.0, line)
    mean = -tl.sum(tl.where(i == size, matrix, 0.0), 0)
    inverse = tl.where(i > k, matrix, tl.where(i == k, 1.0, 0.0))
    inverse = tl.where(i < size, inverse * tl.rsqrt(tl.where(used, pivots, 1.0))[:, None], 0.0)

    spread = tl.sum(inverse * tl.load(normals + row * size + k, used, 0.0)[:, None], 0)
    new = mean + lean * (mean - tl.load(draws + row * width + k, used, 0.0)) + fresh * spread
    tl.debug_barrier()  # every warp has read the last draw
    tl.store(draws + row * width + k, new, used)
    tl.store(means + row * width + k, mean, used)
    misfit = tl.where(used, -new, tl.where(k == size, 1.0, 0.0))
    tl.store(errors + row, tl.sum(tl.sum(gram * misfit[:, None], 0) * misfit))
    if inverting:
        at, inside = covariances + (row * width + i) * width + k, (i < size) & used
        product = tl.dot(inverse.T, inverse, input_precision="tf32x3")
        tl.store(at, tl.load(at, inside) + product, inside)
