"""Descriptors, classical laws, prestretch and validation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import elastin
from elastin import InputError, classical, fit, read_tests
from elastin.population import validation
from elastin.population.comparison import compare_groups
from elastin.population.scores import specimen_scores
from elastin.studies import paper_population
from elastin.studies.synthetic import biaxial_table


def animals(count, each, rng):
    """A sheet in which age is an animal's and region a specimen's, and log stiffnesses that vary mostly by animal."""
    animal, names = np.repeat(np.arange(count), each), [f"synthetic-{k + 1:02}" for k in range(count * each)]
    age, region = np.where(animal % 2, "old", "young"), np.resize(["back", "belly"], len(animal))
    sheet = pd.DataFrame({"specimen": names, "subject": animal, "age": age, "region": region})
    return sheet, rng.normal(0, 0.2, count)[animal] + rng.normal(0, 0.07, len(animal))


def test_a_group_difference_is_recovered_and_drawn_from(command, browse):
    rng = np.random.default_rng(1)
    sheet, logs = animals(12, 2, rng)
    scale = np.exp(logs) * np.where(sheet["age"] == "old", 2, 1)
    table = biaxial_table(classical.may_newman(0.01 * scale, 0.02 * scale, 4), rng, points=8, noise=0.02)
    table.to_csv("tests.csv", index=False)
    sheet.to_csv("sheet.csv", index=False)
    command(
        "fit",
        "tests.csv",
        "--specimens",
        "sheet.csv",
        "--by",
        "age,region",
        "--symmetry",
        "isotropic",
        "-o",
        "m.elastin",
    )
    population = elastin.load("m.elastin")
    age, region = population.compare().itertuples()
    assert 1 < age.low < 2 < age.high
    assert (age.differs, region.differs) == (True, False)
    assert "old / young" in command("compare", "m.elastin").stdout
    assert "old / young" in browse("m.html").inner_text("#comparison .marked")

    old, young, both = (
        np.log(population.traits(p.sample(2000))["stiffness"])
        for p in (population.given(age="Old"), population.given(age="young"), population)
    )
    assert np.exp(old.mean() - young.mean()) == pytest.approx(age.ratio, rel=0.05)
    assert both.std() > 1.4 * old.std()
    error = command("predict", "m.elastin", "tests.csv", "--given", "age=middle", "-o", "p.csv", fails=True).stderr
    assert "unknown age 'middle'" in error
    assert "old, young" in error


def test_no_difference_is_claimed_where_animals_alone_differ():
    rng, claims, naive = np.random.default_rng(1), [], []
    for _ in range(200):
        sheet, logs = animals(8, 5, rng)
        traits = pd.DataFrame({"stiffness": np.exp(logs)})
        claims.append(compare_groups(traits, sheet, ["age"])["differs"].any())
        naive.append(compare_groups(traits, sheet.assign(subject=sheet["specimen"]), ["age"])["differs"].any())
    assert np.mean(claims) <= 0.08 < 0.25 < np.mean(naive)


def test_a_quantity_acts_as_a_slope():
    rng = np.random.default_rng(2)
    weeks = np.arange(10.0, 34)
    table = biaxial_table(classical.neo_hookean(np.exp(0.05 * weeks + rng.normal(0, 0.02, 24))), rng, points=4)
    population = fit(read_tests(table.assign(weeks=np.repeat(weeks, 12))), law="neo-hookean", by="weeks")
    assert population.compare()["ratio"].item() == pytest.approx(np.exp(0.05), rel=0.002)
    assert 2 * population.given(weeks=20).typical().terms[0].coefficients.item() == pytest.approx(np.e, rel=0.02)
    with pytest.raises(InputError, match="from 10 to 33"):
        population.given(weeks=80)


@pytest.mark.parametrize(
    ("law", "constants"),
    [
        ("mooney-rivlin", {"c10": 0.2, "c01": 0.1}),
        ("yeoh", {"c10": 0.2, "c20": 0.3, "c30": 0.5}),
        ("may-newman", {"mu": 0.02, "k1": 0.02, "k2": 5}),
        ("holzapfel-gasser-ogden", {"c10": 0.01, "k1": 0.08, "k2": 5, "kappa": 0.15, "angle": 25}),
    ],
)
def test_classical_constants_are_recovered(law, constants):
    laws = classical.CLASSICAL[law](**{name: np.array([1, 1.2]) * value for name, value in constants.items()})
    found = fit(read_tests(biaxial_table(laws, np.random.default_rng(0))), law=law).constants()
    np.testing.assert_allclose(found[list(constants)], np.outer([1, 1.2], list(constants.values())), rtol=0.03)


@pytest.mark.parametrize(("options", "tolerance"), [({"law": "may-newman"}, 0.005), ({"symmetry": "isotropic"}, 0.02)])
def test_a_known_prestretch_is_recovered(options, tolerance):
    rng = np.random.default_rng(0)
    prestretch = rng.uniform(1.03, 1.2, (6, 2))
    laws = replace(classical.may_newman(0.02, rng.uniform(0.01, 0.03, 6), 2), prestretch=prestretch)
    tests = read_tests(biaxial_table(laws, rng, stretch=1.15, noise=0.002))
    population = fit(tests, prestretch=True, **options)
    np.testing.assert_allclose(population.constants()[["prestretch_x", "prestretch_y"]], prestretch, atol=tolerance)
    np.testing.assert_allclose(population.predict(tests, fitted=True).iloc[:, 4:6], tests.table.iloc[:, 4:6], rtol=0.02)


def test_scores_match_the_gaussian_closed_form():
    table = pd.DataFrame({"protocol": "uniaxial", "stretch_x": [1.1], "cauchy_xx [Pa]": 2.0})
    scores = specimen_scores(read_tests(table).readings, np.random.default_rng(0).lognormal(np.log(2), 0.5, (4000, 1)))
    crps = 0.5 * (np.sqrt(2) - 1) / np.sqrt(np.pi)
    assert list(scores.loc[0, ["crps", "energy", "coverage"]]) == pytest.approx([crps, 2 * crps, 1], rel=0.05)


def test_no_fold_sees_what_it_is_scored_on(isotropic_table, monkeypatch):
    trained = []
    monkeypatch.setattr(validation, "fit", lambda tests, **options: trained.append(tests) or fit(tests, **options))
    tests = read_tests(isotropic_table.assign(litter=np.arange(len(isotropic_table)) // 150))
    scores = elastin.validate(tests, group="litter", comparators=False, law="may-newman").scores
    assert [sorted(set("0123") - set(part.specimens["litter"])) for part in trained[:4]] == [[k] for k in "0123"]
    assert [sorted(set(tests.protocols) - set(part.protocols)) for part in trained[4:]] == [
        [p] for p in tests.protocols
    ]
    assert scores.groupby("held_out")["specimen"].nunique().eq(20).all()
    with pytest.raises(InputError, match="2 groups by litter are too few"):
        elastin.validate(read_tests(tests.table[:300]), group="litter")
    with pytest.raises(InputError, match="unknown descriptor 'mouse'"):
        elastin.validate(tests, group="mouse")


def test_validate_says_when_a_simpler_model_does_as_well(command, isotropic_table, browse):
    isotropic_table.to_csv("tests.csv", index=False)
    result = command("validate", "tests.csv", "--symmetry", "isotropic", "--no-protocols", "-o", "out")
    assert "The classical law does as well as Elastin" in result.stdout
    assert browse("out/report.html").locator("#summary tbody tr").count() == 4
    assert 0.8 < pd.read_csv("out/report-figures/summary.csv")["coverage"][0] <= 1


def test_a_protocol_that_is_predicted_too_confidently_is_named():
    scores = pd.DataFrame(
        {"held_out": ["specimens", "protocol a", "protocol b"] * 8, "coverage": [0.9, 0.2, 0.9] * 8}
    ).assign(model="Elastin", group=np.arange(24) // 3, crps=0.1, energy=0.1)
    (verdict,) = validation.Validation(scores, "subject", 5, 0).verdicts
    assert "protocol a" in verdict
    assert "20%" in verdict


def test_the_papers_studies_run_at_a_small_size(tmp_path, isotropic_table):
    paper_population.synthetic(tmp_path / "synthetic", sizes=(5, 30))
    distances = pd.read_csv(tmp_path / "synthetic/report-figures/convergence.csv")
    assert 0 < distances["diffusion"][1] < distances["training sample"][1] + 0.03
    paper_population.skin(tmp_path / "skin", read_tests(isotropic_table[:300]), term_sets=(("I1", "I2"),))
    assert list(pd.read_csv(tmp_path / "skin/report-figures/figure-4.csv")["parameters per specimen"]) == [12, 12]
    assert (tmp_path / "skin/report-figures/figure-6-conditioned.svg").exists()
