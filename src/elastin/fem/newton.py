"""Equilibrium at one load: Newton's method with a line search, and cheap steps on a factor already at hand."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from elastin.fem.body import Balance, Body
from elastin.meshes.factorisation import Factor
from elastin.support import Array

MOST_ITERATIONS, MEMORY = 40, 12
SLOWEST_RATE = 0.72
"""Per cheap step. Any slower, and a new factor pays."""
BASIN, LAST_STEPS = 1e-2, 6
"""Below this error, a new factor reaches the tolerance in about that many cheap steps."""


@dataclass
class Newton:
    """`factor` is of a tangent that, divided by `scaling` on both sides, resembles this body's.

    Without `reuse`, a factor serves once.
    """

    body: Body
    factor: Factor | None = None
    scaling: Array = 1.0
    reuse: bool = True
    factorisations: int = 0
    errors: list[float] = field(default_factory=list)

    def solve(self, state: Array, load: float) -> Balance | None:
        """From a guess that has the prescribed displacements; None if no equilibrium was found."""
        model, tolerance = self.body.model, self.body.model.problem.tolerance
        now, damping, cheap = self.body.balance(state, load), 0.0, self.factor is not None
        for _ in range(MOST_ITERATIONS):
            if now is None:
                return None
            if cheap and self.reuse:
                now = self._accelerated(now, load)
            self.errors.append(now.error)
            if now.error <= tolerance:
                return now if model.continues(state, now.state) else None
            # A slack membrane has no stiffness across itself, so it borrows some tension until it has its own.
            if model.floppy and self.body.stress_level(now) <= 1e-5:
                damping = max(damping, 0.1)
            now, damping, cheap = self._iterate(now, load, damping)
        return None

    def predict(self, state: Array, load: float, change: Array) -> Array | None:
        """The state after a `change` of the prescribed displacements, to first order."""
        if not change.any():
            return state
        small = 1e-7 * self.body.model.problem.mesh.spacing / np.abs(change).max()
        before, after = self.body.balance(state, load), self.body.balance(state + small * change, load)
        if before is None or after is None or not self._factorise(state, load, 0.1 * self.body.model.floppy)[0]:
            return None
        return self._moved(state + change, self._apply((before.residual - after.residual) / small))

    def _factorise(self, state: Array, load: float, damping: float) -> tuple[bool, LinearOperator | None]:
        values, skew = self.body.tangent(state, load, damping)
        self.factor, self.scaling = None, 1.0  # frees the old one first
        self.factor = self.body.model.pattern.factor(values)
        self.factorisations += 1
        return self.factor is not None, skew

    def _apply(self, forces: Array) -> Array:
        assert self.factor is not None
        return self.scaling * self.factor.solve(self.scaling * forces)

    def _moved(self, state: Array, step: Array) -> Array:
        moved = state.copy()
        np.add.at(moved, self.body.model.free, step)
        return moved

    def _iterate(self, now: Balance, load: float, damping: float) -> tuple[Balance | None, float, bool]:
        """The next state and damping, and whether the step was whole."""
        while damping < 1e8:
            regular, skew = self._factorise(now.state, load, damping)
            if regular and self.factor is not None:
                step = self._apply(-now.residual)
                if skew is not None:
                    whole = LinearOperator(skew.shape, lambda x, skew=skew: x + self._apply(skew @ x), dtype=float)
                    step = gmres(whole, step, step, rtol=1e-8, restart=30, maxiter=1)[0]
                # Where the body is unstable, Newton's step may climb; it is kept only if it clearly helps.
                stable = self.body.model.is_stable(self.factor)
                found, size = (
                    self._search(now, load, step)
                    if stable
                    else (self.body.balance(self._moved(now.state, step), load), 1.0)
                )
                if found is not None and (stable or found.error < 0.7 * now.error):
                    return found, (damping / 8 if damping > 1e-4 else 0.0), size == 1
            damping = max(8 * damping, 1e-2 * max(self.body.stress_level(now), 1))
        return None, damping, False

    def _search(self, now: Balance, load: float, step: Array) -> tuple[Balance | None, float]:
        """Backtracks until the step has not gone far past the point where the forces stop working along it."""
        model, size = self.body.model, 1.0
        moving = model.moving
        work = abs(step[:moving] @ now.residual[:moving]) + abs(step[moving:] @ now.residual[moving:])
        for _ in range(14):
            trial = self.body.balance(self._moved(now.state, size * step), load)
            if trial is not None:
                swelling = np.abs(trial.residual[moving:] / model.pressure_volumes).max(initial=0)
                better = trial.error * trial.scale < 0.5 * now.error * now.scale
                if better or (
                    step[:moving] @ trial.residual[:moving] <= 0.6 * work and swelling < max(0.25, min(now.error, 1))
                ):
                    return trial, size
            size *= 0.45
        return None, 0.0

    def _accelerated(self, now: Balance, load: float) -> Balance:
        """The best state of Anderson's acceleration on the old factor, run for as long as it gains quickly."""
        model, best, start = self.body.model, now, now.error
        moving, free = model.moving, model.free
        changes, moves = np.zeros((MEMORY, moving)), np.zeros((MEMORY, len(free)))
        products, previous = np.zeros((MEMORY, MEMORY)), None
        for count in range(200):
            if not self._worth_going_on(start, best.error, count):
                break
            step = self._apply(-now.residual)
            target = now.state.take(free) + step
            if previous is not None:
                slot, known = (count - 1) % MEMORY, min(count, MEMORY)
                changes[slot], moves[slot] = step[:moving] - previous[0], target - previous[1]
                length = np.linalg.norm(changes[slot]) + 1e-300
                changes[slot] /= length
                moves[slot] /= length
                products[slot, :known] = products[:known, slot] = changes[:known] @ changes[slot]
                weights = np.linalg.solve(
                    products[:known, :known] + 1e-10 * np.eye(known), changes[:known] @ step[:moving]
                )
                previous, step = (step[:moving], target), step - weights @ moves[:known]
            else:
                previous = (step[:moving], target)
            if (trial := self.body.balance(self._moved(now.state, step), load)) is None:
                break
            now = trial
            if now.error < best.error and now.scale < 2 * best.scale:
                best = now
        return best

    def _worth_going_on(self, start: float, error: float, count: int) -> bool:
        """Whether more cheap steps cost less than a new factor. Timings would tell better, but differ between runs."""
        assert self.factor is not None
        tolerance = self.body.model.problem.tolerance
        if error <= tolerance or count < 3:
            return error > tolerance
        if error > BASIN:
            return error <= start * SLOWEST_RATE ** (count - 2)
        # In cheap steps, a factorisation costs more the longer the factor's columns are.
        price = 8 + self.factor.factor_nnz / self.factor.n / 20
        return np.log(start / error) / (count - 1) * (price + LAST_STEPS) > np.log(error / tolerance)
