"""The cell model's forces, packing and uniaxial test."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import elastin
from elastin import ConvergenceError, InputError, artery, cells
from elastin.cells import forces
from elastin.cells.bonding import bond
from elastin.cells.neighbours import close_pairs
from elastin.cells.network import Network

MEDIA = np.array(artery.THETA["media"])


@pytest.fixture(scope="module")
def box():
    return cells.pack_box([0.3, 0.12, 0.12], seed=1)


@pytest.fixture(scope="module")
def reference(shared):
    return elastin.read_sample(shared / "reference/cell-model")


def test_grip_forces_match_the_original_program(shared, reference):
    table = pd.read_csv(shared / "reference/cell-model/stress_strain.csv")
    assert len(table) == 31
    for _, rows in table.groupby("set"):
        curve = cells.stretch(reference, rows.filter(like="theta").iloc[0], rows["strain"])
        assert curve.grip_force == pytest.approx(rows["grip_force_n"].to_numpy(), abs=2e-5)
        assert curve.stress == pytest.approx(curve.grip_force / 0.080993, rel=1e-5)


def test_first_bonding_pass_matches_the_original_program(reference):
    bonds, rest = bond(reference.seeds, 2.7 * 0.015)
    first = reference.passes == 1
    expected = dict(zip(map(frozenset, reference.bonds[first]), reference.rest[first], strict=True))
    assert len(bonds) == 14_250
    assert dict(zip(map(frozenset, bonds), rest, strict=True)) == pytest.approx(expected, abs=1e-6)


def test_repulsion_has_the_published_values():
    found = forces.repulsion(np.array([0.031, 0.0285, 0.024, 0.015]), 0.03, 0.0075)
    assert found == pytest.approx([0, 1.008293e-5, 1.118400e-4, 8.279864e-4], rel=1e-6)


@pytest.mark.parametrize("reach", [0.05, 0.6])
def test_close_pairs_are_those_of_a_full_search(reach):
    points = np.random.default_rng(0).random((400, 3))
    expected = np.argwhere(np.triu(squareform(pdist(points) < reach)))
    assert sorted(close_pairs(points, reach).tolist()) == expected.tolist()


def test_forces_are_the_gradient_of_the_energy(box):
    rng = np.random.default_rng(0)
    with Network(replace(box, radii=box.radii * rng.uniform(0.8, 1.2, len(box))), MEDIA) as network:
        points = network.points * [1.3, 0.8, 0.9]
        for way in rng.normal(size=(3, *points.shape)):
            slope = (network.energy(points + 1e-7 * way) - network.energy(points - 1e-7 * way)) / 2e-7
            assert -np.sum(network.forces(points) * way) == pytest.approx(slope, rel=1e-6)


def test_derivatives_match_finite_differences(box):
    def stress(theta):
        return cells.stretch(box, theta, [0.15, 0.3], tolerance=1e-9).stress

    found = cells.stretch(box, MEDIA, [0.15, 0.3], derivatives=True, tolerance=1e-9).derivatives
    for k, step in enumerate(np.diag([2e-4, 1e-3, 0.01, 0.05, 0.2, 1.0])):
        assert found[:, k] == pytest.approx((stress(MEDIA + step) - stress(MEDIA - step)) / (2 * step[k]), rel=2e-3)


def test_order_of_cells_threads_and_pickling_change_nothing(monkeypatch):
    monkeypatch.setattr("elastin.cells.network._PAIRS_PER_THREAD", 100)
    sample = cells.pack_box([0.9, 0.15, 0.15], threads=1)
    order = np.random.default_rng(0).permutation(len(sample))
    bonds = np.argsort(order)[sample.bonds][::-1, ::-1]
    shuffled = cells.Sample(sample.points[order], sample.radii[order], sample.grips[order], bonds, sample.rest[::-1])
    one = cells.stretch(sample, MEDIA, [0.1, 0.3], states=True, threads=1)
    other = cells.stretch(pickle.loads(pickle.dumps(shuffled)), MEDIA, [0.1, 0.3], states=True, threads=2)
    assert np.array_equal(one.stress, other.stress)
    assert np.array_equal(one.states[1].points[order], other.states[1].points)
    assert np.array_equal(one.states[1].tension[::-1], other.states[1].tension)


def test_packing_keeps_its_rules(box):
    assert 0.024 <= pdist(box.seeds).min() < 0.0241
    assert ((box.seeds >= 0) & (box.seeds <= [0.3, 0.12, 0.12])).all()
    assert np.bincount(box.bonds.ravel()).max() == 12
    assert np.array_equal(cells.pack_box([0.3, 0.12, 0.12], seed=1).points, box.points)


@pytest.mark.parametrize(("spacing", "expected"), [(1.6, 0.845), (1.8, 0.43)])
def test_new_packings_are_as_stiff_as_the_published_ones(spacing, expected):
    stresses = cells.scatter(cells.pack_box([0.8, 0.2, 0.4], spacing=spacing), MEDIA, [0.35], 4)
    assert stresses.mean() == pytest.approx(expected, abs=2 * 0.038)


def test_targets_follow_the_closed_form():
    s = np.linspace(1, 1.35, 8)
    for layer, values in artery.POLYNOMIALS.items():
        slope = sum((k + 1) * c * (s**2 + 2 / s - 3) ** k for k, c in enumerate(values))
        assert artery.target_stress(layer, s - 1) == pytest.approx(2 * (s - s**-2) * slope)
    with pytest.raises(InputError, match="hold for strains"):
        artery.target_stress("media", [0.5])


def test_the_coarse_grid_saves_steps_and_changes_no_stress(monkeypatch):
    sample = cells.pack_box([0.8, 0.2, 0.4])
    helped = cells.stretch(sample, MEDIA, [0.1, 0.2, 0.3])
    monkeypatch.setattr("elastin.cells.compliance._SHARE", 0)
    plain = cells.stretch(sample, MEDIA, [0.1, 0.2, 0.3])
    assert helped.grip_force == pytest.approx(plain.grip_force, abs=5e-6)
    assert helped.steps.sum() < 0.7 * plain.steps.sum()


def test_an_unconverged_solve_raises(box, monkeypatch):
    monkeypatch.setattr("elastin.cells.equilibrium.MOST_STEPS", 5)
    with pytest.raises(ConvergenceError, match=r"Strain 0\.2: no force balance"):
        cells.stretch(box, MEDIA, [0.2])


def test_commands_pack_and_stretch(command, box):
    command("cells", "pack", "--box", "0.3,0.12,0.12", "--seed", 1, "-o", "box")
    assert elastin.read_sample("box").points == pytest.approx(box.points, abs=1e-14)
    extras = ["--derivatives", "--packings", 2, "--vtu", "vtu", "--report"]
    command("cells", "stretch", "box", "--layer", "media", "--strains", "0,0.3", "-o", "out.csv", *extras)
    table, mesh = pd.read_csv("out.csv"), meshio.read("vtu/state_001.vtu")
    assert table["stress"].to_numpy() == pytest.approx(cells.stretch(box, MEDIA, [0, 0.3]).stress, abs=1e-4)
    middle = np.abs(mesh.points[:, 0] - mesh.points[:, 0].mean()) < 0.09
    assert mesh.point_data["stress"][middle, 0].mean() == pytest.approx(1.3 * table["stress"][1], rel=0.2)


def test_a_sample_is_never_replaced(command, box):
    elastin.write_sample(box, "box")
    before = Path("box/packing.csv").read_bytes()
    assert "earlier sample" in command("cells", "pack", "--box", "0.3,0.1,0.1", "-o", "box", fails=True).stderr
    Path("box/bonds.csv").unlink()
    with pytest.raises(InputError, match="earlier sample"):
        elastin.write_sample(cells.pack_box([0.3, 0.1, 0.1]), "box")
    assert Path("box/packing.csv").read_bytes() == before


def test_a_run_replaces_all_of_an_earlier_one_or_none(box, tmp_path, undrawn):
    sample, table, vtu, page = (tmp_path / name for name in ("box", "out.csv", "vtu", "notes.html"))
    elastin.write_sample(box, sample)
    elastin.stretch_cells(sample, table, layer="media", strains=[0, 0.1, 0.2], vtu=vtu)
    page.write_text("Not a report")
    with pytest.raises(InputError, match="no Elastin report"):
        elastin.stretch_cells(sample, table, layer="media", strains=[0.1], vtu=vtu, report=page)
    assert len(pd.read_csv(table)) == len(list(vtu.iterdir())) == 3
    (vtu / "state_1000.vtu").touch()
    (vtu / "state_mine.vtu").touch()
    elastin.stretch_cells(sample, table, layer="media", strains=[0.1], vtu=vtu)
    assert {path.stem for path in vtu.iterdir()} == {"state_000", "state_mine"}


def test_mistakes_are_answered_before_heavy_libraries_load(tmp_path):
    script = """
import sys, elastin, pytest
pytest.raises(elastin.InputError, elastin.pack_cells, "out", box=[0.1, 0.2, 0.2]).match("two grips")
pytest.raises(elastin.InputError, elastin.stretch_cells, "none", "out", layer="media").match("packing.csv")
pytest.raises(elastin.InputError, elastin.load_vessel, "none", "out", rings=0, diameters=[1]).match("rings")
assert not {"numba", "pandas", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("packing", lambda t: pd.concat([t, t.iloc[[3]]]), "coincides with cell 3"),
        ("packing", lambda t: t.drop(columns="grip"), "no column 'grip'"),
        ("packing", lambda t: t.assign(grip=0), "both grips"),
        ("bonds", lambda t: t.assign(j=[9999, *t["j"][1:]]), "bonds.csv, row 2: there is no cell 9999"),
        ("bonds", lambda t: pd.concat([t, t.iloc[[0]]]), "List each bond once"),
    ],
)
def test_a_damaged_sample_is_refused(command, box, name, change, message):
    elastin.write_sample(box, "box")
    change(pd.read_csv(f"box/{name}.csv")).to_csv(f"box/{name}.csv", index=False)
    assert message in command("cells", "stretch", "box", "--layer", "media", "-o", "out.csv", fails=True).stderr


def test_bad_arguments_are_refused(box):
    with pytest.raises(InputError, match="Coefficient 2 of theta is -1"):
        cells.stretch(box, [1, -1, 0, 0, 0, 0], [0.1])
    with pytest.raises(InputError, match="too small for two grips"):
        cells.pack_box([0.1, 0.2, 0.2])
