"""Running a calibration's study file. Each step loads its libraries only once the steps before it have passed."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elastin.calibration.settings import Settings
from elastin.studies.calibration_file import COLUMNS, Study, read_calibration
from elastin.support import FilePath

if TYPE_CHECKING:
    from elastin.calibration.observations import Observations
    from elastin.calibration.simulators import Simulator
    from elastin.studies.calibration import Calibration
    from elastin.studies.calibration_bridge import PopulationCalibration


@dataclass(frozen=True)
class _Opened:
    """`source` is the simulator, or the table of its runs."""

    study: Study
    source: Any
    data: "list[Observations]"
    settings: dict[str, Any]


def _simulator(study: Study, home: Path) -> "Simulator":
    section = study.simulator
    if section.command is not None:
        from elastin.calibration.commands import Command

        command = Command(section.command, home=home, **section.model_dump(include={"template", "output", "timeout"}))
        command.check_receives(list(study.parameters))
        return command
    if section.cells:
        from elastin.studies.calibration_cells import CellModel
        from elastin.studies.cells_files import read_sample

        return CellModel(
            read_sample(section.cells), **section.model_dump(include={"theta", "timeout"}, exclude_none=True)
        )
    from elastin.calibration.functions import Function

    return Function(section.function or "", timeout=section.timeout, home=home)


def _open(path: FilePath, folder: FilePath, overrides: dict[str, Any]) -> _Opened:
    study, settings = read_calibration(path, folder, overrides)
    section = study.simulator
    source = None if section.table else _simulator(study, Path(path).parent)
    from elastin.studies.calibration_tables import Units, read_data, read_runs

    units = Units.of(study)
    data = [read_data(part, units) for part in study.data]
    columns = units.columns(study.data[0]) if data else COLUMNS
    if section.table:
        source = read_runs(section.table, list(study.parameters), columns, units)
    return _Opened(study, source, data, {"columns": columns, **settings})


def calibrate_study(path: FilePath, folder: FilePath, **settings: Any) -> "Calibration | PopulationCalibration":
    """Runs or resumes the study in a TOML file. `settings`, such as seed and workers, override the file's."""
    opened = _open(path, folder, settings)
    priors, section = opened.study.parameters, opened.study.population
    if opened.study.simulator.cells:
        priors = {name: replace(prior, unit="MPa") for name, prior in priors.items()}
    if section is None:
        from elastin.studies.calibration import calibrate

        return calibrate(opened.source, priors, opened.data, folder, **opened.settings)
    from elastin.population.model_file import load
    from elastin.studies.calibration_bridge import calibrate_population

    options: dict[str, Any] = opened.settings | {"curves": section.curves, "angle": section.angle}
    return calibrate_population(opened.source, priors, load(section.model), section.strains, folder, **options)


def dry_run_study(path: FilePath, folder: FilePath, **settings: Any) -> str:
    """Reads everything and makes one run, which the study will keep. Returns what was found."""
    opened = _open(path, folder, settings)
    from elastin.calibration.campaign import open_campaign
    from elastin.calibration.observations import Target
    from elastin.calibration.priors import Priors
    from elastin.calibration.runs import Runs

    study, chosen = opened.study, Settings(**opened.settings)
    if study.population:
        from elastin.studies.calibration_bridge import checked_strains

        grid = checked_strains(study.population.strains)
    else:
        grid = Target(opened.data).grid
    priors = Priors(study.parameters)
    if study.simulator.table:
        usable = Runs.from_table(opened.source, priors, grid, chosen.columns).training()[0]
        return f"The table holds {len(usable)} usable runs."
    with open_campaign(opened.source, priors, grid, chosen, Path(folder)) as campaign:
        runs = campaign.dry_run()
    run, curve = runs.table.iloc[-1], runs.curves[-1]
    return (
        f"The dry run worked: with {', '.join(f'{name} = {run[name]:.4g}' for name in priors.names)}, "
        f"{chosen.columns[1]} lies between {curve.min():.4g} and {curve.max():.4g}. It took {run['seconds']:.2g} s, "
        f"and the study makes at most {chosen.runs} runs."
    )
