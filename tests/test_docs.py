"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import askfill
from askfill.cli.main import app
from askfill.data.synthetic import drug_screen, exam, random_walk

ROOT = Path(__file__).parent.parent
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These never end, or take long or need more than this machine. They have tests of their own.
ONLY_PARSED = {"serve", "demo", "reproduce", "--cluster", "--device", "--report"}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Small files, under the names that the pages use for a reader's own."""
    rng, screen = np.random.default_rng(0), drug_screen(30, 30)
    ratings = screen.assign(value=(screen["value"] / 15).round().clip(1, 5))
    runs = exam(rng.normal(size=12), np.zeros((12, 1)), items=80).answers
    log = random_walk(20, 12, drift=0.3).log
    tables = {
        "screen": screen.sample(300, random_state=0),
        "ratings": ratings.sample(300, random_state=0),
        "table": screen.sample(100, random_state=0),
        "wanted": pd.DataFrame({"row": ["line-1", 0], "col": ["drug-1", 0]}),
        "priced": screen[["cell_line", "drug"]].assign(cost=5),
        "runs": pd.DataFrame(runs).stack().rename_axis(["model", "item"]).reset_index(name="score"),
        "log": log.assign(skill=log["col"] % 3),
        "lines": pd.DataFrame({"source": range(19), "target": range(1, 20)}),
        "friends": pd.DataFrame({"source": ["line-1", "line-2"], "target": "line-3"}),
        "drugs": pd.DataFrame({"drug": screen["drug"][:30], "mass": rng.random(30)}),
    }
    folder = tmp_path_factory.mktemp("stand-ins")
    for name, table in (tables | {"answers": tables["log"]}).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def run_commands(block, *, is_script):
    """A block marked `sh` must run. Any other may name a file that only its reader has."""
    for line in re.findall(r"^askfill (.*?)(?:  .*)?$", block, re.MULTILINE):
        words = shlex.split(line, comments=True)
        words += ["--help"] * bool(ONLY_PARSED.intersection(words))
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        lacks_file = not is_script and "does not exist" in result.stderr
        assert result.exit_code == 0 or lacks_file, f"askfill {line}\n{result.stderr}"


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(PAGES[page])])
def test_the_examples_run_in_order(page, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "work"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for language, block in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(block, {})
        else:
            run_commands(block, is_script=language == "sh")


def anchors_in(text):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors_in(target.read_text("utf-8"))):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_reference_names_all_that_is_public():
    modules = ["graphs", "datasets", "report"]
    public = {"Imputer", *askfill.__all__} - {*modules}
    public |= {
        f"{module}.{name}" for module in modules for name in getattr(askfill, module).__all__
    }
    public |= {f"Model.{name}" for name in vars(askfill.Model) if not name.startswith("_")}
    public |= {f"askfill {name}" for name in app.commands}
    index = PAGES["docs/reference/README.md"]
    first_cells = re.findall(r"^(?:\||##) ([^|\n]*)", index, re.MULTILINE)
    named = set(re.findall(r"`(\w[\w. ]*)", " ".join(first_cells)))
    assert named - {"askfill", "service.running"} == public
