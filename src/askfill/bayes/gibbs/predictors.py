"""Side information as predictors of a row's vector: a few dense numbers, and sparse sources."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from askfill.bayes.gibbs.pattern import Features, bands, orthonormal
from askfill.core.arrays import Flags, Floats, Ints, Positions
from askfill.core.conjugate import conjugate_steps
from askfill.data.side_information import SideInformation

# More numeric features than this are reduced to their leading principal components.
_MOST_NUMBERS = 64
_GRAPH_MODES, _SMOOTHING_STEPS = 24, 24
_RIDGE, _RIDGE_STEPS = 3.0, 12


@dataclass(frozen=True, eq=False)
class Predictors:
    """Every array has a line for each row. Numbers with the same `sources` share a strength."""

    numbers: Floats
    sources: Ints
    members: tuple[sparse.csr_array, ...] = ()
    patterned: int = 0  # how many of the first numbers come from which cells are measured

    @classmethod
    def of(cls, side: SideInformation, rng: np.random.Generator) -> Predictors:
        numbers = side.numbers.astype(np.float32)
        sources = np.arange(numbers.shape[1])
        if len(sources) > _MOST_NUMBERS:
            vectors, values = orthonormal(numbers)
            numbers = _unit_length((vectors * values)[:, :_MOST_NUMBERS])
            sources = bands(numbers.shape[1])
        # A level that only one row has says nothing that the row's own vector does not.
        members = [matrix[:, matrix.sum(axis=0) > 1] for matrix in side.categories]
        if side.groups is not None:
            members.append(side.groups)
        if side.adjacency is not None and side.adjacency.nnz:
            near = _neighbourhoods(side.adjacency)
            members.append(near)
            modes = _smooth_modes(near, rng)
            sources = np.append(sources, sources.max(initial=-1) + 1 + bands(modes.shape[1]))
            numbers = np.hstack([numbers, modes])
        return cls(numbers, sources, tuple(matrix for matrix in members if matrix.nnz))

    @property
    def informed(self) -> Flags:
        """The rows of which something is known."""
        known = np.asarray(self.numbers.any(axis=1))
        for matrix in self.members:
            known |= np.diff(matrix.indptr) > 0
        return known

    def take(self, rows: Ints) -> Predictors:
        """These rows, and then one of which nothing is known."""
        numbers = np.vstack([self.numbers[rows], np.zeros((1, len(self.sources)), np.float32)])
        members = tuple(
            sparse.csr_array(sparse.vstack([matrix[rows], sparse.csr_array((1, matrix.shape[1]))]))
            for matrix in self.members
        )
        return Predictors(numbers, self.sources, members)

    def with_pattern(self, pattern: Features, measured: int) -> Predictors:
        """Add the features of which cells are measured, which only the first rows have.

        The others get those that their side information suggests. Zeros would hide
        whatever part of a feature's effect the pattern has been credited with.
        """
        values = pattern.values.copy()
        if values.size and measured < len(values) - 1:
            values[measured:-1] = self._regress(values[:measured])
        sources = np.append(pattern.sources, pattern.sources.max(initial=-1) + 1 + self.sources)
        return Predictors(np.hstack([values, self.numbers]), sources, self.members, values.shape[1])

    def _regress(self, targets: Floats) -> Floats:
        """Ridge predictions for the rows after those with `targets`, by conjugate gradients."""
        features = sparse.hstack([sparse.csr_array(self.numbers), *self.members], "csr", np.float32)
        known = features[: len(targets)]
        scales = 1 / (known.power(2).sum(axis=0)[:, None] + _RIDGE)
        slope = -(known.T @ targets)
        weights = np.zeros_like(slope)
        steps = conjugate_steps(
            lambda x: known.T @ (known @ x) + _RIDGE * x, lambda x: scales * x, weights, slope
        )
        sum(islice(steps, _RIDGE_STEPS))
        return np.asarray(features[len(targets) : -1] @ weights)


def compact(
    occupied: Flags, side: SideInformation, rng: np.random.Generator
) -> tuple[Positions, Predictors]:
    """Number the rows that have cells, then those that side information tells of.

    Returns every row's slot and then the prior's, and the predictors by slot.
    """
    predictors = Predictors.of(side, rng)
    known = np.append(
        np.flatnonzero(occupied), np.flatnonzero(predictors.informed & ~occupied[:-1])
    )
    slots = np.full(len(occupied), len(known), np.int32)
    slots[known] = np.arange(len(known))
    return slots, predictors.take(known)


def _neighbourhoods(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Each row with its neighbours, at unit length, so that near rows share most features."""
    adjacency = adjacency / adjacency.max()
    near = sparse.csr_array(adjacency + sparse.diags_array(adjacency.max(axis=1).toarray().ravel()))
    near = _divided(near, near.sum(axis=1))
    return _divided(near, np.sqrt(near.power(2).sum(axis=1)))


def _smooth_modes(near: sparse.csr_array, rng: np.random.Generator) -> Floats:
    """Slowly varying functions on the graph, which carry information beyond the neighbours."""
    walk = _divided(near, near.sum(axis=1)).astype(np.float32)
    modes: Floats = rng.standard_normal((near.shape[0], 2 * _GRAPH_MODES), np.float32)
    for _ in range(_SMOOTHING_STEPS):
        modes = walk @ modes
    linked = np.diff(near.indptr) > 0
    modes[linked] -= modes[linked].mean(axis=0)
    vectors, values = orthonormal(modes)
    return _unit_length(
        (vectors * np.sqrt(values))[:, : min(_GRAPH_MODES, np.count_nonzero(values))]
    )


def _unit_length(vectors: Floats) -> Floats:
    """Scaled so that a line's mean squared length is one."""
    return np.asarray(vectors * (len(vectors) ** 0.5 / (np.linalg.norm(vectors) or 1)), np.float32)


def _divided(matrix: sparse.csr_array, sizes: Any) -> sparse.csr_array:
    """Each line divided by its size."""
    data = matrix.data / np.repeat(sizes, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
