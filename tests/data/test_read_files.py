import gzip
import os
from pathlib import Path

import pandas as pd
import pytest

from askfill.core.errors import InputError
from askfill.data import file_bytes
from askfill.data.read import read

LONG = "user,item,rating\nann,tea,4.5\nann,milk,0\nbob,tea,-1250.25\nbob,milk,2\n"
BODY = LONG.partition("\n")[2]
CELLS = [("ann", "tea", 4.5), ("ann", "milk", 0), ("bob", "tea", -1250.25), ("bob", "milk", 2)]
WIDE = "name,tea,milk,jam\nann,4.5,0,\nbob,-1250.25,2,\n"

FORMS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: text.replace("4.5", '"4,5"').replace(
        "-1250.25", '"-1.250,25"'
    ),
    "thousands": lambda text: text.replace("-1250.25", '"\N{MINUS SIGN}1,250.25"'),
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \n,,\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: "Tasting, March\n\n" + text,
    "padded title": lambda text: "Tasting,,\nExported,2024-03-01,\n,,\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("table", [LONG, WIDE], ids=["long", "wide"])
@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_read_like_the_clean_file(saved, triples, table, form):
    assert triples(read(saved(FORMS[form](table)))) == CELLS


@pytest.mark.parametrize(
    "header",
    [
        "",
        "userId,movieId,rating\n",
        " CELL_LINE , Drug name ,Viability (%)\n",
        "taster,drink,liking\n",
        "model,suite,score\n",
        "Who,,What\nuser,item,rating\n",
        "Trial of tea, milk, and jam\n\nuser,item,rating\n",
    ],
)
def test_long_headers(saved, triples, header):
    assert triples(read(saved(header + BODY))) == CELLS


def test_roles_come_from_the_header_not_the_order(saved, triples):
    text = "estimate,drug,gain,score,model\n9,tea,8,1,ann\n"
    assert triples(read(saved(text))) == [("ann", "tea", 1)]


def test_options_name_the_roles(saved, triples):
    path = saved("a,b,c,d,When\n1,x,y,2,7\n")
    data = read(path, row="c", col="b", value="d", time="when")
    assert triples(data) == [("y", "x", 2)]
    assert (data.row_name, data.col_name, data.times.tolist()) == ("c", "b", [7])


@pytest.mark.parametrize("name", ["t.csv.gz", "T.CSV.GZ", "[a]* ü.txt"])
def test_file_names(saved, triples, name):
    assert triples(read(str(saved(LONG, name)))) == CELLS


def test_headerless_file_with_times(saved):
    data = read(saved("1 8 3 881250949\n1 9 4 881250950\n2 8 5 881250951\n"))
    assert data.values.tolist() == [3, 4, 5]
    assert data.times.tolist() == [881250949, 881250950, 881250951]
    assert (data.row_name, data.col_name) == ("row", "col")


def test_ids_are_text_in_order_of_appearance(saved):
    data = read(saved("row,col,value\n7,NA,1\n007,null,2\n07,1.0,3\n7 ,1,4\n"))
    assert data.row_ids.labels.tolist() == ["7", "007", "07"]
    assert data.col_ids.labels.tolist() == ["NA", "null", "1.0", "1"]
    assert data.rows.tolist() == [0, 1, 2, 0]


def test_ids_that_look_the_same_are_one(saved):
    text = "row,col,value\nZoë B,x,1\nZoe\N{COMBINING DIAERESIS}\N{NO-BREAK SPACE}B,y,2\n"
    assert read(saved(text)).row_ids.labels.tolist() == ["Zoë B"]


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "N/a", "NaN", "NULL", "-", "99.0", "n.d."])
def test_a_gap_leaves_its_ids(saved, triples, gap):
    data = read(saved(f"row,col,value,time\na,x,{gap},?\nb,y,0,5\n"), missing=[99, "n.d."])
    assert (data.shape, triples(data), len(data.times)) == ((2, 2), [("b", "y", 0)], 1)


@pytest.mark.parametrize(
    ("text", "shape"), [("row,col,value\na,x,\n", (1, 1)), ("who,x,y,z\na,,,\nb,,,\n", (2, 3))]
)
def test_ids_without_values_are_a_table(saved, text, shape):
    data = read(saved(text))
    assert (data.shape, len(data)) == (shape, 0)


@pytest.mark.parametrize(
    ("text", "layout", "expected"),
    [
        (",x\na,1\n", None, [("a", "x", 1)]),
        ("who,x\na,1\nb,2\n", "wide", [("a", "x", 1), ("b", "x", 2)]),
        ("who,x,y\na,,2\n", "wide", [("a", "y", 2)]),
        ("who,x,y\na,1,2\n", "long", [("a", "1", 2)]),
        ("who,1,2,3\na,,2,\nb,3,,\n", None, [("a", "2", 2), ("b", "1", 3)]),
        ("who,50,7,133\na,,2,\n", None, [("a", "7", 2)]),
        ("student,q1,q2,score\na,TRUE,false,\n", None, [("a", "q1", 1), ("a", "q2", 0)]),
        ("who,x,y,z\na,1,,\nTotal,1,0,0\n", None, [("a", "x", 1)]),
        ("1.5,,,\nnan,nan,nan,nan\n\n,,,2\n", "wide", [(0, 0, 1.5), (2, 3, 2)]),
        ("row;col;value\na;x;1,234\n", None, [("a", "x", 1.234)]),
        ("who;x;y;z\na;1.234;0,5;\n", None, [("a", "x", 1234), ("a", "y", 0.5)]),
    ],
)
def test_small_tables(saved, triples, text, layout, expected):
    assert triples(read(saved(text), layout=layout)) == expected


def test_many_columns_with_a_gap_first_seen_late(saved):
    lines = [f"r{k}," + ",".join([str(k)] * 29 + ["NA" if k == 150 else ""]) for k in range(200)]
    data = read(saved("\n".join([",".join(f"c{k}" for k in range(31)), *lines])))
    assert (data.shape, len(data)) == ((200, 30), 200 * 29)
    assert (data.values == data.rows).all()


def test_row_names_the_ids_of_a_wide_table(saved, triples):
    assert triples(read(saved("x,y,dose\n1,,0.5\n"), row="dose")) == [("0.5", "x", 1)]


@pytest.mark.parametrize(
    ("name", "second"), [("Replicate", 2), ("trial_no", 2), ("date", 2), ("", 2), ("dose", 1)]
)
def test_a_repeated_cell_is_two_observations(saved, triples, name, second):
    data = read(saved(f"{name},row,col,value\n1,a,x,3\n{second},a,x,4\n"))
    assert triples(data) == [("a", "x", 3), ("a", "x", 4)]


def test_description(saved):
    text = "Tasting\nuserId,item,rating,timestamp,split\n1,x,1,5,a\n2,x,4.5,6,b\n"
    assert read(saved(text)).describe() == (
        '2 users x 1 item, 2 ratings from 1 to 4.5, time from "timestamp"; ignored "split"; '
        "skipped 1 title line"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("user,item,rating\n", "a header but no lines"),
        ("user,item,rating\n,,\n", "a header but no lines"),
        ("user\nann\n", "only one column"),
        (LONG.encode("utf-16"), "UTF-16.*Save it as UTF-8"),
        (LONG.replace("bob", "böb").encode("cp1252"), "line 4: .*not UTF-8"),
        (LONG + "cy,tea,good\n", 'line 6, column "rating": "good" is not a number.*--missing'),
        ('T\n\nrow,col,value\n"a\nb",x,1\n\nc,x,inf\n', 'line 7, column "value": .*not finite'),
        (LONG + "cy,tea,1e999\n", "line 6.*not finite"),
        (LONG + "cy,tea,1_000\n", "line 6.*not a number"),
        (LONG + " ,tea,1\n", 'line 6, column "user": the id is missing'),
        (LONG + "cy,tea\n", "line 6: 2 fields, but the table has 3 columns"),
        (LONG + "cy,tea,1,5\n", "line 6: 4 fields"),
        (LONG + BODY * 50 + "cy,tea,1,5\n", "line 206: 4 fields"),
        (LONG + 'cy,tea,"1\n', "quote that is never closed"),
        ("user,item\n" + BODY, "no column for the values"),
        ("who,x,y,z\na,1,5,2,5,3,5\nb,4,5,2,5,1,5\n", "line 2: 7 fields"),
        (LONG + 'cy,tea,"1,5"\n', "line 6.*another decimal mark"),
        ('row,col,value\na,x,5\nb,x,"1,234"\n', "line 3.*decimal comma or a thousands"),
        ("user,item,rating,score\na,x,1,2\n", '"rating", "score" could hold the values.*--value'),
        ("user,model,item,score\na,b,x,2\n", '"user", "model" could hold the row ids'),
        ("row,col,estimate,gain\na,x,1,2\n", "no column for the values"),
        ("item,rating,date\nx,1,2\n", "no column for the row ids"),
        ("row,col,dose,value\na,x,1,5\nb,x,1,5\na,x,2,6\n", 'line 4, column "dose": only this'),
        ("id,row,col,dose,value\n1,a,x,1,5\n2,a,x,2,6\n", 'line 3, column "dose"'),
        ("who,x,y\na,1,2\nb,3,4\n", "--layout long.*--layout wide"),
        ("model,latency,accuracy\na,1.5,2\nb,3,4\n", "long or wide"),
        ("ann,5,3,4\nbob,1,2,5\n", "long or wide"),
        ("1.5,2,3,4\n2.5,3,4,5\n", "long or wide"),
        ("w,x,y,z\n0.5,1,2,3\n1.5,2,3,4\n", '"w", seems to hold values'),
        ("who,x,y,x\na,1,2,3\n", 'column 4 repeats the header "x"'),
        ("who,x,,z\na,1,2,3\n", "column 3 has no header"),
        (WIDE + "ann,1,2,3\n", 'line 4.*"ann" has a line already'),
        (WIDE + "cy,1,high,3\n", 'line 4, column "milk": "high"'),
        (WIDE + "cy,1,3\n", "line 4: 3 fields"),
    ],
    ids=lambda argument: str(argument)[-30:],
)
def test_refusals_name_the_file_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read(saved(content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": "stars"}, 'no columns named "stars".*"user", "item", "rating"'),
        ({"row": "user", "col": "user"}, "two roles"),
        ({"layout": "tall"}, '"long" or "wide"'),
        ({"layout": "wide", "value": "rating"}, "for long tables"),
    ],
)
def test_bad_options(saved, options, message):
    with pytest.raises(InputError, match=message):
        read(saved(LONG), **options)


def test_unreadable_paths(tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(LONG.encode())[:-12])
    causes = {"none.csv": "does not exist", "cut.csv.gz": "complete gzip", "": "cannot be read"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("line", "count", "message"),
    [
        ("x", file_bytes.MAX_LINE_BYTES + 1, "a line of more than"),
        ("x,", file_bytes.MAX_COLUMNS + 1, "more than 200,000 columns"),
        ("a,b,1\n", 4_000_000, "more than 20,000,000 bytes"),
    ],
)
def test_limits(saved, monkeypatch, line, count, message):
    monkeypatch.setattr(file_bytes, "MAX_FILE_BYTES", 20_000_000)
    with pytest.raises(InputError, match=message):
        read(saved(line * count))


def test_short_lines_under_a_wide_header_are_refused_before_they_are_padded(saved):
    header = ",".join(f"c{k}" for k in range(20_000))
    with pytest.raises(InputError, match="line 2: 1 field"):
        read(saved(f"user,{header}\n" + "a\n" * 100_000))


@pytest.mark.parametrize("name", ["ml-100k", "filmtrust", "yahoo-music", "synthetic-netflix"])
def test_public_data_reads_with_no_options(name):
    path = Path(os.environ.get("ASKFILL_DATA", ""), name, "entries.csv.gz")
    if not path.exists():
        pytest.skip("needs the data sets in ASKFILL_DATA")
    expected = pd.read_csv(path, dtype={"row": str, "col": str, "value": float})
    found = read(path).to_frame()
    pd.testing.assert_frame_equal(found, expected.drop(columns="split", errors="ignore"))
