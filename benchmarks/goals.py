"""What asking for a goal gains: averages, hits, answerable questions and adaptive tests."""

import copy
import time

import numpy as np
import pandas as pd
from scipy import special, stats

import askfill
from askfill.data.synthetic import exam
from benchmarks.harness import print_table
from benchmarks.tables import entries, jester_600

SEEDS = range(3)
KNOWN, SUBJECTS = 200, 8
NEWCOMERS = {"Typical": 40, "Beats all earlier rows": 20, "Strong in one subject": 20}


def _long(table, rows, cols):
    return pd.DataFrame({"row": rows, "col": cols, "value": table[rows, cols]})


def _answered(picks, table):
    return picks.assign(value=table[picks["row"], picks["col"]])


def _at_random(table, rows, count, rng):
    cols = rng.random((len(rows), table.shape[1])).argsort(axis=1)[:, :count]
    return _long(table, np.repeat(rows, count), cols.ravel())


def _rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def _leaderboard(seed):
    """The known rows' answers, and then the newcomers'."""
    rng, (typical, best, specialists) = np.random.default_rng([seed, 1]), NEWCOMERS.values()
    size = KNOWN + typical + best + specialists
    abilities, strengths = rng.normal(size=size), rng.normal(0, 0.5, (size, SUBJECTS))
    abilities[KNOWN + typical : -specialists] = abilities[:KNOWN].max() + 1
    strengths[np.arange(-specialists, 0), np.arange(specialists) % SUBJECTS] = 4
    return exam(abilities, strengths, seed=seed)


def _scored(fitted, table, way, seed, cells=60, until=0.03, parts=10):
    """The means of the rows after the known ones, once they have been measured in some way.

    They come a few at a time, so that the model does not get used to rows like them.
    """
    found, rng = [], np.random.default_rng(seed)
    for part in range(parts // 2 if way.endswith("refitted") else parts):
        model, rows = copy.deepcopy(fitted), np.arange(KNOWN + part, len(table), parts)
        if way.startswith("random"):
            model.tell(_at_random(table, rows, cells, rng), refit=False)
        elif way == "until":
            for row in rows:
                while len(
                    picks := model.ask(cells // 3, goal="row_means", rows=[row], until=until)
                ):
                    model.tell(_answered(picks, table), refit=False)
        else:
            step = 10 if way == "rounds" else cells
            for _ in range(cells // step):
                picks = model.ask(goal="row_means", rows=rows, per_row=step)
                model.tell(_answered(picks, table), refit=False)
        if way.endswith("refitted"):  # as in separate runs of the command line
            model.refit()
        truth = table[rows]
        spread = truth.var(axis=1, ddof=1)
        found.append(model.means(rows=rows).assign(truth=truth.mean(axis=1), spread=spread))
    return pd.concat(found)


def _average_line(means, width):
    """The share of cells is of those that a plain mean, without replacement, needs."""
    error = _rms(means["estimate"] - means["truth"])
    needed = 1 / (error**2 / means["spread"].mean() + 1 / width)
    covered = means["truth"].between(means["lower"], means["upper"]).mean()
    cells, reach = means["measured"].mean(), (means["upper"] - means["lower"]).mean() / 2
    return [
        f"{cells:.0f}",
        f"{error:.3f}",
        f"{cells / needed:.2f}",
        f"{covered:.0%}",
        f"{reach:.3f}",
    ]


def averages(_):
    header = ["Cells", "RMSE", "Share of a plain mean's cells", "90% intervals cover", "Half-width"]
    ways = "random", "one batch", "one batch, refitted", "rounds", "until"
    kinds = np.repeat(list(NEWCOMERS), list(NEWCOMERS.values()))
    boards = [_leaderboard(seed) for seed in SEEDS]

    def lines(grouped):
        models = [
            askfill.fit(
                board.answers[:KNOWN],
                col_groups=dict(enumerate(board.subjects)) if grouped else None,
                seed=seed,
            )
            for seed, board in zip(SEEDS, boards, strict=True)
        ]
        for way in ways:
            runs = zip(SEEDS, models, boards, strict=True)
            means = pd.concat(_scored(m, b.answers, way, s) for s, m, b in runs)
            for kind, part in means.groupby(kinds[means["row"] - KNOWN], sort=False):
                yield [kind, way, *_average_line(part, boards[0].answers.shape[1])]

    for grouped, subjects in ((False, "subjects unknown"), (True, "subjects given")):
        print_table(
            f"A new row's mean over 1,000 right/wrong items, {subjects}",
            ["New row", "Cells picked", *header],
            lines(grouped),
        )
    jokes = entries("jester-dense").pivot(index="row", columns="col", values="value").to_numpy()
    tables = [np.random.default_rng(seed).permutation(jokes)[: KNOWN + 100] for seed in SEEDS]
    models = [askfill.fit(table[:KNOWN]) for table in tables]

    def joke_line(way):
        runs = zip(SEEDS, models, tables, strict=True)
        means = pd.concat(_scored(m, t, way, s, cells=20, until=0.6, parts=2) for s, m, t in runs)
        return [way, *_average_line(means, jokes.shape[1])]

    print_table(
        "A new user's mean on jester-dense", ["Cells picked", *header], map(joke_line, ways)
    )


def _hits_found(table, sign, way, seed, rounds=5):
    """From 5% measured, in rounds of 1%."""
    rng, edge = np.random.default_rng(seed), np.quantile(sign * table, 0.95)
    known, found = rng.random(table.shape) < 0.05, 0
    for _ in range(rounds):
        gaps, size = np.argwhere(~known), table.size // 100
        if way != "At random":
            model = askfill.fit(np.where(known, table, np.nan), seed=seed)
        if way == "By goal":
            cells = model.ask(size, goal="highest" if sign > 0 else "lowest")[["row", "col"]]
        elif way == "By estimate":
            cells = gaps[np.argsort(-sign * model.predict(gaps)["estimate"].to_numpy())[:size]]
        else:
            cells = rng.permutation(gaps)[:size]
        cells = tuple(np.asarray(cells).T)
        known[cells] = True
        found += np.sum(sign * table[cells] >= edge)
    return found


def hits(_):
    table = jester_600().pivot(index="row", columns="col", values="value").to_numpy()
    ways = "By goal", "By estimate", "At random"

    def line(sign):
        found = np.array([[_hits_found(table, sign, way, seed) for way in ways] for seed in SEEDS])
        ratios = (found[:, :1] / found[:, 1:]).T
        spans = (f"{r.mean():.2f} ({r.min():.2f} to {r.max():.2f})" for r in ratios)
        return ["highest" if sign > 0 else "lowest", *(f"{n:.0f}" for n in found.mean(0)), *spans]

    print_table(
        "jester-dense, 600 rows: the extreme 5% found in five rounds of 600 cells",
        ["Goal", *ways, "Times by estimate", "Times random"],
        map(line, (1, -1)),
    )
    parts = []
    for seed in SEEDS:
        known = np.random.default_rng(seed).random(table.shape) < 0.2
        model = askfill.fit(np.where(known, table, np.nan), seed=seed)
        for edge in np.quantile(table, [0.05, 0.5, 0.95]):
            chances = model.predict(np.argwhere(~known), threshold=edge)["chance"]
            parts.append(
                pd.DataFrame({"chance": chances, "above": table[~known] > edge, "at": edge})
            )
    cells, edges = pd.concat(parts), [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]
    bins = cells.groupby(["at", pd.cut(cells["chance"], edges)], observed=True)
    print_table(
        "jester-dense, 20% measured: the chance above a threshold",
        ["Threshold", "Cells", "Mean chance", "Share above"],
        (
            [f"{at:.2f}", f"{len(b):,}", f"{b['chance'].mean():.3f}", f"{b['above'].mean():.3f}"]
            for (at, _), b in bins
            if len(b) >= 100
        ),
    )


def _interviews(seed):
    """Each way's estimates for the withheld users' ratings, and which of those it asked for."""
    ratings = entries("ml-100k")
    users = np.random.default_rng(seed).permutation(ratings["row"].unique())[:190]
    withheld = ratings["row"].isin(users)
    known, theirs = ratings[~withheld], ratings[withheld].reset_index(drop=True)
    fitted, films = askfill.fit(known, seed=seed), known.groupby("col")["value"]
    entropy = films.agg(lambda values: stats.entropy(values.value_counts()))

    def interview(rounds):
        model, asked = copy.deepcopy(fitted), []
        for picks in rounds(model):
            answers = picks[["row", "col"]].merge(theirs, how="left")
            model.tell(answers.dropna(), refit=False)
            model.decline(answers[answers["value"].isna()])
            asked.append(answers)
        answered = theirs.merge(pd.concat(asked), how="left", indicator=True)["_merge"] == "both"
        return model.predict(theirs)["estimate"] - theirs["value"], answered

    def fixed(scores):
        cells = pd.MultiIndex.from_product([users, scores.nlargest(10).index], names=["row", "col"])
        return lambda _: [cells.to_frame(index=False)]

    def asking(count, **options):
        return lambda m: (m.ask(rows=users, per_row=10 // count, **options) for _ in range(count))

    ways = {
        "Learned chance, one at a time": asking(10, chance="learn"),
        "Learned chance, all at once": asking(1, chance="learn"),
        "No chance": asking(1),
        "Most popular": fixed(films.size()),
        "Popularity times entropy": fixed(films.size() * entropy),
        "Log popularity times entropy": fixed(np.log(films.size()) * entropy),
    }
    runs = {name: interview(rounds) for name, rounds in ways.items()}
    unasked = ~np.any([answered for _, answered in runs.values()], axis=0)
    return {
        name: [answered.sum() / len(users), _rms(errors[~answered]), _rms(errors[unasked])]
        for name, (errors, answered) in runs.items()
    }


def questions(_):
    runs = [_interviews(seed) for seed in SEEDS]

    def line(name):
        figures = np.array([run[name] for run in runs])
        answered, own, common = figures.mean(axis=0)
        each = ", ".join(f"{error:.4f}" for error in figures[:, 2])
        return [name, f"{answered:.1f}", f"{own:.4f}", f"{common:.4f}", each]

    print_table(
        "ml-100k: ten questions to each of 190 withheld users",
        ["", "Answered", "RMSE on their other ratings", "On those that no way asked", "By seed"],
        map(line, runs[0]),
    )


def _mastery_errors(way, seed, lengths, students=60, skills=5, items=300):
    rng, rows = np.random.default_rng([seed, 2]), np.arange(300, 300 + students)
    test = exam(
        rng.normal(size=rows[-1] + 1), rng.normal(0, 0.7, (rows[-1] + 1, skills)), items, seed
    )
    truth = np.stack([test.chances[rows][:, test.subjects == k].mean(1) for k in range(skills)], 1)
    model = askfill.fit(test.answers[:300], col_groups=dict(enumerate(test.subjects)), seed=seed)
    slopes, offsets = _one_ability(test.answers[:300])
    grid, asked, errors = np.linspace(-4, 4, 81), np.zeros((students, items), bool), []
    beliefs = np.tile(-(grid**2) / 2, (students, 1))
    for length in range(1, max(lengths) + 1):
        if way == "mastery":
            picks = model.ask(goal="mastery", rows=rows, per_row=1)
            cols = picks.sort_values("row")["col"].to_numpy()
        else:
            right = special.expit(
                np.outer(special.softmax(beliefs, axis=1) @ grid, slopes) + offsets
            )
            worth = slopes**2 * right * (1 - right) if way == "Fisher" else rng.random(asked.shape)
            cols = np.where(asked, -1, worth).argmax(axis=1)
        asked[np.arange(students), cols], signs = True, 2 * test.answers[rows, cols] - 1
        beliefs += special.log_expit(signs * (np.outer(grid, slopes[cols]) + offsets[cols])).T
        model.tell(_long(test.answers, rows, cols), refit=False)
        if length in lengths:
            means = model.means("row_group", rows=rows)
            true = truth[means["row"] - rows[0], means["group"]]
            covered = np.mean((means["lower"] <= true) & (true <= means["upper"]))
            errors.append([np.mean((means["estimate"] - true) ** 2), covered])
    return errors


def _one_ability(answers):
    """Each item's logistic slope and offset on the rows' standardised scores."""
    ability = stats.zscore(special.ndtri(answers.mean(axis=1).clip(0.01, 0.99)))
    design, weights = (
        np.column_stack([ability, np.ones(len(ability))]),
        np.zeros((answers.shape[1], 2)),
    )
    for _ in range(20):
        right = special.expit(design @ weights.T)
        bend = np.einsum("ij,ik,il->jkl", right * (1 - right), design, design) + np.eye(2) / 4
        weights += np.linalg.solve(bend, ((answers - right).T @ design - weights / 4)[..., None])[
            ..., 0
        ]
    return weights.T


def adaptive(_):
    lengths = [5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100]
    runs = {
        way: np.mean([_mastery_errors(way, seed, lengths[:most]) for seed in SEEDS], axis=0)
        for way, most in (("mastery", 7), ("random", 11), ("Fisher", 11))
    }

    def line(k):
        square, covered = runs["mastery"][k]
        needed = (np.interp(-square, -runs[way][:, 0], lengths) for way in ("random", "Fisher"))
        shares = (f"{lengths[k] / count:.2f}" for count in needed)
        return [str(lengths[k]), f"{square**0.5:.3f}", f"{covered:.0%}", *shares]

    print_table(
        "Mastery of five skills, in a generated class",
        ["Questions", "RMSE", "90% intervals cover", "Share of random's", "Share of Fisher's"],
        map(line, (1, 3, 5, 6)),
    )


def one_pick(_):
    rng = np.random.default_rng(0)
    test = exam(rng.normal(size=201), rng.normal(0, 0.5, (201, 20)), 20_000)
    scores = special.logit(test.chances) + rng.normal(size=test.chances.shape)
    tables = {"Right/wrong": test.answers, "Ratings": np.digitize(scores, [-3, -1, 1, 3]) + 1.0}
    goals = "cells", "row_means", "col_means", "mastery", "highest", "lowest"

    def line(name, table):
        known = np.where(rng.random((200, 20_000)) < 0.1, table[:200], np.nan)
        model = askfill.fit(known, col_groups=dict(enumerate(test.subjects)))
        seconds = {goal: [] for goal in goals}
        for goal in goals * 30:
            start = time.perf_counter()
            picks = model.ask(1, goal=goal, rows=[200])
            seconds[goal].append(time.perf_counter() - start)
            model.tell(_answered(picks, table))
        return [name, *(f"{np.median(seconds[goal]) * 1e3:.1f}" for goal in goals)]

    print_table(
        "One pick for one row among 20,000 columns, straight after a tell: median milliseconds",
        ["", *goals],
        (line(*pair) for pair in (tables | {"Numbers": scores}).items()),
    )
