import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from askfill.core.cells import Cells, Measured
from askfill.core.sparse import add_outer_products, partner_sums

entries = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3), st.floats(-9, 9)), min_size=1)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(entries, st.sampled_from([(5, 4), (500, 4)]))
def test_merging_replicates_equals_a_group_by(lines, shape):
    frame = pd.DataFrame(lines, columns=["row", "col", "value"])
    rows, cols = (frame[name].to_numpy(np.int32) for name in ("row", "col"))
    merged = Measured.merge(shape, rows, cols, frame["value"].to_numpy())
    groups = frame.groupby(["row", "col"])["value"]
    assert list(zip(merged.cells.rows, merged.cells.cols, strict=True)) == list(groups.groups)
    assert merged.counts.tolist() == groups.size().tolist()
    np.testing.assert_allclose(merged.means, groups.mean(), atol=1e-12)
    np.testing.assert_allclose(merged.scatter, groups.std(ddof=0), atol=1e-7)


def test_cells_are_told_apart_at_the_largest_positions():
    most = 2**31 - 1
    cells = Cells.of(np.int32([most, 0, most, 1]), np.int32([most, most, most, 0]))
    assert cells.rows.tolist() == [0, 1, most]
    assert cells.find(np.int32([most, 1, 1]), np.int32([most, 0, most])).tolist() == [2, 1, -1]


def test_sums_over_partners_equal_dense_products(workers):
    rng = np.random.default_rng(0)
    mask = rng.random((21, 13)) < 0.4
    mask[3] = False
    groups = Cells(*np.int32(np.nonzero(mask))).by_row(21)
    vectors = rng.normal(size=(13, 16)).astype(np.float32)
    np.testing.assert_allclose(partner_sums(groups, vectors, workers), mask @ vectors, atol=1e-5)
    sums = np.ones((21, 16, 16), np.float32)
    add_outer_products(groups, vectors, -2, sums, workers)
    expected = 1 - 2 * np.einsum("ij,jk,jl->ikl", mask, vectors, vectors)
    np.testing.assert_allclose(sums, expected, atol=1e-4)
