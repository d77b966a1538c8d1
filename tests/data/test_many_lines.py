import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import askfill
from askfill.data.formats import parquet
from askfill.data.parsing import values
from askfill.data.parsing.decimals import read_decimals
from askfill.data.parsing.numbering import numbered_integers, numbered_texts
from askfill.data.parsing.text_grid import TextGrid


def test_plain_decimals_are_read_exactly_and_the_rest_is_left():
    rng = np.random.default_rng(0)
    sizes = rng.normal(size=4000) * 10.0 ** rng.integers(-3, 7, 4000)
    plain = [f"{size:.{rng.integers(8)}f}" for size in sizes] + ["5.", ".5", "-0", "9" * 15]
    others = [
        "",
        "-",
        ".",
        "-.",
        "1.2.3",
        "1..",
        "1e3",
        "+1",
        "1-",
        " 1",
        "9" * 16,
        "0." + "1" * 20,
    ]
    text = pa.chunked_array([["header", *plain], [], others]).slice(1)
    numbers, unread = read_decimals(text)
    assert unread.tolist() == [False] * len(plain) + [other != "" for other in others]
    np.testing.assert_array_equal(numbers, [*map(float, plain)] + [np.nan] * len(others))


def test_one_decimal_comma_makes_the_points_separators(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_text("row;col;value\n" + "a;x;1.234\n" * 30 + "b;x;0,5")
    monkeypatch.setattr(values, "MANY", 0)
    assert askfill.read(path).values.tolist() == [1234] * 30 + [0.5]


@pytest.mark.parametrize("odd", ["1e-3", "NA", "0.30000000000000004"])
@pytest.mark.parametrize("every", [2, 50])
def test_a_large_file_reads_as_a_small_one_does(odd, every, tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    lines = (f"{k},{k % 7},{k / 8 - 9 if k % every else odd}\n" for k in range(200))
    path.write_text("row,col,value\n" + "".join(lines))
    small = askfill.read(path)
    monkeypatch.setattr(values, "MANY", 0)
    assert askfill.read(path).to_frame().equals(small.to_frame())


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_many_integers_are_numbered_as_pandas_numbers_them(dtype):
    limits = np.iinfo(dtype)
    pool = np.random.default_rng(0).integers(limits.min, limits.max, 90_000, dtype)
    integers = np.append(pool, pool[::-1]).repeat(2)[::2]
    for found, expected in zip(numbered_integers(integers), pd.factorize(integers), strict=True):
        np.testing.assert_array_equal(found, expected, strict=found.dtype != np.int32)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_many_texts_are_numbered_as_a_dictionary_numbers_them(kind):
    numbers = np.random.default_rng(0).integers(50_000, size=150_000).tolist()
    texts = ["", "a", "a\0", *(f"{'é0'[k % 2] * (k % 6)}{k}" for k in numbers), "a"]
    cells = pa.array(["skipped", *texts], kind)
    chunks = pa.chunked_array([cells[1:100], cells[:0], cells[100:]])
    codes, distinct = numbered_texts(chunks, max(len(text.encode()) for text in texts))
    number_of = {text: k for k, text in enumerate(dict.fromkeys(texts))}
    assert distinct.tolist() == list(number_of)
    assert codes.tolist() == [number_of[text] for text in texts]


def test_a_grid_holds_the_fields_that_the_csv_module_finds():
    fields = np.random.default_rng(0).choice(["", "", "", " ", "é", "1.5"], (40, 7))
    lines = [";".join(line) + "\n" for line in [[""] * 7, *fields]]
    grid = TextGrid.split("".join(lines).encode(), ";", 41, 7)
    assert [[*line] for line in zip(*grid, strict=True)] == [*csv.reader(lines, delimiter=";")]
    assert grid[2:][:, [3, 1]][1].tolist() == fields[[2, 0], 3].tolist()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_a_file_of_many_columns_with_and_without_quotes(quoting, tmp_path):
    grid = np.random.default_rng(0).choice([np.nan, np.nan, 0, 1.5, -2], (6, 40))
    table = pd.DataFrame(grid).add_prefix("q").add_prefix("r", axis=0)
    table.to_csv(tmp_path / "wide.csv", quoting=quoting)
    found, cells = askfill.read(tmp_path / "wide.csv").to_frame(), table.stack().dropna()
    assert found.to_numpy().tolist() == [[*cell, value] for cell, value in cells.items()]


@pytest.mark.parametrize("text", [b"a,b,c\nd\n", b"a\nb,c,d\n", b"a,b\n\n", b"a,b\nc,d,\n"])
def test_ragged_lines_make_no_grid(text):
    assert TextGrid.split(text, ",", 2, 2) is None


def test_text_ids_in_several_row_groups_of_parquet(tmp_path):
    table = pd.DataFrame({"row": [*"bacab"], "col": [7, 7, 8, 9, 9], "value": np.arange(5.0)})
    table.to_parquet(tmp_path / "table.parquet", row_group_size=2)
    data = askfill.read(tmp_path / "table.parquet")
    assert data.row_ids.labels.tolist() == [*"bac"]
    pd.testing.assert_frame_equal(data.to_frame(), table)


def test_a_large_parquet_file_reads_as_a_small_one_does(tmp_path, monkeypatch):
    table = pd.DataFrame({"user": [7, 8, 7, 9], "item": [*"abba"], "value": [1.5, None, 2, 4]})
    table["time"] = pd.date_range("2024-01-01", periods=4, tz="Europe/Paris")
    table.set_index("user").to_parquet(tmp_path / "table.parquet", row_group_size=2)
    monkeypatch.setattr(parquet, "_MANY_LINES", 0)
    found = askfill.read(tmp_path / "table.parquet").to_frame()
    pd.testing.assert_frame_equal(found, askfill.read(table).to_frame())


def test_ids_in_an_arrow_dictionary_become_plain_texts():
    table = pd.DataFrame({"row": [*"bacab"] * 600, "col": 7, "value": 1.5})
    coded = pa.array(table["row"].tolist()).dictionary_encode()
    data = askfill.read(table.assign(row=pd.arrays.ArrowExtensionArray(coded)))
    pd.testing.assert_frame_equal(data.to_frame(), table)
