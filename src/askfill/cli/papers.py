"""The command that reruns the papers' experiments."""

from pathlib import Path

from click import Argument

from askfill.cli.command import command
from askfill.cli.options import (
    THREADS,
    option,
    switch,
)
from askfill.cli.terminal import log
from askfill.core.checks import check_choice
from askfill.core.errors import InputError


@command(
    Argument(
        ["experiments"],
        required=True,
        nargs=-1,
        metavar="EXPERIMENT...",
        help="The slides' budgets, table-2, table-3 or table-4; the one-bit paper's figure-1 "
        "to figure-4; or all.",
    ),
    option("--output -o", Path, "FOLDER", "For the tables, plots and parts.", default="reproduced"),
    switch("--quick", "Only check that it runs, on small generated tables."),
    switch("--extras/--no-extras", "Whether to add askfill's own methods.", True),
    option("--seed", int, "N", "One seed gives one result.", default=0),
    THREADS,
)
def reproduce(
    experiments: list[str], output: Path, quick: bool, extras: bool, seed: int, threads: int | None
) -> None:
    """Rerun the experiments of the graph-sampling slides and the one-bit paper.

    Public data sets are fetched as needed. An interrupted run resumes from its finished parts.
    """
    from askfill.data.datasets import MissingDataError
    from askfill.data.write import whole_file, write_table
    from askfill.evaluation import papers
    from askfill.report.papers import plot_reproduction

    for name in experiments:
        check_choice("experiment", name, [*papers.EXPERIMENTS, "all"])
    names = papers.EXPERIMENTS if "all" in experiments else dict.fromkeys(experiments)
    output = output.expanduser()
    parts, missed = output / "parts", []
    for name in names:
        try:
            result = papers.reproduce(
                name, quick=quick, extras=extras, seed=seed, threads=threads, parts=parts
            )
        except MissingDataError as error:
            missed.append(f"{name} was not run. {error}")
            continue
        stem = output / (name + "-quick" * quick)
        write_table(result.lines, f"{stem}.csv")
        with whole_file(f"{stem}.png") as file:
            plot_reproduction(result).savefig(file, format="png", dpi=100)
        print(result, end="\n\n")
        log.info("Wrote %s.csv and %s.png.", stem, stem)
    if missed:
        raise InputError("\n".join(missed))
