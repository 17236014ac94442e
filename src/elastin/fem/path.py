"""Following the load from rest in automatic steps, or in the wake of a baseline's solution."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from elastin.fem.body import Balance, Body
from elastin.fem.model import Model
from elastin.fem.newton import Newton
from elastin.fem.problem import Problem
from elastin.mechanics.laws import Laws
from elastin.mechanics.loading import AXES
from elastin.meshes.factorisation import Factor
from elastin.support import Array, ConvergenceError

SMALLEST_STEP, MOST_ATTEMPTS = 1e-4, 60
FACTOR_ENTRIES = 2**26
"""Of the baseline's factors, in each worker: about 0.6 GB."""


@dataclass(frozen=True, eq=False)
class Solution:
    """Equilibria at the recorded shares of the load, as far as it was `reached`."""

    body: Body
    stations: list[Balance]
    reached: float
    factorisations: int
    buckles: bool = False

    @property
    def converged(self) -> bool:
        return len(self.stations) == self.body.model.problem.steps

    def checked(self, what: str = "The load") -> "Solution":
        if self.buckles:
            raise ConvergenceError(
                f"{what} could not be reached: the body buckles between {self.reached:.0%} and "
                f"{self.reached + 1 / self.body.model.problem.steps:.0%} of it. Lower the load, or bend the mesh "
                "a little and add solver steps, so that the body can give way to one side."
            )
        if not self.converged:
            raise ConvergenceError(
                f"{what} could not be reached: equilibrium was lost at {self.reached:.1%} of it. The body may pass a "
                "limit point, buckle or invert an element there. Lower the load, or refine the mesh where it distorts."
            )
        return self

    def while_stable(self) -> "Solution":
        """Without the last stations, if a solid would buckle away from them. It costs a factorisation.

        Membranes wrinkle first, which is reported by itself. A pressure with a free rim has no energy to test.
        """
        model, count = self.body.model, len(self.stations)
        while count and not model.membranes.any():
            values, skew = self.body.tangent(self.stations[count - 1].state, count / model.problem.steps)
            if skew is not None or (factor := model.pattern.factor(values)) is None or model.is_stable(factor):
                break
            count -= 1
        if count == len(self.stations):
            return self
        return replace(self, stations=self.stations[:count], reached=count / model.problem.steps, buckles=True)

    @property
    def displacement(self) -> Array:
        return self.body.model.displacement(self.stations[-1].state)

    @property
    def elements(self) -> dict[str, Array]:
        return self.body.results(self.stations[-1].state)

    @property
    def curves(self) -> dict[str, Array]:
        """At each station: the force that each prescribed displacement exerts, and the mean motion of loaded parts."""
        model, curves = self.body.model, {}
        for name, boundary in model.problem.boundaries.items():
            for k, axis in enumerate(AXES):
                values, unknowns = np.full(model.problem.steps, np.nan), 3 * boundary.nodes + k
                if axis in boundary.displacement:
                    values[: len(self.stations)] = [station.forces[unknowns].sum() for station in self.stations]
                    curves[f"reaction_{name}_{axis}"] = values
                elif boundary.loaded:
                    values[: len(self.stations)] = [station.state[unknowns].mean() for station in self.stations]
                    curves[f"displacement_{name}_{axis}"] = values
        return curves


@dataclass(eq=False)
class Baseline:
    """A solved body whose states and factors give similar bodies their start."""

    body: Body
    stations: list[Balance]
    _factors: dict[int, Factor | None] = field(default_factory=dict)

    def factor(self, station: int) -> Factor | None:
        """Where memory is short, later stations have none, for every member alike."""
        if station not in self._factors:
            first = self.factor(0) if station else None
            fits = not station or (first is not None and first.factor_nnz * (station + 1) <= FACTOR_ENTRIES)
            values = (
                self.body.tangent(self.stations[station].state, (station + 1) / len(self.stations))[0] if fits else None
            )
            self._factors[station] = (
                self.body.model.pattern.factor(values, bool(self.body.model.membranes.all())) if fits else None
            )
        return self._factors[station]


def solve(problem: Problem, laws: Laws | Sequence[Laws]) -> Solution:
    """The body's equilibrium under its whole load, for one batch of laws per region."""
    return follow(Body(Model(problem), [laws] if isinstance(laws, Laws) else laws)).checked()


def follow(body: Body, baseline: Baseline | None = None) -> Solution:
    model, newton, stations = body.model, Newton(body), list[Balance]()
    history = [(0.0, np.zeros(model.size))]
    for station in range(model.problem.steps):
        target = (station + 1) / model.problem.steps
        found = None if baseline is None else _from_baseline(newton, baseline, station, stations)
        if found is not None:
            history.append((target, found.state))
        elif (found := _step_to(newton, history, target)) is None:
            break
        stations.append(found)
        del history[:-2]
    return Solution(body, stations, history[-1][0], newton.factorisations)


def _from_baseline(newton: Newton, baseline: Baseline, station: int, stations: list[Balance]) -> Balance | None:
    body, load = newton.body, (station + 1) / len(baseline.stations)
    guide, pressures = baseline.stations[station], slice(body.model.displacements, None)
    state = guide.state.copy()
    if stations:
        state += (stations[-1].state - baseline.stations[station - 1].state) * (station + 1) / station
    ratio = body.modulus / baseline.body.modulus
    if stations:
        ratio = stations[-1].scale / baseline.stations[station - 1].scale if not body.model.loads.any else ratio
        state[pressures] = stations[-1].state[pressures] * guide.scale / baseline.stations[station - 1].scale
    elif not body.model.loads.any:
        state[pressures] *= ratio
    if (factor := baseline.factor(station)) is not None:
        stiffer = ratio * (body.local_moduli / baseline.body.local_moduli)
        moving = np.arange(len(stiffer)) < body.model.moving
        newton.factor, newton.scaling = factor, np.where(moving, 1 / np.sqrt(stiffer), np.sqrt(stiffer))
    return newton.solve(state, load)


def _step_to(newton: Newton, history: list[tuple[float, Array]], target: float) -> Balance | None:
    """Tries the whole way, and cuts the step whenever that fails."""
    model, step = newton.body.model, target - history[-1][0]
    for _ in range(MOST_ATTEMPTS):
        start, state = history[-1]
        load = target if start + 1.2 * step >= target else start + step
        if len(history) > 1:
            guess = state + (state - history[-2][1]) * (load - start) / (start - history[-2][0])
        else:
            guess = newton.predict(state, start, load * np.nan_to_num(model.prescribed))
        if (found := None if guess is None else newton.solve(guess, load)) is not None:
            history.append((load, found.state))
            if load == target:
                return found
            step *= 2
        else:
            newton.factor, step = None, (load - start) / 3
            if step < SMALLEST_STEP:
                break
    return None
