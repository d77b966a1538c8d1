"""What is believed of the rows, or of the columns: a mean and a covariance for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askfill.core.arrays import Floats, Positions
from askfill.core.journal import with_room
from askfill.core.kernels import aligned_zeros
from askfill.core.lanes import LANES


class Priors(NamedTuple):
    """Each slot's prior mean, and its prior covariance as a multiple of the `common` one."""

    means: Floats
    stretches: Floats
    common: Floats


@dataclass(eq=False)
class Beliefs:
    """One side's posterior, in standardised units.

    A row of which anything is known has a slot in the arrays. All others share the prior's.

    Attributes
    ----------
    slots
        Each row's slot, and then the prior's.
    means, covariances
        Of the bias and then the factors, padded with zeros to whole vectors.
    noise
        A cell's noise variance is its row's times its column's.
    doubt
        The relative variance of `noise` itself.
    used
        How many slots are in use; the arrays may have room for more.
    """

    slots: Positions
    means: Floats
    covariances: Floats
    noise: Floats
    doubt: Floats
    used: int

    @classmethod
    def uninformed(cls) -> Beliefs:
        """Before anything is measured: biases of unknown size, and no factors."""
        covariances = aligned_zeros(1, LANES, LANES)
        covariances[0, 0, 0] = 0.25
        slots, noise = np.zeros(1, np.int32), np.full(1, 0.5**0.5)
        return cls(slots, aligned_zeros(1, LANES), covariances, noise, np.full(1, 0.5), 1)

    @property
    def prior(self) -> int:
        return int(self.slots[-1])

    def slots_of(self, positions: Positions) -> Positions:
        """The slots of any positions, those of ids that came after the fit included."""
        return self.slots.take(positions, mode="clip")

    def own_slot(self, position: int) -> int | None:
        """One row's slot, unless it shares the prior's."""
        slots = self.slots
        if position < len(slots) and (slot := slots.item(position)) != slots.item(-1):
            return slot
        return None

    def separate(self, positions: Positions) -> Positions:
        """Give a copy of the prior to those of some rows that share it, and return those rows."""
        prior = self.prior
        new: Positions = positions[self.slots_of(positions) == prior]
        if len(new):
            new = np.unique(new)
            added = slice(self.used, self.used + len(new))
            self.slots = with_room(self.slots, new[-1] + 2, prior)
            self.slots[new], self.used = np.arange(added.start, added.stop), added.stop
            for name in ("means", "covariances", "noise", "doubt"):
                array = with_room(getattr(self, name), self.used)
                array[added] = array[prior]
                setattr(self, name, array)
        return new


def regressors(means: Floats) -> Floats:
    """The means with a one in the bias's place: x for the columns, w for the rows."""
    copy = means.copy()
    copy[:, 0] = 1
    return copy


def as_product(rows: Floats, cols: Floats) -> tuple[Floats, Floats]:
    """Copies of rows' and columns' vectors whose plain products are the cells' scores."""
    left, right = rows.copy(), regressors(cols)
    left[:, -1], right[:, -1] = 1, cols[:, 0]  # the last place is always padding
    return left, right
