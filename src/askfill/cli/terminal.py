"""What the commands print: tables on standard output, and all else on standard error."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from askfill.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("askfill")

_MOST_LINES = 100
_MOST_COLUMNS = 8


def deliver(parts: Iterable[pd.DataFrame], output: Path | None, *, index: bool = False) -> None:
    """Write a table to a file, as CSV to a pipe, or its beginning to a terminal."""
    from askfill.data.write import write_table

    if output is None and sys.stdout.isatty():
        frame = next(iter(parts))
        del parts  # which ends their progress bar
        shown = frame.iloc[:_MOST_LINES, :_MOST_COLUMNS]
        show(shown.reset_index(allow_duplicates=True) if index else shown)
        if shown.shape != frame.shape:
            log.info("That is only the beginning. Add -o FILE.csv for the whole table.")
    elif output is None:
        with _standard_output():
            write_table(parts, None, index=index)
    else:
        write_table(parts, output, index=index)
        log.info("Wrote %s.", output)


@contextmanager
def _standard_output() -> Iterator[None]:
    """Flush it while a failure can still be reported. Click ends quietly on a closed pipe."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):  # or the exit would try to write the rest
            sys.stdout.close()
        raise InputError(f"Cannot write the table: {error.strerror}. Send it elsewhere.") from None


def show(frame: pd.DataFrame) -> None:
    """Print a table for people to read."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from askfill.data.wording import printable

    def cell(entry: object) -> Text:
        return Text(f"{entry:.5g}" if isinstance(entry, float) else printable(str(entry)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for header, dtype in frame.dtypes.items():
        table.add_column(cell(header), justify="right" if dtype.kind in "if" else "left")
    for line in frame.itertuples(index=False):
        table.add_row(*map(cell, line))
    Console().print(table)
