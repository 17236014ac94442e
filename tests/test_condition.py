from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

import elastin
from elastin import InputError, read_tests
from elastin.mechanics.loading import diagonal
from elastin.mechanics.readings import all_readings
from elastin.population.posterior_map import largest_gap
from elastin.studies.synthetic import biaxial_table, skewed_laws

STATES = diagonal(np.array([1.08, 1.2, 1.1]), np.array([1.08, 1.2, 1.22]))
NEW = skewed_laws(1, np.random.default_rng(7))


def log_stress(laws):
    stress = laws.stress(STATES)
    return np.log(stress[..., 0, 0] - stress[..., 2, 2])


def drawn(population):
    return log_stress(population.sample(2000))


@pytest.fixture(scope="module")
def new():
    return read_tests(biaxial_table(NEW, np.random.default_rng(0), noise=0.02, points=10))


def test_more_data_narrow_the_population_around_the_truth(isotropic, new):
    three = read_tests(new.select(protocols="equibiaxial").table.iloc[[3, 6, 9]])
    spreads = [drawn(isotropic).std(0)]
    for tests in (three, new):
        posterior = isotropic.condition(tests)
        values = drawn(posterior)
        assert (np.abs(values.mean(0) - log_stress(NEW)[0]) < 3 * values.std(0)).all()
        assert posterior.evidence.sampler.effective_draws >= 1000
        assert not posterior.evidence.outside
        spreads.append(values.std(0))
    assert (spreads[1] < spreads[0] / 5).all()
    assert (spreads[2] < spreads[1]).all()


def test_two_tests_in_turn_agree_with_both_even_through_a_file(isotropic, new, tmp_path):
    isotropic.condition(new.select(protocols="off-x")).save(tmp_path / "first")
    first = elastin.load(tmp_path / "first")
    in_turn = first.condition(new.select(protocols="equibiaxial"), seed=1)
    assert (
        largest_gap(drawn(in_turn), drawn(isotropic.condition(new.select(protocols=["off-x", "equibiaxial"])))) < 0.12
    )
    with pytest.raises(InputError, match="already conditioned"):
        first.condition(new)


def test_resampling_a_curve_does_not_shrink_the_posterior(isotropic):
    sparse, dense = (
        isotropic.condition(
            read_tests(biaxial_table(NEW, np.random.default_rng(0), points=n, protocols=["equibiaxial"]))
        )
        for n in (10, 100)
    )
    np.testing.assert_allclose(drawn(dense).std(0), drawn(sparse).std(0), rtol=0.2)


def test_clean_data_are_followed_under_a_prior_from_two_specimens():
    rng = np.random.default_rng(1)
    population = elastin.fit(read_tests(biaxial_table(skewed_laws(2, rng), rng)), symmetry="isotropic")
    law = skewed_laws(1, rng)
    posterior = population.condition(read_tests(biaxial_table(law, rng)))
    np.testing.assert_allclose(np.median(drawn(posterior), 0), log_stress(law)[0], atol=0.02)


def test_conditioning_on_parameters_matches_the_gaussian_closed_form(isotropic):
    prior = replace(isotropic.generator, width_error=0.0, mean_errors=np.zeros(1))
    posterior = replace(isotropic, generator=prior).condition(parameters="synthetic-03", spread=0.5)
    between = prior.root @ prior.root.T
    gain = between @ np.linalg.inv(between + np.diag(0.25 * np.diag(between)))
    deviation, samples = np.sqrt(np.diag(between - gain @ between)), posterior.sample_parameters(20_000)
    assert (
        np.abs(samples.mean(0) - prior.means[0] - gain @ (isotropic.own[2] - prior.means[0])) < 0.12 * deviation
    ).all()
    np.testing.assert_allclose(samples.std(0), deviation, rtol=0.08)


def test_any_function_of_a_law_can_be_observed_and_both_peaks_survive(isotropic, tmp_path):
    prior = log_stress(isotropic.sample(40_000))[:, 1]
    centre = float(np.median(prior))

    def distance_squared(law):
        stress = law.stress(STATES[1])
        return (jnp.log(stress[0, 0] - stress[2, 2]) - centre) ** 2

    posterior = isotropic.condition(function=distance_squared, observed=0.36, noise=0.1)
    weights = np.exp(-((((prior - centre) ** 2 - 0.36) / 0.1) ** 2) / 2)
    exact = np.random.default_rng(0).choice(prior, 4000, p=weights / weights.sum())
    assert largest_gap(drawn(posterior)[:, 1:2], exact[:, None]) < 0.1
    assert (np.abs(drawn(posterior)[:, 1] - centre) < 0.2).mean() < 0.08
    posterior.save(tmp_path / "model")
    np.testing.assert_array_equal(drawn(elastin.load(tmp_path / "model")), drawn(posterior))
    with pytest.raises(InputError, match=r"jax\.numpy"):
        isotropic.condition(function=lambda law: np.log(law.energy(STATES[0])), observed=0, noise=1)


def test_bands_follow_a_posterior_on_a_curved_ridge(skin):
    def observed(law):
        stress = law.stress(STATES[1])
        return jnp.log(stress[0, 0] - stress[2, 2])

    prior = log_stress(skin.sample(40_000))[:, 1]
    centre, noise = float(np.median(prior)), float(prior.std() / 5)
    weights = np.exp(-(((prior - centre) / noise) ** 2) / 2)
    exact = np.quantile(prior, [0.05, 0.95], weights=weights, method="inverted_cdf")
    posterior = skin.condition(function=observed, observed=centre, noise=noise)
    band = np.quantile(drawn(posterior)[:, 1], [0.05, 0.95])
    # Without its bend, the map's band is twice as wide.
    assert np.ptp(band) == pytest.approx(np.ptp(exact), rel=0.15)
    assert posterior.evidence.widening == pytest.approx(1, abs=0.15)
    assert "40 % wider" in replace(posterior.evidence, widening=1.4).notes[-1]


def test_the_whole_chain_is_calibrated_on_its_own_draws(isotropic_table):
    population = elastin.fit(read_tests(isotropic_table), law="may-newman")
    population = replace(population, misfit=replace(population.misfit, size=0.08))
    rng, ranks = np.random.default_rng(0), []
    design = read_tests(biaxial_table(NEW, rng, points=4, protocols=["equibiaxial"]))
    readings = design.cells().readings
    for law in population.sample(24, seed=1):
        stress = population.misfit.perturb(all_readings(law[None], readings.loading), readings, rng).reshape(2, -1)
        table = design.table.assign(
            **{column.heading: values for column, values in zip(design.columns, stress, strict=True)}
        )
        ranks.append((drawn(population.condition(read_tests(table))) < log_stress(law)).mean(0))
    assert kstest(ranks, "uniform").pvalue.min() > 0.01


def test_a_mouse_can_be_conditioned_on_all_its_tests(shared):
    # Its fibre angle has a peak on each axis, and the posterior is a thin ridge: the hardest map seen in real data.
    folder = shared / "data/murine-skin"
    tests = read_tests(folder / "murine_skin.csv", specimens=folder / "specimens.csv", subject="mouse")
    subjects = tests.specimens["subject"]
    population = elastin.fit(tests.select(subjects.index[subjects != subjects.iloc[0]]))
    assert population.condition(tests.select(subjects.index[0])).evidence.map_gap <= 0.15


def test_shear_settles_the_sign_of_the_angle(skin):
    law = elastin.classical.holzapfel_gasser_ogden(0.006, 0.05, 6, 0.2, -25)[None]
    table = pd.DataFrame({"protocol": "simple-shear", "shear": [-0.4, -0.2, 0.2, 0.4], "cauchy_xy [MPa]": np.nan})
    table["cauchy_xy [MPa]"] = all_readings(law, read_tests(table).cells().readings.loading)[0]
    posterior = skin.condition(read_tests(table))
    assert (skin.traits(posterior.sample(300))["fibre_angle"] < 0).mean() > 0.95


def test_command_reports_a_specimen_far_outside(command, isotropic, browse):
    isotropic.save("model.elastin")
    table = biaxial_table(NEW.scaled(30_000), np.random.default_rng(0), points=5, unit="kPa")
    table.to_csv("new.csv", index=False)
    assert "far outside" in command("condition", "model.elastin", "new.csv", "-o", "new.elastin").stdout
    assert "far outside" in browse("new.html").inner_text(".notes")
    assert elastin.load("new.elastin").evidence.outside


def test_command_reaches_the_effective_draws_asked_for(command, isotropic, new):
    isotropic.save("model.elastin")
    new.table.to_csv("new.csv", index=False)
    command("condition", "model.elastin", "new.csv", "--effective-draws", "4000", "-o", "new.elastin")
    assert elastin.load("new.elastin").evidence.sampler.effective_draws >= 4000


def test_bad_conditioning_is_refused(isotropic, isotropic_table, new):
    with pytest.raises(InputError, match=r"holds 20 specimens.*--specimen"):
        isotropic.condition(read_tests(isotropic_table))
    with pytest.raises(InputError, match="reference state 'preload'"):
        replace(isotropic, reference="unloaded").condition(read_tests(new.table, reference="preload"))
    with pytest.raises(InputError, match="nothing to condition on"):
        isotropic.condition()
