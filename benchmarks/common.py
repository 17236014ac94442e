"""Timing and scoring that the benchmarks share. They read real data and baselines from `shared` beside the checkout."""

import importlib.util
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"
MURINE = SHARED / "data/murine-skin/murine_skin.csv"
PRELOADED = SHARED / "data/murine-skin/murine_skin_37_preloaded.csv"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def python(*arguments, cache=None, folder=None):
    """The cost of a whole Python process, whose memory counts its workers'. `cache` is the folder for compiled code."""
    environment = os.environ | ({"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": str(cache)} if cache else {})
    start, peak, done = time.perf_counter(), [0], threading.Event()
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], env=environment, cwd=folder, stdout=subprocess.PIPE, text=True
    )

    def watch():
        while not done.wait(0.1):
            with suppress(psutil.Error):
                peak.append(sum(own.memory_info().rss for own in (process, *process.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    done.set()
    if status:
        raise RuntimeError(f"{arguments} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, max(peak) / 2**20, output)


def command(*arguments, **options):
    return python("-m", "elastin", *arguments, **options)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def reference(name):
    """A module from `shared/reference`."""
    spec = importlib.util.spec_from_file_location(Path(name).stem, SHARED / "reference" / name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def mouse_folds(table):
    """Five pairs of training and held-out rows: mice in the order of their names, dealt out in turn."""
    fold = table["specimen"].str.split("_").str[0].rank(method="dense").sub(1).mod(5)
    return [(table[fold != k], table[fold == k]) for k in range(5)]
