"""Numbers and names as deck text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import jinja2
import numpy as np

from elastin.support import Array, InputError


def lines(values: Array, first: int = 8, digits: int = 13) -> str:
    """Eight numbers a line after the `first`, each within 20 characters."""
    numbers = np.ravel(np.where(np.abs(values) < 1e-99, 0.0, values))
    return _layout(len(numbers), first, digits) % tuple(numbers.tolist())


@cache
def _layout(count: int, first: int, digits: int) -> str:
    widths = [min(first, count), *(min(8, count - start) for start in range(first, count, 8))]
    return "\n".join(",".join([f"%.{digits}g"] * width) for width in widths)


def label(name: str) -> str:
    """A name as a deck can hold it: quoted unless it is plain."""
    if len(name) > 80 or not re.fullmatch(r"[A-Za-z_][ -~]*", name) or re.search(r'[",.=*]', name):
        raise InputError(
            f"The name {name[:90]!r} cannot stand in a deck. Use up to 80 ASCII characters, starting with a letter, "
            'and none of " , . = *'
        )
    return name if re.fullmatch(r"[\w-]+", name) else f'"{name}"'


def comment(text: str) -> str:
    """Any text as one short comment line."""
    return "** " + re.sub(r"[^ -~]", "?", text)[:120]


def element_names(instances: Array, labels: Array) -> Iterator[str]:
    prefixes = {instance: f"{label(instance)}." if instance else "" for instance in set(instances)}
    return (f"{prefixes[instance]}{number}" for instance, number in zip(instances, labels, strict=True))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("elastin.export"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    environment.filters |= {"lines": lines, "label": label, "comment": comment}
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)
