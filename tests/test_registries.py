"""A new completer or sampler is one file and one registry line, through every interface."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import askfill

MAP = Path(__file__).parent.parent / "docs" / "code.md"
COMPLETER, SAMPLER = re.findall(r"```python\n(.*?)```", MAP.read_text("utf-8"), re.DOTALL)

USES = """
from pathlib import Path
from click.testing import CliRunner
import askfill
from askfill.cli.main import app

askfill.fit("table.csv", "one-level", quantile=0).save("library.askfill")
askfill.load("library.askfill").predict([(0, 0)]).to_csv("library-predict.csv")
askfill.ask("table.csv", 9, "in-turn").to_csv("library-ask.csv")
for line in (
    "fit table.csv --method one-level:quantile=1 -o command.askfill",
    "fill command.askfill -o fill.csv",
    "ask table.csv -n 9 --method in-turn -o ask.csv",
    "evaluate table.csv --method one-level --split split --parts parts -o evaluate.csv",
    "simulate table.csv --sampler in-turn --method one-level --threads 1 --parts parts -o sim.csv",
    "fill --help",
    "ask --help",
):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    Path(f"{line.split()[0]}.txt").write_text(done.output)
"""

# Eight rows with two gaps each.
TABLE = pd.DataFrame([(i, j, 10 * i + j) for i in range(8) for j in range(7) if (j - i) % 7 > 1])
TABLE = TABLE.set_axis(["row", "col", "value"], axis=1)
TABLE["split"] = np.resize(["train", "train", "train", "test"], len(TABLE))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where a copy of the package, with those two changes for each kind, has been used."""
    folder = tmp_path_factory.mktemp("registries")
    package = shutil.copytree(Path(askfill.__file__).parent, folder / "askfill")
    additions = ("completers", "one-level", COMPLETER), ("samplers", "in-turn", SAMPLER)
    for kind, name, text in additions:
        (package / kind / f"{name.replace('-', '_')}.py").write_text(text)
        registry, start = package / kind / "registry.py", f"\n{kind.upper()} = ("
        registry.write_text(registry.read_text().replace(start, f'{start}"{name}", '))
    TABLE.to_csv(folder / "table.csv", index=False)
    environment = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, "-c", USES], cwd=folder, env=environment, check=True)
    return folder


def test_a_new_completer_is_fitted_with_its_options_saved_and_loaded(folder):
    assert pd.read_csv(folder / "library-predict.csv")["estimate"].tolist() == [2]
    assert set(pd.read_csv(folder / "fill.csv")["estimate"]) == {76}


@pytest.mark.parametrize("name", ["library-ask.csv", "ask.csv"])
def test_a_new_sampler_is_asked(folder, name):
    assert pd.read_csv(folder / name)["row"].tolist() == [*range(8), 0]


def test_they_are_evaluated_and_simulated(folder):
    train, test = (TABLE["value"][TABLE["split"] == part] for part in ("train", "test"))
    scores = pd.read_csv(folder / "evaluate.csv", index_col="method")
    error = np.sqrt(np.mean((test - train.median()) ** 2))
    assert scores.loc["one-level", "rmse"] == pytest.approx(error, rel=1e-3)
    assert set(pd.read_csv(folder / "sim.csv")["sampler"]) == {"in-turn", "random"}


def test_the_help_names_them(folder):
    assert "one-level" in (folder / "fill.txt").read_text()
    assert "in-turn" in (folder / "ask.txt").read_text()
