"""The ASSISTments log, its splits and its scores, and the logistic regression to compare with.

As a module it fits that peer, in the peers' environment, and prints its scores and time:

    python -m benchmarks.answer_logs all|distinct
"""

import json
import sys

import numpy as np
import pandas as pd
from scipy import sparse, stats

from benchmarks.harness import timed
from benchmarks.tables import entries_path

# Twins share this many questions, and this share of the shorter log's; they agree on this share of
# those, and are both wrong on this many, since any two good students agree on right answers.
SHARED, SHARED_SHARE, AGREEING, BOTH_WRONG = 10, 0.6, 0.97, 5


def assist2009(students="all"):
    """The log by student and position, and which lines are the held-out students'."""
    log = pd.read_csv(entries_path("assist2009")).sort_values(["row", "time"], ignore_index=True)
    if students == "distinct":
        log = log[~log["row"].isin(second_twins(log))].reset_index(drop=True)
    return log.drop(columns="split"), (log["split"] == "test").to_numpy()


def second_twins(log):
    """The students whose first answers are nearly those of a student before them."""
    first = log.drop_duplicates(["row", "col"])
    (rows, ids), (cols, _) = (pd.factorize(first[axis]) for axis in ("row", "col"))

    def in_common(flags):
        marked = sparse.csr_array((np.asarray(flags, np.int32), (rows, cols)))
        return (marked @ marked.T).toarray()

    shared, right, wrong = (in_common(first["value"].isin(v)) for v in ([0, 1], [1], [0]))
    shorter = np.minimum.outer(shared.diagonal(), shared.diagonal())
    twins = (shared >= SHARED) & (shared >= SHARED_SHARE * shorter)
    twins &= (right + wrong >= AGREEING * shared) & (wrong >= BOTH_WRONG)
    return ids[np.triu(twins, 1).any(axis=0)]


def is_last_tenth(log):
    """Each student's last tenth, rounded up."""
    by_student = log.groupby("row")["value"]
    return (10 * by_student.cumcount(ascending=False) < by_student.transform("size")).to_numpy()


def scores(chances, answers):
    """AUC, log loss, and the largest gap between chance and rate in a tenth of the chances."""
    chances, right = np.clip(np.asarray(chances), 1e-6, 1 - 1e-6), np.asarray(answers) == 1
    wins = stats.mannwhitneyu(chances[right], chances[~right]).statistic
    tenths = np.array_split((chances - right)[np.argsort(chances, kind="stable")], 10)
    return {
        "auc": float(wins / right.sum() / (~right).sum()),
        "log_loss": float(-np.log(np.where(right, chances, 1 - chances)).mean()),
        "calibration": float(max(abs(tenth.mean()) for tenth in tenths)),
    }


def regression_design(log, held):
    """Best-LR (Gervet et al., 2020) with a term for the student.

    Besides the ids, it has the logarithms of the student's earlier rights and wrongs on the skill,
    on the question and overall, the first also with a slope for each skill. Held answers are not
    counted.
    """

    def by_id(column, weights):
        codes, _ = pd.factorize(log[column])
        return sparse.csr_array((weights, (np.arange(len(log)), codes)))

    blocks = [by_id(column, np.ones(len(log))) for column in ("row", "col", "skill")]
    for outcome in (0, 1):
        marked = log.assign(mark=((log["value"] == outcome) & ~held).astype(int))
        earlier = np.log1p(
            [
                marked.groupby(["row", *within])["mark"].cumsum() - marked["mark"]
                for within in (["skill"], ["col"], [])
            ]
        )
        blocks += [by_id("skill", earlier[0]), sparse.csr_array(earlier.T)]
    design = sparse.hstack(blocks, "csr")
    indices = (part.astype(np.int32) for part in (design.indices, design.indptr))  # for liblinear
    return sparse.csr_array((design.data, *indices), design.shape)


def regression(students):
    """The time is the solver's alone, without building its features."""
    from sklearn.linear_model import LogisticRegression

    log, _ = assist2009(students)
    held = is_last_tenth(log)
    design, answers = regression_design(log, held), log["value"].to_numpy()
    train = design[~held], answers[~held]
    model, seconds = timed(lambda: LogisticRegression(solver="liblinear").fit(*train))
    return scores(model.predict_proba(design[held])[:, 1], answers[held]) | {"seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(regression(*sys.argv[1:])))
