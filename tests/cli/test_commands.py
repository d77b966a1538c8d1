import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import askfill
from askfill.cli.main import app
from askfill.data.synthetic import drug_screen
from tests.planted import pairs


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drug_screen(12, 9).sample(70, random_state=0).to_csv("screen.csv", index=False)
    (tmp_path / "cells.csv").write_text("drug,cell_line\ndrug-2,line-3\ndrug-1,new\n")


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def table(line, **options):
    result = run(line)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), **options)


def test_the_commands_give_what_the_library_gives():
    model = askfill.fit("screen.csv", seed=3)
    expected = {
        "fill": next(model.predict_gaps()),
        "fill --cells cells.csv --level 0.5": model.predict("cells.csv", level=0.5),
        "ask -n 7 --per-row 1": model.ask(7, per_row=1),
        "fill --cells cells.csv --threshold 55": model.predict("cells.csv", threshold=55),
        "means --by col --cols drug-3,drug-1": model.means("col", cols=["drug-3", "drug-1"]),
        "ask -n 4 --goal lowest --per-col 1 --max-rows 2 --chance learn": model.ask(
            4, goal="lowest", per_col=1, max_rows=2, chance="learn"
        ),
        "ask -n 2 --targets cells.csv": model.ask(2, targets="cells.csv"),
        "top -k 2 --lowest --rows line-4,line-2": model.top(
            2, rows=["line-4", "line-2"], lowest=True
        ),
    }
    for line, frame in expected.items():
        pd.testing.assert_frame_equal(
            table(f"{line} screen.csv --seed 3"), frame, check_dtype=False
        )
    wide = table("fill screen.csv --wide --seed 3", index_col=0)
    pd.testing.assert_frame_equal(wide, model.fill(), check_names=False)


def test_a_file_gets_the_table_and_standard_error_the_notices():
    result = run("fill screen.csv -o out.csv")
    assert result.stdout == ""
    assert "12 cell lines x 9 drugs, 70 values" in result.stderr
    assert len(pd.read_csv("out.csv")) == 12 * 9 - 70


def test_graph_methods_take_their_files_and_options(tmp_path):
    (tmp_path / "edges.csv").write_text("from;to;weight\nline-1;line-2;0,5\nline-2;line-13;2\n")
    graphs = {
        "row_graph": [("line-1", "line-2", 0.5), ("line-2", "line-13", 2)],
        "col_graph": False,
    }
    options = "screen.csv --row-graph edges.csv --col-graph none"
    expected = askfill.ask("screen.csv", 9, "igcs", zeta=2, **graphs)
    assert pairs(table(f"ask {options} -n 9 --method igcs --zeta 2")) == pairs(expected)
    filled = table(f"fill {options} --method dual-graph --alpha 3 --wide", index_col=0)
    model = askfill.fit("screen.csv", "dual-graph", alpha=3, **graphs)
    pd.testing.assert_frame_equal(filled, model.fill(), check_names=False)
    assert "(G2)" in run("ask screen.csv -n 3 --method gwc").stderr


def test_the_round_trip_of_a_lab():
    assert [run(f"ask screen.csv -n {n} -o plate.xlsx").exit_code for n in (1, 5)] == [0, 0]
    book = openpyxl.load_workbook("plate.xlsx")
    header, *lines = book.active.iter_rows()
    assert [cell.value for cell in header] == [
        "row",
        "col",
        "value",
        "gain",
        "expected_error",
        "id",
    ]
    assert "70 values" in run("fill screen.csv plate.xlsx").stderr
    for name, filled in [("monday.xlsx", 2), ("plate.xlsx", 4)]:
        for line in lines[:filled]:
            line[2].value = 0.25
        book.save(name)
    result = run("fill screen.csv monday.xlsx plate.xlsx --wide")
    assert "74 values" in result.stderr
    wide = pd.read_csv(io.StringIO(result.stdout), index_col=0)
    typed = [wide.loc[line[0].value, line[1].value] == 0.25 for line in lines]
    assert typed == [True] * 4 + [False]
    assert "replace an input" in run("ask screen.csv plate.xlsx -n 1 -o plate.xlsx").stderr
    assert "holds 4 answers" in run("ask screen.csv -n 1 -o plate.xlsx").stderr


def test_a_filled_workbook_shades_its_estimates_and_lists_their_intervals():
    assert run("fill screen.csv --wide -o filled.xlsx").exit_code == 0
    header, *lines = openpyxl.load_workbook("filled.xlsx").worksheets[0].iter_rows()
    shaded = {
        (line[0].value, above.value): cell.value
        for line in lines
        for above, cell in zip(header, line, strict=True)
        if cell.fill.fill_type
    }
    listed = pd.read_excel("filled.xlsx", sheet_name=1, engine="openpyxl")
    pd.testing.assert_frame_equal(listed, table("fill screen.csv"))
    assert shaded == pytest.approx(dict(zip(pairs(listed), listed["estimate"], strict=True)), 1e-4)
    run("fill screen.csv -o long.xlsx")
    assert openpyxl.load_workbook("long.xlsx").sheetnames == ["Estimates", "Filled"]


def test_reading_options_and_standard_input():
    text = "who;drug;dose;mark;date;well\na;t;1;5;01/02/2024;A\nb;t;2;99;02/02/2024;B\n"
    options = "--row who --col drug,dose --value mark --missing 99 --dates dmy --id none"
    result = CliRunner().invoke(app, f"ask - -n 3 --method random {options}", input=text)
    assert "standard input: 2 rows x 2 columns, 1 value" in result.stderr
    picks = pd.read_csv(io.StringIO(result.stdout))
    assert sorted(pairs(picks)) == [("a", "t | 2"), ("b", "t | 1"), ("b", "t | 2")]


def test_asking_before_anything_is_measured(tmp_path):
    (tmp_path / "blank.csv").write_text("line,a,b,c\nx,,,\ny,,,\nz,,,\n")
    assert sorted(table("ask blank.csv -n 3")["col"]) == ["a", "b", "c"]
    (tmp_path / "offer.csv").write_text("row,col\nx,a\ny,b\n")
    assert sorted(pairs(table("ask -n 2 --candidates offer.csv"))) == [("x", "a"), ("y", "b")]


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("fill screen.csv --cells bad.csv", "row,col\nx,y\n", "bad.csv: no id matches screen.csv"),
        ("fill bad.csv", "row,col,value\na,b,1\na,c,inf\n", "bad.csv, line 3.*inf"),
        ("top bad.csv", "row,col,value\na,b,1\na,c,high\n", "bad.csv, line 3.*high"),
        ("ask bad.csv -n 1", "", "bad.csv is empty"),
        ("fill bad.csv", "line,a,b,c\nx,,,\n", "no measured values"),
        ("ask screen.csv -n 39", "", "39 cells is above the 38 unmeasured"),
        ("fill screen.csv --wide --cells cells.csv", "", "Choose one"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, line, content, message):
    (tmp_path / "bad.csv").write_text(content)
    result = run(f"{line} -o out.csv")
    assert result.exit_code == 2
    assert re.search(message, result.stderr)
    assert sorted(os.listdir()) == ["bad.csv", "cells.csv", "screen.csv"]  # noqa: PTH208


def test_an_input_is_not_overwritten():
    assert "would replace an input" in run("fill screen.csv --cells cells.csv -o cells.csv").stderr


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "askfill", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Choose the cells to measure next" in done.stdout
    assert not re.search(r"\| +(numpy|pandas|numba)$", done.stderr, re.MULTILINE)


def test_the_process_ends_with_the_status_of_a_refusal():
    command = [sys.executable, "-m", "askfill", "ask", "--method", "igcs:method=gcs"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:18]) == (2, "Error: Cannot read")


def test_a_method_takes_its_options_after_colons():
    plain, own, flags = (
        run(f"top screen.csv -k 1 --effort quick {more}").stdout
        for more in ("", "--method bayes:rank=1:seed=3", "--rank 1 --seed 3")
    )
    assert plain != own == flags


def test_a_pipe_gets_utf_8_in_any_locale(tmp_path):
    (tmp_path / "t.csv").write_text("row,col,value\nZoë,a,1\ny,b,2\n", "utf-8")
    command = [sys.executable, "-m", "askfill", "fill", "t.csv"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "Zoë,b,".encode() in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_and_a_closed_pipe_is_not(tmp_path):
    (tmp_path / "t.csv").write_text("row,col,value\nx,a,1\ny,b,2\n")
    command = [sys.executable, "-m", "askfill", "ask", "t.csv", "-n", "1", "--method", "random"]
    options = {"stderr": subprocess.PIPE, "env": os.environ | {"PYTHONUNBUFFERED": ""}}
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe, Path("/dev/full").open("wb") as disk:
        closed, full = (subprocess.run(command, stdout=out, **options) for out in (pipe, disk))
    assert (closed.returncode, full.returncode) == (1, 2)
    assert b"Error" not in closed.stderr
    assert full.stderr.endswith(b"No space left on device. Send it elsewhere.\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_a_table_whose_ids_stay_text(tmp_path):
    import pty

    (tmp_path / "t.csv").write_text("row,col,value\n[red]x,a,1\n\x1b[2Jy,b,2\n")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "askfill", "fill", "t.csv"]
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # how Linux reports that the program has ended
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert b"Fitting" in screen
    assert b"[red]x " in screen
    assert b"\\x1b[2Jy" in screen


def test_a_sheet_carries_its_draws_and_serves_as_the_pending_list():
    run("ask screen.csv --goal row_means --rows new -n 5 -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    rest = table("ask screen.csv --goal row_means --rows new -n 4 --pending sheet.csv")
    assert len({*sheet["col"], *rest["col"]}) == 9
    sheet.assign(value=50.0).to_csv("sheet.csv", index=False)
    drawn = askfill.read(["screen.csv", "sheet.csv"]).draw_chances[-5:]
    assert drawn.tolist() == pytest.approx([0, 0, 0, 1 / 6, 0])
    assert table("means screen.csv sheet.csv --rows new")["measured"].tolist() == [5]
