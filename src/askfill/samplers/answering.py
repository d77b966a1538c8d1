"""Who answers what: the chance that a row has an answer for a column, learned from the pattern.

Rows fall into classes, and each class answers each column with a chance of its own: a mixture of
Bernoulli distributions, fitted by expectation maximisation.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from askfill.core.arrays import Doubles, Flags, Floats, Ints, Positions
from askfill.core.cells import Cells, Measured, Shape
from askfill.core.threads import blocks
from askfill.samplers.pools import in_rows

_MOST_CLASSES, _ROWS_PER_CLASS, _STEPS = 24, 25, 15
# A class's chances are drawn toward those of all rows, as if by this many rows.
_SMOOTHING = 4.0
# A row's cells are far from independent, so they count as no more than this many.
_EVIDENCE = 40.0


@dataclass(frozen=True, eq=False)
class Answering:
    """`chances` is columns x classes, with a last line for any later column."""

    shares: Doubles
    chances: Doubles
    counts: Ints  # how many answers each row had

    @classmethod
    def learn(cls, measured: Measured, seed: int) -> Answering:
        rows, cols = measured.shape
        pattern = _pattern(measured.cells, (rows, cols + 1))
        counts = np.diff(pattern.indptr).astype(np.int64)
        pattern = pattern[np.flatnonzero(counts)]
        size = pattern.shape[0]
        classes = min(max(size // _ROWS_PER_CLASS, 1), _MOST_CLASSES)
        overall = (pattern.sum(axis=0)[:, None] + 0.5) / (size + 1)
        members = np.random.default_rng(seed).dirichlet(np.full(classes, 0.1), size)
        for _ in range(_STEPS):
            totals = members.sum(axis=0)
            chances = (pattern.T @ members + _SMOOTHING * overall) / (totals + _SMOOTHING)
            model = cls((totals + 1) / (size + classes), chances, counts)
            members = model._classes(pattern, None, np.ones(size, bool))
        return model

    def popularity(self, count: int) -> Doubles:
        """How often each of `count` columns is answered, against the average one."""
        overall = self._overall.take(np.arange(count), mode="clip")
        return np.asarray(overall / overall.mean())

    def given(self, measured: Cells, declined: Cells) -> Callable[[Cells], Floats]:
        """The chances of some cells, once these have been answered and declined.

        The gaps of a row are taken as cells that it passed over, unless it is new or has declined
        any: then it has only not been asked.
        """

        def chances(cells: Cells) -> Floats:
            rows, places = np.unique(cells.rows, return_inverse=True)
            answered, refused = (self._lines(part, rows) for part in (measured, declined))
            settled = (rows < len(self.counts)) & (np.diff(refused.indptr) == 0)
            settled[settled] = self.counts[rows[settled]] > 0
            classes, found = self._classes(answered, refused, settled), np.empty(len(cells))
            for block in blocks(0, len(cells), len(self.shares)):
                by_class = self.chances.take(cells.cols[block], axis=0, mode="clip")
                found[block] = np.einsum("tk,tk->t", classes[places[block]], by_class)
            return found

        return chances

    def _lines(self, cells: Cells, rows: Positions) -> sparse.csr_array:
        cells = in_rows(cells, rows)
        lines, cols = (
            np.searchsorted(rows, cells.rows),
            np.minimum(cells.cols, len(self.chances) - 1),
        )
        return _pattern(Cells(lines.astype(np.int32), cols), (len(rows), len(self.chances)))

    def _classes(
        self, answered: sparse.csr_array, declined: sparse.csr_array | None, settled: Flags
    ) -> Doubles:
        """Each row's chance of being in each class."""
        yes, no = self._logs
        evidence, counts = answered @ yes, np.diff(answered.indptr)
        evidence += settled[:, None] * (no.sum(axis=0) - answered @ no)
        if declined is not None:
            evidence += declined @ no
        weights = np.minimum(_EVIDENCE / np.maximum(counts, 1), 1)[:, None]
        return np.asarray(softmax(np.log(self.shares) + weights * evidence, axis=1))

    @cached_property
    def _overall(self) -> Doubles:
        return self.chances @ self.shares

    @cached_property
    def _logs(self) -> tuple[Doubles, Doubles]:
        return np.log(self.chances), np.log1p(-self.chances)


def _pattern(cells: Cells, shape: Shape) -> sparse.csr_array:
    starts, cols = cells.by_row(shape[0])
    return sparse.csr_array((np.ones(len(cols)), cols, starts), shape)
