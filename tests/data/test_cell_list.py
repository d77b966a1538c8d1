import numpy as np
import pandas as pd
import pytest

from askfill.core.errors import InputError
from askfill.data.cell_list import read_cells
from askfill.data.read import read
from askfill.data.times import Clock

PAIRS = [(7, 2), (5, 3), (7, 2)]
FRAME = pd.DataFrame(PAIRS, columns=["user", "item"])


def pairs(cells):
    return list(zip(cells.rows.tolist(), cells.cols.tolist(), strict=True))


@pytest.mark.parametrize(
    "source",
    [
        PAIRS,
        np.array(PAIRS),
        pd.DataFrame(PAIRS),
        pd.MultiIndex.from_tuples(PAIRS),
        FRAME[["item", "user"]].assign(colour="red"),
        FRAME.set_index(["user", "item"]),
        read(FRAME.assign(value=1.0)),
    ],
)
def test_cells_in_memory_keep_order_and_repeats(source):
    cells = read_cells(source)
    assert (pairs(cells), len(cells), cells.cost) == (PAIRS, 3, None)


def test_mixed_ids_stay_as_given():
    given = [(2**53 + 1, "a"), (0.5, 1)]
    assert pairs(read_cells(given)) == given


@pytest.mark.parametrize("source", [[], np.empty((0, 2)), pd.DataFrame(), FRAME.iloc[:0]])
def test_an_empty_list_is_valid(source):
    assert pairs(read_cells(source)) == []


@pytest.mark.parametrize(
    "text",
    [
        "007,tea\n8,NA\n",
        "row,col\n007,tea\n8,NA\n",
        "taster,drink\n007,tea\n8,NA\n",
        "Plan\n\nItem; User ;gain\r\ntea;007;0,5\r\nNA;8;1\r\n\r\n",
        "Exported,today\n\nrow,col\n007,tea\n8,NA\n",
        "007\ttea\t5\t881250949\n8\tNA\t3\t881250950\n",
        "row,col,gain\n007,tea,1\n8,NA,2\nTotal,,3\n",
        "drug,taster\ntea,007\nNA,8\n",
    ],
)
def test_files(saved, text):
    assert pairs(read_cells(saved(text))) == [("007", "tea"), ("8", "NA")]


def test_a_first_line_of_ids_is_not_a_header(saved):
    assert pairs(read_cells(saved("ann,book\nbob,book\n"))) == [("ann", "book"), ("bob", "book")]


def test_the_datas_own_headers_go_first(saved):
    path = saved("Cell line,Drug,plate\nHeLa,taxol,1\n")
    cells = read_cells(path, row_names=["drug"], col_names=["cell_line"])
    assert pairs(cells) == [("taxol", "HeLa")]


def test_times_are_read_against_the_clock(saved):
    path = saved("row,col,when\na,x,1970-01-02\nb,x,\n")
    assert read_cells(path).times is None
    np.testing.assert_array_equal(read_cells(path, clock=Clock(True, 1000)).times, [86400, np.nan])
    assert read_cells([("a", "x", 5)], clock=Clock()).times.tolist() == [5]
    with pytest.raises(InputError, match=r'line 2, column "when".*earlier times are plain'):
        read_cells(path, clock=Clock())


def test_compound_ids_meet_those_of_the_data(saved):
    data = read(saved("line,drug,dose,value\nHeLa,taxol,1.0,5\n"), row="line", col="drug,dose")
    frame = pd.DataFrame({"dose": [1.0], "line": ["HeLa"], "drug": ["taxol"]})
    for source in (frame, data.to_frame(), [("HeLa", ("taxol", 1))]):
        cells = read_cells(source, row_names=[data.row_name], col_names=[data.col_name])
        assert data.col_ids.positions(cells.cols).tolist() == [0]


def test_costs(saved):
    assert read_cells(saved("a;b;Cost\nx;y;0,5\nx;z;2\n")).cost.tolist() == [0.5, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("row,col\n", "no cells"),
        ("row,col\na,x\nb,\n", 'line 3, column "col": the id is missing'),
        ("row,col,cost\na,x,1\nb,x,0\n", 'line 3, column "cost": the cost is 0'),
        ("row,col,cost\na,x,\n", "line 2.*the cost is missing"),
        ("row,col,cost\na,x,inf\n", "line 2.*not finite"),
        ("1,2,3\n4,5,6\n", "cannot tell which"),
        ("user,model,item\na,b,c\n", "cannot tell which"),
    ],
)
def test_refused_files(saved, text, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_cells(saved(text))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (("ab", "cd"), 'item 0: "ab" is not a pair'),
        (np.ones((2, 3)), "is not a pair"),
        ([(1, 2), (None, 2)], "item 1.*the id is missing"),
        (5, "Cannot read cells"),
    ],
)
def test_refused_lists(source, message):
    with pytest.raises(InputError, match=message):
        read_cells(source)
