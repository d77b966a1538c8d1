"""A completion held as two factors, and the standardised cells that such methods fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from askfill.completers.completion import grid_of
from askfill.core.arrays import Doubles, Flags, Floats, Positions
from askfill.core.cells import Measured, Shape
from askfill.core.kernels import aligned_zeros, summing_kernel
from askfill.core.lanes import padded
from askfill.core.threads import Workers

Link = Literal["logistic", "probit"]

MOST_RANK = 500

# So many values on an end of their range show that it is a limit, like the top of a rating scale.
_PILE = 4
# Rounding to this gives a scaled or shifted table the very same numbers, and so the same choices.
_GRAIN = 2.0**-24


class Scale(NamedTuple):
    """``value = shift + spread * score``, kept from `least` to `most`."""

    shift: float = 0.0
    spread: float = 1.0
    least: float = -np.inf
    most: float = np.inf


class Sample(NamedTuple):
    """Values with mean 0 and variance 1, or all 0, and the scale that restores them."""

    shape: Shape
    rows: Positions
    cols: Positions
    values: Doubles
    scale: Scale

    @classmethod
    def of(cls, shape: Shape, rows: Positions, cols: Positions, values: Floats) -> Sample:
        least, most = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if least == most:
            return cls(shape, rows, cols, np.zeros(len(values)), Scale(least))
        size = max(most, -least)
        scores = np.divide(values, size, dtype=float)  # so that no square overflows or vanishes
        centre = float(scores.mean())
        scores -= centre
        spread = float(np.sqrt(np.einsum("i,i", scores, scores) / len(scores)))
        scores /= spread * _GRAIN
        np.rint(scores, out=scores)
        scores *= _GRAIN
        scale = Scale(
            size * centre,
            size * spread,
            least if np.count_nonzero(values == least) >= _PILE else -np.inf,
            most if np.count_nonzero(values == most) >= _PILE else np.inf,
        )
        return cls(shape, rows, cols, scores, scale)

    @classmethod
    def of_cells(cls, measured: Measured) -> Sample:
        """Each cell once, at the mean of its replicates, in order of row and then column."""
        return cls.of(measured.shape, measured.cells.rows, measured.cells.cols, measured.means)

    def where(self, keep: Flags) -> Sample:
        lines = np.flatnonzero(keep)
        return self._replace(
            rows=self.rows[lines], cols=self.cols[lines], values=self.values[lines]
        )

    def residuals(self, left: Floats, right: Floats, workers: Workers) -> Doubles:
        scores = _cell_scores(left, right, self.rows, self.cols, workers)
        return np.subtract(self.values, scores, out=scores)

    def flat(self) -> FactorCompletion:
        """The mean in every cell: all that can be said when no two values differ."""
        rows, cols = self.shape
        return FactorCompletion.of(np.zeros((rows, 0)), np.zeros((cols, 0)), self.scale)


@dataclass(frozen=True, eq=False)
class FactorCompletion:
    """A cell's score is its line of `left` times its line of `right`.

    Each factor has a last, extra line, which serves every id beyond the table. The estimate is the
    score on `scale`, and then through any `link`.
    """

    left: Doubles
    right: Doubles
    scale: Scale
    link: Link | None = None

    @classmethod
    def of(
        cls,
        left: Floats,
        right: Floats,
        scale: Scale,
        unknown: tuple[Floats, Floats] | None = None,
        link: Link | None = None,
    ) -> FactorCompletion:
        """From a line for each id, and the two extra lines, which are zero by default."""
        row, col = np.zeros((2, left.shape[1])) if unknown is None else unknown
        sides = np.vstack([left, row]), np.vstack([right, col])
        return cls(sides[0].astype(float, "C"), sides[1].astype(float, "C"), scale, link)

    def predict(
        self, rows: Positions, cols: Positions, level: float, workers: Workers
    ) -> dict[str, Floats]:
        rows, cols = np.minimum(rows, len(self.left) - 1), np.minimum(cols, len(self.right) - 1)
        scores = _cell_scores(self.left, self.right, rows, cols, workers)
        return {"estimate": self._estimates(scores)}

    def grid(self, shape: Shape, workers: Workers) -> Floats:
        scores = self.scorer(shape[1])
        return grid_of(lambda rows: self._estimates(scores(rows)), shape, shape[1], workers)

    def scorer(self, col_count: int) -> Callable[[Positions], Floats]:
        right = self.right.take(np.arange(col_count), axis=0, mode="clip")
        return lambda rows: self.left.take(rows, axis=0, mode="clip") @ right.T

    def _estimates(self, scores: Floats) -> Floats:
        """Written over the scores."""
        shift, spread, least, most = self.scale
        scores *= spread
        scores += shift
        np.clip(scores, least, most, out=scores)
        if self.link is not None:
            (special.expit if self.link == "logistic" else special.ndtr)(scores, out=scores)
        return scores


def in_lanes(lines: Floats) -> Floats:
    """A copy that vector kernels can read: aligned, and padded with zeros to whole lanes."""
    lanes = aligned_zeros(len(lines), padded(lines.shape[1]), dtype=lines.dtype)
    lanes[:, : lines.shape[1]] = lines
    return lanes


def _cell_scores(
    left: Floats, right: Floats, rows: Positions, cols: Positions, workers: Workers
) -> Doubles:
    """``(left @ right.T)[rows, cols]``, without the other cells."""
    scores, factors = np.empty(len(rows)), map(np.ascontiguousarray, (left, right))
    workers.each(_multiply_lines, len(rows), 40 + 4 * left.shape[1], *factors, rows, cols, scores)
    return scores


@summing_kernel
def _multiply_lines(
    start: int,
    stop: int,
    left: Floats,
    right: Floats,
    rows: Positions,
    cols: Positions,
    scores: Doubles,
) -> None:
    for t in range(np.uint64(start), np.uint64(stop)):
        i, j, score = np.uint32(rows[t]), np.uint32(cols[t]), 0.0
        for k in range(left.shape[1]):
            score += left[i, k] * right[j, k]
        scores[t] = score
