"""The cell model as a simulator to calibrate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elastin.calibration.processes import check_timeout, in_own_process
from elastin.calibration.simulators import Case
from elastin.cells.arguments import coefficients
from elastin.cells.packing import repack
from elastin.cells.sample import Sample
from elastin.cells.uniaxial import stretch
from elastin.support import Array, unknown

THETA = tuple(f"theta{k}" for k in range(1, 7))


@dataclass(frozen=True, eq=False)
class CellModel:
    """A sample's nominal stress in MPa against strain, for the parameters theta1 to theta6.

    Those that are not calibrated keep their values in `theta`. A repeat stretches a new packing like the sample.
    With a `timeout` in seconds, each run has a process of its own, whose start counts too.
    """

    sample: Sample
    theta: Sequence[float] = (0.0,) * len(THETA)
    timeout: float | None = None

    def __post_init__(self) -> None:
        check_timeout(self.timeout)

    def identity(self, names: Sequence[str], x: Array) -> list[str | bytes]:
        for name in names:
            if name not in THETA:
                raise unknown("parameter", name, THETA, "The cell model")
        sample, fixed = self.sample, coefficients(self.theta) if any(self.theta) else np.zeros(0)
        arrays = (sample.points, sample.radii, sample.grips, sample.bonds, sample.rest, fixed, x)
        return [array.tobytes() for array in arrays]

    def run(self, case: Case) -> tuple[Array, Array]:
        return self._stretch(case) if self.timeout is None else in_own_process(self._stretch, case, self.timeout)

    def _stretch(self, case: Case) -> tuple[Array, Array]:
        theta = [case.values.get(name, value) for name, value in zip(THETA, self.theta, strict=True)]
        sample = repack(self.sample, seed=case.seed, threads=1) if case.repeat else self.sample
        return case.x, stretch(sample, theta, case.x, threads=1).stress
