"""Runs the races, each side in a process of its own, and prints their tables."""

import subprocess
import sys
import tempfile
from copy import deepcopy
from importlib import import_module
from pathlib import Path

from benchmarks.harness import in_own_process, print_table
from benchmarks.matrix.inputs import SHAPES, STANDARD, Input

# Each of these modules has a list of `RACES`.
MODULES = (
    "files",
    "fitting",
    "default_model",
    "completers",
    "graphs",
    "evidence",
    "commands",
    "service",
)
# A rival is stopped when it has taken this many of our runs, with this much to start up.
_PATIENCE, _START_SECONDS = 6, 12.0


def matrix(peers, features=(), inputs=STANDARD):
    """Time the features whose names start with any of `features`, or else all."""
    races = [
        (module, number, race)
        for module in MODULES
        for number, race in enumerate(import_module(f"benchmarks.matrix.{module}").RACES)
        if race.feature.replace("`", "").startswith(tuple(features) or "")
    ]
    ratios = {race.feature: dict.fromkeys(inputs, "") for *_, race in races}
    bounds = deepcopy(ratios)

    def lines():
        for module, number, race in races:
            for name in (name for name in inputs if name not in race.skips):
                ours, rival, floor = _run(module, number, race, _input(name).folder, peers)
                ratios[race.feature][name] = ratio = _ratio(ours, rival)
                bounds[race.feature][name] = _ratio(floor, rival) if floor else ""
                yield [race.feature, name, *_figures(ours), *_figures(rival), ratio]

    figures = ["Cold", "Warm", "Peak memory", "Score"]
    header = ["Feature", "Input", *figures, *(f"Rival: {name.lower()}" for name in figures)]
    print_table("Every run", [*header, "Times faster"], lines())
    print_table(
        "Times faster than the rival, warm",
        ["Feature", "Rival", *inputs],
        ([race.feature, race.rival_name, *ratios[race.feature].values()] for *_, race in races),
    )
    print_table(
        "Times faster than the rival, for one step that the feature cannot do without",
        ["Feature", "The step", *inputs],
        ([r.feature, r.floor.name, *bounds[r.feature].values()] for *_, r in races if r.floor),
    )


def _input(name):
    """The table's files, which are written on first use and kept in the temporary folder."""
    table = Input(Path(tempfile.gettempdir(), "askfill-matrix", name))
    if not table.folder.exists():
        table.folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=table.folder.parent) as folder:
            Input(Path(folder, name)).write(SHAPES[name])
            Path(folder, name).replace(table.folder)
    return table


def _run(module, number, race, folder, peers):
    def side(python, name, timeout=None):
        arguments = module, number, name, folder
        return in_own_process(python, "benchmarks.matrix.race", *arguments, timeout=timeout)

    if (ours := side(sys.executable, "ours"))["compiled"]:  # cold is with the kernels on disk
        ours = side(sys.executable, "ours")
    limit = _PATIENCE * ours["warm"]
    try:
        python = peers if race.needs_peers else sys.executable
        rival = side(python, "rival", limit + _START_SECONDS)
    except subprocess.TimeoutExpired:
        rival = {"over": limit}
    return ours, rival, race.floor and side(sys.executable, "floor")


def _ratio(ours, rival):
    if "over" in rival:
        return f"over {rival['over'] / ours['warm']:.0f}"
    return _digits(rival["warm"] / ours["warm"])


def _figures(side):
    if "over" in side:
        return ["stopped", "", "", ""]
    score = "" if side["score"] is None else f"{side['score']:.3f}"
    return [_time(side["cold"]), _time(side["warm"]), f"{side['megabytes']:.0f} MB", score]


def _time(seconds):
    return f"{_digits(seconds)} s" if seconds >= 0.995 else f"{_digits(seconds * 1e3)} ms"


def _digits(number):
    """Two significant digits, or all of the whole part."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"
