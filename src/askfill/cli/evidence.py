"""The commands that show how well askfill does: evaluate, simulate and demo."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import askfill
from askfill.cli.command import command
from askfill.cli.inputs import read_source
from askfill.cli.options import (
    COMPLETER,
    COMPLETING,
    DATA,
    OUTPUT,
    READING,
    Given,
    named_method,
    named_methods,
    option,
)
from askfill.cli.parts import PARTS, kept_parts
from askfill.cli.terminal import deliver, log
from askfill.core.checks import check_whole

if TYPE_CHECKING:
    import pandas as pd


_REPORT = option("--report", Path, "FILE.html", "Write a page with pictures as well.")


@command(
    DATA,
    option(
        "--method --methods methods",
        str,
        "NAMES",
        "Completers, such as bayes,grals:rank=5; bayes.",
        multiple=True,
    ),
    option(
        "--split",
        str,
        "NAME",
        "random, latest, rows, or a column of train and test.",
        default="random",
    ),
    option("--held-out", float, "SHARE", "How much to hold out; 0.2."),
    option("--folds", int, "K", "Hold out everything, in turn; 5 if it is little."),
    option("--level", float, "X", "The level of the intervals that are scored.", default=0.9),
    _REPORT,
    OUTPUT,
    PARTS,
    reading=READING,
    completing=COMPLETING,
)
def evaluate(
    data: list[Path],
    methods: list[str],
    split: str,
    held_out: float | None,
    folds: int | None,
    level: float,
    report: Path | None,
    output: Path | None,
    parts: Path | None,
    reading: Given,
    completing: Given,
) -> None:
    """Score the fill on held-out values, beside row and column averages."""
    from askfill.data.write import check_output
    from askfill.evaluation.marks import read_marked
    from askfill.evaluation.splits import SPLITS

    options = dict(completing)
    _check_report(report, [*data, *options.values()])
    marks: Any = split
    if split in SPLITS:
        known = read_source(data, reading, output, options).whole
    else:
        check_output(output, [*data, *options.values()])
        known, marks = read_marked(data[0] if len(data) == 1 else data, split, **reading)
    options |= {"held_out": held_out, "folds": folds, "level": level}
    with kept_parts(parts, ["evaluate", data, methods, split, options]) as folder:
        found = askfill.evaluate(
            known,
            named_methods(methods) if methods else None,
            split=marks,
            parts=folder,
            **options,
        )
        _conclude(found.scores, found.sentence, output)
        _write_report(report, evaluation=found, threads=completing.get("threads"))


@command(
    DATA,
    option(
        "--sampler --samplers samplers",
        str,
        "NAMES",
        "To compare with random, such as variance,igcs:zeta=3; variance.",
        multiple=True,
    ),
    COMPLETER,
    option("--budget -n", float, "N", "Cells in the end; under 1, a share.", default=0.25),
    option("--start", float, "N", "Those known at first; a round's worth."),
    option("--rounds", int, "N", "How often to ask and refit.", default=5),
    option("--held-out", float, "N", "Cells that none may pick.", default=0.1),
    option(
        "--aim",
        str,
        "SCORE",
        "What to aim at: whole_table, fixed or leftover.",
        default="whole_table",
    ),
    option("--seeds", int, "N", "Campaigns for each sampler; 5, or 3 if large."),
    _REPORT,
    OUTPUT,
    PARTS,
    reading=READING,
    completing=COMPLETING,
)
def simulate(
    data: list[Path],
    samplers: list[str],
    method: str | None,
    budget: float,
    start: float | None,
    rounds: int,
    held_out: float,
    aim: str,
    seeds: int | None,
    report: Path | None,
    output: Path | None,
    parts: Path | None,
    reading: Given,
    completing: Given,
) -> None:
    """Replay a measuring campaign on known values, to see what choosing the cells saves."""
    method, options = named_method(method, completing)
    _check_report(report, [*data, *options.values()])
    known = read_source(data, reading, output, options).whole
    options |= {"method": method, "budget": budget, "start": start, "rounds": rounds}
    options |= {"held_out": held_out, "aim": aim, "seeds": seeds}
    with kept_parts(parts, ["simulate", data, samplers, options]) as folder:
        found = askfill.simulate(
            known, named_methods(samplers or ["variance"]), parts=folder, **options
        )
        _conclude(found.scores, found.sentence, output)
        _write_report(report, simulation=found, threads=completing.get("threads"))


@command(
    option("--seed", int, "N", "Which table to generate.", default=0),
    option(
        "--report", Path, "FILE.html", "Where to write the report.", default="askfill-demo.html"
    ),
)
def demo(seed: int, report: Path) -> None:
    """Run the whole loop on a generated table, ending in a report."""
    from askfill.cli.demo import run_demo

    check_whole("seed", seed, 0, 2**32 - 1)
    _check_report(report, [])
    run_demo(seed, report)


def _check_report(report: Path | None, inputs: list[object]) -> None:
    if report is not None:
        from askfill.report.page import check_report

        check_report(report, inputs)


def _write_report(report: Path | None, **found: Any) -> None:
    if report is not None:
        askfill.report.write_report(report, **found)
        log.info("Wrote %s.", report)


def _conclude(scores: pd.DataFrame, sentence: str, output: Path | None) -> None:
    from askfill.evaluation.wording import readable

    deliver([readable(scores) if output is None and sys.stdout.isatty() else scores], output)
    sys.stdout.flush()
    log.info("%s", sentence)
