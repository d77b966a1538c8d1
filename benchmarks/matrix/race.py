"""What a race is, and one side of one, run in this process.

    python -m benchmarks.matrix.race MODULE RACE_NUMBER SIDE FOLDER

Prints the seconds of the first and of the best later run, the peak memory and the score, as JSON.
"""

import json
import logging
import os
import resource
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from benchmarks.harness import peak_megabytes, timed
from benchmarks.matrix.floors import Floor
from benchmarks.matrix.inputs import Input

# A job is repeated until its later runs add up to this. One that takes `_ONCE` is run only cold.
_ENOUGH_SECONDS, _MOST_RUNS, _ONCE = 1.0, 30, 5.0


@dataclass(frozen=True)
class Race:
    """One feature through one interface, beside a rival that does the same job.

    A side is a function of an `Input`, which is called outside the clock before each run. It
    returns the job, a function without arguments. Imports inside the job count in the cold time.
    """

    feature: str
    ours: Callable
    rival: Callable
    rival_name: str
    needs_peers: bool = False  # whether the rival runs in the peers' environment
    score: Callable | None = None  # of the input and a job's result; lower is better
    skips: tuple[str, ...] = ()  # inputs that are beyond the method's stated limits
    floor: Floor | None = None


def run_side(race, side, table):
    seconds, notices = [], []
    prepare = race.floor.side if side == "floor" else getattr(race, side)
    logging.getLogger("askfill.core.kernels").addFilter(notices.append)
    while len(seconds) < 2 or (sum(seconds[1:]) < _ENOUGH_SECONDS and len(seconds) < _MOST_RUNS):
        result = None  # so that a large one's memory can be used again
        result, spent = timed(prepare(table))
        seconds.append(spent)
        if len(seconds) == 1:
            children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
            servers = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
            megabytes = max(children, *map(peak_megabytes, ["self", *servers]))
        if spent > _ONCE:
            break
    score = race.score(table, result) if race.score and side != "floor" else None
    times = {"cold": seconds[0], "warm": min(seconds), "compiled": bool(notices)}
    return times | {"megabytes": megabytes, "score": score}


if __name__ == "__main__":
    module, number, side, folder = sys.argv[1:]
    race = import_module(f"benchmarks.matrix.{module}").RACES[int(number)]
    print(json.dumps(run_side(race, side, Input(Path(folder)))))
