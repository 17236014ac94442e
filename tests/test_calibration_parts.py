"""The design, the surrogate and its sensitivity, against closed forms and independent programs."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from elastin import InputError, Observations, Prior
from elastin.calibration.design import latin_hypercube
from elastin.calibration.gaussian_process import Process, marginal_cost
from elastin.calibration.kernels import KERNELS
from elastin.calibration.observations import Target
from elastin.calibration.printed import parse_curve
from elastin.calibration.priors import Priors
from elastin.calibration.result import pressed_bounds
from elastin.calibration.runs import on_grid
from elastin.calibration.sensitivity import Sobol
from elastin.calibration.simulators import RunError
from elastin.calibration.surrogate import Surrogate
from elastin.calibration.validation import Validation, compare_kernels

T = np.linspace(0, 2, 12)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def waves(points):
    return np.exp(0.3 * points[:, :1] * T) * np.cos(0.5 * points[:, 1:] + T)


def test_a_hypercube_that_doubles_is_one_again_and_any_extension_takes_new_strata(rng):
    first = latin_hypercube(10, np.empty((0, 3)), rng)
    doubled = np.vstack([first, latin_hypercube(10, first, rng)])
    assert (np.arange(20) == np.sort((doubled * 20).astype(int), axis=0).T).all()
    for old, new in zip((first * 17).astype(int).T, (latin_hypercube(7, first, rng) * 17).astype(int).T, strict=True):
        assert len(set(new) - set(old)) == 7


def test_priors_are_scipys(rng):
    expected = {
        Prior("uniform", 1, 3): stats.uniform(1, 2),
        Prior("loguniform", 0.1, 50): stats.loguniform(0.1, 50),
        Prior("normal", -1, 2): stats.norm(-1, 2),
        Prior("lognormal", 1, 0.5): stats.lognorm(0.5, scale=np.e),
    }
    priors, normals = Priors({prior.kind: prior for prior in expected}), rng.standard_normal((20, 4))
    values = priors.values(priors.from_normals(normals))
    for k, distribution in enumerate(expected.values()):
        assert distribution.cdf(values[:, k]) == pytest.approx(stats.norm.cdf(normals[:, k]))
    assert priors.coordinates(values) == pytest.approx(priors.from_normals(normals))


@pytest.mark.parametrize(("kernel", "nu"), [("matern52", 2.5), ("matern32", 1.5), ("squared-exponential", np.inf)])
def test_a_process_is_scikit_learns_with_a_vague_trend(kernel, nu, rng):
    points, new, logs = rng.normal(size=(25, 2)), rng.normal(size=(6, 2)), np.log([0.8, 2.0, 0.01])
    values = waves(points)[:, -1]
    ours = Process.given(kernel, points, values, logs)
    vague = kernels.Matern([0.8, 2.0], nu=nu) + 1e6 * kernels.DotProduct(1)
    theirs = GaussianProcessRegressor(vague, alpha=0.01, optimizer=None)
    assert ours.covariance(new) / ours.variance == pytest.approx(
        theirs.fit(points, values).predict(new, return_cov=True)[1], abs=1e-5
    )
    assert ours.variances(new) == pytest.approx(np.diag(ours.covariance(new)))
    assert ours.left_out()[0][0] == pytest.approx(
        values[0] - theirs.fit(points[1:], values[1:]).predict(points[:1])[0], abs=1e-5
    )
    slope = approx_fprime(logs, lambda at: marginal_cost(at, kernel, points, values)[0], 1e-7)
    assert marginal_cost(logs, kernel, points, values)[1] == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_cross_validation_tells_the_error_on_new_runs(rng):
    points, new = rng.uniform(-1.7, 1.7, (2, 48, 2))
    surrogate = Surrogate.fit(points, waves(points))
    fresh = Validation(waves(new), surrogate.predict(new), surrogate.deviation(new))
    folds = Validation.by_folds(surrogate, points, waves(points), rng)
    assert fresh.by_point["r2"].min() > 0.999
    assert fresh.pooled["coverage"] > 0.9
    assert 0.3 < folds.pooled["rmse"] / fresh.pooled["rmse"] < 5
    scores = compare_kernels(points, waves(points))
    assert list(scores.sort_values().index) == ["squared-exponential", "matern52", "matern32"]
    assert set(scores.index) == set(KERNELS)


def test_replicates_give_the_run_to_run_covariance(rng):
    points, shape = np.tile(rng.uniform(-1.7, 1.7, (25, 2)), (4, 1)), 0.05 * (1 + T)
    surrogate = Surrogate.fit(points, waves(points) + rng.normal(size=(100, 1)) * shape)
    variability = surrogate.errors(points)[1]
    assert np.sqrt(np.diag(variability)) == pytest.approx(shape, rel=0.3)
    assert variability[0, -1] / np.sqrt(variability[0, 0] * variability[-1, -1]) > 0.6


def test_sobol_indices_of_ishigamis_function(rng):
    priors = Priors(dict.fromkeys("abc", Prior("uniform", -np.pi, np.pi)))
    points = priors.from_normals(stats.norm.ppf(latin_hypercube(500, np.empty((0, 3)), rng)))
    a, b, c = priors.values(points).T
    surrogate = Surrogate.fit(points, (np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2)[:, None])
    indices = Sobol.of(surrogate, priors, rng).overall
    assert indices["first_order"] == pytest.approx([0.314, 0.442, 0], abs=0.03)
    assert indices["total"] == pytest.approx([0.558, 0.442, 0.244], abs=0.03)


def test_only_points_that_add_nothing_are_dropped(rng):
    x = np.linspace(0, 2, 200)
    assert len(Observations(x, np.exp(x), 0.02).thinned()) == 15
    assert 15 < len(Observations(x, np.sin(12 * x), 0.02).thinned()) < 60
    for noise in (0.02, None):
        assert len(Observations(x, np.exp(x) + rng.normal(0, 0.02, 200), noise).thinned()) == 200
    with pytest.raises(InputError, match="count once"):
        Target([Observations(x, x), Observations(x[::-1], x[::-1])])


def test_pressing_is_told_from_lying_near_a_bound(rng):
    priors = Priors(dict.fromkeys(["piled", "near", "flat"], Prior("uniform", 0, 1)))
    values = np.column_stack([1 - rng.exponential(0.1, 4000), rng.normal(0.03, 0.005, 4000), rng.random(4000)])
    assert pressed_bounds(priors, priors.coordinates(values)) == ["the upper bound of piled (1)"]


@pytest.mark.parametrize(
    "text",
    [
        "t,y\n0,1\n1,3\n2 steps done",
        "log line\ny [m];z;t [s]\n1;9;0\n3;9;1\ndone\n",
        "0 1\n1 0.3D1\n",
        "# t,y\n0,1\n# half\n1,3",
    ],
)
def test_printed_tables_are_read(text):
    assert on_grid(*parse_curve(text, ("t", "y")), np.array([0, 1])) == pytest.approx([1, 3])


@pytest.mark.parametrize("text", ["", "t,y\n", "t,y\n0,1\n0.4,2\n", "t,y\n0,1\n1,", "t,y\n0,1\n1", "0,1\n1,2\n1,3"])
def test_half_a_table_is_a_failure(text):
    with pytest.raises(RunError, match="incomplete"):
        on_grid(*parse_curve(text, ("t", "y")), np.array([0, 1]))


@pytest.mark.parametrize("header", ["t [ms],y [MPa]", "t,velocity"])
def test_other_columns_or_units_are_a_failure(header):
    with pytest.raises(RunError, match="incomplete"):
        parse_curve(f"{header}\n0,1\n1,3\n", ("t [s]", "y [MPa]"))
