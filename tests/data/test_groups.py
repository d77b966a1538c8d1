import pandas as pd
import pytest

from askfill.core.errors import InputError
from askfill.data.groups import read_groups
from askfill.data.read import read

PAIRS = [("q1", "sums"), ("q2", "sums"), ("q2", "shapes")]
BY_COLUMN = {"q1": "sums", "q2": ["sums", "shapes"], "q3": None}
LINES = "q1,sums\nq2,sums\nq2,shapes\nq2, Sums\nq3,\n"


def pairs(grouping):
    return list(grouping.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize("header", ["", "col,group\n", "Question,Skill name\n", "code,area\n"])
def test_files(saved, header):
    grouping = read_groups(saved(header + LINES))
    assert (pairs(grouping), len(grouping.col_ids)) == (PAIRS, 3)


@pytest.mark.parametrize(
    "source",
    [
        PAIRS,
        BY_COLUMN,
        pd.Series(BY_COLUMN),
        pd.Series(BY_COLUMN).to_frame("area"),
        pd.DataFrame(PAIRS, columns=["item", "topic"])[["topic", "item"]],
    ],
)
def test_groups_in_memory(source):
    assert pairs(read_groups(source)) == PAIRS


def test_a_log_gives_a_column_every_skill_that_it_was_seen_with(saved):
    text = "student,question,correct,skill\na,q1,1,sums\na,q2,0,sums\nb,q2,,shapes\nb,q3,1,NA\n"
    assert pairs(read(saved(text)).grouping) == PAIRS
    assert pairs(read(saved(text.replace("skill", "area")), group="area").grouping) == PAIRS
    assert read(saved(text), group=False).grouping is None


def test_joining_keeps_positions_and_meets_numbers_with_text():
    first = read_groups(pd.DataFrame({"col": [7, 8], "group": [1, None]}))
    both = first.joined(read_groups([("8", "2"), ("7", "1"), ("9", "1")]))
    assert pairs(both) == [(7, 1), (8, "2"), ("9", 1)]
    assert pairs(first) == [(7, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("col,group\n,sums\n", "line 2.*id is missing"), ("item,skill,topic\na,b,c\n", "cannot tell")],
)
def test_refusals(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_groups(saved(text))
