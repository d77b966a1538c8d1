"""A copy of what is believed of some rows and columns, at present and in plain arrays."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askfill.bayes.filtering.effects import strength_keys
from askfill.bayes.filtering.filter import FORM_VARIANCE, LEVEL_VARIANCE, LOAD
from askfill.bayes.intervals import Moments
from askfill.bayes.posterior import Posterior
from askfill.core.arrays import Doubles, Floats, Ints, Positions
from askfill.core.cells import Cells, keys_of
from askfill.core.sparse import Groups, places_among, spans, sums_by
from askfill.core.threads import Workers, blocks

# With more pairs of a row and a group than this, their effects are left in with the noise.
_MOST_STRENGTHS = 20_000_000
# So few positions are searched sooner than a table of their places is made.
_FEW = 32

Places = tuple[Positions, Positions]
"""Of some cells' rows and columns, in an excerpt."""


class Responses(NamedTuple):
    """Each cell's value, as `slopes` times a Gaussian with the variance `whole`.

    Of that variance, `fixed` is owed neither to the row nor to the column alone, and `noise` is the
    part of it that a second measurement would not share. `errors` is the value's own variance.
    """

    moments: Moments
    slopes: Floats
    whole: Floats
    fixed: Floats
    noise: Floats
    errors: Floats


class Excerpt:
    """The arrays go by places among `rows` and `cols`, which ascend.

    Attributes
    ----------
    regressors, covariances
        For the rows and then the columns: w and S_i, and x and S_j, as in the filter. A row's
        passing form counts as part of its bias.
    groups
        Each column's groups, in which it has equal shares.
    strengths
        The variance of each row's effect in each group.
    priors
        That variance before any answer; 0 where rows drift, since the rates are then tuned to a
        filter that keeps effects and vectors independent.
    """

    _cols_apart = False

    def __init__(
        self, posterior: Posterior, rows: Positions, cols: Positions, workers: Workers
    ) -> None:
        self.posterior, self.rows, self.cols, self.workers = posterior, rows, cols, workers
        slots, (means, covariances) = posterior.cols.slots_of(cols), posterior.present(rows)
        self.regressors = means, posterior.cols.means.take(slots, axis=0)
        self.regressors[0][:, 0] = self.regressors[1][:, 0] = 1
        slots = slots[:0] if self._cols_apart else slots
        self.covariances = covariances, posterior.cols.covariances.take(slots, axis=0)
        self.groups = Groups(np.zeros(len(cols) + 1, np.int64), np.zeros(0, np.int32))
        groups, count = posterior.effects.groups, 0
        if groups is not None and len(groups.partners):
            count = int(groups.partners.max()) + 1
            if count * len(rows) > _MOST_STRENGTHS:
                count = 0
            else:
                self.groups = groups_of(groups, cols)
        self._by_row, self._by_col = _Numbering(rows), _Numbering(cols)
        self._forms, self.priors = np.zeros(len(rows)), np.zeros(count)
        self.strengths = np.zeros((len(rows), count))
        if count and not posterior.drifts:
            self._read_fixed_effects()
        elif posterior.drifts:
            for block in blocks(0, len(rows), 8 * count):
                self._read_effects(block)
            covariances[:, 0, 0] += self._forms
        self._as_held = self.strengths

    def recount(self, rows: Positions, cols: Positions, precisions: Floats) -> None:
        """Make the strengths no surer than these answers, all that the rows have, can make them.

        The fit takes a strength's variance as if it saw the latent values, of which a rating or a
        right/wrong answer tells only a part.
        """
        groups = self.posterior.effects.groups
        if groups is not None and self.priors.any():
            own, count = groups_of(groups, cols), len(self.priors)
            lines = own.owners()
            pairs = self._by_row.places(rows[lines]).astype(np.int64) * count + own.partners
            told = sums_by(pairs, precisions[lines] / own.sizes[lines] ** 2, self.strengths.size)
            least = 1 / (told.reshape(-1, count) + 1 / self.priors)
            self.strengths = np.maximum(self.strengths, least)

    def places(self, rows: Positions, cols: Positions) -> Places:
        return self._by_row.places(rows), self._by_col.places(cols)

    def shares(self, cols: Positions) -> tuple[Ints, Positions, Doubles]:
        """For each group of some columns, given by place: which column, the group, the share."""
        firsts, ends = self.groups.starts.take(cols), self.groups.starts.take(cols + 1)
        lines, places = spans(firsts, ends)
        return lines, self.groups.partners.take(places), 1 / (ends - firsts).take(lines)

    def responses(
        self, rows: Positions, cols: Positions, workers: Workers | None = None
    ) -> Responses:
        """Of some cells, given by place. Numbers have a slope of 1, in standardised units."""
        posterior = self.posterior
        entries = posterior.entries(self.rows.take(rows), self.cols.take(cols))
        entries = entries._replace(cols_apart=self._cols_apart)
        moments = Moments.of(posterior.expect(entries, workers or self.workers), entries.noise)
        slopes: Floats = np.ones(len(rows))
        unsure = moments.unsure
        whole: Floats = unsure + moments.noise
        errors = whole
        if posterior.levels is not None:
            slopes, errors, information = posterior.levels.response(moments.mean, whole)
            whole = 1 / information
        owed = moments.linear + self._forms.take(rows)
        if self.strengths.size:
            lines, groups, shares = self.shares(cols)
            owed += sums_by(lines, shares**2 * self._as_held[rows[lines], groups], len(rows))
        return Responses(moments, slopes, whole, whole - owed, whole - unsure, errors)

    def _read_fixed_effects(self) -> None:
        effects, groups = self.posterior.effects, np.arange(len(self.priors))
        self.priors[:] = self.posterior.motion.rates.group
        states = effects.find(strength_keys(self.rows[:, None], groups).ravel())
        self.strengths[:] = self.priors + effects.states[states, LEVEL_VARIANCE].reshape(
            -1, len(groups)
        )

    def _read_effects(self, block: slice) -> None:
        """Ask the filter about columns that are each in one group."""
        posterior, count = self.posterior, len(self.priors)
        singly = Groups(np.arange(count + 1), np.arange(count, dtype=np.int32))
        probes = np.arange(max(count, 1), dtype=np.int32)
        rows = np.repeat(self.rows[block], len(probes))
        cols = np.tile(probes, len(rows) // len(probes))
        effects = replace(posterior.effects, of_cells=False, groups=singly)
        entries = posterior.entries(rows, cols, effects=effects)
        traces = posterior.expect(entries, self.workers).traces
        laws = posterior.motion.dynamics.laws[entries.uses.laws]
        variances = (traces[:, LEVEL_VARIANCE] + traces[:, FORM_VARIANCE]) * laws[:, LOAD] ** 2
        variances = variances.reshape(len(rows) // len(probes), len(probes), -1)
        if count:
            self.strengths[block] = variances[:, :, -1]
        self._forms[block] = variances[:, 0, 0]


class CellExcerpt(Excerpt):
    """Of some cells whose rows are taken apart, so that each cell has a column to itself.

    A row meets each column once. So columns have no covariances, and the doubt about them is
    `fixed`. Their places are those among the `cells`, whose `responses` are worked out once.
    """

    _cols_apart = True

    def __init__(
        self, posterior: Posterior, rows: Positions, cells: Cells, workers: Workers
    ) -> None:
        super().__init__(posterior, rows, cells.cols, workers)
        self._cells = cells
        self._every = self._by_row.places(cells.rows), np.arange(len(cells), dtype=np.int32)
        self.of_all = super().responses(*self._every)

    def places(self, rows: Positions, cols: Positions) -> Places:
        if cols is self.cols:
            return self._every
        places = self._cells.keys.searchsorted(keys_of(rows, cols)).astype(np.int32)
        return self._every[0].take(places), places

    def responses(
        self, rows: Positions, cols: Positions, workers: Workers | None = None
    ) -> Responses:
        if cols is self._every[1]:
            return self.of_all
        parts = self._stacked.take(cols, axis=1)
        return Responses(Moments(*parts[:5]), *parts[5:])

    @cached_property
    def _stacked(self) -> Doubles:
        return np.array([*self.of_all.moments, *self.of_all[1:]])


class _Numbering:
    """The places of some ascending positions."""

    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        self._are_all = not len(positions) or positions[-1] == len(positions) - 1

    def places(self, positions: Positions) -> Positions:
        if self._are_all:
            return positions
        if len(self._positions) <= _FEW:
            return self._positions.searchsorted(positions).astype(np.int32)
        return self._places.take(positions)

    @cached_property
    def _places(self) -> Positions:
        return places_among(self._positions, np.arange(self._positions[-1] + 1, dtype=np.int32))


def groups_of(groups: Groups, cols: Positions) -> Groups:
    """The groups of some columns. One beyond those that `groups` covers has none."""
    firsts, ends = groups.starts.take(cols, mode="clip"), groups.starts.take(cols + 1, mode="clip")
    starts = np.zeros(len(cols) + 1, np.int64)
    (ends - firsts).cumsum(out=starts[1:])
    return Groups(starts, groups.partners[spans(firsts, ends)[1]])
