import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from askfill.api.table import Table
from askfill.core.errors import InputError
from askfill.data.features import read_features

PEOPLE = pd.DataFrame({"user": [1, 2, 3], "age": [31.5, None, 40], "job": ["cook", "vet", "cook"]})


def assert_people(source):
    features = read_features(source)
    assert features.ids.positions([1, 2, 3]).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(features.numbers, [[31.5], [np.nan], [40]])
    assert features.categories.tolist() == [[0], [1], [0]]


@pytest.mark.parametrize(
    "text",
    [
        "user,age,job\n1,31.5,cook\n2,,vet\n3,40,cook\n",
        "Staff\n\nWho;Age;Job\r\n1;31,5;cook\r\n2;n/a;vet\r\n\r\n3;40; Cook \r\n",
        "1|31.5|cook\n2|NA|vet\n3|40|cook\n",
        "id,x1,x2\n1,31.5,cook\n2,,vet\n2,,vet\n3,40,cook\n1,31.50,cook\n",
        ",user,age,job\n0,1,31.5,cook\n1,2,,vet\n2,3,40,cook\n",
    ],
)
def test_forms_of_one_file(saved, caplog, text):
    assert_people(saved(text))
    assert not caplog.records


def test_forms_of_one_frame():
    assert_people(PEOPLE)
    assert_people(PEOPLE.set_index("user"))
    assert_people(PEOPLE.set_index("user").rename_axis(None))
    assert_people(PEOPLE.set_axis(range(3), axis=1))
    assert_people(PEOPLE.convert_dtypes().astype({"job": "category"}))
    assert_people(PEOPLE.astype(object))
    assert_people(read_features(PEOPLE))


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("ann,31,cook\nbob,40,vet\n", ["ann", "bob"]),
        ("name,town,job\nann,Rome,cook\nbob,Oslo,vet\n", ["ann", "bob"]),
        ("ann,Rome,cook\nbob,Oslo,cook\n", ["ann", "bob"]),
        ("gene,0,1,2\nabc,0.5,0.1,0.2\nxyz,0.3,0.2,0.9\n", ["abc", "xyz"]),
        ("ab1,pc1,pc2\ncd2,0.5,0.1\nef3,0.3,0.2\n", ["cd2", "ef3"]),
    ],
)
def test_the_header_is_told_from_a_first_line(saved, text, ids):
    assert read_features(saved(text)).ids.labels.tolist() == ids


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_bare_numbers_go_by_position(form):
    numbers = np.array([[0.5, np.nan], [2.5, 3]])
    features = read_features(form(numbers))
    assert features.ids.labels.tolist() == [0, 1]
    np.testing.assert_array_equal(features.numbers, numbers)
    assert features.categories.shape == (2, 0)


def test_the_types_of_a_frame_are_kept():
    columns = {
        "code": pd.Categorical([10, 30, None]),
        "joined": pd.to_datetime(["2020-01-03", None, "2020-01-01"]),
        "member": [True, False, True],
    }
    features = read_features(pd.DataFrame(columns, index=list("abc")))
    assert features.categories.tolist() == [[0], [1], [-1]]
    np.testing.assert_array_equal(features.numbers, [[2, 1], [np.nan, 0], [0, 1]])


def test_a_line_of_totals_is_skipped(saved, caplog):
    assert_people(saved("id,age,job\n1,31.5,cook\n2,,vet\n3,40,cook\nTotal,71.5,\n"))
    assert 'skipped the last line, "Total"' in caplog.text


def test_ids_in_a_later_column(saved):
    frame = pd.DataFrame({"age": [31.5, 40], "user": ["ann", "bob"]})
    for features in map(read_features, [frame, saved(frame.to_csv(index=False))]):
        assert features.ids.labels.tolist() == ["ann", "bob"]
        assert features.numbers.tolist() == [[31.5], [40]]


def test_a_word_among_numbers_is_announced(saved, caplog):
    features = read_features(saved("id,age\na,31\nb,4O\nc,50\nd,31\n"))
    assert features.categories.tolist() == [[0], [1], [2], [0]]
    assert 'line 3, column "age": "4O" is not a number' in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age\na,1\nb,2\na,3\n", 'line 4, column "age": the id "a" has an earlier line'),
        ("id,job\na,cook\na,\n", "earlier line"),
        ("id,age\na,1\n,2\n", "line 3.*the id is missing"),
        ("id,age\na,1\nb,inf\n", "not finite"),
        ("id,age\n", "no lines"),
        ("height,mass\n1.8,80\n1.6,60\n", "seems to hold a feature"),
    ],
)
def test_bad_files_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_features(saved(text))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PEOPLE[["user"]], "no features"),
        (PEOPLE.assign(tags=[["a"], [], []]), "text or numbers"),
        (np.ones(3), "Reshape"),
        ([1, 2], "from a list"),
    ],
)
def test_bad_objects_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_features(source)


def test_a_first_line_of_words_is_settled_by_the_data_or_refused(saved):
    lines = "ann,Rome,cook\nbob,Oslo,vet\n"
    with pytest.raises(InputError, match=r'"ann", "Rome", "cook", could be a header.*"id"'):
        read_features(saved(lines))
    data = pd.DataFrame({"Who": ["bob", "ann"], "item": "tea", "rating": [1, 2]})
    for text in (lines, "who,town,job\n" + lines):
        rows, _ = Table.of(data, row_features=saved(text)).sides
        assert rows.features.ids.labels.tolist() == ["ann", "bob"]


def test_categories_in_parquet_stay_categories(tmp_path):
    zones = pa.array(["10", "30", "10"]).dictionary_encode()
    parquet.write_table(pa.table({"user": ["a", "b", "c"], "zone": zones}), tmp_path / "f")
    assert read_features(tmp_path / "f").categories.tolist() == [[0], [1], [0]]


@pytest.mark.parametrize("lines_in_a_group", [2, 4])
def test_categories_with_gaps_in_parquet_are_those_that_occur(tmp_path, lines_in_a_group):
    zones = pa.DictionaryArray.from_arrays(pa.array([2, None, 1, 2], "int32"), ["x", "y", "z"])
    table = pa.table({"user": [*"abcd"], "zone": zones})
    parquet.write_table(table, tmp_path / "f", row_group_size=lines_in_a_group)
    assert read_features(tmp_path / "f").categories.tolist() == [[0], [-1], [1], [0]]
