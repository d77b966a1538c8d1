"""Files as shops, schools and evaluation harnesses export them."""

import numpy as np
import pandas as pd
import pytest

from askfill.core.errors import InputError
from askfill.data.answers import read_answers
from askfill.data.features import read_features
from askfill.data.groups import read_groups
from askfill.data.read import read

TITLES = ['"Heroes" album', '"Weird Al" Yankovic: "Live"', '12" single', '""Low"" again']


def pairs(grouping):
    return list(grouping.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("title", TITLES)
def test_quotes_inside_a_field_are_kept(saved, triples, separator, title):
    lines = [
        "Export\n",
        "user@item@rating",
        f"ann@{title}@4",
        '"bob" @"a@""b"" c"@5',
        f"cy@{title}@1",
    ]
    found = read(saved("\n".join(lines).replace("@", separator)))
    assert triples(found) == [("ann", title, 4), ("bob", f'a{separator}"b" c', 5), ("cy", title, 1)]


def test_such_quotes_are_found_late_in_a_large_file(saved):
    lines = "user,item,rating\n" + '"ann","green tea",4\n' * 60_000 + 'bob,"Heroes" album,5\n'
    assert read(saved(lines)).col_ids.labels.tolist() == ["green tea", '"Heroes" album']


@pytest.mark.parametrize(
    "header",
    [
        "Customer ID,Product Title,Stars,Rated On,Platform",
        "Student Email,Question Code,Outcome,Answered on,Time spent (s)",
        "model_name,task,exact_match,date,latency",
        "user,movie,rating,date,Movie title",
        "reviewerID,asin,rating,timestamp,helpful_vote",
    ],
)
def test_headers(saved, triples, header):
    found = read(saved(f"{header}\nann,tea,1,2026-03-01,7\nann,jam,0,2026-03-02,9\n"))
    assert triples(found) == [("ann", "tea", 1), ("ann", "jam", 0)]
    assert found.time_name == header.split(",")[3]


def test_a_long_table_with_unknown_headers_is_told_how_to_name_them(saved):
    lines = "Who,What,Mark,Seconds,Device\nann,q1,right,28,ios\nann,q2,wrong,9,web\n"
    with pytest.raises(InputError, match=r'"ann" has a line already.*--row, --col and --value'):
        read(saved(lines))


@pytest.mark.parametrize("between", ["; ", "|", "~~"])
def test_several_groups_in_one_field(saved, between):
    both = f"sums{between}ratios, rates"
    log = (
        f'student,question,correct,skill\na,q1,1,sums\na,q2,0,"{both}"\nb,q2,0,"{both}"\nb,q3,1,\n'
    )
    expected = [("q1", "sums"), ("q2", "sums"), ("q2", "ratios, rates")]
    assert pairs(read(saved(log)).grouping) == expected
    assert pairs(read_groups({"q1": "sums", "q2": both})) == expected


def test_a_part_of_an_id_may_be_its_group(saved):
    header = "model,suite,doc,acc\n"
    runs = read(saved(header + "m,math,1,1\nm,law,1,0\n"), col="suite,doc", group="suite")
    assert pairs(runs.grouping) == [("math | 1", "math"), ("law | 1", "law")]
    later = read_answers(saved(header + "m,art,2,1\n"), runs)
    assert pairs(later.grouping) == [("art | 2", "art")]
    with pytest.raises(InputError, match="two roles"):
        read(saved(header + "m,math,1,1\n"), col="suite", group="suite")


def test_units_above_codes_and_bounds(saved, triples):
    sheet = saved("Line,Tissue,a,b,c\n,,µM,µM,µM\nA549,lung,1.5,NT,> 30\nMCF7,breast,2,3,\n")
    found = triples(read(sheet, missing="NT"))
    assert found == [("A549", "a", 1.5), ("A549", "c", ">30.0"), ("MCF7", "a", 2), ("MCF7", "b", 3)]
    with pytest.raises(InputError, match=r'line 3, column "b": "NT".*--missing'):
        read(sheet)
    with pytest.raises(InputError, match=r"line 2.*id is missing"):
        read(saved("user,item,rating\n,tea,NT\nann,tea,4\nbob,jam,5\n"), missing="NT")


@pytest.mark.parametrize(
    "header",
    [
        "Student Name,Student Email,Question Title,Question Code",
        "Student Email,Student ID,Product Title,Product SKU",
        "user email,user,item name,item",
    ],
)
def test_of_two_headers_for_one_id_the_surer_is_taken(saved, triples, header):
    found = read(saved(f"{header},score\nPat,p1,Sums,q1,1\nPat,p2,Sums,q2,0\n"))
    assert triples(found) == [("p1", "q1", 1), ("p2", "q2", 0)]


def test_dates_under_an_unknown_header_are_pointed_out(saved):
    log = saved(
        "student,question,correct,Attempt ID,Completed\nann,q1,1,20250901,01/09/2025 8:00\n"
    )
    assert 'dates in "Completed" as times, name the column with --time' in read(log).describe()
    for settled in [{"time": False}, {"ignore": "Completed"}]:
        assert "dates" not in read(log, **settled).describe()


def test_a_refused_repeat_names_the_id_that_would_do(saved):
    runs = saved("model,task name,doc,acc\nm,math,1,1\nm,math,2,0\n")
    with pytest.raises(InputError, match="--col 'task name,doc'"):
        read(runs)
    assert read(runs, col="task name,doc").shape == (1, 2)


@pytest.mark.parametrize(
    ("id_name", "ids"), [("Product SKU", ["007", "012"]), ("Product Title", ["Tea", "Jam"])]
)
def test_a_catalogue_is_joined_by_the_ids_that_the_data_uses(saved, id_name, ids):
    catalogue = saved("SKU;Product Title;Category;Price\n007;Tea;Drinks;4,5\n012;Jam;Food;2\n")
    groups = read_groups(catalogue, col_names=[id_name])
    assert pairs(groups) == list(zip(ids, ["Drinks", "Food"], strict=True))
    assert read_features(catalogue, id_name=id_name).ids.labels.tolist() == ids


@pytest.mark.parametrize(
    ("levels", "noticed"),
    [("$5 $7.50 $9", True), ("5kg 7.5kg 9", True), ("18-24 25-34 35+", False)],
)
def test_amounts_among_features_are_not_silently_categories(saved, caplog, levels, noticed):
    read_features(saved("id,x\n" + "".join(f"i{k},{x}\n" for k, x in enumerate(levels.split()))))
    assert ("read as categories" in caplog.text) == noticed


def test_a_nested_score(saved, triples):
    line = '{"model": "m", "item": %d, "metrics": {"acc": %d, "f1": 0.5}}\n'
    found = read(saved(line % (7, 1) + line % (8, 0)), value="metrics.acc")
    assert triples(found) == [("m", 7, 1), ("m", 8, 0)]


def test_a_gradebook(saved, triples):
    book = saved(
        "Student,Started on,Q1,Q2,Q3\n  Points Possible,,10,10,10\n"
        "ann,1 May 2025 9:00 AM,8,,7\nbob,2 May 2025 9:10 AM,,4,\n"
    )
    assert triples(read(book)) == [("ann", "Q1", 8), ("ann", "Q3", 7), ("bob", "Q2", 4)]


@pytest.mark.parametrize(("lines", "label"), [(0, ""), (1, "anon"), (2, "    Points Possible")])
def test_only_the_assignments_of_a_canvas_gradebook_are_read(saved, triples, lines, label):
    posting = ",,,,Manual Posting,,,,,\n"
    marks = f"{label},,,,10.00,50.00,(read only),(read only),(read only),\n"
    book = saved(
        "Student,ID,SIS User ID,Section,Quiz (71),Final Score (72),"
        "Quizzes Current Points,Current Score (Q1),Unposted Final Score,Override Score\n"
        + "".join([posting, marks][2 - lines :])
        + '"Ng, Ann",31,901,101,8.00,,8.00,80.00,13.33,20\n'
        + '"Roy, Bob",32,902,102,EX,45.50,0.00,91.00,91.00,\n'
    )
    marked = [("Ng, Ann", "Quiz (71)", 8), ("Roy, Bob", "Final Score (72)", 45.5)]
    assert triples(read(book, missing="EX")) == marked


@pytest.mark.parametrize("first", ["Baseline score", "Concurrent score"])
def test_current_and_final_scores_alone_make_no_gradebook(saved, first):
    data = read(saved(f"patient,{first},Current score,Final score\nann,1,3,4\nbob,2,4,\n"))
    assert data.col_ids.labels.tolist() == [first, "Current score", "Final score"]


def test_a_note_of_read_only_makes_no_full_marks(saved):
    lines = "ann,a,3,(read only)\nbob,a,4,(read only)\ncy,b,5,\ndi,b,2,\n"
    assert len(read(saved("user,item,rating,comment\n" + lines))) == 4


def test_a_log_with_unknown_item_ids_is_not_taken_for_a_wide_table(saved):
    log = saved("rating,user_id,isbn,votes\n5,11,901,0\n4,11,902,3\n2,12,901,1\n")
    for source in (log, pd.read_csv(log)):
        with pytest.raises(InputError, match='"isbn", "votes" could hold the column ids'):
            read(source)


def test_a_column_of_embeddings_is_ignored(triples):
    log = pd.DataFrame({"user": ["ann"], "item": ["tea"], "rating": [4], "vector": [np.ones(3)]})
    assert triples(read(log)) == [("ann", "tea", 4)]
