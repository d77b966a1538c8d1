"""How a function becomes a command: its options, its notices and its exit code."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from click import Command, Option, Parameter

from askfill.cli.options import Given
from askfill.cli.terminal import log
from askfill.core.errors import ConvergenceError, InputError

# To these, "none" means to do without.
_DISPENSABLE = ("row", "time", "group", "id", "row_graph", "col_graph")


def command(
    *parameters: Parameter, **groups: Sequence[Option]
) -> Callable[[Callable[..., None]], Command]:
    """The function gets each of `parameters` by its name, and each group as one `Given`."""

    def made_of(function: Callable[..., None]) -> Command:
        def run(**values: Any) -> None:
            values = {name: list(x) if isinstance(x, tuple) else x for name, x in values.items()}
            for name, group in groups.items():
                values[name] = _given({option.name: values.pop(option.name) for option in group})
            with _reporting():
                function(**values)

        shared = [option for group in groups.values() for option in group]
        return Command(
            function.__name__, callback=run, params=[*parameters, *shared], help=function.__doc__
        )

    return made_of


def _given(values: dict[str, Any]) -> Given:
    return {
        name: False if name in _DISPENSABLE and value in ("none", ["none"], Path("none")) else value
        for name, value in values.items()
        if value not in (None, [])
    }


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar swaps the stream to keep notices above itself.
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def _reporting() -> Iterator[None]:
    """Show the library's notices, and turn a refusal into its message and exit code 2."""
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except (InputError, ConvergenceError) as error:
        log.error("Error: %s", error)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
