import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp

from elastin import fit, load, read_tests
from elastin.mechanics.loading import diagonal
from elastin.population import arrays, score, training
from elastin.population.scores import energy_distance
from elastin.studies.synthetic import biaxial_table, skewed_laws, two_peaked_laws

STRETCHES = np.array([1.05, 1.1, 1.15, 1.2, 1.25])


def log_stress(laws):
    stress = laws.stress(diagonal(STRETCHES, STRETCHES))
    return np.log(stress[..., 0, 0] - stress[..., 2, 2])


@pytest.fixture(scope="module", params=[skewed_laws, two_peaked_laws])
def learned(request):
    rng = np.random.default_rng(0)
    sample = request.param(500, rng)
    population = fit(read_tests(biaxial_table(sample, rng, points=10, noise=0.02)), symmetry="isotropic")
    return request.param, sample, population


def test_draws_are_about_as_close_to_the_truth_as_the_training_sample(learned):
    source, sample, population = learned
    truth, sample = log_stress(source(4000, np.random.default_rng(1))), log_stress(sample)
    # One sample's distance is noisy, so compare with its expectation.
    expected = cdist(truth[:2000], truth[2000:]).mean() * (1 / len(sample) + 1 / len(truth))
    assert energy_distance(log_stress(population.sample(8000)), truth) < energy_distance(sample, truth) + expected
    gaussian = np.random.default_rng(2).multivariate_normal(sample.mean(0), np.cov(sample.T), 2000)
    assert source is skewed_laws or energy_distance(gaussian, truth) > 10 * expected


@pytest.mark.parametrize("noise", [0.0, 0.02])
def test_bands_cover_nine_in_ten_new_specimens(learned, noise):
    source, _, population = learned
    rng = np.random.default_rng(3)
    new = biaxial_table(source(2000, rng), rng, points=4, noise=noise).query("stretch_x > 1")
    rows = read_tests(new[:9])
    drawn = population.predict(rows, 3000, noise=bool(noise))["cauchy_xx [MPa]"].to_numpy().reshape(-1, 9)
    low, high = np.quantile(drawn, [0.05, 0.95], axis=0)
    seen = new["cauchy_xx [MPa]"].to_numpy().reshape(-1, 9)
    assert 0.87 <= ((low <= seen) & (seen <= high)).mean() <= 0.93


def test_draws_are_new_laws(learned):
    source, _, population = learned
    fitted = log_stress(population.fitted())
    drawn, fresh = (
        cdist(log_stress(laws), fitted).min(1)
        for laws in (population.sample(1000), source(1000, np.random.default_rng(4)))
    )
    assert np.median(drawn) > 0.8 * np.median(fresh)


def test_the_reverse_sde_and_the_map_give_one_distribution(learned, tmp_path):
    learned[2].save(tmp_path / "model")
    population = load(tmp_path / "model")
    assert population.generator.network is not None
    mapped, diffused = (log_stress(population.sample(3000, seed=k, method=m)) for k, m in enumerate(["flow", "sde"]))
    assert ks_2samp(mapped, diffused).statistic.max() < 0.05


def test_the_map_converges_at_least_at_second_order(learned):
    generator = learned[2].generator
    noise = np.random.default_rng(0).standard_normal((200, generator.size))
    coarse, fine, exact = (score.by_flow(generator.network, noise, steps) for steps in (12, 24, 100))
    assert np.log2(np.abs(coarse - exact).mean() / np.abs(fine - exact).mean()) > 1.8


def test_gaussian_data_leave_the_residual_at_zero():
    rng = np.random.default_rng(0)
    trained = training.train(rng.standard_normal((100, 8)), np.zeros((8, 8)), np.eye(8), np.arange(100), rng)
    assert trained.network is None


def test_the_hold_out_keeps_subjects_whole():
    subject = np.random.default_rng(0).integers(0, 50, 300)
    held = training.held_out(subject, np.arange(300.0), np.random.default_rng(1))
    assert len(set(subject[held])) == 10
    assert not set(subject[held]) & set(subject[~held])


def test_short_and_long_batches_give_the_same_laws(learned):
    short, long = (learned[2].sample(count)[:50].terms[0] for count in (50, arrays.MOST_IN_NUMPY + 1))
    np.testing.assert_allclose(short.coefficients, long.coefficients, rtol=1e-4)
    np.testing.assert_allclose(short.weights, long.weights, rtol=1e-4)
