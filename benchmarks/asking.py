"""What choosing the cells gains over taking them at random."""

import numpy as np
import pandas as pd

import askfill
from askfill.evaluation.campaign import cells_to_match, replay_campaign
from benchmarks.harness import print_table, timed
from benchmarks.tables import entries, jester_600, random_split, rmse

SEEDS = range(5)


def leftover(_):
    """The graph-sampling slides' protocol."""
    known, pool = random_split(entries("ml-100k"), 60_000)
    model, fit_seconds = timed(lambda: askfill.fit(known), 2)
    ways = {
        "Variance, the pool as targets": lambda: model.ask(20_000, candidates=pool, targets=pool),
        "Variance, the whole table as targets": lambda: model.ask(20_000, candidates=pool),
        "Random": lambda: askfill.ask(known, 20_000, "random", candidates=pool),
    }

    def line(name):
        picks, seconds = timed(ways[name], 2)
        cells = pool.set_index(["row", "col"]).index
        picked = cells.isin(picks.set_index(["row", "col"]).index)
        refit, rest = askfill.fit(pd.concat([known, pool[picked]])), pool[~picked]
        error = rmse(refit.predict(rest)["estimate"], rest)
        return [name, f"{error:.3f}", f"{seconds:.2f} s", f"{fit_seconds:.2f} s"]

    print_table(
        "ml-100k: 60,000 known, 20,000 of the other 40,000 picked",
        ["", "Leftover RMSE", "Choosing", "One default fit"],
        map(line, ways),
    )


def campaigns(_):
    tables = {
        "jester-dense, 600 rows": jester_600(),
        "synthetic-netflix": entries("synthetic-netflix"),
    }
    print_table(
        "Whole-table RMSE at 24% measured, from 4% in rounds of 4%",
        ["", "Variance", "Random", "Cells that random needs to match", "Over the seeds"],
        ([name, *_whole_table(table)] for name, table in tables.items()),
    )
    print_table(
        "RMSE on a fixed fifth of the cells, as a difference from random's (standard error)",
        ["", "Targets", *(f"{share}%" for share in range(8, 25, 4)), "Random at 24%"],
        ([name, *line] for name, table in tables.items() for line in _fixed(table)),
    )


def _whole_table(table):
    step = len(table) // 25
    chosen = [replay_campaign(table, step, [step] * 5, seed=seed) for seed in SEEDS]
    chance = [replay_campaign(table, step, [step] * 13, "random", seed=seed) for seed in SEEDS]

    def ratio(ours, theirs):
        return cells_to_match(theirs, ours["whole_table"][5]) / ours["measured"][5]

    each = list(map(ratio, chosen, chance))
    means = [sum(runs) / len(runs) for runs in (chosen, chance)]
    errors = (f"{mean['whole_table'][5]:.4g}" for mean in means)
    return [*errors, f"{ratio(*means):.2f} times", f"{min(each):.2f} to {max(each):.2f}"]


def _fixed(table):
    step = len(table) // 25

    def errors(method, score):
        options = {"held_out": len(table) // 5, "score": score}
        runs = (replay_campaign(table, step, [step] * 5, method, seed=s, **options) for s in SEEDS)
        return np.array([run["fixed"][1:] for run in runs])

    chance = errors("random", "fixed")
    for name, score in (("the test set", "fixed"), ("the whole table", "whole_table")):
        gaps = errors("variance", score) - chance
        spreads = gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps))
        cells = (f"{g:+.4f} ({s:.4f})" for g, s in zip(gaps.mean(axis=0), spreads, strict=True))
        yield [name, *cells, f"{chance[:, -1].mean():.4g}"]
