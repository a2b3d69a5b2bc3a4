"""What every benchmark shares: a work folder, whole-process timing, and a Markdown table."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = Path(os.environ.get("FEATMATRIX_BENCHMARK_WORK", HERE / "work"))
DATA = HERE.parents[1] / "shared" / "data"
FEATMATRIX = [sys.executable, "-m", "featmatrix"]


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str


def run_once(command):
    with tempfile.TemporaryDirectory() as folder:
        result, output, errors = (Path(folder) / name for name in ("result", "output", "errors"))
        with output.open("w") as out, errors.open("w") as err:
            timed = [sys.executable, "-I", "-S", HERE / "stopwatch.py", result, *map(str, command)]
            if subprocess.run(timed, stdout=out, stderr=err, check=False).returncode:
                raise SystemExit(f"{command} failed:\n{errors.read_text()}")
        return Cost(*map(float, result.read_text().split()), output.read_text())


def side_by_side(commands, repeats=3, before=lambda: None):
    """The median time and the peak memory of each named command, run in turns."""
    costs = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            before()
            costs[name].append(run_once(command))
    return {
        name: Cost(
            statistics.median(c.seconds for c in runs), max(c.megabytes for c in runs), runs[-1].output
        )
        for name, runs in costs.items()
    }


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def _megabytes(pid, keys):
    """Of a process and its children. Pages that they share are counted once."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = [
            one
            for task in Path(f"/proc/{pid}/task").iterdir()
            for one in (task / "children").read_text().split()
        ]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith(keys)) / 1024
    return own + sum(_megabytes(child, keys) for child in children)


def peak_memory(command, private=False):
    """The peak of a whole process tree, sampled in a run of its own. `private` leaves out mapped files."""
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak = 0
    while process.poll() is None:
        peak = max(peak, _megabytes(process.pid, "Pss_Anon:" if private else "Pss:"))
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return peak


def peer(name, *arguments):
    return [sys.executable, HERE / "peers" / f"{name}.py", *arguments]


def cleared(*folders):
    """A step for `before`, so that each run starts with no index."""
    return lambda: [shutil.rmtree(folder, ignore_errors=True) for folder in folders]
