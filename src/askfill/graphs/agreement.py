"""G2: a graph between the rows, or the columns, whose measured values agree."""

import math

import numpy as np
from scipy import sparse

from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.cells import Measured
from askfill.core.errors import InputError
from askfill.core.kernels import kernel
from askfill.core.threads import Workers
from askfill.data.graph import undirected

MAX_EDGES = 20_000_000
LEAST_OVERLAP = 3
# Partners that a node compares itself with, for each one that it keeps.
_SHORTLIST = 5
_USUAL_K = 10


def observation_graph(
    measured: Measured,
    axis: int,
    *,
    k: int | None = _USUAL_K,
    gamma: float | None = None,
    threshold: float | None = None,
    min_overlap: int | None = None,
    workers: Workers,
) -> sparse.csr_array:
    """The weights between rows (axis 0) or columns (1), as `from_observations` defines them."""
    size = measured.shape[axis]
    if not len(measured):
        return sparse.csr_array((size, size))
    # A power of two changes no digit, and keeps the squares within range.
    unit = math.ldexp(1, math.frexp(np.abs(measured.means).max())[1] - 1)
    values = measured.means / unit
    grain = 1e-9 * (float(values.std()) or 1)
    cells = measured.cells
    by_row = *cells.by_row(measured.shape[0]), values
    col_groups, order = cells.by_col(measured.shape[1])
    by_col = *col_groups, values[order]
    own, other = (by_col, by_row) if axis else (by_row, by_col)
    reach = math.inf if threshold is None else threshold / unit + grain
    partners = [np.empty(0, np.int32)] * size
    distances = [np.empty(0)] * size
    kept_by_share: dict[int, int] = {}

    def link(start: int, stop: int) -> None:
        sums, met = np.zeros((size, 2)), np.empty(size + 1, np.int32)
        overlaps, apart = np.empty(size, np.int32), np.empty(size)
        for node in range(start, stop):
            least = min_overlap or LEAST_OVERLAP
            count = _compare(node, *own, *other, least, sums, met, overlaps, apart)
            if not count:
                continue
            keep = apart[:count] <= reach
            if min_overlap is None:
                keep &= _among_least(-overlaps[:count], _SHORTLIST * (k or _USUAL_K))
            kept = np.flatnonzero(keep)
            if k is not None and len(kept) > k:
                # Rounded, so that ties are the same in any unit.
                rounded = np.rint(apart[kept] / grain)
                close = _among_least(rounded, k)
                kept, rounded = kept[close], rounded[close]
                # Ties go to more overlap, then to the nodes just after this one, to make no hubs.
                kept = kept[np.lexsort(((met[kept] - node) % size, -overlaps[kept], rounded))[:k]]
            partners[node], distances[node] = met[kept], apart[kept]
            kept_by_share[start] = kept_by_share.get(start, 0) + len(kept)
            if sum(kept_by_share.copy().values()) > 2 * MAX_EDGES:
                raise InputError(
                    f"The graph would have more than {MAX_EDGES:,} edges. "
                    "Give a small k, a lower threshold or a higher min_overlap."
                )

    visits = np.concatenate([[0], np.cumsum(np.diff(other[0])[own[1]])])
    workers.balanced(link, visits[own[0]])
    sources = np.repeat(np.arange(size, dtype=np.int32), list(map(len, partners)))
    if not len(sources):
        return sparse.csr_array((size, size))
    excess = np.concatenate(distances)
    excess -= excess.min()
    if gamma is None:
        width = max(math.sqrt(np.mean(excess**2)), 1e3 * grain)
    else:
        width = math.sqrt(gamma) / unit
    with np.errstate(over="ignore"):
        weights = np.exp(-((excess / width) ** 2))
    return undirected(size, sources, np.concatenate(partners), weights)


def _among_least(scores: Floats | Positions, count: int) -> Flags:
    """Which scores are among the `count` least, or tie with one that is."""
    last = min(count, len(scores)) - 1
    return np.asarray(scores <= np.partition(scores, last)[last])


@kernel
def _compare(
    node: int,
    starts: Ints,
    places: Positions,
    values: Floats,
    place_starts: Ints,
    place_nodes: Positions,
    place_values: Floats,
    min_overlap: int,
    sums: Floats,
    met: Positions,
    overlaps: Positions,
    distances: Floats,
) -> int:
    """List the nodes that share `min_overlap` places with `node`, and return their number.

    `sums` holds each node's overlap and sum of squares meanwhile; it starts and ends as zeros.
    """
    # Unsigned indices spare the inner loop numba's test for negative ones.
    seen = np.uint64(0)
    for s in range(starts[node], starts[node + 1]):
        own, first, last = values[s], place_starts[places[s]], place_starts[places[s] + 1]
        others, theirs = place_nodes[first:last], place_values[first:last]
        for t in range(len(others)):
            j = np.uint32(others[t])
            overlap, squares = sums[j, 0], sums[j, 1]
            sums[j, 0], sums[j, 1] = overlap + 1, squares + (own - theirs[t]) ** 2
            met[seen] = j
            seen += np.uint64(overlap == 0)
    count = 0
    for other in met[:seen]:
        if other != node and sums[other, 0] >= min_overlap:
            met[count], overlaps[count] = other, sums[other, 0]
            distances[count] = math.sqrt(sums[other, 1] / sums[other, 0])
            count += 1
        sums[other, 0], sums[other, 1] = 0, 0
    return count
