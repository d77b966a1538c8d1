"""The command that reruns the papers' experiments."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from askfill.cli.options import Threads
from askfill.cli.terminal import command, log
from askfill.core.checks import check_choice
from askfill.core.errors import InputError

commands = typer.Typer()


@commands.command()
def reproduce(
    experiments: Annotated[
        list[str],
        Argument(
            metavar="EXPERIMENT",
            help="The slides' budgets, table-2, table-3 or table-4; the one-bit paper's figure-1 "
            "to figure-4; or all.",
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="For the tables, plots and parts.")
    ] = Path("reproduced"),
    quick: Annotated[
        bool, Option("--quick", help="Only check that it runs, on small generated tables.")
    ] = False,
    extras: Annotated[bool, Option(help="Whether to add askfill's own methods.")] = True,
    seed: Annotated[int, Option(metavar="N", help="One seed gives one result.")] = 0,
    threads: Threads = None,
) -> None:
    """Rerun the experiments of the graph-sampling slides and the one-bit paper.

    Public data sets are fetched as needed. An interrupted run resumes from its finished parts.
    """
    from askfill.data.datasets import MissingDataError
    from askfill.data.write import whole_file, write_table
    from askfill.evaluation import papers
    from askfill.report.papers import plot_reproduction

    with command():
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
