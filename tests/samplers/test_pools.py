import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from askfill.core.cells import Cells
from askfill.samplers.pools import Gaps


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(bool, (5, 4), elements=st.booleans()), arrays(bool, 5, elements=st.booleans()))
def test_gaps_equal_a_dense_mask(taken, open_rows):
    gaps = Gaps(taken.shape, Cells(*np.int32(np.nonzero(taken))), open_rows)
    free = ~taken & open_rows[:, None]
    cells = gaps.listed().cells
    assert np.column_stack([cells.rows, cells.cols]).tolist() == np.argwhere(free).tolist()
    assert gaps.row_counts.tolist() == free.sum(axis=1).tolist()
    sample = gaps.sample(3, np.random.default_rng(0)).cells
    assert free[sample.rows, sample.cols].sum() == min(3, free.sum()) == len(sample)
