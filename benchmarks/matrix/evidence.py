"""Scoring the fill on held-out values, and the report's page."""

import base64
import io
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import contenders
from benchmarks.matrix import floors
from benchmarks.matrix.inputs import Input, numbered
from benchmarks.matrix.race import Race

_SCRATCH = TemporaryDirectory()
_PAGE = Path(_SCRATCH.name, "report.html")


def _evaluate(table):
    train = table.train

    def job():
        import askfill

        return askfill.evaluate(train, held_out=0.2).scores["rmse"][0] / train["value"].std()

    return job


def _evaluate_smurff(table):
    """SMURFF, and a row's average plus a column's. It scores no intervals."""

    def job():
        rows, cols, _ = numbered(train)
        values = (train["value"] - train["value"].mean()) / train["value"].std()
        lines = pd.DataFrame({"row": rows, "col": cols, "value": values})
        test = lines.sample(frac=0.2, random_state=0)
        known = lines.drop(test.index)
        found = contenders.smurff(known, test, 2, rank=10, burn_in=20, draws=80, noise=None)()
        means = (test[a].map(known.groupby(a)["value"].mean()).fillna(0) for a in ("row", "col"))
        errors = pd.DataFrame({"smurff": found, "averages": sum(means)}).sub(test["value"], axis=0)
        scores = pd.concat({"mse": errors**2, "mae": errors.abs()}, axis=1).agg(["mean", "sem"])
        return scores["mse", "smurff"]["mean"] ** 0.5

    train = table.train
    return job


@cache
def _findings(folder):
    """What both pages show. The simulation is of a part, since its size changes no picture."""
    import askfill

    table = Input(folder)
    return {
        "model": table.model(),
        "evaluation": askfill.evaluate(table.train, held_out=0.2, effort="quick"),
        "simulation": askfill.simulate(table.train[:300], rounds=3, seeds=3, effort="quick"),
    }


def _report(table):
    import askfill

    found = _findings(table.folder)
    return lambda: askfill.report.write_report(_PAGE, **found)


def _plain_report(model, evaluation, simulation):
    """The same eight plots and two tables, from askfill's own figures."""
    from matplotlib.figure import Figure

    pictures = []

    def new(**labels):
        pictures.append(Figure((4.8, 3.6), layout="constrained"))
        return pictures[-1].add_subplot(**labels)

    picks, seen = model.ask(10), model.data.to_frame()
    ids = [pd.unique(pd.concat([picks[a], seen[a][:2000]]))[:100] for a in ("row", "col")]
    cells = pd.MultiIndex.from_product(ids, names=["row", "col"]).to_frame(index=False)
    cells = model.predict(cells).merge(seen[seen["row"].isin(ids[0])], how="left")
    measured, estimates, lower, upper = (
        cells[name].to_numpy().reshape(len(ids[0]), -1)
        for name in ("value", "estimate", "lower", "upper")
    )
    down, across = (np.argsort(-estimates.mean(axis=axis)) for axis in (1, 0))
    for grid in (measured, np.where(np.isnan(measured), estimates, measured), upper - lower):
        axes = new(xlabel="col", ylabel="row", xticks=[], yticks=[])
        image = axes.imshow(grid[np.ix_(down, across)], aspect="auto", interpolation="none")
        axes.figure.colorbar(image, label="value")
    places = (pd.Index(x[k]) for x, k in zip(ids[::-1], (across, down), strict=True))
    axes.plot(*(x.get_indexer(picks[a]) for x, a in zip(places, ("col", "row"), strict=True)), "o")
    values, estimates = evaluation.as_scored(evaluation.scores["method"][0])
    axes = new(xlabel="held-out value", ylabel="estimate")
    axes.figure.colorbar(axes.imshow(np.histogram2d(estimates, values, 60)[0], origin="lower"))
    axes, claims = new(xlabel="level", ylabel="inside"), evaluation.calibration
    axes.errorbar(claims["claimed"], claims["observed"], 2 * claims["observed_se"], label="bayes")
    axes.plot([0.5, 1], [0.5, 1], ":", label="perfect")
    axes.legend()
    for score in ("whole_table", "fixed", "leftover"):
        axes = new(xlabel="cells measured", ylabel=score)
        for sampler, own in simulation.scores.groupby("sampler"):
            mean, margin = own[score], 2 * own[f"{score}_se"]
            axes.plot(own["measured"], mean, "o-", label=sampler)
            axes.fill_between(own["measured"], mean - margin, mean + margin, alpha=0.15)
        axes.legend(loc="upper right")
    parts = [model.predict(picks[["row", "col"]]).to_html(), evaluation._repr_html_()]
    for picture in pictures:
        picture.savefig(file := io.BytesIO(), format="svg")
        text = base64.b64encode(file.getvalue()).decode()
        parts.append(f'<img src="data:image/svg+xml;base64,{text}">')
    _PAGE.write_text("\n".join([*parts, simulation.sentence]))


RACES = [
    Race(
        "`evaluate`",
        _evaluate,
        _evaluate_smurff,
        "SMURFF, rank 10, 20 + 80 sweeps",
        needs_peers=True,
        score=lambda _, error: float(error),
    ),
    Race(
        "`write_report`",
        _report,
        lambda table: partial(_plain_report, **_findings(table.folder)),
        "Matplotlib",
        floor=floors.PLOTS,
    ),
]
