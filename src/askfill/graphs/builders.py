"""The two ways to build a graph: from side features, and from the values measured so far."""

from typing import Any

import pandas as pd

from askfill.core.cells import Measured
from askfill.core.checks import check_amount, check_choice, check_whole
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.data.features import read_features
from askfill.data.graph import Graph
from askfill.data.read import read
from askfill.graphs.agreement import observation_graph
from askfill.graphs.neighbours import feature_graph


def from_features(features: Any, k: int = 10) -> pd.DataFrame:
    """Join each id to the `k` whose features are nearest (the graph G1).

    The squared distance is a sum over the columns. A numeric column adds the squared difference
    of its standard scores; a gap there stands at the mean and adds 1 more, which gives the
    expected squared difference. A categorical column, or a numeric one with just two values, adds
    2 unless both ids have the same level; a gap matches nothing. A mostly blank column with one
    level is a column of ticks, whose blanks are a second level. Constant columns, and those in
    which no two ids share a level, are left out. An id with only gaps gets no edges.

    Neighbours are exact in single precision, and ties are broken by a hash of the pair. Two ids
    are joined if either is among the other's nearest.

    Parameters
    ----------
    features
        A file or frame with an id column, then numeric or categorical columns; or a 2-D array,
        whose ids are its positions.
    k
        The number of neighbours that each id chooses.

    Returns
    -------
    DataFrame
        `source, target, weight`, with each edge once and every weight 1.

    Examples
    --------
    >>> people = {"user": ["ann", "bob", "cy", "di"], "age": [20, 60, 25, 50], "job": list("xyxy")}
    >>> from_features(pd.DataFrame(people), k=1)
      source target  weight
    0    ann     cy     1.0
    1    bob     di     1.0
    """
    check_whole("k", k, 1)
    return feature_graph(read_features(features), int(k)).to_frame()


def from_observations(
    data: Any,
    axis: str = "row",
    *,
    k: int | None = 10,
    gamma: float | None = None,
    threshold: float | None = None,
    min_overlap: int | None = None,
) -> pd.DataFrame:
    """Join the rows, or the columns, whose measured values agree (the graph G2).

    The distance d between two rows is the root mean square of their differences over the columns
    that both have, with replicates averaged. An edge weighs ``exp(-(d - d_min) ** 2 / gamma)``,
    where d_min is the least distance of any edge. Two rows are joined if either keeps the other.
    With ``k=None, min_overlap=1`` this is the published graph, which joins every pair within the
    threshold.

    Parameters
    ----------
    data
        Any table that `read` takes. Leave out the values that the graph will be tested on.
    axis : {"row", "col"}
        Whether the nodes are the rows or the columns.
    k
        How many of its closest partners each node keeps; None for all.
    gamma
        The weights' width, in the values' unit squared. By default, the mean of
        ``(d - d_min) ** 2`` over the partners kept.
    threshold
        The greatest distance of an edge, in the values' unit. By default there is none.
    min_overlap
        The fewest cells that a pair must share. By default each node sets its own, since the
        closest of many pairs with few cells are close by luck: it is the overlap of its
        best-overlapping ``5 * k`` partners (50 if `k` is None), and at least 3.

    Returns
    -------
    DataFrame
        `source, target, weight`, with each edge once.

    Examples
    --------
    >>> ratings = pd.DataFrame([[5, 4, 1], [5, 4, 1], [1, 2, 5], [2, 3, 4]], index=list("abcd"))
    >>> from_observations(ratings, k=1, gamma=1).round(3)
      source target  weight
    0      a      b   1.000
    1      c      d   0.368
    """
    check_choice("axis", axis, ("row", "col"))
    for name, count in {"k": k, "min_overlap": min_overlap}.items():
        if count is not None:
            check_whole(name, count, 1)
    for name, amount in {"gamma": gamma, "threshold": threshold}.items():
        if amount is not None:
            check_amount(name, amount)
    if gamma == 0:
        raise InputError("gamma must be above 0. Leave it out to have it chosen from the data.")
    table = read(data)
    measured = Measured.merge(table.shape, table.rows, table.cols, table.values)
    with Workers() as workers:
        adjacency = observation_graph(
            measured,
            int(axis == "col"),
            k=k,
            gamma=gamma,
            threshold=threshold,
            min_overlap=min_overlap,
            workers=workers,
        )
    return Graph(table.col_ids if axis == "col" else table.row_ids, adjacency).to_frame()
