"""Between the user's values and the standardised ones that the model sees."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from askfill.bayes.outliers import find_outliers
from askfill.bayes.units import unlike_columns
from askfill.core.arrays import Floats, Ints, Positions
from askfill.core.cells import Measured
from askfill.data.observations import Observations
from askfill.data.wording import counted, quoted

Kind = Literal["number", "ordinal"]

log = logging.getLogger(__name__)

_SAMPLE = 20_000
# A rating scale has at most this many levels, each used this many times on average.
_MOST_LEVELS, _USES = 12, 4
# An end of the range is a limit when this many cells, and this share of them, sit exactly on it.
_PILE, _PILE_SHARE = 4, 0.005


@dataclass(frozen=True, eq=False)
class Scaling:
    """``value = shift + scale * standardised``, kept within `limits`.

    Attributes
    ----------
    shifts, scales
        By column. The last entry serves all later columns, and may be the only one.
    comparable
        Whether the columns share a unit. If not, errors are counted in columns' own scales.
    """

    shifts: Floats
    scales: Floats
    comparable: bool = True
    limits: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def common(cls, shift: float, scale: float) -> Scaling:
        return cls(np.array([shift]), np.array([scale]))

    def at(self, cols: Positions) -> tuple[Floats, Floats]:
        """These columns' shifts and scales, ready to broadcast."""
        if len(self.shifts) == 1:
            return self.shifts, self.scales
        return self.shifts.take(cols, mode="clip"), self.scales.take(cols, mode="clip")

    def error_scales(self, cols: Positions) -> tuple[float, Floats]:
        """The unit in which errors are added up, and each column's standardised one in it."""
        if not self.comparable:
            return 1.0, np.ones(len(cols))
        unit = float(np.median(self.scales))
        return unit, np.broadcast_to(self.at(cols)[1] / unit, len(cols))

    def standardise(self, measured: Measured) -> Measured:
        shifts, scales = self.at(measured.cells.cols)
        scatter = measured.scatter / scales if measured.has_replicates else measured.scatter
        return replace(measured, means=(measured.means - shifts) / scales, scatter=scatter)

    def restore(self, standardised: Floats, cols: Positions) -> Floats:
        """The user's values, written over standardised ones whose last axis runs over `cols`."""
        shifts, scales = self.at(cols)
        standardised *= scales
        standardised += shifts
        return np.clip(standardised, *self.limits, out=standardised)


def prepare(data: Observations, measured: Measured, kind: Kind | None) -> tuple[Scaling, Measured]:
    """Choose the scaling, and return it with the cells that are left once outliers are out."""
    sample = _sample(data.values)
    columns = None
    if kind != "ordinal" and not _is_rating_scale(sample):
        columns = unlike_columns(measured.cells.cols, measured.means, data.shape[1])
    if columns is None:
        distances = np.abs(data.values - np.median(sample))
    else:
        distances = np.abs(data.values - columns.centres[data.cols]) / columns.spreads[data.cols]
    if len(outliers := find_outliers(data.rows, data.cols, distances)):
        _announce_outliers(data, outliers)
        kept = (np.delete(array, outliers) for array in (data.rows, data.cols, data.values))
        measured = Measured.merge(data.shape, *kept)  # type: ignore[arg-type]

    scaling = Scaling.common(*_centre_and_spread(measured.means))
    if columns is not None:
        scaling = _by_column(measured, scaling, columns.comparable)
        unit = "" if columns.comparable else " Expected errors are in standard deviations."
        log.info("The columns differ in scale, so each is standardised on its own.%s", unit)
    return replace(scaling, limits=_limits(measured.means, kind)), measured


def _sample(values: Floats) -> Floats:
    if len(values) <= _SAMPLE:
        return values
    # At random, since a fixed stride could keep to one column of a full table.
    return values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]


def _is_rating_scale(sample: Floats) -> bool:
    return len(np.unique(sample)) <= min(_MOST_LEVELS, len(sample) / _USES)


def _centre_and_spread(values: Floats) -> tuple[float, float]:
    least, span = values.min(), np.ptp(values)
    if not span:  # equal values show no scale, so their size has to stand in
        return float(least), abs(float(least)) or 1.0
    shrunk = (values - least) / span  # whose squares can neither overflow nor vanish
    return float(least + span * shrunk.mean()), float(span * shrunk.std(ddof=1))


def _by_column(measured: Measured, common: Scaling, comparable: bool) -> Scaling:
    """Each column's mean and spread. Thin columns lean on the others, and empty ones on all."""
    cols, count, unit = measured.cells.cols, measured.shape[1] + 1, common.scales[0]
    sizes = np.bincount(cols, minlength=count)
    # Counted from one of the column's own values, so that a constant column is exactly so.
    origins = np.full(count, common.shifts[0])
    origins[cols] = measured.means
    offsets = (measured.means - origins[cols]) / unit
    means = np.bincount(cols, offsets, count) / np.maximum(sizes, 1)
    squares = np.bincount(cols, (offsets - means[cols]) ** 2, count)
    varies = squares > 0
    logs = np.log(squares[varies] / (sizes[varies] - 1)) / 2
    trust = logs.var() / (logs.var() + 1 / (sizes[varies] - 1))
    scales = np.where(sizes > 1, np.exp(logs.min()), np.exp(logs.mean()))
    scales[varies] = np.exp(logs.mean() + trust * (logs - logs.mean()))
    if comparable:  # magnifying a quiet column would turn its rare blips into outliers
        scales = np.maximum(scales, np.median(scales[varies]) / 2)
    scales[sizes == 0] = 1
    return Scaling(origins + unit * means, unit * scales, comparable)


def _limits(values: Floats, kind: Kind | None) -> tuple[float, float]:
    """The ends of a rating scale, or those that values pile up against, such as 0 or 100%."""
    least, most = float(values.min()), float(values.max())
    if kind == "number" or least == most:
        return -np.inf, np.inf
    if kind == "ordinal" or _is_rating_scale(_sample(values)):
        return least, most
    pile = max(_PILE, _PILE_SHARE * len(values))
    return (
        least if np.count_nonzero(values == least) >= pile else -np.inf,
        most if np.count_nonzero(values == most) >= pile else np.inf,
    )


def _announce_outliers(data: Observations, outliers: Ints) -> None:
    first = outliers[0]
    log.warning(
        "%s: %s far off the scale of the rest, and left out of the fit. The first is %g, "
        "in row %s, column %s.",
        data.source,
        counted(len(outliers), "value") + (" is" if len(outliers) == 1 else " are"),
        data.values[first],
        quoted(data.row_ids.labels[data.rows[first]]),
        quoted(data.col_ids.labels[data.cols[first]]),
    )
