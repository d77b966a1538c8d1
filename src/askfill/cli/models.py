"""The commands that write a model: fit and tell."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import Argument

import askfill
from askfill.cli.command import command
from askfill.cli.inputs import read_source
from askfill.cli.options import (
    COMPLETER,
    COMPLETING,
    READING,
    THREADS,
    Given,
    named_method,
    option,
    paths,
    switch,
)
from askfill.cli.terminal import log
from askfill.core.errors import InputError
from askfill.core.extras import require
from askfill.data.formats.model_file import is_model_file
from askfill.data.wording import counted

if TYPE_CHECKING:
    from askfill.api.model import Model


_TABLE_ENDINGS = (".csv", ".tsv", ".gz", ".parquet", ".xlsx")


@command(
    paths("data", "What is measured so far, or a model to fit afresh.", required=False),
    option("--output -o", Path, "MODEL", "Write the model here.", required=True),
    COMPLETER,
    option("--checkpoint", Path, "FILE", "Keep the fit's state here, and resume from it."),
    option("--cluster", str, "ADDRESS", "Fit Parquet files on this Dask scheduler."),
    reading=READING,
    completing=COMPLETING,
)
def fit(
    data: list[Path],
    output: Path,
    method: str | None,
    checkpoint: Path | None,
    cluster: str | None,
    reading: Given,
    completing: Given,
) -> None:
    """Fit a model and save it, to use in place of the data."""
    from askfill.api.calls import refit

    def fitted() -> Model:
        name, options = named_method(method, completing)
        options |= {"checkpoint": checkpoint} if checkpoint else {}
        if cluster:
            return _fitted_on(cluster, data, reading, name, options)
        source = read_source(data, reading, None, options)
        if source.saved is None:
            return askfill.fit(source.data, name, **options)
        return refit(source.saved, name, **options)

    if _is_among(output, data):
        with _alone_with(output):
            fitted().save(output)
    else:
        _check_destination(output)
        model = fitted()
        with _alone_with(output):
            _check_destination(output)  # which may have been told something meanwhile
            model.save(output)
    log.info("Wrote %s.", output)


@command(
    Argument(["path"], type=Path, metavar="MODEL", help="A model that askfill fit wrote."),
    paths("answers", "Tables, such as filled-in sheets; - for stdin."),
    option(
        "--declined", Path, "FILE", "Cells never to ask for again, such as a sheet's blank lines."
    ),
    switch("--refit/--no-refit", "Whether to fit afresh once the data has grown by a tenth.", True),
    THREADS,
    option("--device", str, "cpu|cuda", "Where to refit; cpu."),
    reading=READING,
)
def tell(
    path: Path,
    answers: list[Path],
    declined: Path | None,
    refit: bool,
    threads: int | None,
    device: str | None,
    reading: Given,
) -> None:
    """Add answers to a saved model.

    A sheet from askfill ask may be sent again: each of its answers counts once.
    """
    from askfill.api.saved.archive import opened

    with opened(path):  # so that no lock is left beside something that is not a model
        pass
    with _alone_with(path):
        model = askfill.load(path, threads=threads, device=device)
        learned = model.tell(answers, refit=refit, **reading)
        if declined:
            model.decline(declined)
        if declined or learned.new or learned.corrected or learned.rows or learned.cols:
            model.save(path)
    log.info("%s.\n%s: %s", learned.describe(), path, model.data.describe())


@contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    """Wait until no other command is changing a model, by whatever link it was named."""
    from filelock import FileLock, Timeout

    from askfill.api.saved.archive import check_replaceable

    target = check_replaceable(path)
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with ExitStack() as stack:
        try:
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.info("Waiting for another command to finish with %s.", path)
                stack.enter_context(lock.acquire())
        except OSError as error:
            raise InputError(
                f"Cannot take the lock {lock.lock_file}: {error.strerror}. Check its permissions."
            ) from None
        yield


def _fitted_on(
    address: str, data: list[Path], reading: Given, method: str | None, options: dict[str, Any]
) -> Model:
    from askfill.data.partitions import Partitions

    if len(data) != 1:
        raise InputError("A fit on a cluster takes one Parquet file or folder. Name one.")
    source = Partitions.of(data[0], **reading)
    client = require("distributed", "A fit on a cluster", "dask").Client
    try:
        connected = client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}).") from None
    with connected:
        return askfill.fit(source, method, client=connected, **options)


def _is_among(model: Path, data: list[Path]) -> bool:
    return is_model_file(model) and any(
        is_model_file(given) and given.expanduser().samefile(model.expanduser()) for given in data
    )


def _check_destination(output: Path) -> None:
    from askfill.api.saved.archive import check_replaceable
    from askfill.api.saved.state import read_told

    if output.suffix.lower() in _TABLE_ENDINGS:
        raise InputError(
            f"{output} is a table's name, and fit writes a model. Choose one such as "
            f"{output.stem}.askfill, or use askfill fill."
        )
    check_replaceable(output)
    # Answers that were told to a model may be nowhere else.
    if is_model_file(output) and (told := read_told(output)):
        raise InputError(
            f"{output} has been told {counted(told, 'answer')}, which a new model would replace. "
            f"Choose another name, or keep them with askfill fit {output} -o {output}."
        )
