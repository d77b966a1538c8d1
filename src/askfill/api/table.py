"""A table's ids, and how the ids of a query meet them."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from askfill.api.sides import Side
from askfill.completers.completion import Problem
from askfill.core.arrays import Flags, Positions
from askfill.core.cells import Measured, Shape
from askfill.core.errors import InputError
from askfill.core.memory import check_memory
from askfill.core.threads import Workers
from askfill.core.timeline import stamped
from askfill.data.cell_list import CellList, read_cells
from askfill.data.groups import Grouping, read_groups
from askfill.data.ids import Ids
from askfill.data.observations import Observations
from askfill.data.read import read
from askfill.data.wording import counted, listed, quoted
from askfill.graphs.product import GraphPair
from askfill.samplers.pools import Gaps

log = logging.getLogger(__name__)

_BYTES_TO_SORT = 28

SIDE_TABLES = ("row_graph", "col_graph", "row_features", "col_features", "col_groups")


def by_name(*side_tables: Any) -> dict[str, Any]:
    """Side tables, given in the order of `Table.of`."""
    return dict(zip(SIDE_TABLES, side_tables, strict=True))


@dataclass(frozen=True, eq=False)
class Table:
    """The user's data with its replicates merged, and its ids with any that a query has added."""

    data: Observations
    measured: Measured
    row_ids: Ids
    col_ids: Ids
    sides: tuple[Side, Side]

    @classmethod
    def of(
        cls,
        source: Any,
        row_graph: Any = None,
        col_graph: Any = None,
        row_features: Any = None,
        col_features: Any = None,
        col_groups: Any = None,
        threads: int | None = None,
    ) -> Table:
        data = Observations.empty() if source is None else read(source)
        grouping = (
            None if col_groups is None else read_groups(col_groups, col_names=[data.col_name])
        )
        rows = Side.read(0, row_graph, row_features, data.row_name, data.row_ids)
        cols = Side.read(1, col_graph, col_features, data.col_name, data.col_ids)
        cols = replace(cols, grouping=grouping)
        data = replace(
            data,
            row_ids=rows.extend(data.row_ids, data.source),
            col_ids=cols.extend(data.col_ids, data.source),
            times=stamped(data.rows, data.times),
            grouping=grouping or data.grouping,
        )
        return cls.from_data(data, (rows, cols), threads)

    @classmethod
    def from_data(
        cls, data: Observations, sides: tuple[Side, Side], threads: int | None = 1
    ) -> Table:
        job, remedy = f"Sorting {len(data):,} observations", "Fit them on a Dask cluster (client=)"
        check_memory(job, len(data) * _BYTES_TO_SORT, remedy)
        with Workers(threads) as workers:
            measured = Measured.merge(data.shape, data.rows, data.cols, data.values, workers)
        return cls(data, measured, data.row_ids, data.col_ids, sides)

    @property
    def shape(self) -> Shape:
        return len(self.row_ids), len(self.col_ids)

    def side_tables(self) -> dict[str, Any]:
        """Its side tables, as `of` takes them."""
        rows, cols = self.sides
        return by_name(rows.graph, cols.graph, rows.features, cols.features, cols.grouping)

    def graphs(self, measured: Measured | None, workers: Workers) -> GraphPair:
        """Both graphs. A side with no side table gets its graph from `measured`, if given."""
        pairs = zip(self.sides, (self.row_ids, self.col_ids), strict=True)
        return GraphPair(*(side.laplacian(ids, measured, workers) for side, ids in pairs))

    def problem(self, seed: int, workers: Workers) -> Problem:
        graphs = partial(self.graphs, self.measured, workers)
        (rows, cols), data = self.sides, self.data
        sides = rows.information(data.row_ids), cols.information(data.col_ids, data.grouping)
        return Problem(data, self.measured, sides, graphs, seed, workers)

    def gaps(self, open_rows: Flags | None = None) -> Gaps:
        """The unmeasured cells, of all rows or of some."""
        every_row = np.ones(self.shape[0], bool)
        return Gaps(self.shape, self.measured.cells, every_row if open_rows is None else open_rows)

    def grouping(self) -> Grouping:
        if self.data.grouping is None:
            raise InputError(
                f"{self.data.source} has no groups to measure mastery in. Give it a skill or topic "
                "column, or add --col-groups (col_groups=)."
            )
        return self.data.grouping

    def cols_named(self, cols: Any) -> Positions:
        """The distinct positions of some columns, all of which the table must have."""
        if cols is None:
            return np.arange(self.shape[1], dtype=np.int32)
        col_ids, positions = self.col_ids.extended(cols)
        if new := [col_ids.at(k) for k in range(self.shape[1], len(col_ids))]:
            raise InputError(f"{self.data.source} has no column {listed(new)}. Check the spelling.")
        return _distinct(positions)

    def with_rows(self, rows: Any) -> tuple[Table, Positions]:
        """This table with any new ids among `rows` added, and the distinct rows' positions."""
        if rows is None:
            return self, np.arange(self.shape[0], dtype=np.int32)
        row_ids, positions = self.row_ids.extended(rows)
        if new := [row_ids.at(k) for k in range(self.shape[0], len(row_ids))]:
            log.warning("Not in %s, so taken as new rows: %s.", self.data.source, listed(new))
        return replace(self, row_ids=row_ids), _distinct(positions)

    def with_cells(
        self, source: Any, chance: str | None = None
    ) -> tuple[Table, CellList, Positions, Positions]:
        """Read some cells. Returns this table with their new ids, the list, and its positions."""
        data = self.data
        names = {"row_names": [data.row_name], "col_names": [data.col_name]}
        cells = read_cells(
            source, **names, time_names=[data.time_name], clock=data.clock, chance=chance
        )
        (row_ids, rows), (col_ids, cols) = (
            self.row_ids.extended(cells.rows),
            self.col_ids.extended(cells.cols),
        )
        if isinstance(source, str | os.PathLike) and all(self.shape):
            self._check_match(cells, rows < self.shape[0], cols < self.shape[1])
        return replace(self, row_ids=row_ids, col_ids=col_ids), cells, rows, cols

    def _check_match(self, cells: CellList, known_rows: Flags, known_cols: Flags) -> None:
        """Code may well ask about strangers, but a whole file of them is the wrong file."""
        data = self.data
        if not (known_rows.any() or known_cols.any()):
            raise InputError(
                f"{cells.source}: no id matches {data.source}. Its first cell is row "
                f"{quoted(cells.rows[0])}, column {quoted(cells.cols[0])}, while the data has rows "
                f"like {listed(data.row_ids.labels[:2].tolist())} and columns like "
                f"{listed(data.col_ids.labels[:2].tolist())}. Check the file, how its ids are "
                "spelled, and the order of its columns."
            )
        for noun, labels, known in (
            ("row", cells.rows, known_rows),
            ("column", cells.cols, known_cols),
        ):
            if new := labels[~known].unique().tolist():
                count = counted(len(new), noun)
                log.info(
                    "%s names %s not in %s: %s.", cells.source, count, data.source, listed(new)
                )


def _distinct(positions: Positions) -> Positions:
    """In the order given."""
    return np.array([*dict.fromkeys(positions.tolist())], np.int32)
