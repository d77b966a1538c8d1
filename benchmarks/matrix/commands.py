"""Each command as a whole process, from its start to its written file, with kernels cached."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import ENVIRONMENT
from benchmarks.matrix import floors
from benchmarks.matrix.inputs import relative_error
from benchmarks.matrix.race import Race

_SCRATCH = TemporaryDirectory()
_OUT, _MODEL, _ARRAYS = (Path(_SCRATCH.name, n) for n in ("out.csv", "a.askfill", "a.npz"))
_SMURFF = {"rival_name": "SMURFF script, rank 10, 20 + 80 sweeps", "needs_peers": True}


def _process(module, *arguments):
    _OUT.unlink(missing_ok=True)
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return partial(subprocess.run, command, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE)


_askfill, _script = partial(_process, "askfill"), partial(_process, "benchmarks.matrix.scripts")


def _of_saved_model(name, *options):
    return Race(
        f"`askfill {name}`, saved model",
        lambda table: _askfill(name, table.path("model.askfill"), *options, "-o", _OUT),
        lambda table: _script(name, table.path("plain.npz"), _OUT),
        "NumPy script",
        floor=floors.IMPORT,
    )


def _tell(program, model, copy, *options):
    def side(table):
        shutil.copy(table.path(model), copy)
        return program("tell", copy, table.path("test.csv"), *options)

    return side


RACES = [
    Race(
        "`askfill fill --cells`",
        lambda t: _askfill("fill", t.path("train.csv"), "--cells", t.path("test.csv"), "-o", _OUT),
        lambda t: _script("fill", t.path("train.csv"), t.path("test.csv"), _OUT),
        score=lambda table, _: relative_error(table, pd.read_csv(_OUT)["estimate"]),
        **_SMURFF,
    ),
    Race(
        "`askfill fit`",
        lambda table: _askfill("fit", table.path("train.csv"), "-o", _MODEL),
        lambda table: _script("fit", table.path("train.csv"), _OUT),
        **_SMURFF,
    ),
    _of_saved_model("ask", "-n", 100),
    _of_saved_model("top"),
    _of_saved_model("means"),
    Race(
        "`askfill tell`",
        _tell(_askfill, "model.askfill", _MODEL, "--no-refit"),
        _tell(_script, "plain.npz", _ARRAYS),
        "NumPy script",
        floor=floors.IMPORT,
    ),
]
