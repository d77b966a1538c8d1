"""Between the user's values and the standardised ones that the model sees."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

from askfill.bayes.options import Units
from askfill.bayes.values.kinds import is_rating_scale, sample_of
from askfill.bayes.values.units import Columns
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.cells import Measured
from askfill.core.errors import InputError
from askfill.core.kinds import Kind
from askfill.core.sparse import counts_of, sums_by
from askfill.core.threads import Workers, blocks
from askfill.data.observations import Observations
from askfill.data.wording import counted

log = logging.getLogger(__name__)

_LARGEST, _LARGEST_LOGARITHM = 1e150, 700.0
# Standardised values are rounded to this, far below any noise that the sweep resolves. A scaled or
# shifted table then gives the chain the very same numbers, and so the very same draws.
_GRAIN = 2.0**-16


@dataclass(frozen=True, eq=False)
class Scaling:
    """``value = shift + scale * standardised``, kept within `limits`.

    Attributes
    ----------
    shifts, scales
        By column. The last entry serves all later columns, and may be the only one.
    sizes
        How many values a column's own shift and scale came from; infinite if they are shared.
    units
        If they are mixed, errors are counted in columns' own scales.
    logarithmic
        Whether all this describes the logarithms of the user's values.
    """

    shifts: Floats
    scales: Floats
    sizes: Floats
    units: Units = "same"
    limits: tuple[float, float] = (-np.inf, np.inf)
    logarithmic: bool = False

    @classmethod
    def common(cls, shift: float, scale: float) -> Scaling:
        return cls(np.array([shift]), np.array([scale]), np.array([np.inf]))

    def at(self, cols: Positions) -> tuple[Floats, Floats]:
        """These columns' shifts and scales, ready to broadcast."""
        if len(self.shifts) == 1:
            return self.shifts, self.scales
        return self.shifts.take(cols, mode="clip"), self.scales.take(cols, mode="clip")

    def of_columns(self, cols: Positions) -> Scaling:
        """For a table of just these columns."""
        if len(self.shifts) == 1:
            return self
        at = np.append(cols, len(self.shifts) - 1)
        return replace(self, shifts=self.shifts[at], scales=self.scales[at], sizes=self.sizes[at])

    def error_scales(self, cols: Positions) -> tuple[float, Floats]:
        """The unit in which errors are added up, and each column's standardised one in it."""
        if self.units == "mixed":
            return 1.0, np.ones(len(cols))
        return self._usual_scale, np.full(len(cols), self.at(cols)[1] / self._usual_scale)

    @cached_property
    def _usual_scale(self) -> float:
        # The samplers square the others' multiples of this in single precision.
        return float(max(np.median(self.scales), self.scales.max() / 1e12))

    def standardise(self, measured: Measured, workers: Workers) -> Measured:
        cols, means, scatter = (
            measured.cells.cols,
            np.empty(len(measured), np.float32),
            measured.scatter,
        )

        def fill(block: slice) -> None:
            shifts, scales = self.at(cols[block])
            means[block] = np.rint((measured.means[block] - shifts) / (scales * _GRAIN)) * _GRAIN

        workers.blocks(fill, len(means))
        if measured.has_replicates:
            scatter = scatter / self.at(cols)[1]
        return replace(measured, means=means, scatter=scatter)

    def standardised(self, value: float, col: int) -> float:
        """One of the user's values, or NaN if it is beyond the limits."""
        if self.logarithmic:
            value = math.log(value) if value > 0 else math.nan
        at, (lowest, highest) = min(col, len(self.shifts) - 1), self.limits
        standard: float = (value - self.shifts.item(at)) / self.scales.item(at)
        return standard if lowest <= value <= highest else math.nan

    def widening(self, cols: Positions, quantile: float) -> Floats:
        """How much wider intervals are in columns whose scale came from few values."""
        return _widenings(self, quantile).take(cols, mode="clip")

    def restore(self, standardised: Floats, cols: Positions) -> Floats:
        """The user's values, written over standardised ones whose last axis runs over `cols`."""
        shifts, scales = self.at(cols)
        standardised *= scales
        standardised += shifts
        return self.finish(standardised)

    def finish(self, values: Floats) -> Floats:
        """The rest of `restore`, in place, for values that are scaled and shifted already."""
        if self.limits != (-np.inf, np.inf):
            values.clip(*self.limits, out=values)
        if self.logarithmic:
            np.exp(values.clip(-_LARGEST_LOGARITHM, _LARGEST_LOGARITHM), out=values)
        return values

    def brackets(
        self, values: Floats, cols: Positions, beyond: Doubles | None
    ) -> tuple[Doubles, Doubles]:
        """The bounds that some of the user's values put on their standardised ones."""
        shifts, scales = self.at(cols)
        standard = ((np.log(values) if self.logarithmic else values) - shifts) / scales
        if beyond is None:
            return standard, standard
        return np.where(beyond < 0, -np.inf, standard), np.where(beyond > 0, np.inf, standard)


@lru_cache(maxsize=16)
def _widenings(scaling: Scaling, quantile: float) -> Floats:
    sizes, kinds = np.unique(scaling.sizes, return_inverse=True)
    ratios = stdtrit(np.maximum(sizes - 1, 1), quantile) / ndtri(quantile)
    return np.asarray(ratios)[kinds]


def choose_scaling(
    data: Observations, measured: Measured, columns: Columns | None, kind: Kind | None
) -> Scaling:
    """`columns` are those that need a scale of their own."""
    least, most = float(measured.means.min()), float(measured.means.max())
    if max(most, -least) > _LARGEST:
        raise InputError(
            f"{data.source} has values as large as {max(most, -least):g}, whose squared errors "
            f"cannot be held. Scale them to below {_LARGEST:g}."
        )
    if columns is None:
        scaling = Scaling.common(
            *_centre_and_spread(measured.means if most > least else data.values)
        )
    else:
        scaling = _by_column(measured, columns)
        log.info(
            "Not all columns are on one scale: %s standardised separately.%s",
            counted(int(columns.own.sum()), "column"),
            " Expected errors are in standard deviations." * (columns.units == "mixed"),
        )
    if measured.has_replicates:
        scaling = replace(scaling, scales=_allowing_for_scatter(scaling.scales, measured))
    # Values pile up on a bound because the truth lies beyond it.
    if kind == "number" or data.first_bound() or least == most:
        return scaling
    return replace(scaling, limits=_limits(least, most, sample_of(measured.means)))


def _centre_and_spread(values: Floats) -> tuple[float, float]:
    least, most = float(values.min()), float(values.max())
    if least == most:  # equal values show no scale, so their size has to stand in
        return least, (abs(least) or 1.0) / len(values)
    centre, span = values.mean(), most - least
    # In units of their span, tiny values' squares do not vanish, nor huge ones' overflow.
    parts = ((values[block] - centre) / span for block in blocks(0, len(values), 8))
    length = span * math.hypot(*map(np.linalg.norm, parts))
    return float(centre), length / math.sqrt(len(values) - 1)


def _by_column(measured: Measured, columns: Columns) -> Scaling:
    """A mean and spread for each column that needs its own, and one pair for all the others."""
    cols, values, count = measured.cells.cols, measured.means, measured.shape[1] + 1
    sizes = np.bincount(cols, minlength=count)
    own = np.append(columns.own, False) & (sizes > 0)
    shift, scale = _centre_and_spread(values if own[cols].all() else values[~own[cols]])
    # Counted from one of the column's own values, so that a constant column is exactly so.
    origins = np.zeros(count)
    origins[cols] = values
    offsets = (values - origins[cols]) / scale
    means = np.bincount(cols, offsets, count) / np.maximum(sizes, 1)
    squares = np.bincount(cols, (offsets - means[cols]) ** 2, count)
    shifts, scales = origins + scale * means, scale * np.sqrt(squares / np.maximum(sizes - 1, 1))
    varying = scales[scales > 0] if scales.any() else np.array([scale])
    # A constant column counts as quiet, and one with a single value as wide as that is odd.
    lonely = np.maximum(np.abs(shifts - np.median(shifts[sizes > 0])), varying.min())
    scales = np.where(scales > 0, scales, np.where(sizes > 1, varying.min(), lonely))
    if columns.units == "same":  # magnifying a quiet column would turn its blips into outliers
        blips = np.full(count, 0.0 if own[cols].all() else np.inf)
        np.maximum.at(blips, cols, scale * np.abs(offsets - means[cols]))
        scales = np.maximum(scales, np.minimum(blips / 3, np.median(varying) / 2))
    if own[cols].all():  # for columns with no values: a typical level, and the whole spread
        shift = float(np.median(shifts[own]))
    shifts, scales = np.where(own, shifts, shift), np.where(own, scales, scale)
    return Scaling(shifts, scales, np.where(own, sizes, np.inf), columns.units)


def _allowing_for_scatter(scales: Floats, measured: Measured) -> Floats:
    """Means that agree far better than their own replicates do show no scale, so those set it."""
    at = np.minimum(measured.cells.cols, len(scales) - 1)
    scatter = sums_by(at, measured.scatter, len(scales)) / counts_of(at, len(scales)).clip(1)
    return np.where(scatter > 1000 * scales, scatter, scales)


def _limits(least: float, most: float, sample: Floats) -> tuple[float, float]:
    """The ends of a rating scale, or those that values crowd against, such as 0 or 100%."""
    if is_rating_scale(sample):
        return least, most
    return (
        least if _crowd(sample - least) else -np.inf,
        most if _crowd(most - sample) else np.inf,
    )


def _crowd(distances: Floats) -> bool:
    """Whether values pile up on an end of their range, or fail to thin out toward it."""
    on_it = np.count_nonzero(distances == 0)
    near_it = np.count_nonzero(distances <= np.quantile(distances, 0.9) / 20)
    return bool(on_it >= max(4, len(distances) / 200) or near_it >= max(10, len(distances) / 30))
