"""Running a task many times through a `concurrent.futures.Executor`, with each result entered in a ledger."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

import cloudpickle
import psutil

from elastin.runs.ledger import Ledger
from elastin.support import Array, ElastinError, InputError, progress, whole

Task: TypeAlias = Callable[[int], Mapping[str, Array]]
"""From a run's number to its result. It must pickle, and report a failed run as a result, not by raising."""

WORTH_A_POOL = 8.0
"""Seconds of remaining work above which starting worker processes pays."""
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
_tasks: dict[str, Task] = {}


def run_all(
    task: Task, runs: Iterable[int], ledger: Ledger, *, workers: int | None = None, scheduler: str | None = None
) -> None:
    """Enters every run that the ledger lacks.

    By default, quick work stays in this process, and the rest moves to one process for each core. `workers` fixes
    their number, and `scheduler` is the address of a Dask scheduler to use instead.
    """
    import loky

    pending = [run for run in runs if run not in ledger]
    count = loky.cpu_count() if workers is None else whole("number of workers", workers, 1, 4096)
    with progress("Running", len(pending)) as advance:
        quickest, tried = float("inf"), 0
        # The first run may include compilation, so the second one decides.
        while (
            pending
            and scheduler is None
            and (count == 1 or (workers is None and (tried < 2 or quickest * len(pending) < WORTH_A_POOL)))
        ):
            start, run = time.perf_counter(), pending.pop(0)
            ledger[run] = task(run)
            seconds = time.perf_counter() - start
            quickest, tried = min(quickest, seconds), tried + (1 if seconds < 8 * WORTH_A_POOL else 2)
            advance()
        if not pending:
            return
        with _on_dask(task, scheduler) if scheduler else _on_cores(task, min(count, len(pending))) as (submit, window):
            queue, running = iter(pending), dict[Future, int]()
            while running := running | {submit(run): run for run in islice(queue, window - len(running))}:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    ledger[running.pop(future)] = future.result()
                    advance()


@contextmanager
def _on_cores(task: Task, count: int) -> Iterator[tuple[Callable[[int], Future], int]]:
    import loky

    blob = cloudpickle.dumps(task)
    pool = loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=(blob, os.getpid()), env=_ONE_THREAD)
    try:
        yield partial(pool.submit, _run, "", None), 2 * count
    except BrokenExecutor as error:
        raise ElastinError(
            "A worker died, most likely for lack of memory. Run again with fewer --workers: finished runs are kept."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _on_dask(task: Task, address: str) -> Iterator[tuple[Callable[[int], Future], int]]:
    try:
        import distributed
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install it from the checkout with: pip install ".[dask]"') from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one, or check the address.") from error
    with client:
        blob = cloudpickle.dumps(task)
        # As a task's result, it is sent once, and the scheduler can make it again if a worker dies.
        key, held = hashlib.sha256(blob).hexdigest(), client.submit(bytes, blob)
        try:
            yield partial(client.get_executor(pure=False).submit, _run, key, held), 4096
        except distributed.KilledWorker as error:
            raise ElastinError(
                "Dask's workers keep dying on one run. Give them more memory: finished runs are kept."
            ) from error


def _start_worker(blob: bytes, study: int) -> None:
    threading.Thread(target=_end_with, args=(study,), daemon=True).start()
    _tasks[""] = cloudpickle.loads(blob)


def _end_with(study: int) -> None:
    """Ends this worker when the study's process ends. On Windows, the id of a worker's parent would not tell."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(study)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run(key: str, blob: Any, run: int) -> Mapping[str, Array]:
    """A worker keeps its task, and with it whatever the task has set up."""
    if (task := _tasks.get(key)) is None:
        _tasks.clear()
        task = _tasks[key] = cloudpickle.loads(blob)
    return task(run)
