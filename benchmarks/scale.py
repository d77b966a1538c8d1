"""A hundred million observations on one machine, on a GPU, and on a cluster."""

import json
import sys
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd

import askfill
from benchmarks.completion import run_entrant
from benchmarks.harness import in_own_process, peak_megabytes, print_table, timed
from benchmarks.large_tables import SHAPES, ratings_path
from benchmarks.tables import rmse

SMURFF = [
    (f"SMURFF, rank {rank}, {n} + {m} sweeps", "smurff", {"rank": rank, "burn_in": n, "draws": m})
    for rank, n, m in ((10, 7, 8), (16, 10, 10))
]


def scale(_):
    def line(millions, effort, threads):
        found = _measured("one_machine", millions, effort, threads)
        whole, (rows, cols) = found["read"] + found["fit"], SHAPES[millions]
        return [
            f"{millions}M in {rows:,} x {cols:,}",
            *(effort, str(threads), f"{found['rmse']:.4f}"),
            *(f"{found[step]:.2f} s" for step in ("read", "fit", "ask")),
            f"{whole / millions * 1000:.0f} ns",
            f"{found['peak']:,.0f} MB",
            f"{(found['fitted'] - found['before']) / millions:.0f} B",
        ]

    runs = [(m, "quick", 2) for m in (1, 10, 100)] + [(100, "quick", 1), (100, "normal", 2)]
    header = ["Observations", "Effort", "Threads", "RMSE", "Read", "Fit", "`ask(10_000)`"]
    header += ["Read and fit, each", "Peak memory", "Added by read and fit, each"]
    print_table("From Parquet on one machine", header, (line(*run) for run in runs))


def scale_race(peers):
    def line(entrant):
        found = run_entrant(entrant, ratings_path(10).parent, peers, threads=2)
        return [entrant[0], f"{found['rmse']:.4f}", f"{found['seconds']:.1f} s"]

    entrants = [("askfill, quick", "askfill", {"effort": "quick"}), *SMURFF]
    print_table("10 million observations, two threads", ["", "RMSE", "Time"], map(line, entrants))


def cluster(_):
    def line(workers):
        found = _measured("on_cluster", 20, workers)
        moved = f"{found['moved'] / 1e6:.0f} MB" if workers else ""
        name = f"{workers} worker{'s' * (workers > 1)}" if workers else "No cluster, one thread"
        return [
            name,
            f"{found['rmse']:.4f}",
            f"{found['fit']:.1f} s",
            moved,
            f"{found['peak']:,.0f} MB",
        ]

    header = ["", "RMSE", "Time", "Moved in a sweep", "The caller's peak memory"]
    print_table("20 million observations, default effort", header, map(line, (0, 1, 2)))


def gpu(_):
    def line(values, rank, device):
        found = _measured("on_device", 100, values, rank, device)
        times = [f"{found[step] * 1000:,.0f} ms" for step in ("halves", "sweep")]
        times += [f"{found[step]:.1f} s" for step in ("fit", "predict", "ask")]
        return [values, str(rank), device, f"{found['rmse']:.4f}", *times]

    header = ["Values", "Rank", "Device", "RMSE", "Both half-sweeps", "A whole sweep", "Fit"]
    header += ["10 million predictions", "`ask(10_000)`"]
    jobs = [("numbers", 30), ("numbers", 32), ("right/wrong", 30)]
    lines = (line(*job, device) for job in jobs for device in ("cuda", "cpu"))
    print_table("100 million observations, default effort", header, lines)


def _measured(job, millions, *arguments):
    ratings_path(millions)
    return in_own_process(sys.executable, __name__, job, json.dumps([millions, *arguments]))


def _test_set(millions):
    """Also loads the kernels, which is not what is timed."""
    test = pd.read_parquet(ratings_path(millions, "test"))
    askfill.fit(test[:5000], draws=2).ask(1)
    return test


def _error(model, test):
    return rmse(model.predict(test[["row", "col"]])["estimate"], test)


def one_machine(millions, effort, threads):
    test, before = _test_set(millions), peak_megabytes()
    data, read = timed(lambda: askfill.read(ratings_path(millions)))
    model, fit = timed(lambda: askfill.fit(data, effort=effort, threads=threads))
    found = {"before": before, "fitted": peak_megabytes(), "read": read, "fit": fit}
    found["ask"] = timed(lambda: model.ask(10_000))[1]
    return found | {"rmse": _error(model, test), "peak": peak_megabytes()}


def on_cluster(millions, workers):
    """Each worker has one thread, and has loaded its kernels."""
    import dask.dataframe
    from distributed import Client, LocalCluster

    test, path = _test_set(millions), ratings_path(millions)
    if not workers:
        model, seconds = timed(lambda: askfill.fit(path, threads=1))
        return {"rmse": _error(model, test), "fit": seconds, "peak": peak_megabytes()}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            local_directory=folder,
        ) as local,
        Client(local) as client,
    ):
        askfill.fit(dask.dataframe.from_pandas(test[:5000], 2), client=client, draws=2)
        sweeps = _watch("askfill.bayes.gibbs.chain.Chain.sweep", _loopback_bytes)
        model, seconds = timed(lambda: askfill.fit(path, client=client, threads=1))
    found = {"fit": seconds, "peak": peak_megabytes(), "moved": float(np.median(sweeps))}
    return found | {"rmse": _error(model, test)}


def on_device(millions, values, rank, device):
    """A half-sweep and a sweep both end by fetching numbers, so the clock waits for the GPU."""
    train, test = pd.read_parquet(ratings_path(millions)), _test_set(millions)
    if values == "right/wrong":
        train, test = (part.assign(value=part["value"] > 3) for part in (train, test))
    askfill.fit(test, rank=rank, draws=2, device=device).predict(test[["row", "col"]])
    backend = "local.Local" if device == "cpu" else "device.Device"
    halves = _watch(f"askfill.bayes.gibbs.backends.{backend}.half_sweep", time.perf_counter)
    sweeps = _watch("askfill.bayes.gibbs.chain.Chain.sweep", time.perf_counter)
    model, fit = timed(partial(askfill.fit, askfill.read(train), rank=rank, device=device))
    return {
        "halves": float(np.median(halves[::2]) + np.median(halves[1::2])),
        "sweep": float(np.median(sweeps)),
        "fit": fit,
        "predict": timed(partial(model.predict, train[: 10**7][["row", "col"]]))[1],
        "ask": timed(partial(model.ask, 10_000))[1],
        "rmse": _error(model, test),
    }


def _watch(method, meter):
    """A list that gets, for each call of a method, how far a meter has moved during it."""
    from pkgutil import resolve_name

    owner, _, name = method.rpartition(".")
    original, readings = getattr(resolve_name(owner), name), []

    def watched(*given, **named):
        start = meter()
        original(*given, **named)
        readings.append(meter() - start)

    setattr(resolve_name(owner), name, watched)
    return readings


def _loopback_bytes():
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


if __name__ == "__main__":
    job = {job.__name__: job for job in (one_machine, on_cluster, on_device)}[sys.argv[1]]
    print(json.dumps(job(*json.loads(sys.argv[2]))))
