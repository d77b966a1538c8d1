"""A model's observations, to which answers are added at a cost that does not grow with them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from askfill.api.table import Table
from askfill.core.arrays import Doubles, Ints, Positions
from askfill.core.cells import Measured
from askfill.core.journal import Journal, with_room
from askfill.core.sparse import Groups, group
from askfill.core.timeline import Timeline, stamped
from askfill.data.answers import read_answers
from askfill.data.groups import Grouping
from askfill.data.ids import Ids
from askfill.data.observations import Observations

_AnswerKey = tuple[str, int, int]


@dataclass(frozen=True, eq=False)
class Told:
    """Checked answers that are not yet in the ledger.

    Attributes
    ----------
    answers
        On the table's ids followed by any new ones, and with no time missing.
    earlier
        For an answer whose id has come before, its line in the ledger; otherwise -1.
    group_ids, pairs
        The groups, any new ones included, and the (column, group) pairs that came with the answers.
    timed
        Whether the answers came with times.
    """

    answers: Observations
    earlier: Ints
    group_ids: Ids
    pairs: tuple[Positions, Positions]
    timed: bool

    def take(self, lines: Any) -> Told:
        return replace(self, answers=self.answers.take(lines), earlier=self.earlier[lines])

    def in_order_of_time(self) -> Ints:
        times = self.answers.times
        if times is None or not self.timed:
            return np.arange(len(self.answers))
        return np.argsort(times, kind="stable")

    def groups_from(self, first: int) -> Groups:
        """The groups of the columns from `first` on."""
        cols, groups = self.pairs
        new = cols >= first
        return group(cols[new] - first, groups[new], self.answers.shape[1] - first)[0]


class Ledger:
    """`table` has every id, but only `settled` and `about` bring its cells up to date."""

    def __init__(self, table: Table) -> None:
        data = table.data
        self.table, self._stale = table, False
        columns: dict[str, Any] = {"rows": data.rows, "cols": data.cols, "values": data.values}
        columns["beyond"] = _signs(data)
        self._lines = Journal(**columns, **({} if data.times is None else {"times": data.times}))
        self.least = float(data.values.min(initial=np.inf))
        fits = abs(self.least) in (1, np.inf) and data.values.max(initial=1) == 1
        self._all_signs = bool(fits and (abs(data.values) == 1).all())
        self._seen = [flags.copy() for flags in table.measured.occupied]
        self._group_ids = Ids.empty() if data.grouping is None else data.grouping.group_ids
        self._new_pairs: dict[tuple[int, int], None] = {}
        self._new_ids: dict[_AnswerKey, int] = {}
        self._draw_chances = {} if data.draw_chances is None else {0: data.draw_chances}

    def __len__(self) -> int:
        return len(self._lines)

    def at_hand(self) -> Observations:
        """The ids, with the observations unless they would have to be fetched."""
        return self.settled().data

    def describe(self) -> str:
        return self.at_hand().describe()

    @property
    def holds_signs(self) -> bool:
        """Whether the values are -1 and +1."""
        return self.least == -1 and self._all_signs

    def seen(self, rows: Positions, cols: Positions) -> Ints:
        """For each cell, 1 if its row has observations, plus 2 if its column has."""
        by_row, by_col = self._seen
        return np.asarray(by_row.take(rows, mode="clip") + 2 * by_col.take(cols, mode="clip"))

    def settled(self) -> Table:
        """The table with all its observations."""
        if self._stale:
            self.table, self._stale = Table.from_data(self._observations(), self.table.sides), False
            self._new_pairs = {}
        return self.table

    def about(self, rows: Any) -> Table:
        """The table with the measured cells of at least these rows, or of all."""
        if rows is None or not self._stale:
            return self.settled()
        positions = set(self.table.row_ids.positions(rows).tolist()) - {-1}
        lines = self._lines.lines_of(np.array(list(positions), np.int32))
        i, j, values = (self._lines[name][lines] for name in ("rows", "cols", "values"))
        return replace(self.table, measured=Measured.merge(self.table.shape, i, j, values))

    def index_rows(self) -> None:
        """Do now what `about` would otherwise do on its first use."""
        self._lines.lines_of(np.zeros(1, np.int32))

    def read(self, source: Any, **options: Any) -> Told:
        """Check some answers. Nothing changes until they are added."""
        table = self.table
        new = read_answers(source, table.data, -1 if self.holds_signs else 0, **options)
        row_ids, rows = table.row_ids.extended(new.row_ids)
        col_ids, cols = table.col_ids.extended(new.col_ids)
        group_ids, pairs = self._group_ids, (cols[:0], cols[:0])
        if new.grouping is not None and not table.sides[1].grouping:
            group_ids, groups = group_ids.extended(new.grouping.group_ids)
            members = col_ids.positions(new.grouping.col_ids)
            pairs = members[new.grouping.cols], groups[new.grouping.groups]
        rows, cols = rows[new.rows], cols[new.cols]
        times, timed = self._stamped(rows, new.times), new.times is not None
        new = replace(new, row_ids=row_ids, col_ids=col_ids, rows=rows, cols=cols, times=times)
        earlier = np.full(len(new), -1)
        if new.answer_ids is not None:
            earlier[:] = [self._id_lines.get(key, -1) for key in _keys(new)]
        return Told(new, earlier, group_ids, pairs, timed)

    def is_correction(self, told: Told) -> Any:
        again = told.earlier >= 0
        if not again.any():
            return again
        values, beyond = (self._lines[name][told.earlier] for name in ("values", "beyond"))
        return again & ((told.answers.values != values) | (_signs(told.answers) != beyond))

    def add(self, told: Told) -> None:
        """Add answers that are all new, and that have times only if the ledger has."""
        new = told.answers
        if new.answer_ids is not None:
            keys = {
                key: len(self) + n for n, key in enumerate(_keys(new)) if isinstance(key[0], str)
            }
            self._id_lines.update(keys)
            self._new_ids |= keys
        if new.draw_chances is not None:
            self._draw_chances[len(self)] = new.draw_chances
        if new.times is not None:
            self.timeline.advance(new.rows, new.times)
        self._lines.add(
            rows=new.rows, cols=new.cols, values=new.values, beyond=_signs(new), times=new.times
        )
        self.least = float(new.values.min(initial=self.least))
        self._all_signs = self._all_signs and bool((abs(new.values) == 1).all())
        for axis, positions in enumerate((new.rows, new.cols)):
            self._seen[axis] = with_room(self._seen[axis], new.shape[axis] + 1)
            self._seen[axis][positions] = True
        self._new_pairs |= dict.fromkeys(zip(*(part.tolist() for part in told.pairs), strict=True))
        self._group_ids, self._stale = told.group_ids, True
        self.table = replace(self.table, row_ids=new.row_ids, col_ids=new.col_ids)

    @property
    def takes_one(self) -> bool:
        """Whether a cell and a value make a whole line, which `add_one` can add."""
        return self.table.data.times is None

    def add_one(self, row: int, col: int, value: float) -> None:
        self._lines.append(row, col, value, 0)
        self.least, self._all_signs = min(self.least, value), self._all_signs and abs(value) == 1
        self._seen[0][row] = self._seen[1][col] = self._stale = True

    def joined(self, told: Told) -> Table:
        """A new table of these observations and those told; a correction replaces its value."""
        old, fresh = self.settled().data, told.earlier < 0
        values, new = old.values.copy(), told.answers.take(fresh)
        values[told.earlier[~fresh]] = told.answers.values[~fresh]
        beyond = np.append(_signs(old), _signs(new))
        beyond[told.earlier[~fresh]] = _signs(told.answers)[~fresh]
        times = None
        if new.times is not None and len(new):
            # Observations from before the first time are placed at it.
            times = np.append(
                np.full(len(old), new.times.min()) if old.times is None else old.times, new.times
            )
        ids = None
        if old.answer_ids is not None or new.answer_ids is not None:
            ids = pd.Index([*_id_list(old), *_id_list(new)], dtype=object)
        named = old if len(old) or not len(new) else replace(new, source=old.source)
        data = replace(
            named,
            row_ids=new.row_ids,
            col_ids=new.col_ids,
            rows=np.append(old.rows, new.rows),
            cols=np.append(old.cols, new.cols),
            values=np.append(values, new.values),
            times=old.times if times is None else times,
            beyond=beyond.astype(float) if beyond.any() else None,
            clock=new.clock or old.clock,
            places=None,
            answer_ids=ids,
            draw_chances=_laid_out(
                self._draw_chances | {len(old): new.draw_chances}, len(old) + len(new)
            ),
            grouping=_with_pairs(old.grouping, new.col_ids, told.group_ids, told.pairs),
        )
        return Table.from_data(data, self.table.sides)

    def lacks_ids(self, told: Told) -> bool:
        """Whether any row, column or group is new, as one with only a blank value may be."""
        return told.answers.shape != self.table.shape or len(told.group_ids) > len(self._group_ids)

    def takes(self, told: Told) -> bool:
        """Whether `add` can take these answers: the first with times or groups need a new table."""
        data = self.table.data
        first_times = told.answers.times is not None and data.times is None
        return not (first_times or (data.grouping is None and len(told.group_ids)))

    def _stamped(self, rows: Positions, times: Doubles | None) -> Doubles | None:
        if self.table.data.times is None:
            return stamped(rows, times)
        return self.timeline.stamped(rows, np.full(len(rows), np.nan) if times is None else times)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self._lines["rows"], self._lines["times"])

    @cached_property
    def _id_lines(self) -> dict[_AnswerKey, int]:
        data = self.table.data
        keys = [] if data.answer_ids is None else _keys(data)
        return {key: line for line, key in enumerate(keys) if isinstance(key[0], str)}

    def _observations(self) -> Observations:
        table, lines = self.table, self._lines
        ids = table.data.answer_ids
        if ids is not None or self._new_ids:
            labels = _id_list(table.data) + [None] * (len(lines) - len(table.data))
            for (label, _, _), line in self._new_ids.items():
                labels[line] = label
            ids = pd.Index(labels, dtype=object)
        cols, groups = np.array(list(self._new_pairs), np.int32).reshape(-1, 2).T
        return replace(
            table.data,
            row_ids=table.row_ids,
            col_ids=table.col_ids,
            rows=lines["rows"],
            cols=lines["cols"],
            values=lines["values"],
            beyond=lines["beyond"].astype(float) if lines["beyond"].any() else None,
            times=None if table.data.times is None else lines["times"],
            answer_ids=ids,
            places=None,
            draw_chances=_laid_out(self._draw_chances, len(lines)),
            grouping=_with_pairs(
                table.data.grouping, table.col_ids, self._group_ids, (cols, groups)
            ),
        )


def _keys(data: Observations) -> list[_AnswerKey]:
    return list(zip(_id_list(data), data.rows.tolist(), data.cols.tolist(), strict=True))


def _signs(data: Observations) -> NDArray[np.int8]:
    return np.zeros(len(data), np.int8) if data.beyond is None else data.beyond.astype(np.int8)


def _id_list(data: Observations) -> list[Any]:
    return [None] * len(data) if data.answer_ids is None else data.answer_ids.tolist()


def _laid_out(runs: Mapping[int, Doubles | None], length: int) -> Doubles | None:
    """Runs of numbers, each from its first line on, with NaN between; None if there are none."""
    given = {first: run for first, run in runs.items() if run is not None}
    if not given:
        return None
    numbers = np.full(length, np.nan)
    for first, run in given.items():
        numbers[first : first + len(run)] = run
    return numbers


def _with_pairs(
    old: Grouping | None, col_ids: Ids, group_ids: Ids, pairs: tuple[Positions, Positions]
) -> Grouping | None:
    if not len(pairs[0]):
        return old
    new = Grouping(col_ids, group_ids, *pairs)
    return new if old is None else old.joined(new)
