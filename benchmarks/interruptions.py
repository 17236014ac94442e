"""Kills every command at several stages, and fills the disk under it.

    python benchmarks/interruptions.py FOLDER [JOB...]

FOLDER must lie on a small disk of its own, which gets filled: on Linux, `mount -t tmpfs -o size=64m tmpfs FOLDER`.
Each trial runs a command with another seed over its earlier outputs. They must all stay, or all be replaced.
"""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import timed
from jobs import JOBS, SIZES, prepare, spelled_out

STAGES = (0.5, 0.8, "writing")
ROOM = (0, 0.3, 0.8)
"""The free space, as a share of what the outputs need."""
_CHANGES = {"import": "--max-stretch 1.1", "cells-stretch": "--strains 0.1,0.2", "cells-vessel": "--pressures 0.01"}


def results(folder):
    """Digests of what a user would take for results: no ledgers, no simulators' folders and no hidden scratch."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (name for name in files if not any(part[0] == "." or part in ("ledger", "runs") for part in name.parts))
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in visible}


def is_writing(disk):
    """Whether a result is being written. Scratch folders come and go, which `os.walk` forgives."""
    return any(
        files or folders for place, folders, files in os.walk(disk) if place.endswith("new") and "ledger" not in place
    )


def trials(name, inputs, disk):
    """Yields each trial's name and outcome."""
    out, saved = disk / "out", inputs / "saved"
    first = [sys.executable, "-m", "elastin", *spelled_out(JOBS[name].command, SIZES["small"], out).split()]
    second, quiet = first + _CHANGES.get(name, "--seed 1").split(), {"cwd": inputs, "stdout": subprocess.DEVNULL}

    def outputs_of(arguments):
        shutil.rmtree(out, ignore_errors=True)
        return timed(subprocess.run, arguments, check=True, **quiet)[0], results(out)

    def restore():
        shutil.rmtree(out, ignore_errors=True)
        if name != "cells-pack":  # it never replaces a sample
            shutil.copytree(saved, out)
        return results(out)

    seconds, later = outputs_of(second)
    timed_files = {name for name, digest in outputs_of(second)[1].items() if digest != later[name]}
    outputs_of(first)
    shutil.rmtree(saved, ignore_errors=True)
    shutil.copytree(out, saved)
    needed = sum(path.stat().st_size for path in out.rglob("*"))

    def outcome(before, finished):
        now = results(out)
        if now == before and not finished:
            return "kept"
        # A file that holds run times is never the same twice, so it need only be new.
        new = {name: now[name] for name in timed_files & now.keys() if now[name] != before.get(name)}
        return (
            "replaced"
            if now == later | new
            else f"MIXED {sorted(name.name for name, _ in now.items() - later.items())}"
        )

    for stage in STAGES:
        before, process = restore(), subprocess.Popen(second, **quiet)
        if stage == "writing":
            while process.poll() is None and not is_writing(disk):
                time.sleep(0.002)
        else:
            time.sleep(stage * seconds)
        process.kill()
        yield f"killed at {stage}", outcome(before, process.wait() == 0)
    subprocess.run(second, check=True, **quiet)
    yield (
        "run again",
        f"{len(results(out))} of {len(later)} files, {len(list(disk.rglob('.elastin-partial-*')))} scratch",
    )
    for room in ROOM:
        before = restore()
        with contextlib.suppress(OSError):
            (disk / "filler").write_bytes(bytes(max(shutil.disk_usage(disk).free - int(room * needed), 0)))
        run = subprocess.run(second, stderr=subprocess.PIPE, text=True, **quiet)
        (disk / "filler").unlink()
        clear = run.returncode == 0 or (run.stderr.startswith("Error: ") and "space" in run.stderr)
        yield f"room for {room:.0%}", outcome(before, run.returncode == 0) + ("" if clear else f" UNCLEAR {run.stderr}")


if __name__ == "__main__":
    if shutil.disk_usage(disk := Path(sys.argv[1]).resolve()).total > 2**30:
        sys.exit(f"{disk} lies on a disk of over 1 GB, which this would fill.")
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch), SIZES["small"])
        for job in sys.argv[2:] or [name for name in JOBS if name != "compare"]:
            print(f"{job}:", "; ".join(": ".join(trial) for trial in trials(job, Path(scratch), disk)), flush=True)
