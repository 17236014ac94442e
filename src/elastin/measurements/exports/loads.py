"""From a recording to the stress columns of a tidy table."""

from collections import defaultdict

from elastin.measurements.columns import StressColumn
from elastin.measurements.exports.recording import Recording, Signal
from elastin.measurements.units import stress_factor
from elastin.mechanics.loading import AXES
from elastin.support import Array

FORCE_UNIT = "kPa"
"""Of stresses made from forces, unless the recipe names one."""

_CONVENTIONS = {
    "cauchy": ("Cauchy stress, force over the deformed area", "nominal"),
    "nominal": ("nominal stress, force over the initial area", "cauchy"),
}


def stresses_of(recording: Recording) -> dict[StressColumn, Array]:
    """From its stresses, or else from its forces."""
    signals = recording.of("stress") or recording.of("force")
    if not signals:
        raise recording.ask("no column gives a stress or a force", '--column "HEADING=force [N]"')
    unit = recording.recipe.unit or (signals[0].channel.unit if recording.of("stress") else FORCE_UNIT)
    sign, candidates = -1 if recording.recipe.negate in ("stress", "both") else 1, defaultdict(list)
    for signal in signals:
        component = _component(signal.channel.axis, recording.sheared)
        factor = _factor(recording, signal, component, unit)
        candidates[component].append(signal._replace(values=sign * factor * signal.values))
    for measure in () if recording.recipe.stress else _CONVENTIONS:
        if by_symbol := [
            signal for signal in signals if signal.channel.by_symbol and signal.channel.measure == measure
        ]:
            recording.notes.append(_by_convention(by_symbol))
    result = {}
    for component, alike in candidates.items():
        signal = recording.agreed(alike, "stress")
        measure, (i, j) = _measure(recording, signal), map(AXES.index, component)
        result[StressColumn(f"{measure}_{component} [{unit}]", measure, i, j, unit)] = signal.values
    return result


def _component(axis: str, sheared: bool) -> str:
    if axis == "y" or (axis == "normal" and sheared):
        return "yy"
    return "xy" if axis == "xy" or (sheared and axis != "x") else "xx"


def _factor(recording: Recording, signal: Signal, component: str, unit: str) -> float:
    heading, own, _ = signal
    if own.role == "force":
        return recording.factor(signal, "N") / recording.area(component[0]) * stress_factor("MPa", unit)
    if not (own.unit or recording.recipe.unit):
        raise recording.ask(f"{heading!r} has no unit", "--unit kPa, or whichever it is")
    return stress_factor(own.unit or unit, unit, f"{recording.place}, column {heading!r}")


def _measure(recording: Recording, signal: Signal) -> str:
    (heading, own, _), stated = signal, (recording.recipe.stress or "").replace("-", "_")
    if own.role == "force":
        return "nominal"
    if not (own.measure or stated):
        raise recording.ask(f"{heading!r} names no stress measure", "--stress cauchy, nominal or second-piola")
    if stated and own.measure not in ("", stated):
        meant = f"{recording.recipe.stress} stress {own.axis}".strip()
        raise recording.ask(
            f"{heading!r} reads as {own.measure}, not {stated}", f'--column "{heading}={meant}" to override that'
        )
    return own.measure or stated


def _by_convention(signals: list[Signal]) -> str:
    """Says how columns were read whose headings give their measure only by a symbol."""
    heading, own, _ = signals[0]
    meaning, other = _CONVENTIONS[own.measure]
    return (
        f"Read {', '.join(signal.heading for signal in signals)} as {meaning}. If your lab means another measure, "
        f'import with --column "{heading}={other} stress {own.axis}", and likewise for any other axis.'
    )
