"""The report: one page that needs no other file, no network and no script."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from askfill.api.model import Model
from askfill.core.errors import InputError
from askfill.data.wording import printable
from askfill.data.write import PathLike, check_place, whole_file
from askfill.evaluation.campaign import SCORES
from askfill.evaluation.savings import SCORE_NAMES
from askfill.evaluation.simulate import Simulation
from askfill.evaluation.verdict import NAMES, Evaluation
from askfill.evaluation.wording import rounded, with_error
from askfill.report.accuracy import plot_calibration, plot_estimates
from askfill.report.budget import plot_budget
from askfill.report.drift import has_drift, plot_changes, plot_drift
from askfill.report.excerpt import Excerpt
from askfill.report.findings import Findings
from askfill.report.heat_map import draw_panel, panels_of
from askfill.report.svg import for_svg, svg_address


def write_report(
    path: PathLike,
    *,
    evaluation: Evaluation | None = None,
    simulation: Simulation | None = None,
    model: Model | None = None,
    threads: int | None = None,
) -> None:
    """Write a page with the table as a heat map, the scores, the saving and any drift.

    Parameters
    ----------
    evaluation, simulation
        What `askfill.evaluate` and `askfill.simulate` found. If one is missing, it is run on the
        other's table: the evaluation with its defaults, or a quick simulation.
    model
        The one to draw. By default, the default model is fitted to the whole table.
    """
    check_report(path)
    found = Findings.completed(evaluation, simulation, model, threads)
    excerpt = Excerpt.of(found.model)
    picks = found.model.predict(excerpt.picks[["row", "col"]]) if excerpt.gaps else excerpt.picks
    page = _template().render(
        found=found,
        excerpt=excerpt,
        picks=picks.to_dict("records"),
        pictures=_pictures(found, excerpt),
        name=Path(excerpt.data.source).name,
        names=NAMES | SCORE_NAMES,
        rounded=rounded,
        with_error=with_error,
    )
    with whole_file(path) as file:
        file.write(page.encode())


def check_report(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse a report's path before any work is done."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report to {path}. End its name in .html.")
    check_place(path, inputs)


@cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("askfill.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"text": _text, "count": "{:,.0f}".format}
    return templates.get_template("page.html")


@for_svg()
def _pictures(found: Findings, excerpt: Excerpt) -> dict[str, str]:
    plots = {panel: draw_panel(excerpt, panel) for panel in panels_of(excerpt)}
    plots["estimates"] = plot_estimates(found.evaluation)
    if not found.evaluation.calibration.empty:
        plots["calibration"] = plot_calibration(found.evaluation)
    for score in SCORES:
        if found.simulation.runs[score].notna().any():
            plots[score] = plot_budget(found.simulation, score)
    if has_drift(found.model):
        plots["drift"] = plot_drift(found.model)
        plots["changes"] = plot_changes(found.model)
    return {name: svg_address(plot) for name, plot in plots.items()}


def _text(thing: object) -> str:
    return printable(str(thing))
