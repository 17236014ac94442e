"""The solver against closed forms, convergence rates and FElupe."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.spatial import ConvexHull

from elastin import ConvergenceError, Mesh, classical, shapes
from elastin.fem.body import Body
from elastin.fem.model import Model
from elastin.fem.newton import Newton
from elastin.fem.path import Baseline, follow, solve
from elastin.fem.problem import Boundary, Problem, Region
from elastin.mechanics.invariants import COMPONENTS
from elastin.mechanics.loading import diagonal
from elastin.mechanics.readings import all_readings
from elastin.mechanics.traits import Gauge

RUBBER = classical.neo_hookean(1.0)
FIBROUS = classical.holzapfel_gasser_ogden(0.5, 2.0, 3.0, 0.1, 25.0, -60.0)
SOLIDS, SURFACES = ["hexahedron", "tetra", "tetra10", "wedge"], ["quad", "triangle", "triangle6"]
CLAMPED = {"x": 0.0, "y": 0.0, "z": 0.0}


def problem(mesh, boundaries, bulk=None, steps=1, **options):
    """A boundary is a set's displacements, or a `Boundary`."""
    full = {name: b if isinstance(b, Boundary) else Boundary(mesh.node_sets[name], b) for name, b in boundaries.items()}
    return Problem(mesh, full, [Region(np.arange(len(mesh)), bulk)], 1.0, steps=steps, **options)


def block(element, divisions):
    return (shapes.box if element in SOLIDS else shapes.rectangle)(divisions=divisions, element=element)


def pulled(mesh, bulk=None, **options):
    return problem(mesh, {"left": CLAMPED, "right": CLAMPED | {"x": 0.3}}, bulk, **options)


def where(mesh, axis, value):
    return np.flatnonzero(np.abs(mesh.points[:, axis] - value) < 1e-9)


@pytest.mark.parametrize(
    ("element", "plane_strain"), [*((e, False) for e in SOLIDS + SURFACES), *((e, True) for e in SURFACES)]
)
def test_patch(element, plane_strain):
    mesh = block(element, 3)
    rim, solid = np.unique(np.concatenate(list(mesh.node_sets.values()))), element in SOLIDS
    F = (
        np.array([[1.2, 0.15, 0.1], [-0.1, 0.95, 0.05], [0.1, 0, 1]])
        if solid
        else np.array([[1.2, 0.15, 0], [-0.1, 0.95, 0], [0, 0, 1]])
    )
    # Bending the grid of corners keeps the edges straight.
    bend = np.stack([np.interp(c, [0, 1 / 3, 2 / 3, 1], [0, 0.25, 0.7, 1]) for c in mesh.points.T], axis=1)
    bend[:, 0] += 0.1 * bend[:, 1] * (bend[:, 0] if element in ("quad", "hexahedron", "tetra", "triangle") else 1)
    mesh = replace(mesh, points=bend)
    moves = mesh.points @ (F - np.eye(3)).T
    solution = solve(
        problem(
            mesh, {"rim": Boundary(rim, dict(zip("xyz", moves[rim].T, strict=True)))}, 20.0, plane_strain=plane_strain
        ),
        FIBROUS,
    )
    np.testing.assert_allclose(solution.displacement, moves, atol=1e-7)
    if solid or plane_strain:
        expected = FIBROUS.stress(F) + 20 * (np.linalg.det(F) - 1) * np.eye(3)
    else:
        F[2, 2] = 1 / np.linalg.det(F)
        expected = FIBROUS.stress(F) - FIBROUS.stress(F)[2, 2] * np.eye(3)
    found = solution.elements
    np.testing.assert_allclose(found["stress"], np.tile([expected[ij] for ij in COMPONENTS], (len(mesh), 1)), atol=1e-5)
    np.testing.assert_allclose(found["max_principal_stress"], np.linalg.eigvalsh(expected)[-1], rtol=1e-5)


@pytest.mark.parametrize("element", ["hexahedron", "tetra", "quad"])
def test_the_stiffest_draw_matches_its_own_stress(skin, element):
    laws, mesh = skin.sample(500), block(element, 2)
    law = laws[np.argmax(laws.energy(diagonal(1.25, 1.25)))]
    moves = mesh.points * 0.25
    rim = np.unique(np.concatenate([mesh.node_sets[name] for name in ("left", "right", "bottom", "top")]))
    held = {
        "rim": Boundary(rim, {"x": moves[rim, 0], "y": moves[rim, 1]}),
        "base": Boundary(where(mesh, 2, 0), {"z": 0}),
    }
    solution, stress = solve(problem(mesh, held), law), law.stress(diagonal(1.25, 1.25))
    np.testing.assert_allclose(solution.elements["stress"][:, 0], stress[0, 0] - stress[2, 2], rtol=1e-6)
    assert np.abs(solution.elements["volume_ratio"] - 1).max() < 1e-7


@pytest.mark.parametrize("element", ["tetra10", "triangle"])
def test_a_traction_gives_the_uniaxial_stretch(element):
    mesh, law = block(element, 2), classical.may_newman(0.01, 0.02, 6.0)
    nominal = all_readings(law[None], Gauge("uniaxial", 1.5).loading(np.array([1.5]), np.zeros(1))).item() / 1.5
    held = {"left": {"x": 0}, "bottom": {"y": 0}, "base": Boundary(where(mesh, 2, 0), {"z": 0})}
    curves = solve(
        problem(mesh, held | {"right": Boundary(mesh.node_sets["right"], traction=(nominal, 0, 0))}), law
    ).curves
    assert curves["displacement_right_x"] == pytest.approx(0.5)
    assert curves["reaction_left_x"] == pytest.approx(-nominal)


def balloon(count, pressure):
    """An eighth of a unit sphere, wound every which way."""
    corners = np.array([(i, j, count - i - j) for i in range(count + 1) for j in range(count + 1 - i)], float)
    points = corners / np.linalg.norm(corners, axis=1, keepdims=True)
    faces = ConvexHull(np.vstack([points, [-1, -1, -1]])).simplices
    faces = faces[(faces < len(points)).all(1)]
    mesh = Mesh(points, {"triangle": faces[~(points[faces] == 0).all(1).any(1)]})
    held = {axis: Boundary(where(mesh, k, 0), {axis: 0}) for k, axis in enumerate("xyz")}
    return problem(mesh, held | {"all": Boundary(np.arange(len(points)), pressure=pressure)})


def test_a_sphere_inflates_as_its_closed_form_says_at_second_order():
    pressure, errors = 2 * (1 / 1.2 - 1.2**-7), []
    for count in (6, 12, 24):
        case = balloon(count, pressure)
        errors.append(abs(np.linalg.norm(case.mesh.points + solve(case, RUBBER).displacement, axis=1).mean() - 1.2))
    assert errors[2] < 1e-3
    assert np.log2(errors[1] / errors[2]) == pytest.approx(2, abs=0.35)


def test_a_pressure_past_the_limit_says_how_far_it_got():
    limit = 2 * (7 ** (-1 / 6) - 7 ** (-7 / 6))
    with pytest.raises(ConvergenceError, match=r"lost at (49|50)\.\d%"):
        solve(balloon(12, 2 * limit), RUBBER)


def test_a_column_buckles_at_eulers_load():
    mesh = shapes.rectangle((20, 1), (60, 3), "triangle6")
    # Clamped at both ends, Euler's strain is 4 pi^2 I / (A L^2) for any modulus.
    critical = 4 * np.pi**2 / 12 / 20**2
    held = {"left": CLAMPED, "right": CLAMPED | {"x": -20 * critical * 2}}
    solution = solve(problem(mesh, held, steps=21, plane_strain=True), RUBBER).while_stable()
    assert solution.reached == pytest.approx(0.5, abs=1 / 21)
    with pytest.raises(ConvergenceError, match="buckles between"):
        solution.checked()


def test_a_slack_flat_membrane_bulges_and_keeps_no_stabilisation():
    mesh, heights = shapes.rectangle(divisions=12), []
    for pressure in (1e-4, 8e-4):
        loads = {"all": Boundary(np.arange(len(mesh.points)), pressure=pressure)}
        heights.append(
            solve(problem(mesh, dict.fromkeys(mesh.node_sets, CLAMPED) | loads), RUBBER).displacement[:, 2].max()
        )
    # Without tension of its own, the height grows as the cube root of the pressure.
    assert heights[1] / heights[0] == pytest.approx(2, rel=0.01)


def thick_tube(element, count):
    mesh = block(element, (3 * count, count, 1)[: 3 if element in SOLIDS else 2])
    angle, radius = np.pi / 2 * (1 - mesh.points[:, 0]), 1 + mesh.points[:, 1]
    mesh = replace(
        mesh, points=np.column_stack([radius * np.cos(angle), radius * np.sin(angle), mesh.points[:, 2] / count])
    )
    held = {"left": {"x": 0}, "right": {"y": 0}, "ends": Boundary(np.arange(len(angle)), {"z": 0})}
    return problem(
        mesh, held | {"bottom": Boundary(mesh.node_sets["bottom"], pressure=0.35)}, plane_strain=element in SURFACES
    )


@pytest.mark.parametrize(
    ("element", "order"), [("hexahedron", 2), ("quad", 2), ("triangle", 2), ("tetra", 2), ("tetra10", 3)]
)
def test_a_thick_tube_converges_at_the_expected_rate(element, order):
    def pressure(inner):
        return quad(lambda R: ((r2 := R * R + inner**2 - 1) / R**2 - R**2 / r2) * R / r2, 1, 2)[0]

    exact, errors = brentq(lambda inner: pressure(inner) - 0.35, 1, 3), []
    for count in (4, 8):
        case = thick_tube(element, count)
        inner = (case.mesh.points + solve(case, RUBBER).displacement)[case.mesh.node_sets["bottom"], :2]
        errors.append(np.abs(np.linalg.norm(inner, axis=1) - exact).mean())
    assert errors[1] < 3e-3
    assert np.log2(errors[0] / errors[1]) > order - 0.4


def cook(element, count):
    mesh = block(element, (count, count, 1)[: 3 if element in SOLIDS else 2])
    x, y, z = mesh.points.T
    mesh = replace(mesh, points=np.column_stack([48 * x, 44 * x + y * (44 - 28 * x), z]))
    loads = {
        "ends": Boundary(np.arange(len(x)), {"z": 0}),
        "right": Boundary(mesh.node_sets["right"], traction=(0, 6.25, 0)),
    }
    solution = solve(
        problem(mesh, {"left": CLAMPED} | loads, plane_strain=element in SURFACES), classical.neo_hookean(80.194)
    )
    return solution.displacement[(x == 1) & (y == 1), 1].mean()


@pytest.mark.parametrize("element", SOLIDS + SURFACES)
def test_cooks_membrane_does_not_lock(element):
    # A locked element gives less than half.
    assert cook(element, 24) == pytest.approx(cook("triangle6", 24), rel=0.05)


@pytest.mark.parametrize(
    "case",
    [pulled(shapes.box(divisions=3)), pulled(shapes.rectangle(divisions=4)), thick_tube("tetra", 2), balloon(5, 1.0)],
)
def test_newton_converges_quadratically(case):
    free_rim = {
        name: replace(b, nodes=b.nodes[: 3 * len(b.nodes) // 4]) if b.pressure and name == "bottom" else b
        for name, b in case.boundaries.items()
    }
    case = replace(case, boundaries=free_rim, tolerance=1e-12)
    exact = solve(case, FIBROUS)
    state, model = exact.stations[0].state.copy(), exact.body.model
    state[model.free] *= 1 + 0.01 * np.random.default_rng(0).normal(size=len(model.free))
    newton = Newton(exact.body, reuse=False)
    assert newton.solve(state, 1.0)
    errors = np.array(newton.errors)
    steps = (errors[:-1] < 1e-2) & (errors[1:] > 1e-11)
    assert steps.any()
    assert (errors[1:] < 50 * errors[:-1] ** 2 + 1e-4 * errors[:-1])[steps].all()


@pytest.mark.parametrize(
    ("mesh", "reaction"), [(shapes.box(divisions=8), 0.8684483), (shapes.rectangle(divisions=100), 0.7476563)]
)
def test_reactions_match_felupes_and_febios(mesh, reaction):
    assert solve(pulled(mesh, 500.0), RUBBER).curves["reaction_right_x"] == pytest.approx(reaction, rel=1e-6)


def test_a_heterogeneous_anisotropic_block_agrees_with_felupe():
    fem = pytest.importorskip("felupe")
    from tensortrax import math

    mesh, rng = shapes.box(divisions=3), np.random.default_rng(0)
    c10, k1, angle = rng.uniform(0.3, 1, 27), rng.uniform(1, 3, 27), rng.uniform(-30, 30, 27)

    def energy(C):
        C = math.linalg.det(C) ** (-1 / 3) * C
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        strain = 0.1 * (math.trace(C) - 3) + 0.7 * (C[0, 0] * cos**2 + C[1, 1] * sin**2 + 2 * C[0, 1] * cos * sin - 1)
        return (math.trace(C) - 3) * c10 + (math.exp(2 * strain**2) - 1) * (k1 / 4)

    field = fem.FieldContainer(
        [fem.Field(fem.RegionHexahedron(fem.Mesh(mesh.points, mesh.cells["hexahedron"], "hexahedron")), dim=3)]
    )
    (material := fem.Hyperelastic(energy)).chunksize = None
    body, held = (
        fem.SolidBodyNearlyIncompressible(material, field, bulk=200),
        fem.dof.uniaxial(field, clamped=True, sym=False, return_loadcase=False),
    )
    fem.Job([fem.Step([body], {held["move"]: [0.1, 0.2, 0.3]}, held)]).evaluate(tol=1e-10, verbose=False)
    ours = solve(pulled(mesh, 200.0), classical.holzapfel_gasser_ogden(c10, k1, 2.0, 0.1, angle))
    np.testing.assert_allclose(ours.displacement, field[0].values, atol=1e-7)


@pytest.mark.parametrize("element", ["quad", "hexahedron"])
def test_members_reach_the_same_solution_with_or_without_the_baseline(skin, element):
    mesh = block(element, 6)
    model = Model(pulled(mesh, steps=2))
    solved = follow(Body(model, [skin.typical()]))
    body = Body(model, [skin.field(mesh, 0.3, seed=1).element_laws])
    helped, alone = follow(body, Baseline(solved.body, solved.stations)), follow(body)
    np.testing.assert_allclose(helped.displacement, alone.displacement, atol=1e-6)
    assert helped.factorisations < alone.factorisations
