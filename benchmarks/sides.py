"""What features and graphs add to the default model."""

import numpy as np
import pandas as pd

import askfill
from benchmarks.completion import run_entrant
from benchmarks.harness import print_table, timed
from benchmarks.side_tables import side_tables
from benchmarks.tables import rmse, split

# The best confirmed published test RMSE on each split.
PUBLISHED = {"ml-100k": 0.889, "flixster": 0.872, "douban": 0.721, "yahoo-music": 18.7}
PUBLISHED |= {"ml-1m": 0.823}
# On these scales myFM does best on the values as they are.
MYFM = "myFM", "myfm", {"sweeps": 200, "observed_sets": True, "raw": True, "sides": True}
# From the cheapest up; the race is over at the first that reaches myFM's error.
EFFORTS = {
    "quick": {"effort": "quick"},
    "normal, 24 draws": {"draws": 24},
    "normal": {},
    "best": {"effort": "best"},
}


def side_accuracy(_, names=tuple(PUBLISHED)):
    def line(name):
        (train, test), sides = split(name), side_tables(name)
        error, seconds = timed(lambda: _error(train, test, effort="best", **sides))
        given = ", ".join(f"`{side}`" for side in sides)
        return [name, given, f"{error:#.4g}", f"{seconds:.1f} s", str(PUBLISHED[name])]

    print_table(
        'The default model with side information and `effort="best"`, on all cores',
        ["Data", "Side information", "Test RMSE", "Time", "Best published"],
        map(line, names),
    )


def side_speed(peers, names=("ml-100k-monti", "flixster", "douban")):
    def line(name):
        peer = run_entrant(MYFM, name, peers)
        for effort, settings in EFFORTS.items():
            ours = run_entrant((effort, "askfill", settings | {"sides": True}), name, peers)
            if reached := ours["rmse"] <= peer["rmse"]:
                break
        return [
            *(name, f"{peer['rmse']:.4f}", f"{peer['seconds']:.2f} s"),
            *(effort, f"{ours['rmse']:.4f}", f"{ours['seconds']:.2f} s"),
            f"{peer['seconds'] / ours['seconds']:.1f}" if reached else "not reached",
        ]

    print_table(
        "Time to reach the error of myFM with graphs and observed sets, 200 sweeps; one thread",
        ["Data", "myFM", "Time", "askfill's effort", "RMSE", "Time", "Times sooner"],
        map(line, names),
    )


def useless_sides(_, names=("ml-100k", "ml-100k-monti", "flixster")):
    def line(name):
        (train, test), real, rng = split(name), side_tables(name), np.random.default_rng(0)
        useless = {
            side: (_shuffled if side.endswith("graph") else _random)(table, rng)
            for side, table in real.items()
        }
        errors = [_error(train, test, **sides) for sides in (real, {}, useless)]
        spoiled = "shuffled graphs" if any("graph" in side for side in real) else "random features"
        cost = f"{errors[2] - errors[1]:+.4f}"
        return [name, *(f"{error:.4f}" for error in errors), spoiled, cost]

    print_table(
        "Test RMSE with real side information, with none, and with useless",
        ["Data", "Real", "None", "Useless", "Which is", "Its cost"],
        map(line, names),
    )


def withheld_columns(_, names=("ml-100k", "ml-100k-monti")):
    def line(name):
        table = pd.concat(split(name))
        is_held = table["col"].isin(table["col"].drop_duplicates().sample(frac=0.2, random_state=0))
        sides = {side: given for side, given in side_tables(name).items() if "col" in side}
        errors = (_error(table[~is_held], table[is_held], **given) for given in (sides, {}))
        return [name, f"`{next(iter(sides))}`", *(f"{error:.4f}" for error in errors)]

    print_table(
        "RMSE on a fifth of the columns, withheld entirely",
        ["Data", "Side information", "With it", "Without"],
        map(line, names),
    )


def _error(train, test, **options):
    return rmse(askfill.fit(train, **options).predict(test)["estimate"], test)


def _shuffled(edges, rng):
    """The same graph, on ids that have changed places."""
    ids = np.unique(edges[["source", "target"]])
    swap = pd.Series(rng.permutation(ids), ids)
    return edges.assign(source=edges["source"].map(swap), target=edges["target"].map(swap))


def _random(features, rng):
    """Ten numbers and a category of twenty levels, for the same ids."""
    table = pd.DataFrame(rng.normal(size=(len(features), 10))).add_prefix("number ")
    table.insert(0, "id", features["id"].to_numpy())
    return table.assign(category=[f"level {k}" for k in rng.integers(20, size=len(table))])
