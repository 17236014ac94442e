"""One specimen's signals, with all that is known about them. Whatever would have to be guessed is asked for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elastin.measurements.exports.channels import Channel
from elastin.measurements.exports.recipe import DIMENSIONS, Recipe
from elastin.measurements.units import conversion
from elastin.support import Array, InputError


class Signal(NamedTuple):
    heading: str
    channel: Channel
    values: Array

    @property
    def first(self) -> float:
        return self.values[np.isfinite(self.values).argmax()]


@dataclass(frozen=True)
class Recording:
    """`dimensions` are in millimetres. Whatever reads the signals adds to `notes` what the user should know."""

    place: str
    signals: list[Signal]
    protocol: str
    recipe: Recipe
    dimensions: dict[str, float]
    notes: list[str]

    def ask(self, problem: str, remedy: str) -> InputError:
        return InputError(f"{self.place}: {problem}. In elastin import, add {remedy}.")

    def of(self, *roles: str) -> list[Signal]:
        return [signal for signal in self.signals if signal.channel.role in roles]

    def factor(self, signal: Signal, unit: str) -> float:
        """From a signal's unit to another."""
        heading, own, _ = signal
        if (factor := conversion(own.unit, unit)) is None:
            meant = " ".join(filter(None, [own.role, own.axis, f"[{unit}]"]))
            raise self.ask(f"{heading!r} has no unit of {own.role}", f'--column "{heading}={meant}" with its unit')
        return factor

    def agreed(self, candidates: list[Signal], kind: str) -> Signal:
        """The first of some signals for one quantity, unless they differ by over 1 % of its range."""
        first, *others = candidates
        for other in others:
            gap = np.nanmax(np.abs(other.values - first.values), initial=0)
            if gap > 0.01 * (np.nanmax(first.values) - np.nanmin(first.values)):
                raise self.ask(
                    f"the {kind} columns {first.heading!r} and {other.heading!r} disagree",
                    f'--ignore "{first.heading}" or --ignore "{other.heading}"',
                )
        return first

    @property
    def sheared(self) -> bool:
        biaxial = any(signal.channel.axis == "y" for signal in self.of("stretch", "strain", "displacement"))
        return self.protocol.startswith(("simple-shear", "shear")) or (bool(self.of("shear")) and not biaxial)

    def dimension(self, name: str, axis: str) -> float | None:
        """The gauge, width or area for a signal along an axis. Of two axes, y has its own: none is assumed square."""
        along_x = any(s.channel.axis in ("", "x") for s in self.signals if s.channel.role != "marker")
        if axis != "y" or self.sheared:
            return self.dimensions.get(name)
        if not along_x:
            return self.dimensions.get(f"{name}_y", self.dimensions.get(name))
        if name in self.dimensions and f"{name}_y" not in self.dimensions:
            same = f'--{name}-y "{self.dimensions[name]:g} {DIMENSIONS[name]}"'
            raise self.ask(f"has two axes, but the {name} of only x", f"{same} if that of y is the same, or its own")
        return self.dimensions.get(f"{name}_y")

    def initial_size(self, axis: str) -> float | None:
        """The size at which the machine zeroed the displacement, or else the first one."""
        first = {s.channel.role: s for s in self.of("size", "displacement") if s.channel.axis == axis}
        if "size" not in first:
            return None
        size, moved = first["size"], first.get("displacement") if axis else None
        return size.first * self.factor(size, "mm") - (moved.first * self.factor(moved, "mm") if moved else 0)

    def area(self, axis: str) -> float:
        """The initial area under a force along x or y, in square millimetres."""
        if area := self.dimension("area", axis):
            return area
        if "diameter" in self.dimensions:
            return np.pi / 4 * self.dimensions["diameter"] ** 2
        width = self.dimension("width", axis) or self.initial_size("x" if axis == "y" else "y")
        if not (width and "thickness" in self.dimensions):
            options = '--thickness "0.5 mm"' if width else '--area "12 mm^2", --diameter, or --width and --thickness'
            raise self.ask(
                "a force needs the area that it acts on",
                f"{options} with the specimen's values, or a --specimens sheet",
            )
        return width * self.dimensions["thickness"]
