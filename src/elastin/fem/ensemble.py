"""The members of an ensemble, as a task for `runs`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from elastin.fem.body import Body
from elastin.fem.model import Model
from elastin.fem.path import Baseline, Solution, follow
from elastin.fem.problem import Problem
from elastin.mechanics.laws import Laws
from elastin.mechanics.modes import TestedRange
from elastin.meshes.factorisation import one_core
from elastin.support import Array

FIELDS = ("displacement", "max_principal_stress", "max_principal_stretch")
"""What each member's result holds at every node, or for every element."""


@dataclass(frozen=True, eq=False)
class Members:
    """From a member's number to its result. It pickles, and sets itself up again wherever it lands.

    laws      from a member's number to its laws for each region
    typical   the laws of the baseline, whose `states` at the recorded loads every member starts from
    tested    each region's tested range, if it has one
    """

    problem: Problem
    laws: Callable[[int], Sequence[Laws]]
    typical: Sequence[Laws]
    states: Array
    tested: Sequence[TestedRange | None]

    @classmethod
    def around(
        cls,
        solved: Solution,
        typical: Sequence[Laws],
        laws: Callable[[int], Sequence[Laws]],
        tested: Sequence[TestedRange | None],
    ) -> Self:
        members = cls(solved.body.model.problem, laws, typical, np.array([s.state for s in solved.stations]), tested)
        members.__dict__["_baseline"] = Baseline(solved.body, solved.stations)
        return members

    @cached_property
    def _baseline(self) -> Baseline:
        body = Body(Model(self.problem), self.typical)
        stations = (body.balance(state, (k + 1) / len(self.states)) for k, state in enumerate(self.states))
        return Baseline(body, [station for station in stations if station is not None])

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __call__(self, member: int) -> dict[str, Array]:
        with one_core():
            solution = follow(Body(self._baseline.body.model, self.laws(member)), self._baseline)
            result = summary(solution, self.tested)
            # The baseline is stable, so only a member under much compression is worth a check of its own.
            if solution.converged and result["least_stress"] < -result["peak_stress"] / 2:
                result = result if (stable := solution.while_stable()).converged else summary(stable, self.tested)
            return result


def summary(solution: Solution, tested: Sequence[TestedRange | None]) -> dict[str, Array]:
    """Numbers, `curves` and `FIELDS`. A failed member has only the part of its curves that it reached."""
    result = {"converged": solution.converged, "load_reached": solution.reached, **solution.curves}
    if not solution.converged:
        return result
    model, elements = solution.body.model, solution.elements
    share, stress = model.volumes / model.volumes.sum(), elements["max_principal_stress"]
    strains = elements["strains"]
    outside = np.zeros((2, len(share)), bool)
    for region, covered in zip(model.problem.regions, tested, strict=True):
        if covered is not None:
            outside[:, region.elements] = covered.beyond(strains[region.elements])
    result |= {
        "peak_stress": stress.max(),
        "peak_element": stress.argmax(),
        "peak_at_support": model.supported[stress.argmax()],
        "least_stress": elements["min_principal_stress"].min(),
        "mean_stress": share @ stress,
        "beyond_tested": share @ outside[0],
        "untested_mode": share @ outside[1],
        "volume_change": np.abs(elements["volume_ratio"] - 1).max(),
        "factorisations": solution.factorisations,
    }
    if model.membranes.any():
        compressed = elements["min_principal_stress"] < -1e-3 * result["mean_stress"] - 1e-9 * solution.body.modulus
        area = (model.volumes / model.problem.thickness)[model.membranes]
        result["area_in_compression"] = np.average(compressed[model.membranes], weights=area)
    everywhere = (solution.displacement, stress, np.exp(strains[:, 0]), elements["stress"])
    return result | {
        name: values.astype(np.float32) for name, values in zip((*FIELDS, "stress"), everywhere, strict=True)
    }
