"""A refit in a process of its own, whose Python cannot hold up the server's."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import json

from askfill.api.saving import load
from askfill.core.threads import available_cores
from askfill.service.file import snapshot
from askfill.service.live_model import LiveModel
from askfill.service.rebuild import Rebuilt, rebuild, stored_offers

_MODEL = "model.askfill"
_NICENESS = 10


class RefitProcess:
    """`rebuild` in a child process, which ends when `stop` is called or this process dies."""

    def __init__(self, path: Path, threads: int | None) -> None:
        self._path, self._threads = path, threads
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def rebuild(self) -> Rebuilt:
        threads = self._threads or max(available_cores() - 1, 1)
        with TemporaryDirectory(prefix="askfill-") as folder:
            # -P keeps the working folder's files from standing in for modules.
            command = [sys.executable, "-P", "-m", __name__, str(self._path), folder, str(threads)]
            pipe = subprocess.PIPE
            with subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, process_group=0
            ) as child:
                self._child = child
                if self._stopped:
                    child.kill()
                with suppress(OSError, AttributeError):  # not every system has priorities
                    os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
                assert child.stdout is not None
                said = child.stdout.read().decode(errors="replace").splitlines()
                status = child.wait()
            if status:
                raise ChildProcessError(said[-1] if said else f"it ended with status {status}")
            last, answers, error = json.decode(said[-1])
            model = load(Path(folder, _MODEL), threads=self._threads)
        return Rebuilt(LiveModel(model, last), answers, error)

    def stop(self) -> None:
        self._stopped = True
        if self._child is not None:
            self._child.kill()


def _main(study: str, folder: str, threads: str) -> None:
    def end_with_the_server() -> None:
        os.read(0, 1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=end_with_the_server, daemon=True).start()
    with snapshot(Path(study)) as db:
        model, answers, error = rebuild(db, stored_offers(db), int(threads))
    model.save(Path(folder, _MODEL))
    print(json.encode([model.last, answers, error]).decode(), flush=True)
    os._exit(0)  # the interpreter's own ending takes a second, and could say more


if __name__ == "__main__":
    _main(*sys.argv[1:])
