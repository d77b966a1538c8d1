"""Reading a long CSV file, ids mapped and values checked, against pandas.read_csv."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from askfill.data.read import read
from askfill.data.write import write_table
from benchmarks.harness import in_own_process, peak_megabytes, print_table, timed

REPEATS = 3
READERS = {"askfill": read, "pandas": pd.read_csv}


def reading(_):
    header = ["File", "Lines", "`askfill.read`", "`pandas.read_csv`", "Ratio", "Ratio of CPU time"]
    lines = (_line(kind, count) for kind in FILES for count in (10**6, 10**7))
    print_table("Reading a CSV file", [*header, "Memory"], lines)


def _ratings(rng, count):
    users, items = rng.integers(70_000, size=count), rng.integers(10_000, size=count)
    times = rng.integers(10**9, 15 * 10**8, count)
    ratings = rng.integers(1, 11, count) / 2
    return pd.DataFrame({"user": users, "item": items, "rating": ratings, "timestamp": times})


def _measurements(rng, count):
    def ids(name, size):
        labels = [f"{name}-{k}" for k in range(size)]
        return pd.Categorical.from_codes(rng.integers(size, size=count), labels)

    values = rng.normal(size=count).round(6)
    return pd.DataFrame({"row": ids("line", 70_000), "col": ids("drug", 10_000), "value": values})


FILES = {"Numbered ids, ratings, times": _ratings, "Named ids, measurements": _measurements}


def _line(kind, count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(FILES[kind](np.random.default_rng(0), count), path)
        ours, theirs = (in_own_process(sys.executable, __name__, name, path) for name in READERS)
    seconds = [f"{result['seconds']:.2f} s" for result in (ours, theirs)]
    ratios = [f"{ours[figure] / theirs[figure]:.2f}" for figure in ("seconds", "cpu")]
    return [kind, f"{count:,}", *seconds, *ratios, f"{ours['megabytes']:.0f} MB"]


def _measure(reader, path):
    """Memory comes from the first call, which also loads the kernel, and times from later ones."""
    before = peak_megabytes()
    READERS[reader](path)
    megabytes, start = peak_megabytes() - before, time.process_time()
    _, seconds = timed(lambda: len(READERS[reader](path)), REPEATS)
    cpu = (time.process_time() - start) / REPEATS
    return {"seconds": seconds, "cpu": cpu, "megabytes": megabytes}


if __name__ == "__main__":
    print(json.dumps(_measure(*sys.argv[1:])))
