import gzip
import json

import pytest

from askfill.core.errors import InputError
from askfill.data.read import read

LONG = "user,item,rating\nann,tea,4.5\nann,milk,0\nbob,tea,-1250.25\nbob,milk,2\n"
BODY = LONG.partition("\n")[2]
CELLS = [("ann", "tea", 4.5), ("ann", "milk", 0), ("bob", "tea", -1250.25), ("bob", "milk", 2)]
WIDE = "name,tea,milk,jam\nann,4.5,0,\nbob,-1250.25,2,\n"

FORMS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "double colons": lambda text: text.replace(",", "::"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "margin": lambda text: "".join(f",{line}" for line in text.splitlines(keepends=True)),
    "spaces before quotes": lambda text: text.replace(",tea", ', "tea"'),
    "totals": lambda text: text + "Total,,5" + "," * ("jam" in text) + "\nAverage,1\n",
    "closing remark": lambda text: text + "\nExported by the lab\n",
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
    "Ctrl-Z": lambda text: text + "\x1a",
    "Ctrl-Z on the last line": lambda text: text.rstrip() + "\x1a",
    "units": lambda text: text.replace("\n", "\n,,mg" + ",-" * ("jam" in text) + "\n", 1),
    "fenced": lambda text: f"```csv\n{text}```\n",
    "Markdown": lambda text: "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in text.replace("\n", " :--,--:" + ",---" * (1 + ("jam" in text)) + " ", 1).split()
    ),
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


@pytest.mark.parametrize("whole", ["{}\n", "[\n{}]"])
def test_json_objects_are_lines(saved, triples, whole):
    lines = [
        {"model": "ann", "task": 7, "score": True, "doc": {"choices": [1, 2]}},
        {"task": 7, "model": "ann", "score": 0, "doc": {"choices": [1, 2]}, "tags": ["a", "b"]},
        {"model": "007", "task": "q", "doc": "half an emoji \ud83d"},
        {"model": "007", "task": 7, "score": float("nan")},
    ]
    text = whole.format((",\n" if "[" in whole else "\n").join(map(json.dumps, lines)))
    with pytest.raises(InputError, match=r' 2, column "tags": only this column'):
        read(saved(text, "runs.json"))
    data = read(saved(text, "runs.json"), ignore="tags")
    assert triples(data) == [("ann", 7, 1), ("ann", 7, 0)]
    assert (data.row_ids.labels.tolist(), data.ignored) == (
        ["ann", "007"],
        ("doc.choices", "tags", "doc"),
    )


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
        ("row,col,value\na,x,12.5%\nb,x,0\n", None, [("a", "x", 0.125), ("b", "x", 0)]),
        ("a,x,Right\na,y,WRONG\nb,x,1\n", None, [("a", "x", 1), ("a", "y", 0), ("b", "x", 1)]),
        ("who,x,y,z\na,Y,n,\n", None, [("a", "x", 1), ("a", "y", 0)]),
        ("row,col,value\nTotal,x,1\nmean,y,2\n", None, [("Total", "x", 1), ("mean", "y", 2)]),
        ("who,x,y,Notes,Total\na,1,,late,1\n", None, [("a", "x", 1)]),
        ("who,site,x,y\na,Rome,1,\nb,Oslo,,2\n", None, [("a", "x", 1), ("b", "y", 2)]),
        ("x,y,student,z\n1,,a,\n1,,b,\n", None, [("a", "x", 1), ("b", "x", 1)]),
        (",user,x,y\n0,a,1,\n1,b,,2\n", None, [("a", "x", 1), ("b", "y", 2)]),
        ("name,pupil_id,x,y\na,417,1,\n", None, [("a", "x", 1)]),
        ("code,x,y,z\n907,1,,\n311,,2,\n", None, [("907", "x", 1), ("311", "y", 2)]),
        ("class,student,x,y\nB,a,1,\nB,b,,2\n", None, [("a", "x", 1), ("b", "y", 2)]),
        ("user,item,correct\na,x,0\nuser,item,correct\n", None, [("a", "x", 0)]),
        ("a,x,\na,y,1\nb,x,2\n", None, [("a", "y", 1), ("b", "x", 2)]),
        ("who,x,y,z\na,5%,7,\nMean score,5%,7,\n", None, [("a", "x", 0.05), ("a", "y", 7)]),
        ("Timestamp,Name,x,y\n2024-03-01,a,1,\n", None, [("a", "x", 1)]),
        ("student,topic,score\na,x,1\n", None, [("a", "x", 1)]),
        ("user_name,user_id,item,rating\na,7,x,1\n", None, [("7", "x", 1)]),
        ('"x" "y"\n"a" 1 NA\n"b" NA 2\n', None, [("a", "x", 1), ("b", "y", 2)]),
        ("x\ty\tz\na\t1\t\tNA\n", None, [("a", "x", 1)]),
        ('"user","item","rating"\n"3","a","x",1\n', None, [("a", "x", 1)]),
        ("who,x,y,z\na,1\nb,,2\nc,,,3\n", None, [("a", "x", 1), ("b", "y", 2), ("c", "z", 3)]),
        ("row,col,value,note\na,x,1\nb,x,,late\nc,x,2\n", None, [("a", "x", 1), ("c", "x", 2)]),
        ("note,row,col,value\n,a,x,\nlate,b,x,1\n", None, [("b", "x", 1)]),
        ("row;col;value\na;x;1,234\n", None, [("a", "x", 1.234)]),
        ("who;x;y;z\na;1.234;0,5;\n", None, [("a", "x", 1234), ("a", "y", 0.5)]),
    ],
)
def test_small_tables(saved, triples, text, layout, expected):
    assert triples(read(saved(text), layout=layout)) == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b,c\n5,,\n,,2\n", {"row": False}, [(0, "a", 5), (1, "c", 2)]),
        ("ann,5,,\nbob,,,2\n", {"layout": "wide", "header": False}, [("ann", 0, 5), ("bob", 2, 2)]),
        ("dose,0.1,1\nann,,2\n", {"layout": "wide", "header": True}, [("ann", "1", 2)]),
        ("who,age,x,y\na,31,1,\n", {"ignore": "age"}, [("a", "x", 1)]),
        ("row,col,well,value\na,x,A1,1\na,x,B1,1\n", {"ignore": "well"}, [("a", "x", 1)] * 2),
        ("drug,dose,x,y\nt,1,5,\n", {"row": ["drug", "dose"]}, [("t | 1", "x", 5)]),
    ],
)
def test_options_settle_a_table(saved, triples, text, options, expected):
    assert triples(read(saved(text), **options)) == expected


def test_a_first_line_that_may_be_a_row_is_not_taken_for_the_header(saved):
    with pytest.raises(InputError, match="--header or --no-header"):
        read(saved("ann,5,3,4\nbob,1,2,5\n"), layout="wide")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(saved, encoding):
    data = read(saved((LONG + BODY * 2000 + "Zoë,crème €,1\n").encode(encoding)))
    assert (data.row_ids.at(-1), data.col_ids.at(-1)) == ("Zoë", "crème €")
    assert ("Windows-1252" in data.describe()) == (encoding == "cp1252")


def test_an_observation_knows_its_line(saved):
    text = "Title\n\nrow,col,value\na,x,\n\nb,x,1\n,,\nc,x,2\n"
    for form in (text, text.replace("a,", '"a\n",').replace("\n\nb", "\nb")):
        data = read(path := saved(form))
        assert [data.place(k) for k in (0, 1)] == [f"{path}, line 6", f"{path}, line 8"]
    assert data.take([False, True]).place(0).endswith("line 8")
    assert read(saved(WIDE)).place(3).endswith('table.csv, row "bob", column "milk"')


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
        (b"\x89PNG\r\n\x00\x01", "neither text nor a workbook"),
        ('row,col,value\na,"x,1\nb,x,2\nc,"y",3\n', "line 2: a quote that is never closed"),
        (LONG + "cy,tea,5%\n", "line 6.*mixes percentages"),
        ("row,col,value\na,x,yes\nb,x,no\nc,x,maybe\n", 'line 4.*"maybe" is not a number'),
        ("row,col,value\na,x,pass\nb,x,0\nc,x,0.5\n", "line 4.*mixes words"),
        ("row,col,value\na,x,T\nb,x,N\n", 'line 3.*"N" is not a number'),
        ("row,col,value,date,timestamp\na,x,1,5,5\n", "could hold the times.*--time none"),
        ("a,b,c,d\n5,3,1,4\n2,2,4,1\n4,1,,5\n", '"a", seems to hold values.*--row none'),
        ("q1,q2,q3,q4\n1,3,1,4\n2,2,4,1\n", '"q1", seems to hold values'),
        ("who,x,y,z\na,1,2,3 mg\nb,1,2,4 mg\n", '"3 mg" is not a number'),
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
        ("item,rating,skill\nx,1,s\n", "no column for the row ids"),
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
        (WIDE + "cy,1,3\ndee,2,4\n", "line 4: 3 fields"),
        ("who,x,y,z\na,1,2,3\nb,1,3\nc,2,4\n", "line 3: 3 fields"),
        ("user\titem\trating\n7\tx\t4\t9\n8\tx\t5\t9\n", "line 2: 4 fields"),
        ("who,x,y,z\n,10,10,5\na,1,2,3\n", "line 2.*the id is missing"),
        ('{"row": "a", "col": "x", "value": 1}\n\n{"row": "b",\n', "line 3 is not valid JSON"),
        ('{"row": ["a"], "col": ["x"], "value": [1]}', "line 1 is not a line of a table"),
        (
            '{"row": "a", "col": "x", "value": 1, "time": [3]}\n' * 2,
            "times must be dates or numbers",
        ),
        ('[{"row": "a", "col": "x", "value": "high"}]', 'item 1, column "value": "high"'),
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
