"""Each file is small on disk and vast once read, and must be refused with little time or memory."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from askfill.data import limits

MEGABYTE = 1 << 20
MATRIX_MARKET = b"%%MatrixMarket matrix coordinate real general\n"
READ_UNDER_CAPS = """
import json, resource, sys
from askfill import InputError, read
from benchmarks.harness import peak_megabytes

resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
for path in sys.argv[1:]:
    try:
        read(path)
    except InputError as error:
        print(json.dumps(str(error)))
assert peak_megabytes() < 600
"""


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's limits on a process")
def test_beyond_a_limit_is_refused_at_once(tmp_path):
    header = ",".join(f"c{k}" for k in range(20_000)).encode() + b"\n"
    contents = {
        "2,000,000,000 bytes": gzip.compress(b"a,b,1.5\n" * MEGABYTE) * 240,
        "a line of more than 16,000,000": gzip.compress(b"x" * MEGABYTE) * 4000,
        "has a line of more than": b"x" * (limits.MAX_LINE_BYTES + MEGABYTE),
        "200,000 columns": b"x," * (limits.MAX_COLUMNS + 1),
        "500,000,000 cells": header + b"a\n" * 100_000,
        "too short": MATRIX_MARKET + b"9 9 9000000000\n1 1 1\n",
        "100,000,000 rows": MATRIX_MARKET + b"2000000000 9 1\n1 1 1\n",
    }
    paths = {message: tmp_path / str(k) for k, message in enumerate(contents)}
    for message, content in contents.items():
        paths[message].write_bytes(content)
    with xlsxwriter.Workbook(paths.setdefault("stray cells", tmp_path / "far.xlsx")) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "row")
        sheet.write("XFD1048576", 1)
    blank = pa.table({"value": pa.nulls(limits.MAX_CELLS + 1)})
    pyarrow.parquet.write_table(blank, paths.setdefault("cells, counting", tmp_path / "t.parquet"))
    with paths.setdefault("holds more than", tmp_path / "long.csv").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)

    command = [sys.executable, "-c", READ_UNDER_CAPS, *paths.values()]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert not done.returncode, done.stderr
    for expected, line in zip(paths, done.stdout.splitlines(), strict=True):
        assert expected in json.loads(line)
