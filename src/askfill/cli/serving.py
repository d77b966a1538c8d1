"""The command that serves a study."""

import gc
import logging
import os
import signal
import sys
from pathlib import Path

from click import Argument

from askfill.cli.command import command
from askfill.cli.inputs import read_data
from askfill.cli.options import (
    ASKING,
    FITTING,
    READING,
    Given,
    option,
)
from askfill.cli.terminal import log
from askfill.core.errors import InputError

# A study fits the default model, and knows what is pending.
_UNSUITED = ("alpha", "beta", "zeta", "q", "bandwidth", "slack", "nu", "pending", "device")


@command(
    Argument(["study"], type=Path, help="The study's file; made if need be."),
    option("--data", Path, "FILE", "A table to start a new study from. May repeat.", multiple=True),
    option("--port", int, "N", "On 127.0.0.1; 0 takes any free one.", default=8000),
    option("--levels", str, "1,2,3", "A rating scale; other values are refused."),
    studying=[shared for shared in (*ASKING, *FITTING) if shared.name not in _UNSUITED],
    reading=READING,
)
def serve(
    study: Path, data: list[Path], port: int, levels: str | None, studying: Given, reading: Given
) -> None:
    """Run a live study: a page and an HTTP API that ask for cells and learn the answers.

    The study keeps the options, so its name is all that a later start needs. The token is
    ASKFILL_TOKEN, or else a new one in the link that is printed.
    """
    from askfill.data.wording import counted
    from askfill.service import prepared

    options = studying | _levels(levels)
    seed = read_data(data, reading, None, ()) if data else None
    with prepared(study, seed, port=port, **options) as server:
        answers = counted(server.study.follower.count, "answer")
        log.info("Serving %s, which has %s. Ctrl-C stops it.", study, answers)
        # On standard output, so that the token stays out of a log of the notices.
        print(server.url if os.environ.get("ASKFILL_TOKEN") else server.link, flush=True)
        log.setLevel(logging.ERROR)  # every fit and every newcomer would have its notice
        gc.freeze()
        # uvicorn raises the signal again once it has stopped, and the file is yet to close.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        try:
            server.run()
        except KeyboardInterrupt:
            return


def _levels(given: str | None) -> dict[str, list[float]]:
    try:
        return {} if given is None else {"levels": [*map(float, given.split(","))]}
    except ValueError:
        raise InputError("--levels takes numbers separated by commas, as in 1,2,3,4,5.") from None
