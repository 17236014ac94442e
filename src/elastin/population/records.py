"""A population as the plain records and arrays of a model file."""

from dataclasses import fields, is_dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from elastin.inference.tempering import Diagnostics
from elastin.measurements.readings import Readings
from elastin.mechanics.loading import Loading
from elastin.mechanics.modes import TestedRange
from elastin.population.ansatz import Shared
from elastin.population.bend import Bend
from elastin.population.closed_form import ClosedForm
from elastin.population.descriptors import Dependence, Design
from elastin.population.evidence import Evidence
from elastin.population.generator import Generator
from elastin.population.misfit import Misfit
from elastin.population.neural import Neural
from elastin.population.observations import FunctionOfLaw, NearParameters
from elastin.population.population import Population, Provenance
from elastin.population.score import Network

RECORDS: dict[str, type] = {
    "population": Population,
    "neural": Neural,
    "closed-form": ClosedForm,
    "shared": Shared,
    "generator": Generator,
    "network": Network,
    "bend": Bend,
    "dependence": Dependence,
    "design": Design,
    "misfit": Misfit,
    "tested-range": TestedRange,
    "provenance": Provenance,
    "evidence": Evidence,
    "diagnostics": Diagnostics,
    "readings": Readings,
    "loading": Loading,
    "near-parameters": NearParameters,
}
"""The only types that a file can hold. Their fields are part of the format."""
_KINDS = {record: kind for kind, record in RECORDS.items()}


def storable(population: Population) -> Population:
    """A file holds no code, so the posterior's map stands in for a prior that has absorbed a function."""
    evidence = population.evidence
    if evidence is None or not any(isinstance(seen, FunctionOfLaw) for seen in evidence.observations):
        return population
    return replace(population, evidence=replace(evidence, prior=population.generator, observations=()))


def encoded(value: Any, name: str, members: dict[str, bytes]) -> Any:
    """`value` for JSON. Its arrays are added to `members`, under names that start with `name`."""

    def part(key: object, item: Any) -> Any:
        return encoded(item, f"{name}/{key}", members)

    if type(value) in _KINDS:
        keys = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {"kind": _KINDS[type(value)]} | {key: part(key, getattr(value, key)) for key in keys}
    if isinstance(value, np.ndarray):
        np.save(buffer := BytesIO(), value.astype(str) if value.dtype == object else value, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
        return {"kind": "array", "file": f"{name}.npy"}
    if isinstance(value, pd.DataFrame):
        return {"kind": "table", **value.to_dict("tight")}
    if isinstance(value, dict):
        return {"kind": "mapping", "items": [[key, part(key, item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return [part(number, item) for number, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def decoded(value: Any, members: dict[str, bytes]) -> Any:
    """The inverse of `encoded`."""
    if isinstance(value, list):
        return tuple(decoded(item, members) for item in value)
    if not isinstance(value, dict):
        return value
    parts = {key: item for key, item in value.items() if key != "kind"}
    match value["kind"]:
        case "array":
            return np.load(BytesIO(members[parts["file"]]), allow_pickle=False)
        case "table":
            return pd.DataFrame.from_dict(parts, "tight")
        case "mapping":
            return {key: decoded(item, members) for key, item in parts["items"]}
        case kind:
            return RECORDS[kind](**{key: decoded(item, members) for key, item in parts.items()})
