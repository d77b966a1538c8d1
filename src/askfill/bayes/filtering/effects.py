"""Which effects a cell has, and where their states are kept."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import repeat

import numpy as np

from askfill.bayes.filtering.filter import STATE_SIZE, Uses
from askfill.core.arrays import Doubles, Ints, Positions
from askfill.core.journal import with_room
from askfill.core.kernels import kernel
from askfill.core.sparse import Groups

# The lines of the table of laws: a group that came after the fit, and then each known one.
ROW_LAW, CELL_LAW, NEW_GROUP_LAW, FIRST_GROUP_LAW = range(4)
NO_USES = Uses(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0))
_NO_GROUPS = Groups(np.zeros(1, np.int64), np.zeros(0, np.int32))


def strength_keys(rows: Positions, groups: Positions | Ints) -> Ints:
    """The keys of these rows' strengths in these groups. Odd keys are the cells'."""
    return (rows.astype(np.int64) << 32) + 2 * groups + 2


@dataclass(eq=False)
class Effects:
    """The effects that a model has. State 0 is the prior's, for any that no answer has touched.

    Attributes
    ----------
    of_rows, of_cells
        Whether rows, and cells, have effects.
    groups
        Each column's groups, if they have effects.
    known_groups
        How many groups have laws of their own.
    """

    of_rows: bool = False
    of_cells: bool = False
    groups: Groups | None = None
    known_groups: int = 0
    states: Doubles = field(default_factory=lambda: np.zeros((1, STATE_SIZE)))
    # State k + 1 has the k-th of the sorted keys; those that came since are in the dictionary.
    _keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    _recent: dict[int, int] = field(default_factory=dict)

    @property
    def are_none(self) -> bool:
        return not (self.of_rows or self.of_cells or self.groups)

    def uses(self, rows: Positions, cols: Positions, noise: Doubles) -> Uses:
        """These cells' effects, by key. A cell's own is as large as its noise is."""
        if self.are_none:
            return NO_USES
        groups, starts = self.groups or _NO_GROUPS, np.empty(len(rows) + 1, np.int64)
        count = _count_uses(cols, groups, self.of_rows + self.of_cells, starts)
        uses = Uses(starts, np.empty(count, np.int64), np.empty(count, np.int32), np.empty(count))
        _list_uses(rows, cols, noise, groups, self.known_groups, self.of_rows, self.of_cells, uses)
        return uses

    def without_cells(self) -> Effects:
        return replace(self, of_cells=False)

    def classes(self, cols: Positions) -> tuple[Ints, Positions]:
        """Number the distinct sets of groups among some columns; also give a column for each."""
        if self.groups is None:
            return np.zeros(len(cols), np.int64), cols[:1]
        starts, groups = self.groups
        marks = np.random.default_rng(0).integers(2**63, size=groups.max(initial=0) + 1)
        sums = np.append(0, np.cumsum(marks[groups]))  # they wrap around, which is harmless
        before, after = (sums[starts.take(cols + end, mode="clip")] for end in (0, 1))
        _, firsts, numbers = np.unique(after - before, return_index=True, return_inverse=True)
        return numbers, cols[firsts]

    def add_columns(self, first: int, added: Groups) -> None:
        """Give the groups of the columns from `first` on."""
        if self.groups is not None:
            starts, groups = self.groups
            starts = np.append(
                starts.take(np.arange(first), mode="clip"), added.starts + len(groups)
            )
            self.groups = Groups(starts, np.append(groups, added.partners))

    def find(self, keys: Ints) -> Ints:
        """The states of some keys."""
        found = np.zeros(len(keys), np.int64)
        if len(self._keys):
            places = self._keys.searchsorted(keys)
            found = np.where(self._keys.take(places, mode="clip") == keys, places + 1, 0)
        if self._recent:
            (missing,) = (found == 0).nonzero()
            recent = map(self._recent.get, keys[missing].tolist(), repeat(0))
            found[missing] = np.fromiter(recent, np.int64, len(missing))
        return found

    def claim(self, keys: Ints) -> Ints:
        """Like `find`, but a key without a state gets one."""
        found, recent, first = self.find(keys), self._recent, len(self._keys) + 1
        (new,) = (found == 0).nonzero()
        found[new] = [recent.setdefault(key, first + len(recent)) for key in keys[new].tolist()]
        self.states = with_room(self.states, first + len(recent))
        return found

    def row_states(self, rows: Positions) -> Doubles:
        return self.states[self.find(rows.astype(np.int64) << 32)]

    def replace(self, keys: Ints, states: Doubles) -> None:
        """Keep just these states, whose keys are sorted."""
        self._keys, self._recent = keys, {}
        self.states = np.vstack([np.zeros((1, STATE_SIZE)), states])


@kernel
def _count_uses(cols: Positions, groups: Groups, besides: int, starts: Ints) -> int:
    count = starts[0] = 0
    for n, col in enumerate(cols):
        count += besides
        if col + 1 < len(groups.starts):
            count += groups.starts[col + 1] - groups.starts[col]
        starts[n + 1] = count
    return count


@kernel
def _list_uses(
    rows: Positions,
    cols: Positions,
    noise: Doubles,
    groups: Groups,
    known_groups: int,
    of_rows: bool,
    of_cells: bool,
    uses: Uses,
) -> None:
    """The row's effect comes first, and the cell's last. See `strength_keys` for the keys."""
    starts, keys, laws, weights = uses
    for n in range(len(rows)):
        first, end, key = starts[n] + of_rows, starts[n + 1] - of_cells, np.int64(rows[n]) << 32
        if of_rows:
            keys[first - 1], laws[first - 1], weights[first - 1] = key, ROW_LAW, 1
        for at in range(first, end):
            g = groups.partners[groups.starts[cols[n]] + at - first]
            keys[at], weights[at] = key + 2 * g + 2, 1 / (end - first)
            laws[at] = FIRST_GROUP_LAW + g if g < known_groups else NEW_GROUP_LAW
        if of_cells:
            keys[end], laws[end], weights[end] = key + 2 * cols[n] + 1, CELL_LAW, np.sqrt(noise[n])
