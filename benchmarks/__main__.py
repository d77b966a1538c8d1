"""Prints the benchmark's tables as Markdown."""

import argparse
import os
import platform
from importlib.metadata import version

from benchmarks.answers import (
    drift_simulation,
    growing,
    last_answers,
    newcomers,
    next_answers,
    telling,
    timestamps,
)
from benchmarks.asking import campaigns, leftover
from benchmarks.completers import completers, grals_speed
from benchmarks.completion import accuracy, intervals, speed
from benchmarks.footprint import commands, large
from benchmarks.goals import adaptive, averages, hits, one_pick, questions
from benchmarks.graph_sampling import gershgorin, graph_samplers, large_graphs
from benchmarks.imputer import imputer
from benchmarks.lowems import lowems_simulation, lowems_speed
from benchmarks.reading import reading
from benchmarks.sides import side_accuracy, side_speed, useless_sides, withheld_columns

PARTS = {
    part.__name__: part
    for part in (
        *(accuracy, speed, intervals, leftover, campaigns, commands, large, reading, imputer),
        *(gershgorin, large_graphs, graph_samplers),
        *(next_answers, last_answers, drift_simulation, timestamps, telling, newcomers, growing),
        *(lowems_simulation, lowems_speed),
        *(averages, hits, questions, adaptive, one_pick),
        *(side_accuracy, side_speed, useless_sides, withheld_columns, completers, grals_speed),
    )
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
if "ASKFILL_DATA" not in os.environ:
    parser.error("set ASKFILL_DATA to the data folder that docs/benchmarks.md describes")

libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "pandas"))
print(
    f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}, {libraries}"
)
for part in arguments.parts or PARTS:
    PARTS[part](arguments.peers)
