import copy

import numpy as np
import pandas as pd
import pytest

import askfill
from askfill import InputError
from askfill.data.synthetic import drug_screen, exam
from tests.classes import course
from tests.planted import coverage, hide, long, low_rank

TRUTH = low_rank(150, 120, noise=0.7) * 5 + 50
TABLE = np.vstack([TRUTH[:1], hide(TRUTH, 0.75)[1:]])


@pytest.fixture(scope="module")
def model():
    return askfill.fit(TABLE)


@pytest.fixture(scope="module")
def board():
    """120 known rows; then 40 typical ones, and 20 that beat them all."""
    rng = np.random.default_rng(0)
    abilities = np.append(rng.normal(size=160), np.full(20, 3.5))
    test = exam(abilities, rng.normal(0, 0.5, (180, 4)), 400)
    return test, askfill.fit(test.answers[:120])


def answered(picks, table):
    return picks.assign(value=table[picks["row"], picks["col"]])


@pytest.mark.parametrize(("by", "axis"), [("row", 1), ("col", 0)])
def test_means_are_those_of_the_filled_table_and_their_intervals_hold(model, by, axis):
    means = model.means(by)
    assert means.columns.tolist() == [by, "estimate", "lower", "upper", "measured"]
    np.testing.assert_allclose(means["estimate"], model.fill().mean(axis=axis), rtol=1e-6)
    np.testing.assert_equal(means["measured"].to_numpy(), np.isfinite(TABLE).sum(axis=axis))
    truth = TRUTH.mean(axis=axis)
    assert 0.83 < coverage(means[1:], truth[1:]) < 0.98
    assert 0.35 < coverage(model.means(by, level=0.5)[1:], truth[1:]) < 0.7


@pytest.mark.parametrize("groups", [None, {col: col % 2 for col in range(120)}])
def test_close_replicates_give_the_intervals_of_single_values(model, groups):
    lines, rng = long(TABLE), np.random.default_rng(0)
    thrice = pd.concat([lines] * 3)
    thrice["value"] += rng.normal(0, 0.2, len(thrice))
    single, means = model.means(), askfill.fit(thrice, col_groups=groups, effort="quick").means()
    widths = [(frame["upper"] - frame["lower"]).mean() for frame in (means, single)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)
    assert coverage(means[1:], TRUTH.mean(axis=1)[1:]) > 0.83


def test_a_measured_row_is_exact_and_a_new_one_is_vague(model):
    means = model.means(rows=[5, "new", 0])
    assert means["row"].tolist() == [5, "new", 0]
    assert means.iloc[2, 1:4].tolist() == pytest.approx([TRUTH[0].mean()] * 3)
    widths = means["upper"] - means["lower"]
    assert widths[1] > 2 * widths[0]


@pytest.mark.parametrize(("by", "axis"), [("row", 1), ("col", 0)])
def test_rows_and_cols_narrow_the_table(model, by, axis):
    rows, cols = [9, 2, 40], [70, 3, 8, 11]
    expected = model.fill().loc[rows, cols].mean(axis=axis)
    means = model.means(by, rows=rows, cols=cols)
    assert means[by].tolist() == expected.index.tolist()
    np.testing.assert_allclose(means["estimate"], expected, rtol=1e-6)


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
def test_intervals_scale_with_the_values(scale):
    plain, scaled = (askfill.fit(TABLE[:20, :30] * s, effort="quick").means() for s in (1, scale))
    np.testing.assert_allclose(scaled["upper"] / scale, plain["upper"], rtol=1e-6)


def test_another_method_gives_no_intervals():
    model = askfill.fit(TABLE[:30, :20], "svt")
    means = model.means("col")
    assert means.columns.tolist() == ["col", "estimate", "measured"]
    np.testing.assert_allclose(means["estimate"], model.fill().mean())


def test_signs_are_averaged_as_shares_of_right():
    signs = np.sign(TRUTH[:20, :15] - 50)
    np.testing.assert_allclose(askfill.fit(signs).means()["estimate"], (signs > 0).mean(axis=1))


@pytest.mark.parametrize("refit", [False, True])
def test_chosen_cells_give_better_means_than_a_plain_sample_twice_as_large(board, refit):
    test, model = board[0], copy.deepcopy(board[1])
    rows = np.arange(120, 160)
    for _ in range(4):
        picks = model.ask(goal="row_means", rows=rows, per_row=10)
        model.tell(answered(picks, test.answers), refit=False)
    if refit:
        model.refit()
    means, truth = model.means(rows=rows), test.answers[rows]
    plain = truth.var(axis=1, ddof=1).mean() * (1 / 80 - 1 / 400)
    assert np.mean((means["estimate"] - truth.mean(axis=1)) ** 2) < plain
    assert coverage(means, truth.mean(axis=1)) >= 0.85


def test_intervals_hold_for_a_row_that_beats_all_others_when_stopping_by_until(board):
    test, covered = board[0], []
    for row in range(160, 180):
        model = copy.deepcopy(board[1])
        while len(picks := model.ask(15, goal="row_means", rows=[row], until=0.04)):
            model.tell(answered(picks, test.answers), refit=False)
        covered.append(coverage(model.means(rows=[row]), test.answers[row].mean()))
    assert np.mean(covered) >= 0.8


def test_drawn_cells_show_what_chosen_ones_hide():
    """The new row is as usual in the columns that say most, and far higher in all the others."""
    rng = np.random.default_rng(0)
    telling = np.arange(600) < 120
    table = rng.normal(size=(61, 1)) + rng.normal(size=(61, 600)) * np.where(telling, 0.3, 1.5)
    table[60, ~telling] += 2
    model = askfill.fit(table[:60], rank=0)
    sheet = answered(model.ask(120, goal="row_means", rows=[60]), table)
    covered = []
    for answers in (sheet, sheet.drop(columns="draw_chance")):
        told = copy.deepcopy(model)
        told.tell(answers)
        covered.append(coverage(told.means(rows=[60]), table[60].mean()))
    assert covered == [1, 0]


@pytest.mark.parametrize("walk", [0, 0.25])
def test_mastery_follows_the_truth(walk):
    truth = course(skills=4, walk=walk, steps=60)
    model = askfill.fit(truth.log)
    means = model.means("row_group")
    by_skill = truth.chances.reshape(80, -1, 4).mean(axis=1)
    true = by_skill[means["row"], means["group"]]
    assert np.corrcoef(means["estimate"], true)[0, 1] > 0.85
    assert 0.8 < coverage(means, true) < 0.99
    groups = means.groupby("group")
    np.testing.assert_allclose(groups["population"].first(), groups["estimate"].mean(), rtol=1e-5)
    counts = truth.log.groupby(["row", "skill"])["col"].nunique()
    assert means.set_index(["row", "group"])["measured"].sort_index().tolist() == counts.tolist()
    one = model.means("row_group", rows=[7])
    same = means[means["row"] == 7].reset_index(drop=True)
    pd.testing.assert_frame_equal(one, same, atol=0.02)


def test_a_rows_mastery_does_not_depend_on_the_other_rows_asked_about():
    log = course(skills=4, walk=0.25, steps=20).log
    model = askfill.fit(pd.concat([log, log.assign(time=log["time"] + 20)]), effort="quick")
    assert model.learner.posterior.effects.of_cells
    one, many = (model.means("row_group", rows=range(count)) for count in (1, 9))
    np.testing.assert_allclose(one["estimate"], many["estimate"][:4], atol=1e-5)


@pytest.mark.parametrize("method", ["bayes", "svt"])
def test_a_large_populations_mastery_is_near_the_mean_of_every_rows(method):
    log = course("number", students=900, steps=8, questions=120, walk=0, skills=2).log
    options = {"effort": "quick"} if method == "bayes" else {}
    means = askfill.fit(log.drop(columns="time"), method, **options).means("row_group")
    groups = means.groupby("group")
    np.testing.assert_allclose(groups["population"].first(), groups["estimate"].mean(), atol=0.01)


def test_ratings_have_intervals_within_their_scale():
    ratings = np.digitize(TRUTH, [43, 48, 52, 57]) + 1.0
    means = askfill.fit(long(hide(ratings, 0.8))).means().sort_values("row")
    assert 0.83 < coverage(means, ratings.mean(axis=1)) < 0.99
    assert means[["lower", "upper"]].stack().between(1, 5).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "skill"}, "must be one of row, col, row_group"),
        ({"by": "row_group"}, "has no groups"),
        ({"cols": [3, "typo"]}, 'has no column "typo"'),
        ({"rows": []}, "nothing to average"),
        ({"level": 90}, "between 0 and 1"),
    ],
)
def test_refusals_name_the_cause(model, options, message):
    with pytest.raises(InputError, match=message):
        model.means(**options)


def test_a_notebook_shows_estimates_and_escapes_ids():
    page = askfill.fit([("<b>", "x", 1.5), ("b", "y", 2.5)])._repr_html_()
    assert "2 rows x 2 columns" in page
    assert "&lt;b&gt;" in page


@pytest.mark.parametrize("refit", [True, False])
def test_a_draw_that_alone_decides_its_estimate_moves_no_mean(refit):
    screen = drug_screen(20, 12).set_axis(["row", "col", "value"], axis=1)
    truth, model = screen.groupby("row")["value"].mean(), askfill.fit(None, effort="quick")
    for batch in range(5):
        picks = model.ask(30, goal="row_means", candidates=screen)
        model.tell(picks.merge(screen), refit=refit or not batch)
        found = model.means().set_index("row")["estimate"], model.fill().mean(axis=1)
        ours, plain = (np.sqrt(np.mean((means - truth) ** 2)) for means in found)
        assert ours < 1.2 * plain


def test_a_model_of_logarithms_without_groups_is_refused_under_its_own_name():
    model = askfill.fit(np.exp(TABLE[:9, :6] / 50), transform="log", effort="quick")
    with pytest.raises(askfill.InputError, match=f"^{model.data.source} has no groups"):
        model.means("row_group")


@pytest.mark.parametrize("options", [{}, {"col_groups": dict.fromkeys(range(60), "all")}])
def test_intervals_hold_for_columns_that_are_centred_on_few_values(options):
    rng = np.random.default_rng(0)
    truth = (low_rank(200, 60, noise=0.5) + rng.normal(0, 5, 60)) * 10 ** rng.uniform(-2, 3, 60)
    found = askfill.fit(hide(truth, 0.94), effort="quick", **options).means("col")
    assert 0.83 < coverage(found, truth.mean(axis=0)) < 0.99
