"""The three-layer vessel, under pressure and over a stent."""

from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest

import elastin
from elastin import artery, cells
from elastin.cells.stents import radial
from elastin.cells.walls import Inflated

THETA = list(artery.THETA.values())


@pytest.fixture(scope="module")
def tube():
    return cells.pack_tube(0.5, [0.05, 0.05, 0.05], 0.24)


def test_continuum_tube_matches_the_neo_hookean_closed_form(monkeypatch):
    monkeypatch.setattr(artery, "POLYNOMIALS", dict.fromkeys(cells.LAYERS, (0.5,)))
    inner, outer = np.sqrt(1 + 0.44 / np.array([1, 4]))
    pressure = np.log(inner / outer) + (outer**-2 - inner**-2) / 2
    faces = np.array([1, 1.2, 1.7, 2])
    diameter, hoop = artery.continuum_tube(faces, [pressure, 10], 2.0)
    assert diameter == pytest.approx([2.4, np.nan], nan_ok=True)
    s = np.sqrt(1 + 0.44 / np.linspace(1.2**2, 1.7**2, 10_001))
    exact = s**2 - s**-2 - np.log(s / outer) - (outer**-2 - s**-2) / 2
    assert hoop[0, 1] == pytest.approx(exact.mean(), rel=1e-4)


def test_inflated_wall_carries_its_pressure(tube):
    opening = cells.inflate(tube, THETA, [0.01, 0.04])
    # The virial theorem: stress in the cross-section, summed over the wall, is twice pressure times lumen.
    carried = opening.stress[..., :2].sum(axis=2) @ np.bincount(tube.layers) / len(tube) * tube.area
    assert carried == pytest.approx(2 * opening.load * np.pi * opening.diameter**2 / 4, rel=0.01)
    continuum, _ = artery.continuum_tube(tube.interfaces(), opening.load, opening.lining)
    assert opening.diameter == pytest.approx(continuum, rel=0.06)


def test_hoop_stress_by_layer_is_the_force_across_a_cut(tube):
    opening = cells.inflate(tube, THETA, [0.04])
    ends, tension = opening.states[0].points[tube.bonds], opening.states[0].tension
    along = (ends[:, 1] - ends[:, 0]) / np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1, keepdims=True)
    carried = []
    for angle in np.linspace(0, np.pi, 60, endpoint=False):
        normal = [0, np.cos(angle), np.sin(angle)]
        pull = tension * np.abs(along @ normal) * (np.prod(ends @ normal, axis=1) < 0)
        carried.append(np.bincount(tube.layers[tube.bonds].ravel(), np.repeat(pull, 2)) / 4)
    # Kirchhoff stress times the unstrained volume is the force across a cut times the circumference.
    radii = [radial(opening.states[0].points[tube.layers == k])[0].mean() for k in range(3)]
    volumes = np.bincount(tube.layers) / len(tube) * tube.area * tube.length
    expected = np.mean(carried, axis=0) * 2 * np.pi * np.array(radii) / volumes
    assert opening.stress[0, :, 0] == pytest.approx(expected, rel=0.05)


def test_a_stent_is_measured_where_it_is():
    short, long = (cells.pack_tube(0.5, [0.05, 0.05, 0.05], length, radius=0.02) for length in (0.4, 1.6))
    first, second = (cells.deploy(tube, THETA, cells.Rings(1), [0.64]) for tube in (short, long))
    assert 0.64 < second.diameter[0] == pytest.approx(first.diameter[0], rel=0.02)
    assert second.stress[0, 0, 0] == pytest.approx(first.stress[0, 0, 0], rel=0.3)


def test_a_failed_load_keeps_those_before_it(command, tube, monkeypatch, undrawn):
    def reach(wall, pressure, tolerance, reach=Inflated.reach):
        return reach(wall, pressure, tolerance if pressure < 0.02 else 1e-20)

    expected = cells.inflate(tube, THETA, [0.01]).diameter[0]
    monkeypatch.setattr(Inflated, "reach", reach)
    monkeypatch.setattr("elastin.cells.equilibrium.MOST_STEPS", 400)
    elastin.write_sample(tube, "tube")
    error = command("cells", "vessel", "tube", "--pressures", "0.01,0.02,0.03", "-o", "out", fails=True).stderr
    table = pd.read_csv("out/vessel.csv")
    assert table["converged"].tolist() == [True, False, False]
    assert table["diameter"].to_numpy() == pytest.approx([expected, np.nan, np.nan], rel=1e-4, nan_ok=True)
    assert all("Pressure 0.02 MPa: no force" in text for text in (error, Path("out/report.html").read_text("utf-8")))


@pytest.mark.parametrize("layer", range(3))
def test_a_stiffened_layer_takes_the_load(tube, layer):
    theta = np.tile([0.2, 0, 0, 0, 0, 0], (3, 1))
    theta[layer] *= 10
    assert cells.inflate(tube, theta, [0.02]).stress[0, :, 0].argmax() == layer


def test_rings_as_a_mesh_open_the_wall_as_rings_do(tube, command, undrawn):
    rings = cells.Rings(1, 0.08)
    opening = cells.deploy(tube, THETA, rings, [0.4, 0.62])
    assert opening.force[0] == 0 < opening.force[1]
    (x,), points = rings.centres((tube.points[:, 0].min(), tube.points[:, 0].max())), opening.states[1].points
    assert np.hypot(points[:, 0] - x, radial(points)[0] - 0.27).min() == pytest.approx(0.04 + 0.015, abs=3e-4)

    around, wire = np.meshgrid(np.arange(48) * np.pi / 24, np.arange(12) * np.pi / 6, indexing="ij")
    r, index = 0.2 + 0.04 * np.cos(wire), np.arange(48 * 12).reshape(48, 12)
    torus = np.stack([x + 0.04 * np.sin(wire), r * np.cos(around), r * np.sin(around)], -1).reshape(-1, 3)
    quads = np.stack([np.roll(index, shift, (0, 1)).ravel() for shift in ((0, 0), (1, 0), (1, 1), (0, 1))], -1)
    meshio.write_points_cells("ring.stl", torus, [("triangle", np.vstack([quads[:, :3], quads[:, [0, 2, 3]]]))])
    elastin.write_sample(tube, "tube")
    command("cells", "vessel", "tube", "--stent", "ring.stl", "--diameters", 0.62, "-o", "out")
    row = pd.read_csv("out/vessel.csv").iloc[0]
    assert row["diameter"] == pytest.approx(opening.diameter[1], rel=0.01)
    assert row["radial_force"] == pytest.approx(opening.force[1], rel=0.1)


def test_commands_pack_and_inflate(command, tube):
    command("cells", "pack", "--tube", "0.5,0.24", "--layers", "0.05,0.05,0.05", "-o", "tube")
    assert np.array_equal(elastin.read_sample("tube").layers, tube.layers)
    command("cells", "vessel", "tube", "--pressures", "0.01", "-o", "out")
    expected = cells.inflate(tube, THETA, [0.01]).diameter[0]
    assert pd.read_csv("out/vessel.csv")["diameter"][0] == pytest.approx(expected, rel=2e-3)
    assert "either --pressures" in command("cells", "vessel", "tube", "--rings", 2, "-o", "out", fails=True).stderr


def test_a_long_vessel_stays_straight_and_widens_as_a_short_one():
    theta = list(artery.THETA.values())
    short, long = (cells.pack_tube(1.0, [0.1, 0.12, 0.1], length, radius=0.04) for length in (1.0, 4.0))
    diameters = [cells.inflate(tube, theta, [0.016]).diameter[0] for tube in (short, long)]
    assert diameters[1] == pytest.approx(diameters[0], rel=0.03)
