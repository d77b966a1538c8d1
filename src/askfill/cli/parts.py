"""Where a command that runs many fits keeps the finished ones."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from askfill.cli.options import option
from askfill.cli.terminal import log

PARTS = option("--parts", Path, "FOLDER", "Keep finished parts here for good, and reuse them.")


@contextmanager
def kept_parts(folder: Path | None, request: object) -> Iterator[Path | None]:
    """The user's folder, or else one in the cache that lasts until this request has finished."""
    from platformdirs import user_cache_path

    from askfill.evaluation.fingerprint import fingerprint

    own = user_cache_path("askfill") / "parts" / fingerprint(repr([Path.cwd(), request]))
    with suppress(OSError):  # a home that cannot be written must not stop the run
        own.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder = folder or (own if os.access(own.parent, os.W_OK) else None)
    try:
        yield folder
    except KeyboardInterrupt:
        if folder is not None:
            log.info("Stopped. The same command will go on from the parts that are finished.")
        raise
    shutil.rmtree(own, ignore_errors=True)
