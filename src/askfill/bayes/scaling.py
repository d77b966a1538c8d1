"""Between the user's values and the standardised ones that the model sees."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.special import ndtri, stdtrit

from askfill.bayes.kinds import is_rating_scale, sample_of
from askfill.bayes.outliers import find_outliers
from askfill.bayes.units import Columns, Units, unlike_columns
from askfill.core.arrays import Doubles, Floats, Positions
from askfill.core.cells import Measured
from askfill.core.errors import InputError
from askfill.core.kinds import Kind
from askfill.data.observations import Observations
from askfill.data.wording import counted, option, quoted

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

    def error_scales(self, cols: Positions) -> tuple[float, Floats]:
        """The unit in which errors are added up, and each column's standardised one in it."""
        if self.units == "mixed":
            return 1.0, np.ones(len(cols))
        unit = float(np.median(self.scales))
        return unit, np.broadcast_to(self.at(cols)[1] / unit, len(cols))

    def standardise(self, measured: Measured) -> Measured:
        shifts, scales = self.at(measured.cells.cols)
        scatter = measured.scatter / scales if measured.has_replicates else measured.scatter
        means = measured.means - shifts
        means /= scales * _GRAIN
        np.rint(means, out=means)
        means *= _GRAIN
        return replace(measured, means=means, scatter=scatter)

    def widening(self, cols: Positions, quantile: float) -> Floats:
        """How much wider intervals are in columns whose scale came from few values."""
        sizes, kinds = np.unique(self.sizes, return_inverse=True)
        ratios = stdtrit(np.maximum(sizes - 1, 1), quantile) / ndtri(quantile)
        return np.asarray(ratios * np.sqrt(1 + 1 / sizes))[kinds].take(cols, mode="clip")

    def restore(self, standardised: Floats, cols: Positions) -> Floats:
        """The user's values, written over standardised ones whose last axis runs over `cols`."""
        shifts, scales = self.at(cols)
        standardised *= scales
        standardised += shifts
        np.clip(standardised, *self.limits, out=standardised)
        if self.logarithmic:
            np.exp(np.minimum(standardised, _LARGEST_LOGARITHM), out=standardised)
        return standardised

    def brackets(
        self, values: Floats, cols: Positions, beyond: Doubles | None
    ) -> tuple[Doubles, Doubles]:
        """The bounds that some of the user's values put on their standardised ones."""
        shifts, scales = self.at(cols)
        standard = ((np.log(values) if self.logarithmic else values) - shifts) / scales
        if beyond is None:
            return standard, standard
        return np.where(beyond < 0, -np.inf, standard), np.where(beyond > 0, np.inf, standard)


def prepare(
    data: Observations, measured: Measured, kind: Kind | None, units: Units | None, robust: bool
) -> tuple[Scaling, Observations, Measured]:
    """Choose the scaling, and return it with what is left once outliers are out."""
    sample = sample_of(data.values)
    columns = None
    if units == "mixed" or (kind != "ordinal" and not is_rating_scale(sample)):
        columns = unlike_columns(measured.cells.cols, measured.means, data.shape[1], units)
    if robust:
        every, data = data, _without_outliers(data, columns, float(np.median(sample)))
        if data is not every:
            measured = Measured.merge(data.shape, data.rows, data.cols, data.values)
    if (largest := max(measured.means.max(), -measured.means.min())) > _LARGEST:
        raise InputError(
            f"{data.source} has values as large as {largest:g}, whose squared errors cannot be "
            f"held. Scale them to below {_LARGEST:g}."
        )
    if columns is None:
        scaling = Scaling.common(
            *_centre_and_spread(measured.means if np.ptp(measured.means) else data.values)
        )
    else:
        scaling = _by_column(measured, columns)
        log.info(
            "Not all columns are on one scale: %s standardised separately.%s",
            counted(int(columns.own.sum()), "column"),
            " Expected errors are in standard deviations." * (columns.units == "mixed"),
        )
    # Values pile up on a bound because the truth lies beyond it.
    limits = _limits(measured.means, "number" if data.first_bound() else kind)
    return replace(scaling, limits=limits), data, measured


def _without_outliers(data: Observations, columns: Columns | None, centre: float) -> Observations:
    if columns is None:
        distances = np.abs(data.values - centre)
    else:
        distances = np.abs(data.values - columns.centres[data.cols]) / columns.spreads[data.cols]
    outliers = find_outliers(data.rows, data.cols, distances, sample_of(distances))
    if data.beyond is not None:
        outliers = outliers[data.beyond[outliers] == 0]
    if not len(outliers):
        return data
    log.warning(
        "%s: %s far off the scale of the rest, and left out of the fit. The first is %g, in row "
        "%s, column %s. If that is real, add %s.",
        data.source,
        counted(len(outliers), "value") + (" is" if len(outliers) == 1 else " are"),
        data.values[outliers[0]],
        quoted(data.row_ids.labels[data.rows[outliers[0]]]),
        quoted(data.col_ids.labels[data.cols[outliers[0]]]),
        option("outliers", "keep"),
    )
    return data.take(np.delete(np.arange(len(data)), outliers))


def _centre_and_spread(values: Floats) -> tuple[float, float]:
    least = float(values.min())
    if least == values.max():  # equal values show no scale, so their size has to stand in
        return least, (abs(least) or 1.0) / len(values)
    centre = values.mean()
    # BLAS rescales as it sums, so that tiny values' squares do not vanish.
    length = float(linalg.norm(values - centre, check_finite=False))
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


def _limits(values: Floats, kind: Kind | None) -> tuple[float, float]:
    """The ends of a rating scale, or those that values crowd against, such as 0 or 100%."""
    least, most, sample = float(values.min()), float(values.max()), sample_of(values)
    if kind == "number" or least == most:
        return -np.inf, np.inf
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
