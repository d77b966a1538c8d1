"""How an average of cells depends on what its cells share.

The cells of a row share its vector and its strengths in the groups, and those of a column share its
vector. To first order, the error of an average is therefore

    aim . (the vector's error)  +  sum of load_g * (strength g's error)  +  an independent rest

The posterior holds the variance v of a strength given the row's vector. Answers pin down only the
sum of the two, so a vector that puts a group's typical cell too high by 1 has made the strength too
low by about ``1 - v / prior``. That much of each load comes off the aim.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfill.bayes.uses.excerpt import Excerpt
from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.kernels import aligned_zeros, kernel
from askfill.core.sparse import sums_by
from askfill.core.steps import add_scaled, dot, times
from askfill.core.threads import Workers

ROWS, COLS = 0, 1

# An array, and the places of some of its lines.
_Chosen = tuple[Floats, Positions]


class Terms(NamedTuple):
    """The cells that some averages are made of, or a sample of them.

    A cell belongs to the average `owners`, with the share `weights`, and it stands for `multiples`
    cells like it. `lines` is each average's row or column.
    """

    rows: Positions
    cols: Positions
    owners: Ints
    weights: Floats
    multiples: Floats
    lines: Positions


@dataclass(frozen=True, eq=False)
class Sums:
    """Weighted sums of latent values, each within one of an excerpt's rows or columns.

    `lines` are places. The `loads` are for the `pairs` of a sum and a group, in ascending order.
    """

    excerpt: Excerpt
    side: int
    lines: Positions
    aims: Floats
    pairs: tuple[Ints, Ints]
    loads: Doubles

    @classmethod
    def of(cls, excerpt: Excerpt, side: int, terms: Terms, weights: Floats) -> Sums:
        """The sums of the `terms`' cells with these `weights`."""
        places = excerpt.places(terms.rows, terms.cols)
        lines = np.searchsorted((excerpt.rows, excerpt.cols)[side], terms.lines).astype(np.int32)
        partners, pairs, loads = excerpt.regressors[1 - side], (terms.owners[:0],) * 2, np.zeros(0)
        aims = aligned_zeros(len(lines), partners.shape[1])
        _add_up(terms.owners, places[1 - side], weights, partners, aims)
        if side == ROWS and excerpt.strengths.size:
            cells, groups, shares = excerpt.shares(places[COLS])
            count = len(excerpt.priors)
            keys, numbers = np.unique(terms.owners[cells] * count + groups, return_inverse=True)
            pairs, loads = np.divmod(keys, count), sums_by(numbers, weights[cells] * shares)
            if excerpt.priors.all():
                settled = (
                    1 - excerpt.strengths[lines[pairs[0]], pairs[1]] / excerpt.priors[pairs[1]]
                )
                spread = (loads * np.maximum(settled, 0) / np.bincount(numbers))[numbers]
                _add_up(terms.owners[cells], places[COLS][cells], -spread, partners, aims)
        return cls(excerpt, side, lines, aims, pairs, loads)

    def covariances(self, other: Sums, which: Ints) -> Doubles:
        """Between each sum and the one among the `other` sums of its line that `which` gives."""
        excerpt, (owners, groups) = self.excerpt, self.pairs
        shared = _products(
            (excerpt.covariances[self.side], self.lines),
            (self.aims, np.arange(len(self.aims), dtype=np.int32)),
            (other.aims, which.astype(np.int32)),
            excerpt.workers,
        )
        if len(owners) and len(other.loads):
            count = len(excerpt.priors)
            keys, wanted = other.pairs[0] * count + other.pairs[1], which[owners] * count + groups
            found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            loads = self.loads * other.loads[found] * (keys[found] == wanted)
            strengths = excerpt.strengths[self.lines[owners], groups]
            shared += sums_by(owners, loads * strengths, len(shared))
        return shared


class Errors(NamedTuple):
    """The errors of some averages: what their cells share, and the variance of the rest."""

    shared: Sums
    rest: Doubles

    @property
    def variances(self) -> Doubles:
        return self.shared.covariances(self.shared, np.arange(len(self.rest))) + self.rest


def errors_of(excerpt: Excerpt, side: int, terms: Terms, noisy: bool) -> Errors:
    """The errors of averages of measurements if `noisy`, and else of their expectations."""
    rows, cols = excerpt.places(terms.rows, terms.cols)
    cells = excerpt.responses(rows, cols)
    w, covariances = (excerpt.regressors[ROWS], rows), excerpt.covariances[COLS]
    by_col = _products((covariances, cols), w, w, excerpt.workers) if len(covariances) else 0
    rest = cells.fixed + by_col if side == ROWS else cells.whole - by_col
    rest = np.maximum(rest if noisy else rest - cells.noise, 0)
    weights = terms.weights * cells.slopes
    return Errors(
        Sums.of(excerpt, side, terms, weights * terms.multiples),
        sums_by(terms.owners, weights**2 * terms.multiples * rest, len(terms.lines)),
    )


def _products(matrices: _Chosen, left: _Chosen, right: _Chosen, workers: Workers) -> Doubles:
    """``left' matrix right``, for each three that are chosen."""
    out, width = np.empty(len(matrices[1])), left[0].shape[1]

    def multiply(start: int, stop: int) -> None:
        _bilinear(start, stop, matrices, left, right, aligned_zeros(1, width), out)

    workers.each(multiply, len(out), 2 * width**2)
    return out


@kernel
def _add_up(
    owners: Ints, partners: Positions, weights: Floats, vectors: Floats, sums: Floats
) -> None:
    for t in range(len(owners)):
        add_scaled(sums, owners[t], vectors, np.int64(partners[t]), weights[t])


@kernel
def _bilinear(
    start: int,
    stop: int,
    matrices: _Chosen,
    left: _Chosen,
    right: _Chosen,
    work: Floats,
    out: Doubles,
) -> None:
    first = np.int64(0)
    for t in range(start, stop):
        times(matrices[0], np.int64(matrices[1][t]), left[0], np.int64(left[1][t]), work, first)
        out[t] = dot(work, first, right[0], np.int64(right[1][t]))
