"""What is known about the rows, or the columns, besides their values: as arrays, by position."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from askfill.core.arrays import Doubles, Positions
from askfill.data.features import Features
from askfill.data.graph import Graph
from askfill.data.groups import Grouping
from askfill.data.ids import Ids

# In standard deviations: a slip of the keyboard must not set a row's whole prior.
_FARTHEST = 5


@dataclass(frozen=True, eq=False)
class SideInformation:
    """Every array has a line for each id of the table, which is zero if nothing is known of it.

    Attributes
    ----------
    numbers
        The numeric features that vary, standardised, with 0 for a gap.
    categories
        For each categorical feature, a 0/1 matrix with a column for each level.
    adjacency
        The graph that the user gave, if any.
    groups
        Each column's groups, if any are known, with equal weights that add up to one.
    """

    numbers: Doubles
    categories: tuple[sparse.csr_array, ...] = ()
    adjacency: sparse.csr_array | None = None
    groups: sparse.csr_array | None = None

    @classmethod
    def of(
        cls,
        ids: Ids,
        features: Features | None,
        graph: Graph | None,
        grouping: Grouping | None = None,
    ) -> SideInformation:
        """Align side tables with `ids`, which include all of theirs."""
        count, adjacency = len(ids), None if graph is None else graph.among(ids)
        groups = None
        if grouping is not None and len(grouping.cols):
            at = ids.positions(grouping.col_ids)[grouping.cols]
            shares, shape = 1 / np.bincount(at)[at], (count, len(grouping.group_ids))
            groups = sparse.csr_array((shares, (at, grouping.groups)), shape)
        if features is None:
            return cls(np.zeros((count, 0)), (), adjacency, groups)
        at, standard = ids.positions(features.ids), _standardised(features.numbers)
        numbers = np.zeros((count, standard.shape[1]))
        numbers[at] = standard
        categories = tuple(_indicators(at, levels, count) for levels in features.categories.T)
        return cls(numbers, categories, adjacency, groups)

    @property
    def has_features(self) -> bool:
        return bool(self.numbers.shape[1] or self.categories)

    def features(self) -> sparse.csr_array:
        """The numbers and the categories side by side."""
        height, width = shape = self.numbers.shape
        cols, starts = np.tile(np.arange(width), height), np.arange(height + 1) * width
        numbers = sparse.csr_array((self.numbers.flatten(), cols, starts), shape)
        numbers.eliminate_zeros()
        return sparse.hstack([numbers, *self.categories], "csr") if self.categories else numbers


def _standardised(numbers: Doubles) -> Doubles:
    least, most = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    columns = numbers.T[least < most]
    gaps = np.isnan(columns)
    counts, columns[gaps] = len(numbers) - gaps.sum(axis=1, keepdims=True), 0
    columns /= abs(columns).max(axis=1, keepdims=True, initial=0)  # so that no square overflows
    columns -= columns.sum(axis=1, keepdims=True) / counts
    columns[gaps] = 0
    columns /= np.sqrt(np.square(columns).sum(axis=1, keepdims=True) / counts)
    return np.asarray(columns.clip(-_FARTHEST, _FARTHEST).T)


def _indicators(at: Positions, levels: Positions, count: int) -> sparse.csr_array:
    known = levels >= 0
    pairs = at[known], levels[known]
    return sparse.csr_array((np.ones(known.sum()), pairs), (count, levels.max(initial=0) + 1))
