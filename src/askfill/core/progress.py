"""Progress bars on standard error, drawn only on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# One bar at a time: a job inside another, or beside it in a thread, stays quiet.
_drawing = threading.Lock()


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the job done so far."""
    if not (sys.stderr and sys.stderr.isatty() and _drawing.acquire(blocking=False)):
        yield lambda share: None
        return
    try:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=1)
            yield lambda share: bar.update(task, completed=share)
    finally:
        _drawing.release()
