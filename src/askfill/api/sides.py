"""What is known about the rows or the columns besides their values, and the graph made from it."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any, cast

from scipy import sparse

from askfill.core.cells import Measured
from askfill.core.errors import InputError
from askfill.core.threads import Workers
from askfill.data.features import Features, read_features
from askfill.data.graph import Graph, read_graph
from askfill.data.groups import Grouping
from askfill.data.ids import Ids
from askfill.data.side_information import SideInformation
from askfill.data.wording import counted, listed
from askfill.graphs.agreement import observation_graph
from askfill.graphs.laplacian import Laplacian
from askfill.graphs.neighbours import feature_graph

log = logging.getLogger(__name__)

_HEAVIEST = 1e30
_NOUNS = ("row", "column")


@dataclass(frozen=True)
class Side:
    """The side tables of one axis: 0 for the rows, 1 for the columns."""

    axis: int
    graph: Graph | None = None
    features: Features | None = None
    grouping: Grouping | None = None

    @classmethod
    def read(cls, axis: int, graph: Any, features: Any, id_name: str, ids: Ids) -> Side:
        """A `graph` of False is one without edges, which none is built to replace."""
        return cls(
            axis,
            None if graph is None else read_graph([] if graph is False else graph),
            None if features is None else read_features(features, id_name=id_name, ids=ids),
        )

    @property
    def tables(self) -> list[Graph | Features]:
        return [table for table in (self.features, self.graph) if table is not None]

    def extend(self, ids: Ids, source: str) -> Ids:
        """The data's ids, and then those that only a side table names."""
        extended = ids
        named = [(table.source, table.ids) for table in self.tables]
        if self.grouping is not None:
            named.append((self.grouping.source, self.grouping.col_ids))
        for name, own in named:
            extended, positions = extended.extended(own)
            if len(ids) and len(positions) and positions.min() >= len(ids):
                raise InputError(
                    f"{name} shares no {_NOUNS[self.axis]} id with {source}. It has ids "
                    f"like {listed(own.labels[:2].tolist())}, and the data like "
                    f"{listed(ids.labels[:2].tolist())}. Check that it belongs to this side, and "
                    "how its ids are spelled."
                )
        return extended

    def information(self, ids: Ids, grouping: Grouping | None = None) -> SideInformation:
        return SideInformation.of(ids, self.features, self.graph, grouping)

    def laplacian(self, ids: Ids, measured: Measured | None, workers: Workers) -> Laplacian:
        """The given graph, or else G1 from the features, or else G2 from any `measured` values."""
        noun, graph = _NOUNS[self.axis], self.graph
        if graph is None and self.features is not None:
            graph = feature_graph(self.features, threads=workers.threads)
            log.warning("Built the %s graph from %s (G1).", noun, self.features.source)
        if graph is not None:
            edges = graph.among(ids)
        elif measured:
            edges = observation_graph(measured, self.axis, workers=workers)
            cast(Any, edges).resize(len(ids), len(ids))
            count = counted(edges.nnz // 2, "edge")
            log.warning("Built the %s graph from the measured values (G2): %s.", noun, count)
        else:
            edges = sparse.csr_array((len(ids), len(ids)))
            log.warning("There is no %s graph, and nothing to build one from.", noun)
        if edges.data.max(initial=0) > _HEAVIEST:
            raise InputError(f"The {noun} graph has weights above {_HEAVIEST:g}. Scale them down.")
        return Laplacian(edges)
