"""Accuracy, speed and intervals of the fill."""

import json
import sys

import askfill
from benchmarks.harness import in_own_process, print_table
from benchmarks.tables import RATINGS, entries, jester_600, random_split, split

QUICK = "askfill, quick", "askfill", {"effort": "quick"}
DEFAULT = "askfill, default", "askfill", {}
SMURFF_SHORT = "SMURFF, rank 10, 7 + 8 sweeps", "smurff", {"rank": 10, "burn_in": 7, "draws": 8}
SMURFF_LONG = "SMURFF, rank 32, 20 + 60 sweeps", "smurff", {"rank": 32, "burn_in": 20, "draws": 60}
FIELD = [
    DEFAULT,
    QUICK,
    ("cmfrec, default", "cmfrec", {}),
    ("Surprise SVD, tuned", "surprise", {"n_epochs": 50, "lr_all": 0.01, "reg_all": 0.1}),
    ("SMURFF, rank 10, 20 + 80 sweeps", "smurff", {"rank": 10, "burn_in": 20, "draws": 80}),
    ("myFM, 100 sweeps", "myfm", {"sweeps": 100, "observed_sets": False}),
    ("myFM, observed sets, 200 sweeps", "myfm", {"sweeps": 200, "observed_sets": True}),
]


def accuracy(peers):
    def line(entrant):
        results = (run_entrant(entrant, name, peers) for name in RATINGS)
        return [entrant[0], *(f"{r['rmse']:#.4g} in {r['seconds']:.2f} s" for r in results)]

    print_table("Test RMSE and time, one thread", ["", *RATINGS], map(line, FIELD))


def speed(peers):
    def line(ours, theirs, threads, repeats):
        mine, other = (run_entrant(one, "ml-1m", peers, threads, repeats) for one in (ours, theirs))
        return [
            str(threads),
            *(ours[0], f"{mine['rmse']:.4f}", f"{mine['seconds']:.2f} s"),
            f"{mine['megabytes']:.0f} MB",
            *(theirs[0], f"{other['rmse']:.4f}", f"{other['seconds']:.2f} s"),
            f"{other['seconds'] / mine['seconds']:.1f}",
        ]

    races = [(QUICK, SMURFF_SHORT, 3), (DEFAULT, SMURFF_LONG, 1)]
    print_table(
        "Speed on ml-1m",
        ["Threads", "", "RMSE", "Time", "Peak memory", "Peer", "RMSE", "Time", "Times sooner"],
        (line(a, b, threads, repeats) for a, b, repeats in races for threads in (1, 2)),
    )


def intervals(_):
    def line(name, train, test):
        predicted = askfill.fit(train).predict(test).set_index(test.index)
        inside = test["value"].between(predicted["lower"], predicted["upper"])
        counts = test["row"].map(train["row"].value_counts()).fillna(0)
        sparsest = counts <= counts.groupby(test["row"]).first().quantile(0.2)
        parts = inside, inside[sparsest]
        return [name, *(f"{part.mean():.1%} of {len(part):,}" for part in parts)]

    def lines():
        for name in RATINGS:
            yield line(name, *split(name))
        for name, table in (("jester-dense", entries("jester-dense")), ("600 rows", jester_600())):
            for share in (0.04, 0.3):
                yield line(
                    f"{name}, {share:.0%} measured", *random_split(table, share * len(table))
                )

    print_table("Coverage of 90% intervals", ["", "All", "Sparsest fifth of the rows"], lines())


def run_entrant(entrant, data_set, peers, threads=1, repeats=1):
    _, name, settings = entrant
    return in_own_process(
        sys.executable if name == "askfill" else peers,
        "benchmarks.contenders",
        *(data_set, threads, repeats, name, json.dumps(settings)),
        OMP_NUM_THREADS=str(threads),
        OPENBLAS_NUM_THREADS="1",
    )
