"""Outputs survive a killed run, a full disk and a second writer."""

import subprocess
import sys

import pytest

import elastin
from elastin import InputError
from elastin.support import atomic

HALF_WAY = """
import sys
from elastin.support import atomic
with atomic(sys.argv[1]) as scratch:
    scratch.mkdir()
    (scratch / "table.csv").write_text("half")
    print(flush=True)
    input()
"""


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def write(folder, files, stale=()):
    with atomic(folder, stale) as scratch:
        for name, text in files.items():
            with atomic(scratch / name) as inner:
                inner.write_text(text)


def test_a_killed_run_spoils_nothing_and_the_next_one_clears_up(tmp_path):
    write(tmp_path / "out", {"table.csv": "first"})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HALF_WAY, tmp_path / "out"], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(InputError, match="another run is writing it"):
            write(tmp_path / "out", {"table.csv": "rival"})
        writer.kill()
    assert (tmp_path / "out/table.csv").read_text() == "first"
    write(tmp_path / "out", {"other.csv": "second"})
    assert contents(tmp_path) == {"out/table.csv": "first", "out/other.csv": "second"}


def test_a_full_disk_names_the_output_and_keeps_the_earlier_one(tmp_path):
    resource = pytest.importorskip("resource")
    write(tmp_path, {"a.csv": "first", "b.csv": "first"})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"{tmp_path.name}: cannot be written"):
            write(tmp_path, {"a.csv": "second", "b.csv": "long" * 1000})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"a.csv": "first", "b.csv": "first"}


def test_an_earlier_runs_extra_files_go_and_the_users_stay(tmp_path):
    write(tmp_path, {"members/0.vtu": "first", "members/1.vtu": "first"})
    (tmp_path / "members/1-edited.vtu").write_text("mine")
    write(tmp_path, {"members/0.vtu": "second"}, stale=r"members/\d+\.vtu")
    assert contents(tmp_path) == {"members/0.vtu": "second", "members/1-edited.vtu": "mine"}


def test_a_second_export_replaces_only_the_first(isotropic, tmp_path):
    elastin.export_laws(isotropic, tmp_path, format="abaqus", unit="kPa", draws=2)
    (tmp_path / "section.inp").write_text("mine")
    elastin.export_laws(isotropic, tmp_path, format="abaqus", unit="MPa")
    assert [path.name for path in tmp_path.glob("material*")] == ["material.inp"]
    assert (tmp_path / "section.inp").read_text() == "mine"
    (tmp_path / "material-0000.inp").write_text("mine")
    with pytest.raises(InputError, match=r"material-0000\.inp that no export wrote"):
        elastin.export_laws(isotropic, tmp_path, format="abaqus", unit="MPa", draws=2)


def test_a_report_never_replaces_someone_elses_page(isotropic, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="is no Elastin report"):
        elastin.write_fields(elastin.Fields(isotropic, "rectangle", 0.3), 1, tmp_path)
    assert contents(tmp_path) == {"report.html": "mine"}
