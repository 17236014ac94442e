"""One run in a process of its own, which ends at its time limit or with the study."""

import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cloudpickle

from elastin.calibration.simulators import Case, RunError
from elastin.support import Array, InputError

STDOUT, STDERR = "stdout.txt", "stderr.txt"
_JOB, _RESULT = "job.pickle", "curve.pickle"
_CHILD = "import sys; sys.path[:0] = sys.argv[1:]; from elastin.calibration.processes import serve; serve()"
_LEAST_FREE_BYTES = 2**16


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not 0 < timeout < 1e8:
        raise InputError(f"The timeout is {timeout}. Give a positive number of seconds, or leave it out.")


def execute(arguments: Sequence[str], folder: Path, timeout: float | None) -> None:
    """Runs a program in `folder`, where its output is kept. No process of it is left afterwards."""
    guard = [sys.executable, "-I", "-S", str(Path(__file__).with_name("guard.py")), *arguments]
    with (
        (folder / STDOUT).open("wb") as out,
        (folder / STDERR).open("wb") as err,
        # Leaving the block closes the pipe, which tells the guard to end the program.
        subprocess.Popen(
            guard, cwd=folder, stdin=subprocess.PIPE, stdout=out, stderr=err, start_new_session=True
        ) as process,
    ):
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise RunError("timeout", f"still running after {timeout:g} s") from None
    # Many programs ignore a failed write, and leave a table that ends in the middle of a number.
    if (disk := shutil.disk_usage(folder)).total and disk.free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if status == 128 + signal.SIGTERM:
        time.sleep(2)  # a cluster that ends the job ends the study next, before it blames this run
    if status:
        raise RunError("crashed", f"exit status {status}: {_last_line(folder / STDERR)}".removesuffix(": "))


def _last_line(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2000, 0))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2][:300]


def in_own_process(
    run: Callable[[Case], tuple[Array, Array]], case: Case, timeout: float | None, *paths: Path
) -> tuple[Array, Array]:
    """`run(case)` in a new interpreter, which looks for modules in `paths` first."""
    case.folder.mkdir(parents=True)
    (case.folder / _JOB).write_bytes(cloudpickle.dumps((run, case)))
    search = [str(Path(path).absolute()) for path in (*map(str, paths), *sys.path)]
    execute([sys.executable, "-B", "-c", _CHILD, *search], case.folder, timeout)
    if not (case.folder / _RESULT).exists():
        raise RunError("crashed", "it ended the process without returning")
    return pickle.loads((case.folder / _RESULT).read_bytes())


def serve() -> None:
    """The child's side of `in_own_process`."""
    job, result = Path(_JOB), Path(_RESULT).absolute()  # the run may change the working folder
    run, case = pickle.loads(job.read_bytes())
    job.unlink()
    try:
        result.write_bytes(pickle.dumps(run(case)))
    except RunError as error:
        sys.exit(error.args[1])
