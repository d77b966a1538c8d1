"""Answer logs with a known truth, for the tests."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from askfill.api.learner import Recipe

# Ratings crowd at the top, and so get the ordinal likelihood.
CUTS = [-2.0, -1.2, -0.4, 0.4]
NOISE = 0.3


class Course(NamedTuple):
    """`scores` holds every cell's noiseless latent value, as steps x students x questions."""

    log: pd.DataFrame
    scores: np.ndarray

    @property
    def chances(self):
        """Of a right answer, at the end."""
        return ndtr(self.scores[-1])


def course(kind="binary", students=80, steps=50, questions=40, walk=0.25, skills=0, seed=0):
    """Each student answers a random question at each step, while their level walks at random.

    Question j belongs to skill ``j % skills``, in which each student has a strength of their own.
    """
    rng = np.random.default_rng(seed)
    moves = rng.normal(0, walk, (steps, students, 1))
    moves[0] = rng.normal(0, 0.7, (students, 1))
    scores = moves.cumsum(axis=0) + rng.normal(0, 0.7, questions)
    if skills:
        scores += rng.normal(size=(students, skills))[:, np.arange(questions) % skills]
    time, row = np.divmod(np.arange(steps * students), students)
    col = rng.integers(questions, size=len(row))
    latent = scores[time, row, col] + rng.normal(0, 1 if kind == "binary" else NOISE, len(row))
    values = {"binary": latent > 0, "ordinal": 1 + np.digitize(latent, CUTS), "number": latent}
    log = pd.DataFrame({"row": row, "col": col, "value": values[kind].astype(float), "time": time})
    return Course(log.assign(skill=col % skills) if skills else log, scores)


def dated(log, days=4):
    """The log with its steps so many days apart, from New Year 2024."""
    return log.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(days * log["time"], "D"))


def every_cell(rows, cols):
    return np.argwhere(np.ones((rows, cols)))


def estimates(model, cells):
    return model.predict(cells)["estimate"].to_numpy()


def distance(first, second):
    """The root mean square difference."""
    return np.sqrt(np.mean((np.ravel(first) - np.ravel(second)) ** 2))


def count_fits(monkeypatch):
    """A list that gets the size of each table fitted from here on."""
    sizes, complete = [], Recipe.complete

    def counted(recipe, table):
        sizes.append(len(table.data))
        return complete(recipe, table)

    monkeypatch.setattr(Recipe, "complete", counted)
    return sizes
