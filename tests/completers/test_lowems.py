import math
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import askfill
from askfill.completers import alternating, one_bit
from askfill.completers.recency import History
from askfill.data.synthetic import random_walk
from askfill.evaluation.papers.walks import Setting, mean_error
from benchmarks.matrix.plain_completers import one_bit_iterates

LOG_CHANCES = {"logistic": special.log_expit, "probit": stats.norm.logcdf}
GIVEN = {"rank": 2, "bound": 1, "noise": 0.1}


def answers_of(log):
    rows, cols = (log[side].to_numpy(np.int32) for side in ("row", "col"))
    signs, weights = 2 * log["value"].to_numpy() - 1, 1 / (4 - log["time"].to_numpy())
    return one_bit.Answers((rows.max() + 1, cols.max() + 1), rows, cols, signs, weights)


def estimates(log, shape=(30, 20), **options):
    model = askfill.fit(log, "lowems", **options)
    return model.predict(np.argwhere(np.ones(shape)))["estimate"].to_numpy().reshape(shape)


@pytest.mark.parametrize("link", LOG_CHANCES)
@pytest.mark.parametrize("axis", [0, 1])
def test_gradients_equal_finite_differences(link, axis, workers):
    answers, rng = answers_of(random_walk(7, 5).log), np.random.default_rng(0)
    pair = [rng.normal(0, 1.5, (size, 3)) for size in answers.shape]

    def loss(own):
        left, right = (pair[0], own) if axis else (own, pair[1])
        scores = (left @ right.T)[answers.rows, answers.cols]
        return -answers.weights @ LOG_CHANCES[link](answers.signs * scores)

    own, likelihood = pair[axis], one_bit.Likelihood(answers, link, workers)
    nudges = 1e-5 * np.eye(own.size).reshape(-1, *own.shape)
    differences = [(loss(own + nudge) - loss(own - nudge)) / 2e-5 for nudge in nudges]
    found, gradient = likelihood.loss_and_gradient(axis, own, pair[1 - axis])
    assert found == pytest.approx(loss(own), rel=1e-10)
    np.testing.assert_allclose(gradient.ravel(), differences, atol=1e-5)


def test_the_logistic_loss_holds_far_beyond_its_table(workers):
    answers = answers_of(pd.DataFrame({"row": [0, 1], "col": 0, "value": [0.0, 1], "time": 3}))
    likelihood = one_bit.Likelihood(answers, "logistic", workers)
    loss, gradient = likelihood.loss_and_gradient(0, np.full((2, 1), 500.0), np.ones((1, 1)))
    np.testing.assert_allclose([loss, *gradient.ravel()], [500, 1, 0], atol=1e-8)


@pytest.mark.parametrize("link", LOG_CHANCES)
def test_the_bound_holds_after_each_step(link, workers):
    answers = answers_of(random_walk(30, 20).log)
    likelihood = one_bit.Likelihood(answers, link, workers)
    steps = one_bit.iterates(likelihood, one_bit.start(likelihood, 2, 3, seed=0), 3, first=0)
    sizes = np.array([np.abs(left @ right.T).max() for (left, right), _ in islice(steps, 80)])
    assert sizes[0] == pytest.approx(1.5)
    assert sizes.max() == pytest.approx(3, rel=1e-12)


def test_the_steps_are_those_of_plain_numpy_and_the_best_is_kept(workers):
    answers = answers_of(random_walk(30, 20).log)
    likelihood = one_bit.Likelihood(answers, "logistic", workers)
    start = one_bit.start(likelihood, 2, 6, seed=0)
    losses = [step.loss for step in islice(one_bit.iterates(likelihood, start, 6, 0), 21)]
    plain = [loss for _, loss in islice(one_bit_iterates(answers, start, 6), 21)]
    np.testing.assert_allclose(losses, plain, 1e-6)
    assert one_bit.minimise(likelihood, start, 6, 0, sweeps=10).loss == min(losses) < losses[-1]


@pytest.mark.parametrize("seed", range(5))
def test_the_largest_score_is_exact(seed):
    left, right = np.random.default_rng(seed).normal(size=(2, 200, 6))
    for some in (left, left[:5]):
        assert one_bit.largest_score(some, right) == pytest.approx(np.abs(some @ right.T).max())


@pytest.mark.parametrize(("drift", "most"), [(0.01, 1.15), (0.2, 0.85), (1, 1.1)])
def test_the_papers_simulation_against_the_better_baseline(drift, most):
    last, equal, chosen = (
        mean_error(None, Setting(method, range(4), drift=drift), 1)["error"][0]
        for method in ("last bin", "equal weights", "lowems, chosen")
    )
    assert chosen <= most * min(last, equal)


@pytest.mark.parametrize("link", ["logistic", "probit", None])
@pytest.mark.parametrize("drifting", ["rows", "cols"])
def test_the_defaults_follow_a_drifting_table(link, drifting):
    log, _, means = random_walk(60, 40, drift=0.4, link=link, drifting=drifting)
    chosen, equal = (
        np.mean((estimates(log, (60, 40), link=link, drifting=drifting, kappa=k) - means[-1]) ** 2)
        for k in (None, 0)
    )
    assert chosen < 0.6 * equal
    assert chosen < 0.2 * means[-1].var()


@pytest.mark.parametrize("link", ["logistic", None])
def test_the_baselines_ignore_the_past_or_the_time(link):
    log = random_walk(30, 20, link=link).log
    past = log["time"] < 3
    altered = log.assign(value=log["value"].mask(past, 1 - log["value"]))
    assert (estimates(log, kappa=math.inf) == estimates(altered, kappa=math.inf)).all()
    given = GIVEN if link else {"penalty": 1}
    timeless = estimates(log.drop(columns="time"), **given)
    assert (estimates(log, kappa=0, **given) == timeless).all()


def test_real_values_give_the_weighted_least_squares_fit(monkeypatch):
    monkeypatch.setattr(alternating, "_FINAL_GAIN", 1e-9)
    log = random_walk(30, 20, drift=0.3, observed=1, link=None).log
    table = np.tensordot([0.12, 0.16, 0.24, 0.48], log["value"].to_numpy().reshape(4, 30, 20), 1)
    biases = table.mean(axis=0) + table.mean(axis=1, keepdims=True) - table.mean()
    left, values, right = np.linalg.svd(table - biases)
    expected = biases + left[:, :2] * values[:2] @ right[:2]
    np.testing.assert_allclose(estimates(log, rank=2, kappa=1, penalty=0), expected, atol=2e-3)


def test_only_the_bound_over_the_noise_matters_and_not_how_wrong_is_written():
    log = random_walk(30, 20).log
    chances = estimates(log, rank=2, bound=1, noise=0.25)
    assert (chances == estimates(log.assign(value=2 * log["value"] - 1), rank=2, bound=4)).all()
    assert np.abs(special.logit(chances)).max() <= 4 + 1e-9


@pytest.mark.parametrize(
    ("values", "least", "most"), [([1, 1], 0.9, 1), ([0, 0], 0, 0.1), ([0, 1], 0.49, 0.51)]
)
def test_unanimous_or_cancelling_answers_give_finite_chances(values, least, most):
    log = pd.DataFrame([(i, j, value) for i in range(5) for j in range(4) for value in values])
    model = askfill.fit(log.set_axis(["row", "col", "value"], axis=1), "lowems")
    chances = model.predict([(0, 0), (9, 0), (9, 9)])["estimate"]
    assert chances.between(least, most, inclusive="neither").all()


@pytest.mark.parametrize(
    ("owners", "times", "bins", "ages"),
    [
        ([0] * 4, [70, 10, np.nan, 10], 5, [1, 2, 0, 2]),
        ([0] * 8, [10, 20, 30, 40, 40, 40, 50, 60], 2, [1, 1, 1, 0, 0, 0, 0, 0]),
        ([0] * 8, [10, 20, 30, 40, 40, 40, 40, 40], 3, [2, 2, 1, 0, 0, 0, 0, 0]),
        ([0] * 6 + [1] * 3, [0, 1, 2, 3, 4, 5, 0, 1, 2], 3, [2, 2, 1, 1, 0, 0, 2, 1, 0]),
    ],
    ids=["few times", "ties", "a crowded last time", "positions"],
)
def test_bins_of_time(owners, times, bins, ages):
    assert History.of(np.array(owners), np.array(times, float)).ages(bins).tolist() == ages


def test_validation_takes_the_latest_tenth():
    owners, positions = np.repeat([0, 1, 2], [20, 10, 9]), np.r_[0:20, 0:10, 0:9].astype(float)
    assert np.flatnonzero(History.of(owners, positions).latest(0)).tolist() == [18, 19, 29]
    clock = 1e9 - np.arange(39)
    assert np.flatnonzero(History.of(owners, clock).latest(0)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("options", [{"kind": "binary"}, {"link": "probit"}])
@pytest.mark.parametrize("third", [-1, 2])
def test_a_third_value_is_refused_with_its_line(options, third, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(f"row,col,value\na,x,1\na,y,0\nb,x,{third}\nb,y,0\n")
    with pytest.raises(askfill.InputError, match=f"line 4: {third} is neither right"):
        askfill.fit(path, "lowems", **options)


def test_right_and_wrong_can_be_fitted_as_numbers(caplog):
    log = random_walk(30, 20).log
    as_numbers = estimates(log, kind="number", bound=1)
    np.testing.assert_allclose(3 + as_numbers, estimates(log.assign(value=log["value"] + 3)))
    assert "bound is not used on real values" in caplog.text


@pytest.mark.parametrize(
    "options",
    [{"kappa": -1}, {"kappa": math.nan}, {"bins": 0}, {"noise": 0}, {"link": "tanh"}, {"rank": 0}],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(askfill.InputError, match=f"{next(iter(options))} must"):
        askfill.fit(None, "lowems", **options)


@pytest.mark.parametrize("drifting", ["rows", "cols"])
def test_the_generator_moves_one_factor_and_draws_from_its_chances(drifting):
    log, scores, chances = random_walk(60, 40, link="probit", drifting=drifting)
    ranks = [np.linalg.matrix_rank(np.concatenate(scores, axis)) for axis in (0, 1)]
    assert ranks == ([2, 8] if drifting == "rows" else [8, 2])
    assert np.abs(scores[-1]).max() == pytest.approx(1)
    expected = chances[log["time"], log["row"], log["col"]]
    np.testing.assert_allclose(chances, stats.norm.cdf(scores / 0.1))
    for part in (expected < 0.5, expected > 0.5):
        assert log["value"][part].mean() == pytest.approx(expected[part].mean(), abs=0.02)
