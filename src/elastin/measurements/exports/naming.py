"""What the names of files, folders and sheets say about specimens and protocols."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from elastin.measurements.exports.recipe import Recipe
from elastin.support import InputError

_PROTOCOLS = {
    "off-x": r"off[ _-]?(?:biaxial|biax|axis)?[ _-]?x",
    "off-y": r"off[ _-]?(?:biaxial|biax|axis)?[ _-]?y",
    "strip-x": r"strip[ _-]?(?:biaxial)?[ _-]?x",
    "strip-y": r"strip[ _-]?(?:biaxial)?[ _-]?y",
    "equibiaxial": r"equi[ _-]?biax(?:ial)?",
    "pure-shear": r"pure[ _-]?shear",
    "simple-shear": r"simple[ _-]?shear|shr",
    "biaxial": r"biax(?:ial)?",
    "compression": r"(?:uniaxial[ _-]?)?compression",
    "uniaxial": r"uniax(?:ial)?(?:[ _-]?tension)?|tension|tensile|comten",
}


class Named(NamedTuple):
    """`origin` holds the folders or fields over the specimen, which tell it from its namesakes."""

    specimen: str
    protocol: str
    descriptors: dict[str, str]
    origin: tuple[str, ...]


def protocol_in(name: str) -> tuple[str, str]:
    """The protocol that a file, sheet or block is named after, if any, and the name without it at its end."""
    for protocol, pattern in _PROTOCOLS.items():
        if match := re.search(f"(?<![a-z])(?:{pattern})(?![a-z])", name, re.IGNORECASE):
            return protocol, name[: match.start()].rstrip(" _-") if match.end() == len(name) else name
    return "", name


def named_files(files: Sequence[Path], recipe: Recipe) -> list[Named]:
    """Specimens that share a name but not an origin get as much of it before their names as tells them apart."""
    found = [_named(path, recipe) for path in files]
    origins = defaultdict(set)
    for named in found:
        origins[named.specimen].add(named.origin)

    def apart(named: Named) -> Named:
        all_origins, depth = origins[named.specimen], 0
        while len({origin[::-1][:depth] for origin in all_origins}) < len(all_origins):
            depth += 1
        return named._replace(specimen=" ".join([*named.origin[::-1][:depth][::-1], named.specimen]))

    return [apart(named) for named in found]


def _named(path: Path, recipe: Recipe) -> Named:
    fields = _fields(path, recipe.names) if recipe.names else {}
    protocol, name = protocol_in(path.stem)
    if "protocol" in fields:
        name = name.removesuffix(fields["protocol"]).rstrip(" _-")
        protocol = protocol_in(fields["protocol"])[0] or fields["protocol"]
    elif recipe.names and recipe.protocol:
        protocol = ""
    descriptors = {key: value for key, value in fields.items() if key not in ("specimen", "protocol")}
    if "specimen" in fields:
        before = list(fields)[: list(fields).index("specimen")]
        origin = tuple(value for key, value in descriptors.items() if key in (*before, "subject"))
        return Named(fields["specimen"], protocol, descriptors, origin)
    *folders, name = [*path.resolve().parent.parts, *filter(None, [name])]
    return Named(name, protocol, descriptors, tuple(folders))


def _fields(path: Path, names: str) -> dict[str, str]:
    """The parts of a path that stand where a pattern has {fields}. A known protocol is found wherever it starts."""
    parts, text = re.split(r"\{(\w+)\}", names), path.resolve().with_suffix("").as_posix()

    def read(**patterns: str) -> dict[str, str] | None:
        pieces = (
            f"({patterns.get(part, '[^/]+?')})" if k % 2 else re.escape(part).replace(r"\*", "[^/]*?")
            for k, part in enumerate(parts)
        )
        match = re.search(f"(?:^|/){''.join(pieces)}$", text)
        return dict(zip(parts[1::2], match.groups(), strict=True)) if match else None

    known = read(protocol=f"(?i:(?:{'|'.join(_PROTOCOLS.values())})(?![a-z]))[^/]*?")
    if (fields := known or read()) is None:
        raise InputError(
            f"{path}: its name does not match --names {names!r}. Change the pattern, or leave the file out."
        )
    # Too short a name would merge specimens.
    settled = {"protocol": re.escape(fields["protocol"])} if known and "protocol" in fields else {}
    if "*" not in names and (longer := read(specimen="[^/]+", **settled)) and longer != fields:
        raise InputError(
            f"{path}: by --names {names!r}, the specimen could be {fields['specimen']!r} or {longer['specimen']!r}. "
            "Give each part of the name a field of its own, or skip parts with *."
        )
    return fields
