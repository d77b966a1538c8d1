import numpy as np
import pytest

import askfill
from askfill.bayes.uses.grid import Grid
from tests.classes import course, estimates, every_cell
from tests.planted import hide, low_rank

WIDE = hide(low_rank(23, 301, noise=0.3), 0.7)
TABLES = {
    "plain": lambda: WIDE,
    "mixed units": lambda: WIDE * 10.0 ** (np.arange(301) % 5),
    "limits": lambda: WIDE.clip(-1, 1),
    "groups and drift": lambda: course("number", 23, 60, 301, skills=3).log.drop_duplicates(
        ["row", "col"]
    ),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("stretch", [1, 5])
def test_a_grid_has_the_estimates_of_its_gaps_wild_ones_included(name, stretch):
    model = askfill.fit(TABLES[name](), effort="quick")
    posterior, data = model.learner.posterior, model.data
    posterior.rows.means *= stretch
    rows, cols = (np.arange(size, dtype=np.int32) for size in data.shape)
    i, j = every_cell(*data.shape).T
    cells = list(zip(data.row_ids.take(i), data.col_ids.take(j), strict=True))
    expected = estimates(model, cells).reshape(data.shape)
    gaps, scales = ~model.learner.ledger.table.measured.cells.flags(data.shape), expected.std(0)
    misses = (Grid(posterior, cols).estimates(rows) - expected) / (scales + 1e-3)
    assert abs(misses[gaps]).max() < 1e-4
