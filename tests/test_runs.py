import os
import subprocess
import sys
import time

import psutil
import pytest

from elastin import ElastinError, InputError
from elastin.runs.ledger import open_ledger
from elastin.runs.pool import run_all

STUDY = """
import os, sys, time
from pathlib import Path
from elastin.runs.ledger import open_ledger
from elastin.runs.pool import run_all

def task(run):
    with open("started", "a") as log:
        log.write(f"{run} {os.getpid()}\\n")
    time.sleep(float(sys.argv[1]))
    return {"square": run * run}

with open_ledger(Path("out"), "squares") as ledger:
    run_all(task, range(30), ledger, workers=2)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_are_spawned_and_work_under_any_path(tmp_path, monkeypatch):
    (folder := tmp_path / "données d'été").mkdir()
    (folder / "own_module.py").write_text(
        "INHERITED = False\ndef task(run): return {'inherited': INHERITED, 'in': __file__}"
    )
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    import own_module

    own_module.INHERITED = True  # a forked worker would see this
    with open_ledger(folder, "") as ledger:
        run_all(own_module.task, range(2), ledger, workers=2)
        assert [ledger[run] for run in range(2)] == [{"inherited": False, "in": own_module.__file__}] * 2


def test_a_killed_study_resumes_without_losing_or_repeating_a_run(tmp_path):
    (tmp_path / "study.py").write_text(STUDY)
    process = subprocess.Popen([sys.executable, "study.py", "0.2"], cwd=tmp_path, stderr=subprocess.DEVNULL)
    wait_until(lambda: len(list(tmp_path.glob("out/ledger/*/[0-9]*.npz"))) >= 4)
    workers = [psutil.Process(int(pid)) for pid in set((tmp_path / "started").read_text().split()[1::2])]
    process.kill()
    process.wait()
    wait_until(lambda: not any(map(is_alive, workers)))
    finished = {int(path.stem) for path in tmp_path.glob("out/ledger/*/[0-9]*.npz")}
    (tmp_path / "started").unlink()

    subprocess.run([sys.executable, "study.py", "0"], cwd=tmp_path, check=True)
    assert sorted(map(int, (tmp_path / "started").read_text().split()[::2])) == sorted(set(range(30)) - finished)
    with open_ledger(tmp_path / "out", "squares") as ledger:
        assert [ledger.read(run, "square") for run in range(30)] == [run * run for run in range(30)]


def test_a_changed_study_reuses_nothing_and_a_folder_serves_one_at_a_time(tmp_path):
    with open_ledger(tmp_path, "a", "b") as ledger:
        run_all(lambda run: {"value": "text"}, [0], ledger)
        with pytest.raises(InputError, match="another study"), open_ledger(tmp_path, "c"):
            pass
    with open_ledger(tmp_path, "ab") as ledger:
        assert 0 not in ledger


def test_a_dead_worker_is_a_clear_error(tmp_path):
    with open_ledger(tmp_path, "") as ledger, pytest.raises(ElastinError, match="fewer --workers"):
        run_all(lambda run: os._exit(9), range(2), ledger, workers=2)
