"""The program, made of the commands."""

import gc
import sys

import click

from askfill.cli import evidence, models, papers, serving, tables


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of their use, where Click would sort them."""
        return list(self.commands)


app = _Program(
    help="Tells you which cells of a table to measure next, and fills in the rest with intervals.",
    commands=[
        *(tables.fill, tables.ask, tables.top, tables.means, models.fit, models.tell),
        *(evidence.evaluate, evidence.simulate, evidence.demo, papers.reproduce, serving.serve),
    ],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)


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
