"""The program, made of the commands."""

import gc
import sys

import typer

from askfill.cli import evidence, models, papers, serving, tables

app = typer.Typer(
    help="Tells you which cells of a table to measure next, and fills in the rest with intervals.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (tables, models, evidence, papers, serving):
    app.add_typer(module.commands)


def run() -> None:
    """The program's entry point."""
    # Importing pandas and numba makes many objects and little garbage. Sweeping them again and
    # again, and once more at exit, would take a quarter of a small job's time.
    gc.set_threshold(500_000)
    if not sys.stdout.isatty():  # CSV in a pipe is UTF-8, as in a file, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="askfill")
    finally:
        gc.freeze()
