import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation

from elastin import InputError, classical
from elastin.mechanics.compiled import precise
from elastin.mechanics.loading import diagonal
from elastin.mechanics.shapes import SHAPES
from elastin.population import neural
from elastin.population.ansatz import Shared, build

seeds = st.integers(0, 10**6)
EVERY_TERM = neural.Neural(terms=neural.ALL_TERMS)
UNITS = np.eye(9).reshape(9, 3, 3)


def wild_laws(rng, spread, count=4):
    layers = EVERY_TERM.first_layers()
    shared = Shared(layers + spread * rng.normal(size=layers.shape), rng.uniform(0.2, 2, 4), np.float64(1))
    return build(EVERY_TERM, shared, spread * rng.normal(size=(count, len(EVERY_TERM.names))))


def some_laws(rng):
    a, b, c = rng.uniform(0.2, 2, (3, 3))
    return [
        wild_laws(rng, 0.7),
        classical.mooney_rivlin(a, b),
        classical.reduced_polynomial(a, b, c, 0.1, 0.2, 0.05),
        classical.may_newman(a, b, c),
        classical.holzapfel_gasser_ogden(a, b, c, 0.1, 20 * a, -50),
    ]


def deformations(rng, count=5):
    return Rotation.random(count, rng).as_matrix() @ (np.eye(3) + rng.uniform(-0.25, 0.25, (count, 3, 3)))


def derivative(function, F, step=1e-6):
    """Central differences in F, on the last two axes."""
    slopes = np.stack([function(F + step * unit) - function(F - step * unit) for unit in UNITS], -1) / (2 * step)
    return slopes.reshape(*slopes.shape[:-1], 3, 3)


def assert_close(actual, expected, tolerance):
    """Within a share of each state's largest entry."""
    scale = np.abs(expected).max(tuple(range(2, expected.ndim)), keepdims=True)
    assert (np.abs(actual - expected) <= tolerance * scale).all()


@given(seeds, st.sampled_from([0.3, 3.0, 30.0, 3000.0]))
def test_terms_are_convex_and_non_decreasing_for_any_parameters(seed, spread):
    (terms,) = wild_laws(np.random.default_rng(seed), spread).terms
    x = np.broadcast_to(np.linspace(0, 3, 301)[:, None, None], (301, *terms.weights.shape[:2]))
    slope, bend = SHAPES["table"].slopes(x, terms.coefficients[None])
    rounding = 1e-12 * slope.max(0)
    assert np.isfinite(slope).all()
    assert (terms.weights >= 0).all()
    assert (slope >= 0).all()
    assert (np.diff(slope, axis=0) >= -rounding).all()
    assert (bend >= -20 * rounding).all()
    assert (bend[101:] <= bend[100] + rounding).all(), "stiffness is bounded past the table"


@given(seeds, st.sampled_from([0.3, 3.0, 30.0]))
def test_rest_is_free_of_stress_and_energy(seed, spread):
    laws = wild_laws(np.random.default_rng(seed), spread)
    assert (laws.energy(np.eye(3)) <= 1e-15 * laws.energy(diagonal(1.5, 1.5))).all()
    assert (
        np.abs(laws.stress(np.eye(3))).max((1, 2)) <= 1e-14 * np.abs(laws.tangent(np.eye(3))).max((1, 2, 3, 4))
    ).all()


@given(seeds)
def test_laws_are_objective(seed):
    rng = np.random.default_rng(seed)
    F, Q = deformations(rng), Rotation.random(rng=rng).as_matrix()
    for laws in [*some_laws(rng), wild_laws(rng, 3)]:
        np.testing.assert_allclose(laws.energy(Q @ F), laws.energy(F), rtol=1e-9)
        assert_close(laws.stress(Q @ F), Q @ laws.stress(F) @ Q.T, 1e-8)


@given(seeds)
def test_stress_and_tangent_are_derivatives_of_the_energy(seed):
    rng = np.random.default_rng(seed)
    F = deformations(rng)
    for laws in some_laws(rng):

        def piola(F, laws=laws):
            return np.linalg.det(F)[:, None, None] * laws.stress(F) @ np.linalg.inv(F).mT

        assert_close(piola(F), derivative(laws.energy, F), 1e-6)
        assert_close(laws.tangent(F), derivative(piola, F), 1e-5)


def test_a_fibre_term_starts_continuously_where_its_whole_argument_turns_positive():
    ansatz = neural.Neural(terms=("I4v+I4w",), fibres=(0.0,))
    law = build(ansatz, Shared(ansatz.first_layers(), np.ones(4), np.float64(1)), np.zeros((1, len(ansatz.names))))[0]
    # With equal weights the argument is (x^2 + y^2) / 2 - 1, though v is stretched throughout.
    edge = np.sqrt(2 - 1.2**2)
    slack, taut, tauter = (diagonal(1.2, edge + offset) for offset in (-1e-6, 1e-6, 2e-6))
    assert law.energy(slack) == 0
    assert not law.stress(slack).any()
    assert 0 < law.stress(taut)[0, 0] < 1e-5
    np.testing.assert_allclose(law.tangent(taut), law.tangent(tauter), atol=1e-4)


def test_table_is_scipys_b_spline():
    coefficients = np.sort(np.random.default_rng(0).uniform(0, 1, 12))
    spline, x = BSpline(np.arange(-2, 13) / 10, coefficients, 2), np.linspace(0, 1, 47)
    table = np.append(coefficients, 1.0)[None]
    np.testing.assert_allclose(SHAPES["table"].slopes(x, table), [spline(x), spline(x, 1)], atol=1e-12)
    np.testing.assert_allclose(SHAPES["table"].energy(x, table), [spline.integrate(0, end) for end in x], atol=1e-13)


def test_flow_converges_to_the_ode_at_second_order(monkeypatch):
    slope, centre, weight = np.array([1.0, 1.3]), np.array([-0.3, -1.8]), np.array([0.5, -0.4])

    def speed(_, u):
        return 0.4 * u + weight @ (np.tanh(slope[:, None] * (u - centre[:, None])) + np.tanh(slope * centre)[:, None])

    start = np.log((np.arange(neural.INTERVALS + 1) + 0.5) / neural.INTERVALS)
    exact, errors = solve_ivp(speed, (0, 1), start, rtol=1e-11, atol=1e-12).y[:, -1], []
    for steps in (8, 16):
        monkeypatch.setattr(neural, "STEPS", steps)
        with precise():
            rise = neural._flow(np.array([slope, centre])[None, ..., None], np.array([[0.4]]), weight[:, None, None])
        errors.append(np.abs(np.log(np.asarray(rise)[0]) - exact).max())
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.15)


def test_classical_laws_match_their_closed_forms():
    stretch = np.array([0.8, 1.1, 1.3])
    F, strain, arm = (
        diagonal(stretch, stretch**-0.5),
        stretch**2 + 2 / stretch - 3,
        2 * (stretch**2 - 1 / stretch),
    )
    fibre = np.maximum(0.1 * strain + 0.7 * (stretch**2 - 1), 0)
    fibre_slope = 3 * fibre * np.exp(2 * fibre**2)
    cases = [
        (classical.neo_hookean(3), 1.5 * arm),
        (classical.mooney_rivlin(1, 2), arm * (1 + 2 / stretch)),
        (classical.yeoh(1, 2, 3), arm * (1 + 4 * strain + 9 * strain**2)),
        (classical.may_newman(1, 2, 3), arm * (1 + 2 * np.exp(3 * strain))),
        (
            classical.holzapfel_gasser_ogden(1, 3, 2, 0.1),
            arm * (1 + 0.1 * fibre_slope) + 1.4 * fibre_slope * stretch**2,
        ),
    ]
    for law, expected in cases:
        stress = law.stress(F)
        np.testing.assert_allclose(stress[:, 0, 0] - stress[:, 2, 2], expected, rtol=1e-12)
        np.testing.assert_allclose(law.scaled(1000).stress(F), 1000 * stress, rtol=1e-12)


def test_every_law_meets_every_deformation_across_tiles():
    mu, stretch = np.arange(1.0, 8), np.linspace(1, 2, 20_000).reshape(2, -1)
    energy = classical.neo_hookean(mu).energy(diagonal(stretch, 1.0))
    np.testing.assert_allclose(energy, mu[:, None, None] / 2 * (stretch - 1 / stretch) ** 2, atol=1e-12)


@pytest.mark.parametrize(
    ("F", "message"), [(np.eye(2), "shape"), (-np.eye(3), "det F"), (np.full((3, 3), np.nan), "finite")]
)
def test_impossible_deformations_are_refused(F, message):
    with pytest.raises(InputError, match=message):
        classical.neo_hookean(1).stress(F)


def test_the_typical_law_fits_biaxial_tests_alike_and_prefers_no_shear(skin):
    centre, typical = skin.laws(skin.generator.means)[0], skin.typical()
    biaxial = diagonal(np.array([1.25, 1.05, 0.9]), np.array([1.1, 1.3, 1.2]))
    normal = [np.einsum("nii->ni", law.stress(biaxial)) for law in (centre, typical)]
    np.testing.assert_allclose(*normal, rtol=1e-10)
    shear = np.eye(3) + np.multiply.outer([0.3, -0.3], np.outer([1, 0, 0], [0, 1, 0]))
    lopsided = [abs(law.stress(shear)[:, 0, 1].sum() / law.stress(shear)[0, 0, 1]) for law in (centre, typical)]
    assert lopsided[0] > 0.05
    assert lopsided[1] < 1e-12
