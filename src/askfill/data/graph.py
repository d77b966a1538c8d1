"""Undirected graphs on a table's rows or columns, from edge tables and adjacency matrices."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from askfill.core.arrays import Floats, Positions
from askfill.core.cells import in_cell_order
from askfill.core.errors import InputError
from askfill.core.sparse import Groups
from askfill.data.formats.matrices import Matrix
from askfill.data.formats.memory import array_table
from askfill.data.formats.sources import open_source
from askfill.data.frames import frame_of
from askfill.data.ids import Ids
from askfill.data.layouts.graph_edges import WEIGHT_REMEDY, ends_in_index, read_edges
from askfill.data.wording import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph with positive weights.

    Attributes
    ----------
    ids
        Every node, those without an edge included.
    adjacency
        The weights: symmetric, in double precision, with sorted indices, no diagonal and no
        stored zeros.
    source
        What messages call the graph.
    """

    ids: Ids
    adjacency: sparse.csr_array
    source: str = "the graph"

    def to_frame(self) -> pd.DataFrame:
        """One line per edge: `source, target, weight`."""
        sources, targets = self._sources(), self.adjacency.indices
        (once,) = (sources < targets).nonzero()
        ends = {"source": self.ids.column(sources[once]), "target": self.ids.column(targets[once])}
        return frame_of(ends | {"weight": self.adjacency.data[once]})

    def among(self, ids: Ids) -> sparse.csr_array:
        """The adjacency by the positions of other ids, which include these. Not to be changed."""
        if (placed := self._last.get(ids)) is None:
            at, shape = ids.positions(self.ids), (len(ids), len(ids))
            ends = at[self._sources()], at[self.adjacency.indices]
            self._last.clear()
            placed = self._last[ids] = _matrix(*in_cell_order(shape, *ends, self.adjacency.data))
        return placed

    @cached_property
    def _last(self) -> dict[Ids, sparse.csr_array]:
        """A fit asks twice: for its side information, and for its Laplacian."""
        return {}

    def _sources(self) -> Positions:
        starts = self.adjacency.indptr
        return np.arange(len(self.ids), dtype=np.int32).repeat(starts[1:] - starts[:-1])


class _Merged(NamedTuple):
    """Some arcs made symmetric, with the largest weight for each pair.

    `conflicts` says whether a pair had two weights, and `arcs` counts the distinct ones given.
    """

    adjacency: sparse.csr_array
    conflicts: bool
    arcs: int


def read_graph(source: Any) -> Graph:
    """Read and check a graph.

    Parameters
    ----------
    source
        A file or a frame of `source, target[, weight]`, a list of such
        tuples, a square SciPy sparse matrix or NumPy array whose ids are its positions, or a
        `Graph`. A directed graph is made symmetric by the larger weight, with a notice.

    Examples
    --------
    >>> read_graph([("ann", "bob", 2), ("bob", "ann", 2), ("cy", "cy", 1)]).to_frame()
      source target  weight
    0    ann    bob     2.0
    """
    if isinstance(source, Graph):
        return source
    opened = open_source(source, "the frame", ends_in_index(source))
    if isinstance(opened, Matrix):
        return _read_matrix(opened)
    ids, sources, targets, weights, name = read_edges(source if opened is None else opened)
    adjacency, conflicts, arcs = _merged(len(ids), sources, targets, weights)
    # A table may give every edge once or every edge twice; anything between is directed.
    if conflicts:
        _announce_symmetry(name, "gives some pairs two different weights")
    elif adjacency.nnz // 2 < arcs < adjacency.nnz:
        one_way = counted(adjacency.nnz - arcs, "edge")
        _announce_symmetry(name, f"lists {one_way} in one direction and the others in both")
    return Graph(ids, adjacency, name)


def undirected(
    size: int, sources: Positions, targets: Positions, weights: Floats
) -> sparse.csr_array:
    """The adjacency matrix in which each pair of nodes has the largest weight given for it."""
    return _merged(size, sources, targets, weights).adjacency


def _merged(size: int, sources: Positions, targets: Positions, weights: Floats) -> _Merged:
    (lines,) = (sources != targets).nonzero()
    sources, targets = sources[lines], targets[lines]
    rows = np.concatenate([sources, targets], dtype=np.int32)
    cols = np.concatenate([targets, sources], dtype=np.int32)
    # The line of an arc that is turned round counts from the end.
    lines = np.concatenate([lines, lines - len(weights)])
    by_row, lines = in_cell_order((size, size), rows, cols, lines)
    rows, cols, weights = by_row.owners(), by_row.partners, np.asarray(weights, float)[lines]
    (repeats,) = ((cols[1:] == cols[:-1]) & (rows[1:] == rows[:-1])).nonzero()
    kept, given = weights > 0, (weights > 0) & (lines >= 0)
    if conflicts := bool((weights[repeats] != weights[repeats + 1]).any()):
        firsts = np.delete(np.arange(len(rows)), repeats + 1)
        weights[firsts] = np.maximum.reduceat(weights, firsts)
        kept, given[firsts] = weights > 0, np.maximum.reduceat(given, firsts)
    kept[repeats + 1] = False  # a pair's first arc is one that was given, if any is
    if not kept.all():
        (places,) = kept.nonzero()
        by_row, weights = Groups(places.searchsorted(by_row.starts), cols[places]), weights[places]
    return _Merged(_matrix(by_row, weights), conflicts, int(np.count_nonzero(given & kept)))


def _matrix(by_row: Groups, weights: Floats) -> sparse.csr_array:
    starts = by_row.starts.astype(np.int32) if len(weights) < 2**31 else by_row.starts
    return sparse.csr_array((weights, by_row.partners, starts), (len(starts) - 1,) * 2)


def _read_matrix(opened: Matrix) -> Graph:
    name, matrix = opened
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} has shape {matrix.shape}, but a graph's matrix is square. "
            "Pass a square one, or the edges as a frame or a list of tuples."
        )
    size = matrix.shape[0]
    if isinstance(matrix, np.ndarray):
        matrix = array_table(opened).numbers(range(size))
    elif matrix.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers. Give real weights.")
    entries = sparse.csr_array(matrix.astype(np.float64) if size else (0, 0)).tocoo()
    valid = (entries.data >= 0) & np.isfinite(entries.data)
    if not valid.all():
        k = int(valid.argmin())
        raise InputError(
            f"{name}, row {entries.row[k]}, column {entries.col[k]}: "
            f"the weight is {entries.data[k]:g}. {WEIGHT_REMEDY}."
        )
    entries.sum_duplicates()
    adjacency = undirected(size, entries.row, entries.col, entries.data)
    # A similarity matrix is often symmetric only up to rounding.
    if ((adjacency - entries) > 1e-9 * adjacency).nnz:
        _announce_symmetry(name, "is not symmetric")
    return Graph(Ids(pd.RangeIndex(size)), adjacency, name)


def _announce_symmetry(name: str, cause: str) -> None:
    log.warning("%s %s. It was made symmetric, keeping each pair's larger weight.", name, cause)
