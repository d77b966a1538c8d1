"""The default model as a scikit-learn transformer."""

import logging
from typing import Any, Self

import numpy as np

from askfill.api.table import Table
from askfill.bayes.fitting import fit_bayes
from askfill.bayes.options import BayesOptions
from askfill.bayes.plan import Effort
from askfill.bayes.uses.unseen import RowFiller
from askfill.core.arrays import Doubles
from askfill.core.checks import check_whole
from askfill.core.extras import require
from askfill.core.threads import Workers
from askfill.data.wording import counted, listed

require("sklearn", "askfill.Imputer", "sklearn")

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

log = logging.getLogger(__name__)

# In a column that is mostly one value, the rare others lie dozens of standard deviations out, and
# would steer the fit. A column's scale is widened until no value is farther out than this.
_FARTHEST = 3


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills the NaN gaps in a table of numbers, whose columns may be in different units.

    Each row is filled on its own, from the default model and from the training rows most like it.
    Measured values stay as they are, and no column is dropped.

    Parameters
    ----------
    effort
        "quick", "normal" or "best", as for `askfill.fit`.
    seed, threads
        One seed gives one result, whatever the threads. By default all cores are used.

    Examples
    --------
    >>> imputer = Imputer().fit(np.outer(np.arange(30.0), [1, 10, 100]))
    >>> imputer.transform([[np.nan, 125, 1250]]).round(1).tolist()
    [[12.5, 125.0, 1250.0]]
    """

    def __init__(
        self, *, effort: Effort = "normal", seed: int = 0, threads: int | None = None
    ) -> None:
        self.effort = effort
        self.seed = seed
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a table with rows as samples. `y` is ignored."""
        check_whole("seed", self.seed, 0)
        options = BayesOptions(kind="number", effort=self.effort, units="same", outliers="keep")
        table = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        least = np.fmin.reduce(table)
        varying = least < np.fmax.reduce(table)
        if (empty := np.isnan(least)).any():
            log.warning(
                "Zeros will fill %s without any value: %s.",
                counted(int(empty.sum()), "column"),
                listed(self.get_feature_names_out()[empty].tolist()),
            )
        self._constants, self._varying = np.nan_to_num(least), varying
        table = table[:, varying]
        table = table[~np.isnan(table).all(axis=1)]
        with Workers(self.threads) as workers:
            self._filler = self._learn(table, options, workers) if table.size else None
        return self

    def transform(self, X: Any) -> Any:
        """A copy of a table that has the fitted columns, with its gaps filled."""
        check_is_fitted(self)
        floats = [np.float64, np.float32]
        table = validate_data(
            self, X, reset=False, dtype=floats, ensure_all_finite="allow-nan", copy=True
        )
        gaps = np.isnan(table)
        np.copyto(table, self._constants, where=gaps & ~self._varying)
        if self._filler is not None:
            standard = (table[:, self._varying] - self._centres) / self._scales
            with Workers(self.threads) as workers:
                filled = self._filler.fill(standard, workers) * self._scales + self._centres
            table[gaps & self._varying] = filled[gaps[:, self._varying]]
        return table

    def _learn(self, table: Doubles, options: BayesOptions, workers: Workers) -> RowFiller:
        self._centres = np.nanmean(table, axis=0)
        table = table - self._centres
        farthest = np.nanmax(np.abs(table), axis=0)
        self._scales = farthest * np.maximum(np.nanstd(table / farthest, axis=0), 1 / _FARTHEST)
        table /= self._scales
        problem = Table.of(table).problem(self.seed, workers)
        given = problem.data, problem.measured, problem.sides, options, self.seed, workers
        # Near rows supply what higher ranks would, in a fraction of the time.
        posterior = fit_bayes(*given, rank_may_rise=False)
        return RowFiller.of(posterior, table, self.seed, workers)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_filler")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
