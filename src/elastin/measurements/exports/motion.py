"""From a recording to its motion: columns named stretch_x, stretch_y or shear."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from elastin.measurements.exports.recording import Recording, Signal
from elastin.measurements.units import conversion
from elastin.support import Array

_FROM_STRAIN: dict[str, Callable[[Array], Array]] = {
    "engineering": lambda e: 1 + e,
    "green": lambda e: np.sqrt(1 + 2 * e),
    "logarithmic": np.exp,
}


def motion_of(recording: Recording) -> dict[str, Array]:
    """From the first that there is: stretches or strains, markers, sizes, displacements."""
    signals = recording.of("stretch", "strain", "shear")
    if not signals and len(recording.of("marker")) >= 4:
        return _from_markers(recording)
    signals = signals or ([] if recording.sheared else recording.of("size")) or recording.of("displacement")
    if not signals:
        found = ", ".join(signal.heading for signal in recording.signals)
        raise recording.ask(f"no column gives a deformation (found: {found})", '--column "HEADING=engineering strain"')
    candidates = defaultdict(list)
    for signal in signals:
        role, axis = signal.channel[:2]
        shear = role == "shear" or (recording.sheared and role in ("strain", "displacement"))
        convert = _from_length if role in ("size", "displacement") else _from_ratio
        name = "shear" if shear else "stretch_y" if axis == "y" else "stretch_x"
        candidates[name].append(signal._replace(values=convert(recording, signal, shear)))
    return {name: recording.agreed(signals, "strain").values for name, signals in candidates.items()}


def is_from_displacement(recording: Recording) -> bool:
    return not recording.of("stretch", "strain", "shear", "marker", "size")


def signed_strain(motion: dict[str, Array]) -> Array:
    """One strain that stands for the whole motion."""
    stretches = [values for name, values in motion.items() if name != "shear"]
    return motion["shear"] if "shear" in motion and len(stretches) < 2 else sum(stretches) / len(stretches) - 1


def _sign(recording: Recording) -> int:
    return -1 if recording.recipe.negate in ("strain", "both") else 1


def _from_length(recording: Recording, signal: Signal, shear: bool) -> Array:
    heading, own, values = signal
    gauge = recording.dimension("gauge", own.axis)
    if own.role == "size":
        return values * recording.factor(signal, "mm") / (gauge or recording.initial_size(own.axis) or np.nan)
    if not gauge:
        raise recording.ask(f"{heading!r} needs the initial length", '--gauge "20 mm" with its value')
    moved = values - signal.first if recording.recipe.zero == "first" else values
    strain = _sign(recording) * recording.factor(signal, "mm") * moved / gauge
    return strain if shear else 1 + strain


def _from_ratio(recording: Recording, signal: Signal, shear: bool) -> Array:
    heading, own, values = signal
    if own.unit == "%":
        values = values / 100
    elif own.unit and conversion(own.unit, "mm/mm") != 1:
        raise recording.ask(
            f"{heading!r} is no plain ratio or per cent", f'--ignore "{heading}", or --column to say what it is'
        )
    if shear:
        return _sign(recording) * values
    if own.role == "stretch":
        return values
    if not (measure := own.measure or recording.recipe.strain):
        raise recording.ask(f"{heading!r} names no strain measure", "--strain engineering, green or logarithmic")
    if not own.unit and np.nanmax(np.abs(values)) > 3:
        meant = f"{measure} strain {own.axis}".strip()
        raise recording.ask(
            f"{heading!r} passes 3 and may be in per cent", f'--column "{heading}={meant} [%]", or [mm/mm]'
        )
    with np.errstate(invalid="ignore", over="ignore"):
        return _FROM_STRAIN[measure](_sign(recording) * values)


def _from_markers(recording: Recording) -> dict[str, Array]:
    """The stretches of the markers' best-fitting affine map, which a rotation of the specimen does not change."""
    markers = {(own.label, own.axis): values for _, own, values in recording.of("marker")}
    numbers = sorted({number for number, _ in markers if (number, "x") in markers and (number, "y") in markers})
    if len(numbers) < 2:
        raise recording.ask("its markers lack a coordinate", "--ignore for each marker column")
    points = np.stack([np.column_stack([markers[number, axis] for axis in "xy"]) for number in numbers], axis=1)
    points -= points.mean(1, keepdims=True)
    start = points[np.isfinite(points).all((1, 2)).argmax()]
    recording.notes.append("Stretches come from the markers, counted from their first positions.")
    in_line = not np.isfinite(start).all() or np.linalg.cond(start) > 20
    if in_line:
        return {"stretch_x": np.linalg.norm(points, axis=(1, 2)) / np.linalg.norm(start)}
    along_axes = np.linalg.norm(np.linalg.pinv(start) @ points, axis=2)
    if all(signal.channel.axis in ("", "normal") for signal in recording.of("force", "stress")):
        # One load acts along whichever image axis strains most. The other stretch is left to the law.
        return {"stretch_x": along_axes[:, np.nanmax(np.abs(np.log(along_axes)), axis=0).argmax()]}
    return {"stretch_x": along_axes[:, 0], "stretch_y": along_axes[:, 1]}
