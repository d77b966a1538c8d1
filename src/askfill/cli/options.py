"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    Path, Argument(metavar="DATA", help="A long or wide table: CSV or TSV, maybe gzipped.")
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write here (.csv, .tsv, .gz), not to stdout."),
]
Level = Annotated[float, Option(help="The chance that an interval holds a fresh measurement.")]
Rows = Annotated[
    list[str] | None,
    Option(metavar="IDS", help="Only these rows: ids separated by commas. May be repeated."),
]

Row = Annotated[str | None, Option(metavar="NAME", help="The header of the row ids.")]
Col = Annotated[str | None, Option(metavar="NAME", help="The header of the column ids.")]
Value = Annotated[str | None, Option(metavar="NAME", help="The header of the values.")]
Time = Annotated[str | None, Option(metavar="NAME", help="The header of the times.")]
Layout = Annotated[str | None, Option(metavar="long|wide", help="The table's layout.")]
Missing = Annotated[
    list[str] | None, Option(metavar="CODE", help="A value that means a gap. May be repeated.")
]

Effort = Annotated[str, Option(metavar="quick|normal|best", help="How hard to fit.")]
Kind = Annotated[
    str | None,
    Option(metavar="number|ordinal", help="Ordinal keeps estimates within the range seen."),
]
Units = Annotated[
    str | None, Option(metavar="same|mixed", help="Whether the columns share a unit.")
]
Outliers = Annotated[
    str, Option(metavar="drop|keep", help="What to do with a few values far off the scale.")
]
Rank = Annotated[int | None, Option(help="The number of factors; by default from the data.")]
Seed = Annotated[int, Option(help="One seed gives one result.")]
Threads = Annotated[int | None, Option(help="By default, one for each core.")]
