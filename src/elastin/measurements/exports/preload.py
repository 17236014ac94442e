"""Referring a curve to the state in which it first carries a preload."""

import numpy as np

from elastin.measurements.columns import StressColumn
from elastin.measurements.exports.motion import signed_strain
from elastin.measurements.exports.recipe import size
from elastin.measurements.exports.recording import Recording
from elastin.measurements.units import conversion, spelled, stress_factor
from elastin.mechanics.loading import AXES
from elastin.support import Array

_POWERS = {"cauchy": 0, "nominal": 1, "second_piola": 2}
"""Times this power of its stretch, a measure is the Cauchy stress."""


def from_preload(
    recording: Recording, motion: dict[str, Array], stress: dict[StressColumn, Array], rows: Array
) -> tuple[dict[str, Array], dict[StressColumn, Array], Array]:
    """Motion and stress from where the mean load on `rows` reaches the preload, and the rows that come before."""
    text = recording.recipe.preload or ""
    if "shear" in motion:
        raise recording.ask("a shear test has no preloaded state", "--exclude for it, or drop --preload")

    def along(column: StressColumn, stretches: dict[str, Array]) -> Array:
        implied = 1.0 if recording.protocol == "pure-shear" else next(iter(stretches.values()))
        return stretches.get(f"stretch_{AXES[column.j]}", implied)

    def force(column: StressColumn, values: Array) -> Array:
        nominal = values * along(column, motion) ** (_POWERS[column.measure] - 1)
        return nominal * stress_factor(column.unit, "MPa") * recording.area(AXES[column.i])

    if conversion(spelled(text.lstrip("0123456789. ")), "N"):
        preload, loads = size(text, "N", "--preload"), [force(*pair) for pair in stress.items()]
    else:
        preload, loads = size(text, next(iter(stress)).unit, "--preload"), list(stress.values())
    reach = np.abs(signed_strain(motion))
    rows = rows if reach[rows[-1]] > reach[rows[0]] else rows[::-1]
    level = np.abs(np.mean(loads, axis=0))[rows]
    if not (level >= preload).any():
        raise recording.ask(f"never reaches the preload of {text}", "a smaller --preload")
    at = int(np.argmax(level >= preload))
    pair = slice(max(at - 1, 0), at + 1)
    start = {name: np.interp(preload, level[pair], values[rows[pair]]) for name, values in motion.items()}
    return (
        {name: values / start[name] for name, values in motion.items()},
        {column: values * along(column, start) ** _POWERS[column.measure] for column, values in stress.items()},
        rows[:at],
    )
