from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from askfill.core.errors import InputError
from askfill.data.answers import read_answers
from askfill.data.orders import order_sheet
from askfill.data.read import read
from askfill.data.write import write_table

LINE = {"turn": 4, "mark": "yes", "drink": "tea", "taster": "ann"}
LIKE = read(pd.DataFrame([LINE]), row="taster", col="drink", value="mark", time="turn")


@pytest.mark.parametrize(
    "source",
    [
        LINE,
        [LINE],
        pd.DataFrame([LINE]),
        pd.Series(LINE),
        ("ann", "tea", True, 4),
        ("ann", "tea", Decimal(1), "4"),
        [("ann", "tea", 1.0, 4), ("bob", "tea", None)],
        [["ann", "tea", 1, 4]],
        {"row": "ann", "col": "tea", "value": 1, "time": 4},
        LIKE,
    ],
)
def test_forms_of_one_answer(triples, source):
    answers = read_answers(source, LIKE)
    assert (triples(answers), answers.times.tolist()) == ([("ann", "tea", 1)], [4])


def test_the_tables_own_headers_go_before_the_usual_ones(saved, triples):
    like = read(saved("user,item,rating,score\na,x,1,2\n"), row="item", col="user", value="score")
    assert triples(read_answers(saved("user,item,rating,score\nb,y,3,4\n"), like)) == [
        ("y", "b", 4)
    ]


def test_a_few_answers_are_long_unless_their_headers_are_the_tables_columns(saved, triples):
    like = read(np.ones((5, 9)))
    for source in (np.array([[4, 7, 2]]), pd.DataFrame([[4, 7, 2]]), saved("4,7,2\n")):
        assert [tuple(map(float, line)) for line in triples(read_answers(source, like))] == [
            (4, 7, 2)
        ]
    assert triples(read_answers(saved("who,tea,jam\nbob,,2\n"), LIKE)) == [("bob", "jam", 2)]
    assert read_answers(np.ones((2, 3)), read(np.ones((5, 3)))).shape == (2, 3)


def test_no_answers():
    assert len(read_answers([], LIKE)) == 0


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([("a", "x", 1), ("a", "x")], "item 1: .* is not a line"),
        ([("a", "x", 1), ("a", "x", "maybe")], 'item 1, column "value": "maybe"'),
        ({"taster": "a", "drink": None, "mark": 1}, "the id is missing"),
        ({"row": "a", "col": "x", "estimate": 1}, "no column for the values"),
        (("a", "x", float("inf")), "not finite"),
    ],
)
def test_refused_answers(source, message):
    with pytest.raises(InputError, match=message):
        read_answers(source, LIKE)


def test_lines_with_one_id_count_once_and_the_later_value_wins(saved, triples):
    data = read(saved("row,col,value,id\na,x,1,k\na,x,2,\na,x,2,\na,x,3,k\na,x,,k\na,x,3,m\n"))
    assert data.values.tolist() == [2, 2, 3, 3]
    assert data.answer_ids.tolist() == [None, None, "k", "m"]
    assert (
        "1 line with a repeated answer id counted once, with 1 value corrected" in data.describe()
    )


def test_an_id_that_cells_share_merges_nothing(saved):
    path = saved("user,item,rating,order_id\na,x,1,7\na,y,2,7\na,y,2,7\n")
    data = read(path)
    assert (len(data), data.answer_ids) == (3, None)
    assert '"order_id" is no answer id' in data.describe()
    with pytest.raises(InputError, match=r"line 3.*this answer id for another cell"):
        read(path, id="order_id")


@pytest.mark.parametrize("name", ["plate.csv", "plate.xlsx", "plate.parquet"])
def test_a_sheet_that_comes_back_twice_counts_once(saved, tmp_path, triples, name):
    first = saved("Line,Drug,Dose,Signal\n007,t,1,5\n")
    picks = pd.DataFrame(
        {"row": ["007", "8", "8"], "col": ["t | 2", "t | 1", "t | 1"], "gain": 9.0}
    )
    sheet, paths = order_sheet(picks, 1), [tmp_path / f"{k}-{name}" for k in range(3)]
    for path, values in zip(paths, [sheet["value"], [1, 2, None], [1.5, 2, 2]], strict=True):
        write_table(sheet.assign(value=values), path)
    data = read([first, *paths], row="Line", col=["Drug", "Dose"], value="Signal")
    assert triples(data) == [("007", "t | 1", 5), ("007", "t | 2", 1.5), *[("8", "t | 1", 2)] * 2]
    assert data.place(1).startswith(str(paths[2]))
    assert set(order_sheet(picks, 4)["id"]).isdisjoint(sheet["id"])


def test_several_tables_share_ids_clock_and_groups(saved, triples):
    log = saved("user,item,rating,date,topic\n7,x,1,31/03/2024,s\n", "log.csv")
    wide = saved("user,x,y\n7,,2\n", "wide.csv")
    later = pd.DataFrame(
        {"user": [7], "item": "y", "rating": 3, "date": "01/04/2024", "topic": "t"}
    )
    data = read([log, wide, later])
    assert triples(data) == [("7", "x", 1), ("7", "y", 2), ("7", "y", 3)]
    assert data.to_frame()["time"].astype(str).tolist()[::2] == ["2024-03-31", "2024-04-01"]
    assert data.grouping.group_ids.labels.tolist() == ["s", "t"]
    with pytest.raises(InputError, match="given twice"):
        read([log, str(log)])
    with pytest.raises(InputError, match='no columns named "stars"'):
        read([log, later], value="stars")
