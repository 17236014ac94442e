"""What a column holds, by its heading."""

import re
from functools import lru_cache
from typing import NamedTuple

from elastin.measurements.units import conversion, spelled, split_heading


class Channel(NamedTuple):
    """A column's meaning. What its heading does not say is empty.

    axis       x, y, xy, or normal for a normal force
    label      what is left of the heading
    by_symbol  only the convention for a tensor's symbol gives the measure
    """

    role: str
    axis: str = ""
    measure: str = ""
    unit: str = ""
    label: str = ""
    by_symbol: bool = False

    @property
    def is_signal(self) -> bool:
        return self.role not in _LABELS

    @property
    def is_load(self) -> bool:
        return self.role in ("stress", "force")


_ROLES = {
    "stretch": "stretch|stretchratio|lambda|lam|λ",
    "strain": "strain|epsilon|eps",
    "shear": "gamma|shear|amountofshear|γ",
    "displacement": "displacement|extension|disp|elongation",
    "size": "size|gap",
    "stress": "stress|sigma|σ|p|s|cauchy|nominal|piola|pk",
    "force": "force|load",
}
_MEASURES = {
    "stress": {
        "second_piola": "second|2nd|pk_2|2_pk",
        "cauchy": "cauchy|true",
        "nominal": "nominal|engineering|eng|piola|pk",
    },
    "strain": {
        "green": "green|lagrange|lagrangian",
        "logarithmic": "true|log|logarithmic|hencky",
        "engineering": "engineering|eng|nominal",
    },
}
_AXES = {"x": "x", "xx": "x", "11": "x", "y": "y", "yy": "y", "22": "y", "xy": "xy", "12": "xy"}
_SYMBOLS = {"sigma": "cauchy", "σ": "cauchy", "p": "nominal"}
"""With indices, these are the tensors of continuum mechanics. Alone, they may be any stress, or a pressure."""

_FILLERS = "axial|tensile|compressive|normal|current|first|1st|kirchhoff|ratio|standard|crosshead"
_NOT_SIGNALS = "rate|max|maximum|peak|at|modulus|time|torque|tip|base|speed|std|sd|error|cell"
_LABELS = {
    "specimen": "specimen|sample|specimen_id|sample_id",
    "protocol": "protocol",
    "curve": "curve|set_?name",
    "cycle": "cycle",
}


@lru_cache(4096)
def channel(heading: str) -> Channel | None:
    """None for a column that an import has no use for."""
    if role := _matching(_LABELS, split_heading(heading)[0]):
        return Channel(role)
    text, unit = _without_unit(heading)
    if match := re.fullmatch(r"(?:marker_?)?([xy])_?(\d\d?)", text.lower()):
        return Channel("marker", match[1], unit=unit, label=match[2])
    words = _words(text)
    quantities = [word for word in words if _matching(_ROLES, word) and (len(word) > 1 or len(words) <= 2)]
    if not quantities or any(re.fullmatch(_NOT_SIGNALS, word) for word in words):
        return None
    # "Shear" is the quantity only if no other word names one.
    roles = [(role, word) for role in _ROLES for word in quantities if _matching(_ROLES, word) == role]
    role, word = min(roles, key=lambda pair: pair[0] == "shear")
    if word == "s" and not _AXES.keys() & words:
        return None
    if word == "p" and unit and conversion(unit, "N"):
        role = "force"

    # After a symbol, a single digit is an axis; after a word, it may as well number a specimen.
    axes = _AXES | ({"1": "x", "2": "y"} if word in ("lambda", "lam", "λ", *_SYMBOLS) else {})
    index = next((axes[other] for other in words if other in axes), "")
    measures = _MEASURES.get(role, {})
    measure = next((m for m, pattern in measures.items() if re.search(f"(^|_)({pattern})(_|$)", "_".join(words))), "")
    understood = "|".join([*measures.values(), _FILLERS, *quantities, *axes, "2" if "pk" in words else ""])
    label = " ".join(other for other in words if not re.fullmatch(understood, other))

    axis = "xy" if "shear" in words else index or ("normal" if role == "force" and "normal" in words else "")
    if role == "shear" or (role, axis) == ("strain", "xy"):
        # A Green or logarithmic shear strain is a tensor's component, not the amount of shear.
        return None if measure in ("green", "logarithmic") else Channel("shear", "xy", unit=unit, label=label)
    symbol = next((_SYMBOLS[other] for other in quantities if other in _SYMBOLS), "")
    if role == "stress" and symbol and index and not measure:
        return Channel(role, axis, symbol, unit, label, by_symbol=True)
    return Channel(role, axis, measure, unit, label)


def _matching(patterns: dict[str, str], word: str) -> str | None:
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, word)), None)


def _without_unit(heading: str) -> tuple[str, str]:
    """A heading's name, and its unit: in brackets, at its end as in XForce_mN, or a per cent anywhere."""
    text, unit = re.sub(r"[\[({][^\[({]*[\])}]\s*$", "", heading).strip(), split_heading(heading)[1]
    if not unit and (match := re.fullmatch(r"(.+?)[_ ,/]+([uµmc]?m|[uµmk]?N|[kMG]?Pa|%)", text)):
        return match[1], spelled(match[2])
    rest, per_cent = re.subn(r"(?i)%|\bper ?cent\b", "", text)
    return (rest.strip(), "%") if per_cent and not unit else (text, unit)


def _words(text: str) -> list[str]:
    """In lower case, and split also within XForce, Xlam, PX and Sigma11."""
    text = re.sub(r"^([XYxy])(?=[A-Z][a-z]|lam)|^(P|lam|lambda|sigma)(?=[XYxy]{1,2}$)", r"\1\2 ", text)
    return re.findall(r"1st|2nd|[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
