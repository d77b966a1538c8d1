"""Choosing within the limits, from a pool that may be too large to list, a shortlist at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from askfill.core.arrays import Flags
from askfill.core.cells import Cells
from askfill.core.progress import progress_bar
from askfill.samplers.greedy import Offer, Room
from askfill.samplers.limits import rearranged
from askfill.samplers.pools import Gaps, Listed, Pool
from askfill.samplers.request import Picks, Request

MOST_LISTED = 300_000
"""Up to this many gaps are all considered at once."""


class Chooser(Protocol):
    """A sampler's two parts."""

    picks_per_shortlist: int

    @property
    def satisfied(self) -> bool:
        """Whether to stop, whatever budget is left."""

    def shortlist(self, gaps: Gaps, open_cols: Flags) -> Listed:
        """Some gaps worth considering, and at least one."""

    def choose(self, pool: Listed, spendable: float, room: Room) -> Picks:
        """Pick within the budget, and take each pick off the `room`."""


def choose_in_rounds(request: Request, start: Callable[[], Chooser], pool: Pool) -> Picks:
    """Meet the request from a `pool` of its candidates, with a chooser that `start` makes.

    Picks made one by one can use up a row or a column that later ones need. They are then
    rearranged, and a new chooser puts them in order.
    """
    wanted = int(min(request.spendable, request.capacity())) if pool.cost is None else 0
    most = wanted if pool.cost is None else request.spendable
    picks = _rounds(request, chooser := start(), pool, most)
    if len(picks) >= wanted or chooser.satisfied or not (request.per_col or request.max_rows):
        return picks
    cells = Cells.of(picks.rows, picks.cols)
    offered = pool.sample(MOST_LISTED, np.random.default_rng(request.seed))
    better = rearranged(request, cells, offered.cells, wanted)
    if len(better) < wanted and request.budget is not None:
        raise request.too_tight(len(better))
    by_lot = np.zeros(len(better), bool)
    return _rounds(request, start(), replace(offered, cells=better, fair=by_lot), most)


def offer_of(pool: Listed) -> Offer:
    cost = np.ones(pool.count) if pool.cost is None else pool.cost
    return Offer(pool.cells.rows, pool.cells.cols, cost, np.zeros(pool.count, bool))


def room_of(request: Request, limited: bool = True) -> Room:
    rows, cols = request.candidates.shape
    limits = (request.per_row, request.per_col, request.max_rows) if limited else (None,) * 3
    per_row, per_col, max_rows = limits
    return Room(
        np.full(rows, min(per_row or cols, cols)),
        np.full(cols, min(per_col or rows, rows)),
        np.zeros(rows, bool),
        np.array([min(max_rows or rows, rows)]),
    )


def _rounds(request: Request, chooser: Chooser, pool: Pool, most: float) -> Picks:
    """Gaps cost one each, so between rounds the budget is a count."""
    left, room, parts = most, room_of(request), []
    if isinstance(pool, Listed) or pool.count <= MOST_LISTED:
        return chooser.choose(pool.listed(), left, room)
    with progress_bar("Choosing") as report:
        while pool.count > MOST_LISTED:
            short = chooser.shortlist(pool, room.cols > 0)
            last = chooser.choose(short, min(left, chooser.picks_per_shortlist), room)
            parts.append(last)
            left -= len(last)
            if left < 1 or chooser.satisfied or not len(last) or not room.cols.any():
                return Picks.joined(parts)
            open_rows = (room.rows > 0) & (room.opened | (room.unopened > 0))
            pool = pool.without(Cells(last.rows, last.cols)).within(open_rows)
            report(sum(map(len, parts)) / most)
        return Picks.joined([*parts, chooser.choose(pool.listed(), left, room)])
