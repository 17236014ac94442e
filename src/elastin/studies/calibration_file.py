"""The study file of `elastin calibrate`. It is checked before any heavy library loads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic

from elastin.calibration.prior import Prior, check_priors
from elastin.calibration.settings import Settings
from elastin.studies.study_file import Section, StudyPath, read_study
from elastin.support import FilePath, InputError, check_size

COLUMNS = ("strain", "stress [MPa]")
"""Of a tissue's curve."""
_TABLES = ("runs.csv", "curves.csv", "suggested.csv", "coefficients.csv", "unfinished-runs.csv")
"""Those that a study may write in its folder."""
_OWN_KEYS = {
    "command": {"template", "output", "timeout"},
    "function": {"timeout"},
    "cells": {"theta", "timeout"},
    "table": set(),
}


@contextmanager
def _as_one_sentence() -> Iterator[None]:
    """`read_study` adds the place and the full stop."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from error


def _prior(entry: Any) -> Prior:
    fields = dict(entry) if isinstance(entry, dict) else {}
    match fields.pop("unit", ""), list(fields.items()):
        case str(unit), [(kind, [int() | float() as first, int() | float() as second])]:
            with _as_one_sentence():
                return Prior(kind.replace("-", "").replace("_", ""), first, second, unit)
    raise ValueError("is no prior. Write it like { uniform = [0.5, 4.0] }")


def _noise(entry: Any) -> float | str:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, int | float) and entry >= 0:
        return float(entry)
    raise ValueError("is no standard deviation. Give a number of at least 0, or the name of a column")


class SimulatorSection(Section):
    command: list[str] | None = None
    function: str | None = None
    cells: StudyPath | None = None
    table: StudyPath | None = None
    template: Path | None = None
    output: str | None = None
    timeout: float | None = None
    theta: Annotated[list[float], pydantic.Field(min_length=6, max_length=6)] | None = None
    runs: int | None = None
    initial: int | None = None
    replicates: int | None = None
    repeats: int | None = None

    @pydantic.model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(kinds := self.model_fields_set & _OWN_KEYS.keys()) != 1:
            raise ValueError(f"give exactly one of: {', '.join(_OWN_KEYS)}")
        kind = kinds.pop()
        if foreign := self.model_fields_set - {kind, *_OWN_KEYS[kind], *(() if self.table else self.budget)}:
            raise ValueError(f"{min(foreign)} does not apply to a {kind}. Remove it")
        return self

    @property
    def budget(self) -> dict[str, Any]:
        return self.model_dump(include={"runs", "initial", "replicates", "repeats"}, exclude_none=True)


class DataSection(Section):
    file: StudyPath
    input: str
    output: str
    noise: Annotated[float | str | None, pydantic.PlainValidator(_noise)] = None
    noise_length: pydantic.NonNegativeFloat = 0.0
    thin: bool = True
    sheet: str | None = None
    measures: str | None = None


class PopulationSection(Section):
    model: StudyPath
    strains: list[float]
    curves: int = 30
    angle: float = 0.0


class MethodSection(Section):
    kernel: str | None = None
    sampler: str | None = None
    draws: int | None = None
    inadequacy: float | None = None
    inadequacy_length: float | None = None


class Study(Section):
    simulator: SimulatorSection
    parameters: dict[str, Annotated[Prior, pydantic.PlainValidator(_prior)]]
    data: Annotated[Sequence[DataSection], pydantic.BeforeValidator(lambda v: v if isinstance(v, list) else [v])] = ()
    population: PopulationSection | None = None
    method: MethodSection = MethodSection()

    @pydantic.model_validator(mode="after")
    def _coherent(self) -> Self:
        if bool(self.data) == bool(self.population):
            raise ValueError("give either [data] or [population]")
        if self.population and self.simulator.table:
            raise ValueError("a population needs a simulator that can run, not a table")
        outputs = [(part.measures or part.output).partition("[")[0].strip() for part in self.data]
        if others := [name for name in outputs if name != outputs[0]]:
            raise ValueError(
                f"data: a study has one output, but these name {outputs[0]!r} and {others[0]!r}. If they are the same "
                f'quantity, add measures = "{outputs[0]}" to the second. If not, join them along the input'
            )
        with _as_one_sentence():
            check_priors(self.parameters)
        return self

    @property
    def files(self) -> list[Path]:
        """Those that hold the data, the runs or the population."""
        named = [self.simulator.table, self.population and self.population.model, *(part.file for part in self.data)]
        return [file for file in named if isinstance(file, Path)]


def read_calibration(path: FilePath, folder: FilePath, overrides: dict[str, Any]) -> tuple[Study, dict[str, Any]]:
    """The study, and its settings with the `overrides`, once all that needs no table is checked."""
    study, outputs = read_study(path, Study), [Path(folder, name).resolve() for name in _TABLES]
    for file in study.files:
        check_size(file)
    for file in (*study.files, *(Path(path).parent / argument for argument in study.simulator.command or ())):
        if file.name in _TABLES and file.exists() and file.resolve() in outputs:
            raise InputError(f"{file}: is an input, and the results would replace it. Choose another folder.")
    if study.simulator.cells and not study.simulator.cells.is_dir():
        raise InputError(f"{study.simulator.cells}: is no folder. Make a sample with elastin cells pack.")
    settings = study.simulator.budget | study.method.model_dump(exclude_none=True) | overrides
    chosen = Settings(**settings)
    if not study.simulator.table:
        chosen.design_size(len(study.parameters))
    return study, settings
