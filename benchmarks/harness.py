"""Running a measurement in a fresh process, and printing results as Markdown."""

import json
import os
import re
import subprocess
import time
from pathlib import Path


def in_own_process(python, module, *arguments, **environment):
    """The JSON on the last line that a module prints."""
    command = [python, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def timed(job, repeats=1):
    """The job's result, and its least time in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def peak_megabytes():
    """Peak resident memory, on Linux. Unlike getrusage's, it leaves out the parent's."""
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def print_table(title, header, lines):
    """Print each line as soon as it is measured."""
    print(f"\n### {title}\n")
    for line in (header, ["---"] * len(header)):
        print(f"| {' | '.join(line)} |")
    for line in lines:
        print(f"| {' | '.join(line)} |", flush=True)
