"""The graphs of GRALS and GMC, and the weights to try for them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from askfill.completers.completion import Problem
from askfill.completers.search import Ladder, check_settings
from askfill.core.arrays import Flags
from askfill.core.cells import Measured
from askfill.graphs.agreement import observation_graph
from askfill.graphs.laplacian import Laplacian

WEIGHT_NAMES = ("alpha", "beta")


@dataclass(frozen=True)
class GraphOptions:
    """Each is chosen on validation data unless it is given."""

    penalty: float | None = None
    alpha: float | None = None
    beta: float | None = None

    def __post_init__(self) -> None:
        check_settings(self, "penalty", *WEIGHT_NAMES)


class Smoothing(NamedTuple):
    """The two graphs, scaled so that a node with edges has a mean degree of 1.

    Attributes
    ----------
    blind
        The graphs to validate with. One that is built from the values would give away the held-out
        ones and win too much weight, so here it is built without them.
    """

    graphs: list[Laplacian]
    blind: list[Laplacian]
    ladders: dict[str, Ladder]

    @classmethod
    def of(cls, problem: Problem, options: GraphOptions, held: Flags, weights: Ladder) -> Smoothing:
        pair = problem.graphs()
        graphs = [_evened(pair.rows), _evened(pair.cols)]
        blind, ladders = graphs.copy(), {}
        for axis, (name, side) in enumerate(zip(WEIGHT_NAMES, problem.sides, strict=True)):
            if not graphs[axis].degrees.any():
                ladders[name] = Ladder([0])
                continue
            ladders[name] = weights.unless(getattr(options, name))
            if side.adjacency is None and not side.has_features:
                blind[axis] = _evened(_built_without(held, problem, axis))
        return cls(graphs, blind, ladders)


def _built_without(held: Flags, problem: Problem, axis: int) -> Laplacian:
    measured = problem.measured
    cells = measured.cells.where(~held)
    rest = Measured.merge(measured.shape, cells.rows, cells.cols, measured.means[~held])
    return Laplacian(observation_graph(rest, axis, workers=problem.workers))


def _evened(graph: Laplacian) -> Laplacian:
    linked = graph.degrees[graph.degrees > 0]
    if not len(linked):
        return graph
    return Laplacian(graph.adjacency / linked.mean())
