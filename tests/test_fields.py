from dataclasses import replace

import meshio
import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.special import eval_legendre
from scipy.stats import ks_2samp

from elastin import Cylindrical, Fields, GaussianField, InputError, Mesh, read_tests, shapes
from elastin.fields.matern import Matern
from elastin.mechanics.loading import diagonal
from elastin.population import score
from elastin.studies.paper_fields import line_fields

STATE = diagonal(1.2, 1.2)


def matern(distance):
    return (1 + 5**0.5 * distance + 5 / 3 * distance**2) * np.exp(-(5**0.5) * distance)


def responses(field, sites):
    """Each site's weights on the white noise, so that their products are exact covariances."""
    rows = field.to_sites[sites].toarray().T
    return field.filter.basis.T @ rows if hasattr(field.filter, "basis") else field.filter(rows)


def correlation_error(mesh, length, method, exact, centre):
    sites = np.argsort(np.linalg.norm(mesh.points - centre, axis=1))
    sites = sites[np.linalg.norm(mesh.points[sites] - centre, axis=1) < 1.5 * length]
    sites = sites[:: len(sites) // 40 + 1]
    weights = responses(Matern.on(mesh, mesh.dimension, length, 2.5, 0.002, method), sites)
    weights = weights / np.linalg.norm(weights, axis=0)
    return np.abs(weights[:, 0] @ weights - exact(mesh.points[sites], mesh.points[sites[0]])).max()


@pytest.mark.parametrize("method", ["eigenpairs", "solves", "products"])
def test_correlation_on_a_plate_converges_to_the_closed_form(method):
    def exact(x, y):
        return matern(np.linalg.norm(x - y, axis=1) / 0.16)

    coarse, fine = (
        correlation_error(shapes.rectangle(divisions=n), 0.16, method, exact, [0.5, 0.5, 0]) for n in (16, 48)
    )
    assert fine < min(coarse / 3, 0.015)


@pytest.mark.parametrize("mesh", [shapes.rectangle([1.0], 100, "line"), shapes.box(divisions=20, element="tetra")])
def test_length_means_the_same_on_lines_and_in_solids(mesh):
    def exact(x, y):
        return matern(np.linalg.norm(x - y, axis=1) / 0.17)

    assert correlation_error(mesh, 0.17, "auto", exact, mesh.points.mean(0)) < 0.045


def test_correlation_on_a_sphere_converges_to_the_legendre_series():
    def exact(x, y):
        degree = np.arange(200)
        spectrum = (2 * degree + 1) * (5 / 0.6**2 + degree * (degree + 1)) ** -3.5
        return eval_legendre(degree, (x @ y).clip(-1, 1)[:, None]) @ spectrum / spectrum.sum()

    errors = []
    for count in (300, 3000):
        z, turn = np.linspace(-1, 1, count + 2)[1:-1], np.arange(count) * np.pi * (3 - 5**0.5)
        points = np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])
        errors.append(
            correlation_error(Mesh(points, {"triangle": ConvexHull(points).simplices}), 0.6, "auto", exact, [1, 0, 0])
        )
    assert errors[1] < min(errors[0] / 3, 0.01)


@pytest.mark.parametrize(("length", "method"), [(0.3, "eigenpairs"), (0.08, "solves"), (0.2, "products")])
def test_variance_is_one_at_every_node_and_centre(length, method):
    mesh = shapes.letter_p(divisions=30)
    variance = (
        responses(Matern.on(mesh, 2, length, 2.5, 0.01, method), np.arange(len(mesh.points) + len(mesh))) ** 2
    ).sum(0)
    assert np.abs(variance - 1).max() < 0.06
    assert variance.std() < 0.02


def test_squared_exponential_has_a_length_for_each_axis():
    mesh = shapes.box(divisions=6)
    values = GaussianField(mesh, (0.2, 0.5, 0.3), "squared-exponential").draw(40_000, np.random.default_rng(0))[:343]
    exact = np.exp(-(((mesh.points[:, None] - mesh.points) / [0.2, 0.5, 0.3]) ** 2).sum(-1) / 2)
    assert np.abs(np.cov(values) - exact).max() < 0.035


def test_nothing_correlates_across_a_slit_and_stray_nodes_just_work():
    half = shapes.rectangle(divisions=10)
    count, cells = len(half.points), half.cells["quad"]
    points = np.vstack([half.points, half.points + np.array([1, 0, 0]), half.points[:1]])
    values = GaussianField(Mesh(points, {"quad": np.vstack([cells, cells + count])}), 0.5).draw(
        5000, np.random.default_rng(0)
    )
    assert (points[count - 1] == points[count + 10]).all()
    assert abs(np.corrcoef(values[count - 1], values[count + 10])[0, 1]) < 0.05
    assert (values[2 * count] == values[0]).all()


@pytest.mark.parametrize("method", ["flow", "sde"])
def test_laws_follow_the_population_at_corner_edge_and_interior_nodes(isotropic, method):
    fields = Fields(isotropic, shapes.rectangle(divisions=6), 0.3, within=0.8, method=method, steps=10)
    parameters = np.concatenate([fields[k].parameters(np.array([0, 3, 24])) for k in range(600)])
    energies = isotropic.laws(parameters).energy(STATE).reshape(-1, 3)
    assert ks_2samp(energies, isotropic.sample(20_000).energy(STATE)[:, None]).pvalue.min() > 0.003


def test_the_sde_converges_with_its_step():
    # A linear velocity c x cos t sin t / (cos^2 t s^2 + sin^2 t) belongs to the Gaussian of variance s^2 = 1 - c.
    def velocity(_, x, t):
        return 0.9 * x * np.cos(t) * np.sin(t) / (0.1 * np.cos(t) ** 2 + np.sin(t) ** 2)

    rng, errors = np.random.default_rng(0), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(score, "velocity", velocity)
        patch.setattr("elastin.population.arrays.MOST_IN_NUMPY", 200_000)
        for steps in (10, 40, 200):
            errors.append(
                abs(score.by_sde("network", lambda: rng.standard_normal((200_000, 1)), steps).var() / 0.1 - 1)
            )
    assert errors[1] < errors[0] / 3
    assert errors[2] < 0.03


def test_uncertainty_does_not_average_out(isotropic, isotropic_table):
    mesh, patient = shapes.rectangle(divisions=20), isotropic.condition(read_tests(isotropic_table[:10]))

    def spread(population, within):
        fields = Fields(population, mesh, 0.05, within=within)
        means = [np.log(fields[k].element_laws.energy(STATE)).mean() for k in range(120)]
        return np.std(means) / np.log(population.sample(2000).energy(STATE)).std()

    assert spread(isotropic, None) == pytest.approx(0.5**0.5, abs=0.12)
    assert spread(isotropic, 1.0) == pytest.approx(20**-0.5, abs=0.08)
    assert spread(patient, 1.0) == pytest.approx(1, abs=0.2)


def test_fibres_turn_with_the_frame_and_the_seed_decides(skin):
    mesh = shapes.rectangle(divisions=5)
    along_x, along_y = (skin.field(mesh, 0.4, fibres=axis, seed=3) for axis in ([1, 0, 0], [0, 1, 0]))
    assert (len(along_x.laws), len(along_x.element_laws)) == (36, 25)
    np.testing.assert_allclose(along_y.laws.energy(diagonal(1.0, 1.2)), along_x.laws.energy(diagonal(1.2, 1.0)))
    assert (skin.field(mesh, 0.4, seed=4).laws.energy(STATE) != along_x.laws.energy(STATE)).all()
    tube = skin.field(shapes.tube(), 0.8)
    assert np.abs(np.vecdot(tube.element_laws.fibres, tube.mesh.centres[:, None] * [1, 1, 0])).max() < 1e-9
    assert "No fibre frame was given" in " ".join(Fields(skin, mesh, 0.4).notes)
    with pytest.raises(InputError, match=r"cannot resolve a length of 0\.05"):
        skin.field(mesh, 0.05)


def test_field_command_writes_vtu_and_pictures(command, skin, browse):
    skin.save("skin.elastin")
    result = command("field", "skin.elastin", "tube", "--length", 0.8, "-n", 2, "--fibres", "cylindrical", "-o", "out")
    assert "is an assumption" in result.stdout
    written, stretch = meshio.read("out/field-0001.vtu"), skin.gauge.stretch

    fields = Fields(skin, shapes.tube(), 0.8, fibres=Cylindrical())
    laws = replace(fields[1].element_laws, fibres=fields[1].element_laws.fibres @ fields.frames)
    stress = laws.stress(diagonal(stretch, stretch))
    np.testing.assert_allclose(written.cell_data["stress"][0], stress[:, 0, 0] - stress[:, 2, 2], rtol=1e-5)
    assert np.abs(np.vecdot(written.cell_data["fibre_direction"][0], fields.frames[..., 2])).max() < 1e-6
    assert browse("out/report.html").locator("#frame img").count() == 1


def test_figure_7(isotropic, tmp_path):
    line_fields(tmp_path, isotropic)
    short, long = (
        np.genfromtxt(tmp_path / f"report-figures/figure-7-length-{n}.csv", delimiter=",")[-200:, 2:]
        for n in (0.05, 0.2)
    )
    assert np.abs(np.diff(np.log(short), axis=0)).mean() > 2 * np.abs(np.diff(np.log(long), axis=0)).mean()
