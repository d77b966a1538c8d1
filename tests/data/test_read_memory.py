import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from askfill.core.errors import InputError
from askfill.data.observations import Observations
from askfill.data.read import read

GRID = np.array([[1, np.nan, 0], [1, 2.5, np.nan], [np.nan] * 3])
GRID_CELLS = [(0, 0, 1), (0, 2, 0), (1, 0, 1), (1, 1, 2.5)]
LONG = pd.DataFrame({"user": [9, 9, 4, 4], "item": ["y", "x", "y", "x"], "rating": [1.0, 0, 3, 4]})
LONG_CELLS = [(9, "y", 1), (9, "x", 0), (4, "y", 3), (4, "x", 4)]
PIVOT = LONG.pivot_table("rating", "user", "item", sort=False)

LONG_FORMS = {
    "plain": LONG,
    "nullable": LONG.convert_dtypes(),
    "Arrow types": LONG.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.table(LONG),
    "Arrow dictionaries": pa.table(LONG.astype({"item": "category"})),
    "polars": pl.from_pandas(LONG),
    "lazy polars": pl.from_pandas(LONG).lazy().cast({"item": pl.Categorical}),
    "dict of columns": LONG.to_dict("list"),
    "dicts": LONG.to_dict("records"),
    "tuples": LONG_CELLS,
    "named tuples": list(LONG.itertuples()),
    "several": [LONG[:1], pa.table(LONG[1:3]), read(LONG[3:])],
    "categorical": LONG.astype("category"),
    "sparse values": LONG.astype({"rating": "Sparse[float]"}),
    "objects": LONG.astype(object),
    "text values": LONG.astype({"rating": str}),
    "unknown headers": LONG.set_axis(["a", "b", "c"], axis=1),
    "ids in the index": LONG.set_index(["user", "item"]),
    "one id in the index": LONG.set_index("user"),
    "stacked": PIVOT.rename_axis(index=None, columns=None).stack(),
    "records": LONG.to_records(index=False),
    "pivot": PIVOT,
    "pivot with a column of ids": PIVOT.assign(z=np.nan).reset_index(),
}
GRID_FORMS = {
    "array": GRID,
    "column-major": np.asfortranarray(GRID),
    "single precision": GRID.astype(np.float32),
    "masked": np.ma.array(np.nan_to_num(GRID, nan=np.inf), mask=np.isnan(GRID)),
    "frame": pd.DataFrame(GRID),
    "nullable frame": pd.DataFrame(GRID).convert_dtypes(),
    "Arrow": pa.table(pd.DataFrame(GRID))
    .to_pandas(types_mapper=pd.ArrowDtype)
    .set_axis(range(3), axis=1),
    "frame of objects": pd.DataFrame(GRID).astype(object),
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_frames(triples, form):
    assert triples(read(LONG_FORMS[form])) == LONG_CELLS


@pytest.mark.parametrize("dtype", [bool, "boolean", "bool[pyarrow]", object, str, "category"])
@pytest.mark.parametrize("copies", [1, 10])
def test_true_and_false(dtype, copies):
    frame = pd.concat([LONG.assign(rating=LONG["rating"] > 2)] * copies)
    assert read(frame.astype({"rating": dtype})).values.tolist() == [0, 0, 1, 1] * copies


def test_a_notebook_shows_the_summary_and_ids_as_text():
    page = read(LONG.assign(item="<b>").rename(columns={"rating": "<i>"}))._repr_html_()
    assert "2 users x 1 item" in page
    assert "<td>&lt;b&gt;</td>" in page
    assert "<i>" not in page


@pytest.mark.parametrize("form", GRID_FORMS)
def test_grids(triples, form):
    data = read(GRID_FORMS[form])
    assert (data.shape, triples(data)) == ((3, 3), GRID_CELLS)


@pytest.mark.parametrize("source", [LONG, np.ones((2, 2)), sparse.coo_array(np.ones((2, 2)))])
def test_arrays_are_contiguous_and_our_own(triples, source):
    data = read(source)
    before = triples(data)
    for array, dtype in [(data.rows, np.int32), (data.cols, np.int32), (data.values, np.float64)]:
        assert (array.dtype, array.flags.c_contiguous) == (dtype, True)
        array[:] = 0
    assert triples(read(source)) == before


def test_ids_keep_their_type_and_headers():
    data = read(LONG.astype({"user": np.uint8}))
    assert data.row_ids.labels.dtype == np.uint8
    assert (data.row_name, data.col_name) == ("user", "item")
    assert (read(PIVOT).row_name, read(PIVOT).col_name) == ("user", "item")


def test_a_complete_table_of_ratings_is_not_taken_for_ids():
    ratings = np.random.default_rng(0).integers(1, 6, (30, 3))
    assert read(pd.DataFrame(ratings)).shape == (30, 3)


def test_numbers_beside_text_keep_their_value():
    frame = pd.DataFrame({"x": [1.234], "y": ["2,5"]})
    assert read(frame).values.tolist() == [1.234, 2.5]


def test_coded_gaps():
    grid = np.array([[-99.9, 1, np.inf]], dtype=np.float32)
    assert read(grid, missing=[-99.9, np.inf]).values.tolist() == [1]


def test_times_are_carried_as_given():
    times = pd.date_range("2024-01-01", periods=4, tz="UTC")
    data = read(LONG.assign(date=times, rating=[1, None, 3, 4]))
    assert data.to_frame()["time"].tolist() == list(times[[0, 2, 3]])


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "dia", "lil", "dok"])
@pytest.mark.parametrize("width", [np.int32, np.int64])
def test_a_stored_zero_is_a_value(triples, form, width):
    matrix = sparse.coo_array(([0.0, 2.0], [np.arange(2, dtype=width)] * 2), shape=(2, 3))
    data = read(matrix.asformat(form))
    assert (data.shape, sorted(triples(data))) == ((2, 3), [(0, 0, 0), (1, 1, 2)])


def test_sparse_repeats_in_a_huge_table(triples):
    last = 10**6 - 1
    data = read(sparse.coo_array(([1, 2, np.nan], ([last, last, 0], [last, last, 0]))))
    assert (data.shape, triples(data)) == ((10**6, 10**6), [(last, last, 1), (last, last, 2)])


@pytest.mark.parametrize("source", [Observations.empty(), LONG.iloc[:0], pd.DataFrame()])
def test_nothing_known_yet(source):
    assert read(source).describe().startswith("0 ")
    assert read(source).to_frame().shape == (0, 3)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (LONG.assign(rating=[1, 2, np.inf, 4]).set_axis(list("pqrs")), 'row "r", column "rating"'),
        (LONG.assign(rating=[1, "x", 3, 4]), 'row "1", column "rating": "x" is not a number'),
        (LONG.assign(rating=1j), "is not a number"),
        (LONG.assign(item=["x", "y", None, "y"]), 'row "2", column "item": the id is missing'),
        (LONG.assign(item=["x", "", "x", "y"]), 'row "1", column "item": the id is missing'),
        (LONG.assign(item=[[1]] * 4), "ids must be text or numbers"),
        (LONG.assign(user=1, dose=range(4)), 'row "2", column "dose": only this column'),
        (pd.DataFrame(GRID, index=["a", "b", "a"]), '"a" has a line already'),
        (pd.DataFrame(GRID, columns=["x", "y", "x"]), 'repeats the header "x"'),
        (np.array([[1, -np.inf]]), 'the array, row "0", column "1": "-inf" is not finite'),
        (np.ones(3), r"shape \(3,\)"),
        (sparse.coo_array(([np.inf], ([4], [2]))), "row 4, column 2: .*not finite"),
        (sparse.coo_array((1, 2**31)), "more than 100,000,000"),
        ([[1, 2]], "from a list"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize("lines", [3, 40])
def test_a_whole_number_too_large_for_a_float_is_refused(lines):
    frame = pd.DataFrame({"row": range(lines), "col": 0, "value": 1.5}, dtype=object)
    frame.loc[1, "value"] = 10**400
    with pytest.raises(InputError, match=r'row "1", column "value".* is not finite'):
        read(frame)


@pytest.mark.skipif(pd.__version__ < "3", reason="text is held by Arrow only from pandas 3 on")
def test_an_id_that_is_not_unicode_is_refused():
    frame = pd.DataFrame({"row": ["a", "b\udcff"], "col": "x", "value": 1.5}, dtype=object)
    with pytest.raises(InputError, match="not valid Unicode"):
        read(frame).to_frame()


def test_a_duration_among_the_values_is_refused():
    values = pd.Series([1.5, np.timedelta64(3, "s")], dtype=object)
    with pytest.raises(InputError, match="3 seconds"):
        read(pd.DataFrame({"row": [1, 2], "col": [1, 2], "value": values}))
