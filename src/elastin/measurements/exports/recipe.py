"""The options of an import: all that a file may leave unsaid."""

import re
from dataclasses import dataclass, field

from elastin.measurements.exports.channels import Channel, channel
from elastin.measurements.units import conversion, spelled, split_heading, stress_factor
from elastin.mechanics.loading import MEASURES
from elastin.support import InputError, unknown

STRAINS = ("engineering", "green", "logarithmic")
DIMENSIONS = {"gauge": "mm", "width": "mm", "thickness": "mm", "diameter": "mm", "area": "mm^2"}
DIMENSIONS |= {f"{name}_y": DIMENSIONS[name] for name in ("gauge", "width", "area")}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Each field is the option of `elastin import` with that name. Sizes are text with a unit, such as "4.5 mm"."""

    protocol: str | None = None
    stress: str | None = None
    unit: str | None = None
    strain: str | None = None
    column: dict[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    negate: str | None = None
    zero: str | None = None
    gauge: str | None = None
    width: str | None = None
    thickness: str | None = None
    diameter: str | None = None
    area: str | None = None
    gauge_y: str | None = None
    width_y: str | None = None
    area_y: str | None = None
    names: str | None = None
    sheet: str | None = None
    branch: str = "loading"
    max_stretch: float | None = None
    preload: str | None = None
    reference: str | None = None
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, known in (
            ("stress", [measure.replace("_", "-") for measure in MEASURES]),
            ("strain", STRAINS),
            ("negate", ["stress", "strain", "both"]),
            ("zero", ["first", "recorded"]),
            ("reference", ["unloaded", "preload"]),
        ):
            if getattr(self, name) not in (None, *known):
                raise unknown(option(name), getattr(self, name), known)
        if not re.fullmatch(r"all|(un)?loading(:[1-9]\d{0,5})?", self.branch):
            raise unknown("--branch", self.branch, ["loading", "unloading", "loading:N", "unloading:N", "all"])
        if self.max_stretch is not None and not self.max_stretch > 1:
            raise InputError(f"--max-stretch is {self.max_stretch}. Give a stretch above 1.")
        if self.preload and self.reference == "unloaded":
            raise InputError("--preload makes the preload the reference state. Drop --reference.")
        if self.unit:
            stress_factor(self.unit, "Pa", "--unit")
        if wrong := [text for text in self.column.values() if channel(text) is None]:
            raise InputError(
                f'--column: {wrong[0]!r} is no quantity. Write it like "force [N]" or "cauchy stress x [kPa]".'
            )
        self.dimensions({})

    def dimensions(self, own: dict[str, float]) -> dict[str, float]:
        """In millimetres. A specimen's `own` sizes override these, also where they give an area in another way."""
        replaced = ("area", "area_y", "diameter") if own.keys() & {"width", "thickness", "diameter"} else ()
        texts = {name: getattr(self, name) for name in DIMENSIONS if name not in replaced}
        return {name: size(text, DIMENSIONS[name], option(name)) for name, text in texts.items() if text} | own

    def meaning(self, heading: str) -> Channel | None:
        """What a column holds, by `column` and `ignore` or else by its heading. They may leave out its unit."""
        name, unit = split_heading(heading)
        told = [(split_heading(key), text) for key, text in (self.column | dict.fromkeys(self.ignore, "")).items()]
        fitting = {own: text for (other, own), text in told if other == name and (own in (unit, "") or not unit)}
        if not fitting:
            return channel(heading)
        meant = channel(fitting.get(unit, next(iter(fitting.values()))))
        return meant._replace(unit=unit) if meant and not meant.unit else meant


def option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def size(text: str, unit: str, place: str) -> float:
    """A positive quantity such as "4.5 mm", in `unit`."""
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e[+-]?\d{1,2})?|\.\d+)\s*(.+?)\s*", text)
    factor = conversion(spelled(match[2]), unit) if match else None
    if not (match and factor and float(match[1]) > 0):
        raise InputError(f'{place} is {text!r}. Give a positive number with its unit, such as "4.5 {unit}".')
    return float(match[1]) * factor
