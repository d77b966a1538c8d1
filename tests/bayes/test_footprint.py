"""Jobs that cannot fit in memory are refused, by estimates that match what jobs take."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import askfill
from askfill.bayes import footprint
from askfill.bayes.gibbs.chain import Chain
from askfill.core import memory


def table_of(kind):
    rng, count = np.random.default_rng(0), 150_000
    rows, cols = np.divmod(rng.choice(1500 * 400, count, replace=False), 400)
    values = np.sin(rows) + np.cos(cols) + rng.normal(size=count)
    table = pd.DataFrame({"row": rows, "col": cols, "value": values})
    if kind == "replicates":
        return askfill.read(pd.concat([table, table[::3].assign(value=values[::3] + 0.5)]))
    if kind != "numbers":
        table["value"] = values > 0
    if kind == "skills":
        table["skill"] = cols % 40
    if kind == "times":
        table["time"] = rng.random(count) * 1000
        table["value"] = values + np.cos(rows) * table["time"] / 300 > 0
    return askfill.read(table)


@pytest.mark.parametrize("kind", ["numbers", "replicates", "answers", "skills", "times"])
def test_the_estimate_is_close_to_what_a_fit_takes(kind, monkeypatch):
    data, estimates = table_of(kind), []
    askfill.fit(data.take(range(3000)), effort="quick", draws=2)  # which loads the kernels

    def start_measuring(_, needed, __):
        estimates.append(needed)
        tracemalloc.start()

    monkeypatch.setattr(footprint, "check_memory", start_measuring)
    try:
        askfill.fit(data, effort="quick", draws=2, threads=1)
        taken = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.7 < estimates[0] / taken < 1.6


def test_a_fit_that_cannot_fit_is_refused_before_its_first_sweep(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 0.3e9)
    monkeypatch.delattr(Chain, "sweep")
    message = r"rank 254 with drift would take about 1\.\d GB.*0\.3 GB is free.*drift=.*quick.*Dask"
    with pytest.raises(askfill.InputError, match=message):
        askfill.fit(table_of("times"), rank=254)


def test_so_is_one_that_a_gpu_cannot_hold(monkeypatch):
    monkeypatch.setattr(footprint, "free_on", lambda _: 0.3e9)
    monkeypatch.delattr(Chain, "sweep")
    with pytest.raises(askfill.InputError, match=r"on torch-cpu .*0\.3 GB is free.*device cpu"):
        askfill.fit(table_of("numbers"), rank=254, device="torch-cpu")


@pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's limits on a process")
def test_a_limit_on_the_process_counts():
    code = """
import resource
from askfill.core.memory import free_memory
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
print(free_memory())
"""
    assert 0.5e9 < float(subprocess.check_output([sys.executable, "-c", code])) < 1e9
