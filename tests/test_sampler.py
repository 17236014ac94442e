import numpy as np
import pytest
from scipy.stats import chisquare

from elastin import ConvergenceError
from elastin.inference.charts import Scale
from elastin.inference.tempering import sample_posterior


def draws_of(log_likelihood, size, rng):
    return sample_posterior(log_likelihood, size, rng)[0].reshape(-1, size)


def test_a_linear_gaussian_posterior_matches_its_closed_form():
    rng = np.random.default_rng(0)
    A, y = rng.normal(size=(5, 30)) * [[0.1], [0.5], [1], [5], [20]], rng.normal(size=5) * 3
    covariance = np.linalg.inv(np.eye(30) + A.T @ A)
    draws = draws_of(lambda z: -((z @ A.T - y) ** 2).sum(1) / 2, 30, rng)
    white = np.linalg.solve(np.linalg.cholesky(covariance), (draws - covariance @ A.T @ y).T)
    assert np.abs(white.mean(1)).max() < 0.12
    assert np.abs(np.cov(white) - np.eye(30)).max() < 0.16


@pytest.mark.parametrize("noise", [0.002, 0.5])
def test_an_uncertain_scale_matches_quadrature(noise):
    seen, level = np.array([2.0, -3.0, 1.0]), np.linspace(-6, 6, 2001)
    variance = np.exp(1.4 * level) + noise**2
    weights = np.exp(-(level**2) / 2 - seen @ seen / (2 * variance)) / variance**1.5
    mean = np.average(level, weights=weights)

    def log_likelihood(z):
        return -(((np.exp(0.7 * z[:, -1:]) * z[:, :3] - seen) / noise) ** 2).sum(1) / 2

    draws = sample_posterior(log_likelihood, 12, np.random.default_rng(0), scale=Scale(11, 0.7))[0]
    assert draws[..., -1].mean() == pytest.approx(mean, abs=0.05)
    assert draws[..., -1].var() == pytest.approx(np.average((level - mean) ** 2, weights=weights), rel=0.12)
    assert draws[..., 3:-1].var() == pytest.approx(1, rel=0.05)


def test_distant_peaks_keep_their_weights():
    def log_likelihood(z):
        return np.logaddexp(-(((z[:, 0] - 1.5) / 0.02) ** 2) / 2, -(((z[:, 0] + 1) / 0.02) ** 2) / 2)

    draws = draws_of(log_likelihood, 4, np.random.default_rng(0))
    assert (draws[:, 0] > 0).mean() == pytest.approx(1 / (1 + np.exp((1.5**2 - 1) / 2)), abs=0.04)


@pytest.mark.parametrize(("overconfidence", "calibrated"), [(1, True), (4, False)])
def test_simulation_based_calibration(overconfidence, calibrated):
    rng, ranks = np.random.default_rng(1), []

    def model(z):
        return z[..., 0] + 0.5 * z[..., 1] ** 2 + np.sin(2 * z[..., 2])

    for _ in range(80):
        truth = rng.standard_normal(3)
        y = model(truth) + 0.3 * rng.standard_normal()
        draws = draws_of(lambda z, y=y: -overconfidence * ((model(z) - y) / 0.3) ** 2 / 2, 3, rng)
        ranks.append([*(draws < truth).mean(0), (model(draws) < model(truth)).mean()])
    counts = [np.histogram(column, 8, (0, 1))[0] for column in np.transpose(ranks)]
    assert (chisquare(counts, axis=1).pvalue.min() > 0.002) == calibrated


@pytest.mark.parametrize(
    "log_likelihood",
    [lambda z: np.full(len(z), np.nan), lambda z: -(((z**2).sum(1) - 2) ** 2) * 1e14],
)
def test_a_sampler_that_failed_raises(log_likelihood):
    with pytest.raises(ConvergenceError, match="sampler failed"):
        sample_posterior(log_likelihood, 2, np.random.default_rng(0), effective=10_000)


def test_more_particles_settle_the_weights_of_peaks_that_moves_cannot_cross():
    def two_needles(z):
        return np.logaddexp(*(-((z - centre) ** 2).sum(1) / (2 * 0.01**2) for centre in ([0.5, 0], [-1.5, 0])))

    draws, found = sample_posterior(two_needles, 2, np.random.default_rng(0), effective=1500)
    assert draws.shape[1] > 2048
    assert found.effective_draws >= 1500
    assert (draws[..., 0] < 0).mean() == pytest.approx(1 / (1 + np.e), abs=0.04)


def test_peaks_that_mean_the_same_need_not_mix():
    def two_needles(z):
        return -((np.abs(z) - [1, 0]) ** 2).sum(1) / (2 * 0.01**2)

    draws, _ = sample_posterior(two_needles, 2, np.random.default_rng(0), meaning=np.abs)
    assert draws.shape[1] == 2048
    assert (draws[..., 0].mean(), draws[..., 0].std()) == pytest.approx((1, 0.01), abs=0.002)
