import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

import askfill
from askfill.api.learner import Recipe
from askfill.cli import models
from askfill.cli.inputs import read_data
from askfill.cli.main import app
from askfill.data.synthetic import drug_screen


def run(line, code=0, **options):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False, **options)
    assert result.exit_code == code, result.stderr
    return result


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("originals")):
        drug_screen(12, 9).sample(70, random_state=0).to_csv("screen.csv", index=False)
        Path("more.csv").write_text("row,col,value\nline-1,drug-1,50\nnew,drug-2,60\n")
        run("fit screen.csv -o model --seed 3 --effort quick --threads 1")
    return folder


@pytest.fixture(autouse=True)
def files(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))


def count():
    return len(askfill.load("model").data)


def type_in(path, values):
    book = openpyxl.load_workbook(path)
    for line, value in values.items():
        book.active.cell(line + 2, 3, value)
    book.save(path)


def test_a_model_stands_for_its_data_without_a_fit(monkeypatch):
    lines = ["fill", "fill --wide", "top -k 2", "means --by col", "ask -n 5 --goal row_means"]
    expected = [run(f"{line} screen.csv --seed 3 --effort quick").stdout for line in lines]
    monkeypatch.delattr(Recipe, "complete")
    monkeypatch.delattr("askfill.bayes.fitting.fit_bayes")
    for line, output in zip(lines, expected, strict=True):
        assert run(f"{line} model --threads 1").stdout == output
    assert len(read_data([Path("model"), Path("more.csv")], {}, None, [])) == 72


def test_a_sheet_may_be_told_again_and_counts_once():
    run("ask model -n 4 -o plate.xlsx")
    assert "Learned 0 new answers." in run("tell model plate.xlsx").stderr
    type_in("plate.xlsx", {0: 41.5, 2: 43.5})
    assert "Learned 2 new answers." in run("tell model plate.xlsx").stderr
    before = Path("model").read_bytes()
    assert "Learned 0 new answers; 2 had come before." in run("tell model plate.xlsx").stderr
    assert Path("model").read_bytes() == before

    type_in("plate.xlsx", {1: 42.5, 2: 53.5})
    said = run("tell model plate.xlsx").stderr
    assert "Learned 1 new answer, 1 correction; 1 had come before." in said
    assert askfill.load("model").data.values[70:].tolist() == [41.5, 53.5, 42.5]
    assert "3 had come before" in run("fill model plate.xlsx").stderr


def test_answers_beside_a_model_are_used_and_not_kept():
    before = Path("model").read_bytes()
    beside = run("fill model more.csv").stdout
    assert Path("model").read_bytes() == before
    assert "2 new answers, 1 new row" in run("tell model more.csv").stderr
    assert run("fill model").stdout == beside


def test_tell_takes_reading_options_and_the_models_own_headers():
    run("tell model - --value b --missing 99", input="cell_line,drug,a,b\nx,y,1,99\nx,z,1,40\n")
    assert askfill.load("model").data.to_frame()[70:].to_numpy().tolist() == [["x", "z", 40]]

    Path("doses.csv").write_text("who,drug,dose,effect\na,taxol,1,0.5\nb,taxol,10,0.7\n")
    run("fit doses.csv --row who --col drug,dose --value effect -o doses")
    run("tell doses -", input="effect,dose,drug,who\n0.9,10,taxol,a\n")
    assert askfill.load("doses").fill().loc["a"].to_dict() == {"taxol | 1": 0.5, "taxol | 10": 0.9}


def test_words_from_a_pipe_are_told_in_the_models_own_signs():
    run("fit - -o signs", input="row,col,value\na,x,1\nb,x,-1\n")
    run("tell signs -", input="row,col,value\na,y,wrong\n")
    assert askfill.load("signs").data.values.tolist() == [1, -1, -1]


def test_a_study_can_start_from_nothing():
    Path("cells.csv").write_text("row,col\na,x\na,y\nb,x\n")
    run("fit --kind binary -o quiz")
    run("ask quiz -n 2 --candidates cells.csv -o first.xlsx")
    type_in("first.xlsx", {0: "right", 1: "wrong"})
    run("tell quiz first.xlsx")
    assert askfill.load("quiz").data.values.tolist() == [1, 0]
    assert "left out 2 cells" in run("ask quiz -n 1 --candidates cells.csv").stderr


def test_a_model_is_fitted_afresh_with_its_answers_and_its_other_options():
    run("tell model more.csv")
    run("fit model --rank 1 -o model")
    expected = run("fill screen.csv more.csv --seed 3 --effort quick --rank 1").stdout
    assert run("fill model").stdout == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fill model --effort best", "--effort .* would be ignored"),
        ("top model --method svt", "--method .* would be ignored"),
        ("means model --row-graph none", "--row-graph .* would be ignored"),
        ("ask model -n 1 --kind binary", "--kind .* would be ignored"),
        ("fill model --missing 99", "no table to read"),
        ("fill model model", "both models"),
        ("tell screen.csv model", "screen.csv is not a saved model"),
        ("tell absent more.csv", "absent does not exist"),
        ("tell model more.csv absent.csv", "absent.csv does not exist"),
        ("tell model more.csv more.csv", "given twice"),
        ("fit screen.csv -o screen.csv", "a table's name"),
        ("fit screen.csv -o notes", "not a saved model"),
        ("fit screen.csv -o no/model", "folder does not exist"),
        ("fit screen.csv -o model", "told 2 answers, which a new model would replace"),
        ("fit screen.csv -o cut", "damaged"),
        ("tell cut more.csv", "damaged"),
        ("fill cut", "damaged"),
    ],
)
def test_a_refusal_changes_no_file(line, message):
    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}

    run("tell model more.csv")
    Path("notes").write_text("mine")
    Path("cut").write_bytes(Path("model").read_bytes()[:-30])
    before = contents()
    assert re.search(message, run(line, 2).stderr)
    assert contents() == before


def test_a_second_tell_waits_for_the_first_even_through_a_link():
    Path("elsewhere").mkdir()
    Path("elsewhere/link").symlink_to("../model")
    line = [sys.executable, "-m", "askfill", "tell", "elsewhere/link", "more.csv"]
    with models._alone_with(Path("model")):
        first = askfill.load("model")
        second = subprocess.Popen(line, stderr=subprocess.PIPE, text=True)
        said = second.stderr.readline()
        first.tell(("line-2", "drug-2", 55))
        first.save("model")
    second.communicate()
    assert said.startswith("Waiting")
    assert (second.returncode, count()) == (0, 73)
    assert Path("elsewhere/link").is_symlink()


def test_the_first_data_told_again_is_refused_even_if_it_has_grown():
    Path("grown.csv").write_text(Path("screen.csv").read_text() + "new,drug-1,50\n")
    for line in ("tell model screen.csv", "tell model grown.csv", "fill model grown.csv"):
        assert "has 70 of these values already" in run(line, 2).stderr
    assert count() == 70
    again = askfill.read("screen.csv").to_frame()
    again.assign(value=again["value"] + again.index % 2).to_csv("replicates.csv", index=False)
    again.assign(id=[f"run-{k}" for k in again.index]).to_csv("with-ids.csv", index=False)
    run("tell model replicates.csv")
    run("tell model with-ids.csv")
    assert count() == 210


def test_the_same_values_at_other_times_are_new():
    log = askfill.read("screen.csv").to_frame()
    for week in (1, 2):
        log.assign(week=week).to_csv(f"{week}.csv", index=False)
    run("fit 1.csv -o timed --effort quick --drift none")
    assert "Learned 70 new" in run("tell timed 2.csv").stderr
    assert "has 70 of these" in run("tell timed 2.csv", 2).stderr


def test_declined_cells_are_kept():
    run("ask model --rows new -n 4 -o sheet.xlsx")
    type_in("sheet.xlsx", {0: 50})
    run("tell model sheet.xlsx --declined sheet.xlsx")
    asked = {line[1] for line in openpyxl.load_workbook("sheet.xlsx").active.values}
    later = askfill.load("model").ask(rows=["new"], per_row=9)["col"]
    assert len(later) == 5
    assert not asked & set(later)
