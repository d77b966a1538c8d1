"""Averages over measured and unmeasured cells, by row, by column, or by row and group."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from askfill.api.learner import Learner
from askfill.api.table import Table
from askfill.bayes.posterior import Posterior
from askfill.bayes.uses.averages import ROWS
from askfill.bayes.uses.bounds import Bounding, answers_among
from askfill.bayes.uses.excerpt import groups_of
from askfill.bayes.uses.gap_sums import gap_sums, has_closed_form
from askfill.bayes.uses.grid import Grid, fresh_estimates
from askfill.bayes.uses.newcomers import are_newcomers, with_newcomers_solved
from askfill.bayes.values.logarithm import logarithms
from askfill.completers.completion import overwrite, row_blocks
from askfill.core.arrays import Doubles, Flags, Floats, Ints, Positions
from askfill.core.cells import Cells
from askfill.core.checks import check_choice, check_share
from askfill.core.errors import InputError
from askfill.core.sparse import Groups, counts_of, group, places_among, spans, sums_by
from askfill.core.threads import ALONE, Workers, blocks
from askfill.data.frames import frame_of
from askfill.samplers.pools import Gaps
from askfill.samplers.terms import group_terms, line_terms, members_of

# Every estimate is worked out, and so many take minutes.
_MOST_CELLS = 10_000_000_000
# Without a closed form, an interval comes from a sample of cells: so many in all, or for each.
_TERMS, _LEAST_TERMS = 400_000, 16
# Likewise for the population's mastery of the groups.
_POPULATION_CELLS, _LEAST_POPULATION = 40_000, 250
_BLOCKS_AT_ONCE = 64
_FIGURES = ("estimate", "lower", "upper")


def check_averages(by: str, level: float) -> None:
    check_choice("kind of average (by)", by, ("row", "col", "row_group"))
    check_share("level", level)


def means(learner: Learner, by: str, rows: Any, cols: Any, level: float) -> pd.DataFrame:
    """See `Model.means`."""
    check_averages(by, level)
    table, named_rows = learner.as_measured().with_rows(rows)
    named = named_rows, table.cols_named(cols)
    if not (len(named[0]) and len(named[1]) and len(table.data)):
        raise InputError("There is nothing to average: no rows, no columns or no measured values.")
    if (cells := len(named[0]) * len(named[1])) > _MOST_CELLS:
        raise InputError(
            f"That is {cells:,} cells, above the limit of {_MOST_CELLS:,}. Name some rows or cols."
        )
    posterior, geometric = learner.posterior, False
    if posterior is not None and (geometric := posterior.scaling.logarithmic):
        posterior = copy(posterior)
        posterior.scaling = replace(posterior.scaling, logarithmic=False)
        data = replace(logarithms(table.data), source=table.data.source)
        table = replace(table, data=data, measured=Table.from_data(data, table.sides).measured)
    if (given := learner.ledger.settled().data).beyond is not None:
        # A cell with only a bound is still unsure, so it counts as a gap.
        exact = table.data.take(given.beyond == 0)
        table = replace(table, measured=Table.from_data(exact, table.sides).measured)
    side, ascending = int(by == "col"), (np.sort(named[0]), np.sort(named[1]))
    with Workers(learner.recipe.threads) as workers:
        if posterior is not None and (late := _latecomers(table, posterior, named[0])).any():
            if given.beyond is not None:
                late[given.rows[given.beyond != 0]] = False
            data = table.data
            lines = answers_among(data, table.measured, posterior, late[data.rows])
            answers = data.rows[lines], data.cols[lines], data.values[lines]
            posterior = with_newcomers_solved(posterior, *answers)
        averaging = _Averaging(learner, posterior, table, *ascending, level, workers)
        found = averaging.by_row_and_group() if by == "row_group" else averaging.by_line(side)
    if geometric:
        found |= {name: np.exp(found[name]) for name in found.keys() & {*_FIGURES, "population"}}
    if (rows, cols)[side] is not None:
        lines = np.arange(len(found["estimate"])).reshape(len(named[side]), -1)
        order = lines[ascending[side].searchsorted(named[side])].ravel()
        found = {name: column.take(order) for name, column in found.items()}
    return frame_of(found)


@dataclass(frozen=True, eq=False)
class _Averaging:
    """The part of a table that is averaged. `rows` and `cols` are distinct, and ascend."""

    learner: Learner
    posterior: Posterior | None
    table: Table
    rows: Positions
    cols: Positions
    level: float
    workers: Workers

    def by_line(self, side: int) -> dict[str, Any]:
        """The means of what `fill` gives."""
        (cells, values), shape = self._measured, (len(self.rows), len(self.cols))
        owners, size = (cells.rows, cells.cols)[side], shape[1 - side]
        counts = counts_of(owners, shape[side])
        left = size - counts
        figures = self._gap_totals(side)[None] / np.maximum(left, 1)
        if (posterior := self.posterior) is not None:
            # A bound leaves a gap and yet is an answer, which the closed form has no place for.
            has_bounds = self.learner.ledger.settled().data.beyond is not None
            is_plain = has_closed_form(posterior) and not has_bounds
            bounded = self._in_closed_form if is_plain else self._by_sample
            figures = bounded(self._bounding(posterior), side, figures[0], left)
        name, ids = (("row", self.table.row_ids), ("col", self.table.col_ids))[side]
        named = _named((sums_by(owners, values, shape[side]) + left * figures) / size)
        return {name: ids.column((self.rows, self.cols)[side]), **named, "measured": counts}

    def by_row_and_group(self) -> dict[str, Any]:
        """The means of the present estimates, with measured cells taken as fresh ones."""
        table, grouping = self.table, self.table.grouping()
        places = places_among(self.cols, table.col_ids.positions(grouping.col_ids)[grouping.cols])
        groups = group(places[places >= 0], grouping.groups[places >= 0], len(self.cols))[0]
        members = members_of(groups)
        used = np.flatnonzero(members.sizes)
        if not len(used):
            raise InputError("None of these columns is in a group. Name others.")
        columns = members._replace(partners=self.cols[members.partners])
        figures = self._group_means(columns).ravel()[None]
        if (posterior := self.posterior) is not None:
            figures, bounding = np.repeat(figures, 3, axis=0), self._bounding(posterior)
            rng = np.random.default_rng(self.learner.recipe.seed)
            most = max(_TERMS // figures.shape[1], _LEAST_TERMS)
            for block in blocks(0, len(self.rows), most * len(used)):
                terms = group_terms(self.rows[block], columns, most, rng)
                at = slice(block.start * len(used), block.stop * len(used))
                figures[:, at] = bounding.of_terms(ROWS, terms, figures[0, at], noisy=False)
        ids = {
            "row": table.row_ids.column(np.repeat(self.rows, len(used))),
            "group": grouping.group_ids.column(np.tile(used, len(self.rows))),
        }
        counts = self._group_counts(groups, len(members.sizes))[:, used].ravel()
        population = np.tile(self._population(columns), len(self.rows))
        return ids | _named(figures) | {"measured": counts, "population": population}

    @cached_property
    def _measured(self) -> tuple[Cells, Floats]:
        """The measured cells, by their places among `rows` and `cols`, and their values."""
        measured = self.table.measured
        if (len(self.rows), len(self.cols)) == self.table.shape:
            return measured.cells, measured.means
        starts = measured.cells.by_row(self.table.shape[0]).starts
        i, at = spans(starts[self.rows], starts[self.rows + 1])
        j = places_among(self.cols, measured.cells.cols[at])
        return Cells(i.astype(np.int32), j).where(j >= 0), measured.means[at[j >= 0]]

    def _gap_totals(self, side: int) -> Doubles:
        """The sum of the estimates in each row's, or each column's, gaps."""
        taken, width = self._measured[0].by_row(len(self.rows)), len(self.cols)
        open_rows = np.flatnonzero(taken.sizes < width).astype(np.int32)
        totals, zeros = np.zeros((len(self.rows), width)[side]), np.zeros(len(taken.partners))

        def add_up(block: slice, estimates: Doubles) -> Doubles:
            overwrite(estimates, open_rows[block], taken, zeros)
            lines = estimates if side == ROWS else estimates.T
            return lines @ np.ones(lines.shape[1])  # which is several times as fast as `sum`

        for block, sums in self._reduced(self.rows[open_rows], self.cols, add_up):
            totals[open_rows[block] if side == ROWS else slice(None)] += sums
        return totals

    def _bounding(self, posterior: Posterior) -> Bounding:
        table, chosen = self.table, (self.rows, self.cols)
        return Bounding(posterior, table.data, table.measured, chosen, self.level, self.workers)

    def _in_closed_form(
        self, bounding: Bounding, side: int, estimates: Doubles, left: Ints
    ) -> Doubles:
        """The estimates of the means of the `left` gaps in each line, and their bounds."""
        chosen = bounding.chosen
        sums = gap_sums(bounding.posterior, bounding.measured, side, chosen, self.workers)
        spreads, held_back = sums / np.maximum(left, 1)
        return bounding.of_lines(side, chosen[side], estimates, spreads**2, held_back)

    def _by_sample(self, bounding: Bounding, side: int, estimates: Doubles, left: Ints) -> Doubles:
        """Likewise."""
        chosen, figures = bounding.chosen, np.repeat(estimates[None], 3, axis=0)
        rng = np.random.default_rng(self.learner.recipe.seed)
        shape = len(self.rows), len(self.cols)
        gaps = Gaps(shape, self._measured[0], np.ones(shape[0], bool))
        pool = gaps if side == ROWS else gaps.transposed()
        most = max(_TERMS // max(int(np.count_nonzero(left)), 1), 4 * _LEAST_TERMS)
        for block in blocks(0, len(left), most):
            is_inside = np.zeros(len(left), bool)
            is_inside[block] = True
            terms = line_terms(pool.within(is_inside), ROWS, left, most, rng)
            places, cells = terms.lines, (terms.rows, terms.cols)
            rows, cols = self.rows[cells[side]], self.cols[cells[1 - side]]
            terms = terms._replace(rows=rows, cols=cols, lines=chosen[side][places])
            if len(places):
                figures[:, places] = bounding.of_terms(side, terms, estimates[places], noisy=True)
        return figures

    def _reduced(
        self, rows: Positions, cols: Positions, reduce: Callable[[slice, Doubles], Doubles]
    ) -> Iterator[tuple[slice, Doubles]]:
        """What `reduce` makes of each block of some rows' estimates in some columns."""

        def by_cell(some: Positions) -> Doubles:
            cells = np.repeat(some, len(cols)), np.tile(cols, len(some))
            estimates = self.learner.completion.predict(*cells, self.level, ALONE)["estimate"]
            return estimates.reshape(len(some), -1).astype(float)

        estimate = by_cell if self.posterior is None else Grid(self.posterior, cols).estimates
        shares = row_blocks(len(rows), len(cols))
        for start in range(0, len(shares), _BLOCKS_AT_ONCE):
            some = shares[start : start + _BLOCKS_AT_ONCE]
            reduced = self.workers.map(lambda block: reduce(block, estimate(rows[block])), some)
            yield from zip(some, reduced, strict=True)

    def _group_means(self, members: Groups) -> Doubles:
        used = members.sizes > 0

        def add_up(_: slice, estimates: Doubles) -> Doubles:
            return np.asarray(np.add.reduceat(estimates, members.starts[:-1][used], axis=1))

        parts = self._reduced(self.rows, members.partners, add_up)
        return np.vstack([sums for _, sums in parts]) / members.sizes[used]

    def _group_counts(self, groups: Groups, count: int) -> Ints:
        cells = self._measured[0]
        own = groups_of(groups, cells.cols)
        pairs = cells.rows.astype(np.int64)[own.owners()] * count + own.partners
        return np.bincount(pairs, minlength=len(self.rows) * count).reshape(-1, count)

    def _population(self, members: Groups) -> Doubles:
        """Each group's mean over the rows that have answers.

        A sample of a large group's cells goes once through the rows, and round its columns.
        """
        rows = np.flatnonzero(self.table.measured.occupied[0]).astype(np.int32)
        rows, sizes = rows if len(rows) else self.rows, members.sizes[members.sizes > 0]
        most = max(_POPULATION_CELLS // len(sizes), _LEAST_POPULATION)
        counts = np.minimum(len(rows) * sizes, most)
        groups, turns = spans(np.zeros_like(counts), counts)
        rng = np.random.default_rng(self.learner.recipe.seed)
        shuffled = members.partners[np.argsort(members.owners() + rng.random(sizes.sum()))]
        cols = shuffled[(sizes.cumsum() - sizes)[groups] + turns % sizes[groups]]
        rows = rows[turns * len(rows) // counts[groups]]
        if self.posterior is None:
            found = self.learner.completion.predict(rows, cols, self.level, self.workers)
            return sums_by(groups, found["estimate"]) / counts
        return sums_by(groups, fresh_estimates(self.posterior, rows, cols, self.workers)) / counts


def _latecomers(table: Table, posterior: Posterior, among: Positions) -> Flags:
    """The rows to solve afresh: those told since the fit, and those measured unlike the others.

    The fit reads much into which cells a row has. That misleads when the other rows are all but
    complete. Side tables are worth keeping, though, and only the fit has them.
    """
    rows, cols = table.shape
    late, counts = np.zeros(rows, bool), table.measured.cells.by_row(rows).sizes
    middle = np.sort(counts)[[(rows - 1) // 2, rows // 2]]  # `np.median` is slow on few rows
    usual = 0 if table.sides[ROWS].tables else sum(middle.tolist()) / 2
    is_odd = counts[among] < usual / 2 if usual > cols / 2 else False
    late[among] = (are_newcomers(posterior, among) | is_odd) & (counts[among] < cols)
    return late


def _named(figures: Floats) -> dict[str, Floats]:
    return dict(zip(_FIGURES, figures, strict=False))
