"""The measurements of a table with levels, cell by cell, as the chain needs them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from askfill.bayes.latents import Brackets, Scores
from askfill.bayes.levels import Levels
from askfill.core.arrays import Ints, Positions
from askfill.core.cells import Cells, Measured
from askfill.core.sparse import group
from askfill.data.observations import Observations

# The cuts are moved by a fresh sample of this size at each sweep.
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Ratings:
    """Each measurement's level, and where each cell's begin (empty without replicates)."""

    levels: Levels
    starts: Ints
    codes: Positions

    @classmethod
    def of(cls, levels: Levels, data: Observations, measured: Measured) -> tuple[Ratings, Measured]:
        """Also returns the cells with a first guess at their latent values."""
        centres = levels.centres()
        if not measured.has_replicates:
            codes = levels.codes(measured.means)
            return cls(levels, np.zeros(0, np.int64), codes), replace(
                measured, means=centres[codes]
            )
        codes, cells = levels.codes(data.values), measured.cells.find(data.rows, data.cols)
        by_cell, _ = group(cells.astype(np.int32), codes, len(measured))
        return cls(levels, *by_cell), Measured.merge(
            data.shape, data.rows, data.cols, centres[codes]
        )

    @property
    def brackets(self) -> Brackets:
        edges = self.levels.edges
        return Brackets(self.starts, self.codes, edges[:-1], edges[1:])

    def with_better_cuts(self, cells: Cells, scores: Scores, rng: np.random.Generator) -> Ratings:
        if len(self.levels.cuts) < 3:  # then only their shift and scale could change
            return self
        at = (
            np.arange(len(cells))
            if len(cells) <= _SAMPLE
            else np.sort(rng.integers(len(cells), size=_SAMPLE))
        )
        i, j = cells.rows[at], cells.cols[at]
        means = np.einsum("nk,nk->n", scores.rows.take(i, axis=0), scores.cols.take(j, axis=0))
        means += scores.offsets[at] if len(scores.offsets) else 0
        spreads = (
            scores.row_spreads[i] * scores.col_spreads[j] * np.sqrt(scores.shared + scores.scatter)
        )
        codes = self.codes[self.starts[at] if len(self.starts) else at]
        return replace(self, levels=self.levels.refined(codes, means, spreads))
