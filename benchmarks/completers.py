"""The six published completers: their error and time, and GRALS against cmfrec."""

import askfill
from benchmarks.completion import run_entrant
from benchmarks.harness import print_table, timed
from benchmarks.side_tables import side_tables
from benchmarks.tables import rmse, split

NO_GRAPHS = {"row_graph": False, "col_graph": False}
# cmfrec's default, its default at GRALS's rank, and its quickest well-tuned setting.
CMFREC = [
    ("default", 40, {}),
    ("default", 10, {}),
    ("penalty 15, 5 sweeps", 10, {"lambda_": 15, "niter": 5, "finalize_chol": False}),
]


def completers(_):
    features = side_tables("ml-100k")
    runs = [
        ("ml-100k", "svt", "none", {}),
        ("ml-100k", "gmc", "features", features),
        ("ml-100k", "grals", "features", features),
        ("ml-100k", "grals", "none", NO_GRAPHS),
        ("ml-100k", "imc", "features", features),
        ("ml-100k", "imc", "features, `biases=False`", features | {"biases": False}),
        ("ml-100k", "gcmc", "features", features),
        ("ml-100k", "nmc", "none", {}),
        *((name, "gcmc", "graphs", side_tables(name)) for name in ("flixster", "douban")),
    ]

    def line(name, method, sides, options):
        train, test = split(name)
        askfill.fit(train[:50], method, threads=1).predict(test[:5])  # loads compiled code
        predicted, seconds = timed(
            lambda: askfill.fit(train, method, threads=1, **options).predict(test)
        )
        return [name, method, sides, f"{rmse(predicted['estimate'], test):.4f}", f"{seconds:.2f} s"]

    print_table(
        "The published completers: one thread, the choice of settings included",
        ["Data", "Method", "Side information", "Test RMSE", "Time"],
        (line(*run) for run in runs),
    )


def grals_speed(peers):
    def line(name, label, rank, settings):
        ours = label, "askfill", {"method": "grals", "rank": rank} | NO_GRAPHS
        theirs = label, "cmfrec", {"k": rank} | settings
        mine, other = (run_entrant(one, name, peers, repeats=3) for one in (ours, theirs))
        return [
            *(name, str(rank), f"{mine['rmse']:.4f}", f"{mine['seconds']:.2f} s"),
            *(label, f"{other['rmse']:.4f}", f"{other['seconds']:.2f} s"),
            f"{other['seconds'] / mine['seconds']:.1f}",
        ]

    print_table(
        "GRALS without graphs, its search for the penalty included, against cmfrec; one thread",
        ["Data", "Rank", "RMSE", "Time", "cmfrec", "RMSE", "Time", "Times sooner"],
        (line(name, *peer) for name in ("ml-100k", "ml-1m") for peer in CMFREC),
    )
