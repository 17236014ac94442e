"""The one benchmark: every command and its Python form, cold and warm, small and large; then the peers.

    pip install ".[bench]"
    python benchmarks/run.py                      # everything: about an hour on two cores
    python benchmarks/run.py fit simulate small   # only these jobs, sizes or parts (answers, peers)

Cold starts with no compiled code on disk. A warm command is a second process; a warm call is the second in one process.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import command, python, timed
from jobs import JOBS, REFUSALS, SIZES, prepare, spelled_out

PEERS = ("population_speed", "conditioning", "fields", "simulation", "cells", "calibration", "export", "importing")
_TWICE = """
import time
start = time.perf_counter()
import elastin
{first}
middle = time.perf_counter()
{second}
print(middle - start, time.perf_counter() - middle)
"""


def time_job(name, size_name, folder):
    job, size, scratch = JOBS[name], SIZES[size_name], folder / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    cold, warm = (
        command(*spelled_out(job.command, size, f"scratch/{out}").split(), cache=scratch / "cache", folder=folder)
        for out in "ab"
    )
    calls = {call: spelled_out(job.python, size, f"scratch/{call}") for call in ("first", "second")}
    both = python("-c", _TWICE.format(**calls), cache=scratch / "other-cache", folder=folder)
    seconds = (cold.seconds, warm.seconds, *map(float, both.output.split()[-2:]))
    memory = (max(cold.megabytes, warm.megabytes), both.megabytes)
    print(f"| {name} | {size_name} |", *(f"{s:.1f} |" for s in seconds), *(f"{m:,.0f} |" for m in memory), flush=True)


def time_answers(folder):
    print("\n| Answer to | Seconds, median of five |\n|---|---|")
    for name, line in {"--help": "--help", **REFUSALS}.items():
        arguments = [sys.executable, "-m", "elastin", *line.split()]
        runs = [timed(subprocess.run, arguments, cwd=folder, capture_output=True, text=True) for _ in range(5)]
        assert name == "--help" or runs[0][1].stderr.startswith("Error: "), runs[0][1]
        print(f"| {name} | {np.median([seconds for seconds, _ in runs]):.2f} |", flush=True)


def main(chosen, inputs, pymc):
    sizes = [name for name in SIZES if name in chosen] or list(SIZES)
    parts = [name for name in chosen if name not in SIZES] or [*JOBS, "answers", "peers"]
    if jobs := [name for name in JOBS if name in parts]:
        print("| Job | Size | Command, cold [s] | Warm | Python, cold [s] | Warm | Command [MB] | Python [MB] |")
        print("|---" * 8 + "|")
    for size in sizes if jobs else ():
        prepare(inputs / size, SIZES[size])
        for name in (name for name in jobs if name != "demo" or size == "small"):
            time_job(name, size, inputs / size)
    if "answers" in parts:
        prepare(inputs / "small", SIZES["small"])
        time_answers(inputs / "small")
    for name in PEERS if "peers" in parts else ():
        print(f"\n{name}.py", flush=True)
        options = ["--pymc", pymc] if pymc and name == "calibration" else []
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *options], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chosen", nargs="*", choices=[[], *JOBS, *SIZES, "answers", "peers"], metavar="PART")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the generated inputs between runs")
    parser.add_argument("--pymc", metavar="PYTHON", help="an interpreter with pymc and GPy, for calibration's peers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(options.chosen, (options.inputs or Path(temporary)).resolve(), options.pymc)
