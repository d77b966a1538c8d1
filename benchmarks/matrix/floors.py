"""Steps that a feature cannot do without, each timed alone. They bound what tuning could gain."""

import io
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import ENVIRONMENT


class Floor(NamedTuple):
    name: str
    side: Callable  # as in a `Race`


def _parse_csv(table):
    from pyarrow import csv

    return partial(csv.read_csv, table.path("train.csv"))


def _parse_parquet(table):
    from pyarrow import parquet

    return parquet.ParquetFile(table.path("train.parquet")).read


def _parse_workbook(table):
    from python_calamine import load_workbook

    return lambda: load_workbook(table.path("train.xlsx")).get_sheet_by_index(0).to_python()


def _write_bytes(table):
    def job():
        with table.path("saved.bytes").open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    content = table.path("model.askfill").read_bytes()
    return job


def _fill_array(table):
    return partial(np.full, (table.train["row"].nunique(), table.train["col"].nunique()), 1.0)


def _one_line(_):
    line = {"row": np.array(["a"]), "col": np.array(["b"]), "x": np.ones(1), "y": np.ones(1)}
    return partial(pd.DataFrame, line, copy=False)


def _empty_plots(_):
    from matplotlib.figure import Figure

    def job():
        for _ in range(8):
            Figure((4.8, 3.6)).add_subplot().figure.savefig(io.BytesIO(), format="svg")

    return job


def _import_pandas(_):
    code = "import gc, os; gc.disable(); import pandas; os._exit(0)"
    return partial(subprocess.run, [sys.executable, "-c", code], env=ENVIRONMENT, check=True)


def _fetch_answers(table):
    db = sqlite3.connect(":memory:")
    table.train.rename(index=str).to_sql("answers", db)
    return lambda: sum(1 for _ in db.execute("SELECT * FROM answers"))


CSV = Floor("Arrow's parser", _parse_csv)
PARQUET = Floor("Arrow's reader", _parse_parquet)
WORKBOOK = Floor("calamine's parser", _parse_workbook)
WRITE = Floor("Writing and flushing the bytes", _write_bytes)
READ = Floor("Reading the bytes", lambda table: partial(np.fromfile, table.path("model.askfill")))
ARRAY = Floor("Writing a constant array", _fill_array)
FRAME = Floor("Making a frame of one line", _one_line)
PLOTS = Floor("Saving eight empty plots", _empty_plots)
IMPORT = Floor("Importing pandas", _import_pandas)
FETCH = Floor("Fetching the lines from SQLite", _fetch_answers)
