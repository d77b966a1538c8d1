"""Which cells are on offer: the candidates, less those that are reserved or skipped."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from askfill.api.asking import Wishes
from askfill.core.arrays import Ints
from askfill.core.errors import InputError
from askfill.data.cell_list import CellList
from askfill.samplers.request import HITS
from askfill.service.answers import Cell, Lines
from askfill.service.live_model import LiveModel, cell_list


class Hold(NamedTuple):
    """A reservation. One that is `stored` outlasts a restart."""

    until: float
    draw_chance: float | None = None
    stored: bool = False


class CellsByRow(dict[str, dict[str, Hold]]):
    """Cells that are held back until some time, each row's to hand."""

    def put(self, cell: Cell, hold: Hold) -> None:
        self.setdefault(cell[0], {})[cell[1]] = hold

    def hold_on(self, cell: Cell) -> Hold | None:
        return self.get(cell[0], {}).get(cell[1])

    def drop(self, cells: Iterable[Cell]) -> list[Cell]:
        """Returns those that were stored."""
        stored = []
        for row, col in cells:
            if hold := self.get(row, {}).pop(col, None):
                stored += [(row, col)] * hold.stored
                if not self[row]:
                    del self[row]
        return stored

    def cells(self, rows: Collection[str] | None = None, expired: bool = False) -> list[Cell]:
        now = time.time()
        return [
            (row, col)
            for row in (self if rows is None else rows)
            for col, hold in self.get(row, {}).items()
            if (hold.until <= now) == expired
        ]


@dataclass(frozen=True)
class Offers:
    """The study's own options of `ask`, with its lists of cells."""

    asking: Mapping[str, Any]
    candidates: CellList | None = None
    targets: CellList | None = None

    def picks(
        self,
        model: LiveModel,
        count: int,
        cost: float | None = None,
        options: Mapping[str, Any] | None = None,
        pending: Sequence[Cell] = (),
        skipped: Sequence[Cell] = (),
        apart: bool = False,
    ) -> Lines:
        """Up to `count` cells for at most `cost`. `options` go before the study's own.

        With `apart`, that is for each of the rows.
        """
        own, options = dict(self.asking), options or {}
        if "goal" in options and options["goal"] != own.get("goal", "cells"):
            own |= {"until": None, "threshold": None}  # which were about the other goal
        own |= options
        if not model.count:
            own["until"] = None
        if own.get("goal") == "mastery" and not (model.has_groups or model.count):
            own["goal"] = "cells"  # the groups may yet come with the first answers
        candidates, targets = (self._in_rows(k, own.get("rows")) for k in (0, 1))
        if candidates and (pending or skipped) and (model.drifts or own.get("remeasure")):
            # `ask` may pick measured candidates then, but holds back only unmeasured ones.
            held = {*pending, *skipped}
            cells = zip(candidates.rows.tolist(), candidates.cols.tolist(), strict=True)
            candidates = _take(candidates, np.flatnonzero([cell not in held for cell in cells]))
        wishes = Wishes(
            **own,
            candidates=candidates,
            targets=targets,
            pending=_in_table(pending, model, own.get("rows")),
            declined=_in_table(skipped, model, own.get("rows")),
        )
        return model.ask_up_to(count, cost, wishes, apart)

    def expected_error(self, model: LiveModel) -> float | None:
        """Of the goal after the best next cell; for hits, that of the cells."""
        goal = self.asking.get("goal", "cells")
        plain = goal in HITS or (goal == "mastery" and not model.has_groups)
        options = {"goal": "cells" if plain else goal, "until": None, "threshold": None}
        if not model.count or not (picks := self.picks(model, 1, None, options)):
            return None
        return float(picks[0]["expected_error"])

    def warm_up(self, model: LiveModel) -> None:
        """Load the kernels and build the indexes that the first caller would have to wait for."""
        if model.count:
            # The row with the most gaps, since only long ones need the kernels of a shortlist.
            longest = int(model.learner.ledger.table.gaps().row_counts.argmax())
            row, col = model.ids[0].at(longest), model.ids[1].at(0)
            model.warm_up((row, col))
            with suppress(InputError):
                self.picks(model, 1, None, {"rows": [row]})

    def _in_rows(self, which: int, rows: Sequence[str] | None) -> CellList | None:
        cells = (self.candidates, self.targets)[which]
        if cells is None or rows is None:
            return cells
        none, lines = np.zeros(0, np.int64), self._lines_by_row[which]
        return _take(cells, np.concatenate([none, *(lines.get(row, none) for row in rows)]))

    @cached_property
    def _lines_by_row(self) -> list[dict[Any, Any]]:
        return [
            {} if cells is None else pd.Series(cells.rows).groupby(cells.rows).indices
            for cells in (self.candidates, self.targets)
        ]


def _in_table(cells: Sequence[Cell], model: LiveModel, rows: Any) -> CellList | None:
    """`ask` takes any id that it is shown for a new one, and would offer a mistyped one's cells."""
    if not cells:
        return None
    listing, (row_ids, col_ids) = cell_list(cells), model.ids
    known = col_ids.positions(listing.cols) >= 0
    if rows is None:
        known &= row_ids.positions(listing.rows) >= 0
    return listing if known.all() else _take(listing, np.flatnonzero(known))


def _take(cells: CellList, lines: Ints) -> CellList:
    parts = {name: getattr(cells, name) for name in ("rows", "cols", "cost", "chance")}
    return replace(cells, **{n: p.take(lines) for n, p in parts.items() if p is not None})
