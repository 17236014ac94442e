"""`fit`: from tests to a population."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd

from elastin.measurements.readings import Readings, average, largest
from elastin.measurements.tidy import TestsLike, as_tests
from elastin.mechanics.modes import TestedRange
from elastin.mechanics.readings import Sheets, own_readings
from elastin.population import findings, spread
from elastin.population.ansatz import build
from elastin.population.descent import Fit
from elastin.population.descriptors import Dependence, Design, regress
from elastin.population.form import Form
from elastin.population.forward import linearise
from elastin.population.generator import Generator, matrix_power
from elastin.population.joint import fit_pieces, fit_specimens
from elastin.population.observations import usable
from elastin.population.population import Population, Provenance
from elastin.population.residuals import learn_misfit, point_noise
from elastin.population.symmetry import choose, hides_sign, several_directions
from elastin.support import Array, random

MOST_RAW_READINGS = 300_000
"""Errors and noise are read from an even sample of the points when there are more."""


def fit(
    tests: TestsLike,
    *,
    seed: int = 0,
    law: str = "neural",
    symmetry: str = "auto",
    terms: Sequence[str] | None = None,
    fibres: Sequence[float] | float = (),
    prestretch: bool = False,
    by: Sequence[str] | str = (),
) -> Population:
    """Learns the population of laws that the tested specimens came from.

    law         "neural", or a classical one such as "yeoh" or "holzapfel-gasser-ogden"
    symmetry    "isotropic", "transverse" (one family of fibres), "anisotropic" (two), or "auto"
    terms       instead of a symmetry, any of Eq. 1's terms, such as ["I1", "I4v", "I1+I4w"]
    fibres      one or two known fibre directions, in degrees from x towards y
    prestretch  also fit the stretch at which each specimen was mounted
    by          descriptors that the population depends on, such as ["age", "region"]
    """
    rng = random(seed)
    form = Form(law=law, symmetry=symmetry, terms=terms, fibres=np.atleast_1d(fibres).tolist(), prestretch=prestretch)
    tests = as_tests(tests)
    design = Design.of(tests.specimens, [by] if isinstance(by, str) else by)
    raw = usable(tests.readings, prestretch)
    readings = raw.thinned()
    ansatz, basis = choose(form, readings)
    mirrored = ansatz.angle_index is not None and hides_sign(readings)
    identifiable = bool(several_directions(readings, readings.specimen).any())
    in_pieces = ansatz.families and not identifiable and several_directions(readings, 0 * readings.specimen).any()
    fitted = fit_pieces(ansatz, readings, mirrored) if in_pieces else fit_specimens(ansatz, readings, mirrored)
    laws = build(ansatz, fitted.shared, fitted.own)

    extremes = raw.take(np.abs(raw.position) == largest(np.abs(raw.position), raw.trace)[raw.trace])
    peak, points = raw.peak, float(np.median(np.bincount(raw.trace)))
    if len(raw) > MOST_RAW_READINGS:
        stride = np.maximum(np.bincount(raw.specimen) * len(peak) // MOST_RAW_READINGS, 1)
        raw = raw.take(np.arange(len(raw)) % stride[raw.specimen] == 0)
    raw_predicted = own_readings(laws, raw.loading, raw.specimen)
    error = average(np.abs(raw_predicted - raw.stress), raw.specimen) / peak
    predicted, jacobian = _linearised(fitted, readings)
    metric = spread.stress_metric(readings, predicted, jacobian)
    misfit = replace(point_noise(raw, raw_predicted), points=points)

    subject = pd.factorize(tests.specimens["subject"], sort=True)[0]
    mirror = ansatz.angle_index if mirrored else None
    steps, gain = 0, 0.0
    if len(subject) == 1:
        misfit = learn_misfit(misfit, readings, predicted, jacobian, 0 * fitted.own, ansatz.prior_covariance())
        root = matrix_power(spread.one_fit(fitted, readings, predicted, jacobian, misfit, rng), 0.5)
        dependence = Dependence(design, fitted.own, np.zeros((1, 1)))
        generator = Generator(fitted.own, np.zeros(0), root, np.zeros(1), 0.0, mirror=mirror)
    else:
        X = design.matrix(tests.specimens)
        regression = regress(X, fitted.own, subject, metric)
        offsets = fitted.own - X @ regression.effects
        cloud = spread.shrunk(offsets, regression.variance, metric, fitted)
        misfit = learn_misfit(misfit, readings, predicted, jacobian, offsets, cloud.covariance)
        root, shift = matrix_power(cloud.covariance, 0.5), np.zeros(len(fitted.mean))
        generator = Generator(
            shift[None], np.zeros(0), root, np.zeros(1), (2 * regression.freedom) ** -0.5, mirror=mirror
        )
        if subject.max() + 1 >= spread.FEWEST_FOR_SCORE:
            generator, steps, gain = spread.with_score(generator, cloud, subject, rng)
        effects = regression.effects + np.eye(X.shape[1], 1) * generator.means
        dependence = Dependence(design, effects, regression.uncertainty)
        generator = dependence.centred(generator, tests.specimens)

    notes = [
        *findings.about_sample(len(subject), subject.max() + 1),
        *tests.cuts,
        *findings.about_groups(tests.specimens, design),
        *findings.about_symmetry(ansatz.families, basis, identifiable, mirrored),
        *findings.about_fit(tests.specimens.index.to_numpy(), error, readings, predicted, fitted.last_gain),
    ]
    reached = Readings.concatenate([readings, extremes])
    from_rest = reached.loading.gradient @ laws.mounting()[reached.specimen]
    return Population(
        ansatz=ansatz,
        shared=fitted.shared,
        generator=generator,
        dependence=dependence,
        misfit=misfit,
        specimens=tests.specimens,
        own=fitted.own,
        errors=error,
        unit=tests.unit,
        reference=tests.reference,
        tested=TestedRange.of(from_rest, reached.specimen, tests.protocols),
        notes=tuple(notes),
        provenance=Provenance(version("elastin"), seed, tests.hash, basis, steps, gain),
    )


def _linearised(fitted: Fit, readings: Readings) -> tuple[Array, Array]:
    sheets = Sheets(readings.loading, readings.specimen)
    predicted, jacobian = linearise(fitted.ansatz, fitted.shared, fitted.own, sheets)
    return sheets.gather(predicted), sheets.gather(jacobian[..., : len(fitted.mean)])
