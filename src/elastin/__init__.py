"""Elastin turns soft-tissue tests into simulations with honest uncertainty.

Names load on first use, so importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from elastin.support import ConvergenceError, ElastinError, InputError

if TYPE_CHECKING:
    from elastin import cells as cells
    from elastin.calibration.commands import Command as Command
    from elastin.calibration.functions import Function as Function
    from elastin.calibration.observations import Observations as Observations
    from elastin.calibration.prior import Prior as Prior
    from elastin.fields.gaussian import GaussianField as GaussianField
    from elastin.measurements.tests import Tests as Tests
    from elastin.measurements.tidy import read_tests as read_tests
    from elastin.mechanics import classical as classical
    from elastin.mechanics.laws import Laws as Laws
    from elastin.meshes import shapes as shapes
    from elastin.meshes.frames import Cylindrical as Cylindrical
    from elastin.meshes.mesh import Mesh as Mesh
    from elastin.meshes.reading import read_mesh as read_mesh
    from elastin.population.fitting import fit as fit
    from elastin.population.material_field import Field as Field
    from elastin.population.material_field import Fields as Fields
    from elastin.population.model_file import load as load
    from elastin.population.population import Population as Population
    from elastin.population.validation import validate as validate
    from elastin.report.condition import condition_report as condition_report
    from elastin.report.fit import fit_report as fit_report
    from elastin.report.validation import validation_report as validation_report
    from elastin.studies import artery as artery
    from elastin.studies.calibration import calibrate as calibrate
    from elastin.studies.calibration_bridge import calibrate_population as calibrate_population
    from elastin.studies.calibration_cells import CellModel as CellModel
    from elastin.studies.calibration_study import calibrate_study as calibrate_study
    from elastin.studies.cells import load_vessel as load_vessel
    from elastin.studies.cells import pack_cells as pack_cells
    from elastin.studies.cells import stretch_cells as stretch_cells
    from elastin.studies.cells_files import read_sample as read_sample
    from elastin.studies.cells_files import write_sample as write_sample
    from elastin.studies.demo import demo as demo
    from elastin.studies.export_laws import export_laws as export_laws
    from elastin.studies.export_study import export_study as export_study
    from elastin.studies.importing import import_tests as import_tests
    from elastin.studies.material_fields import write_fields as write_fields
    from elastin.studies.simulation import simulate as simulate

_HOMES = {
    "import_tests": "studies.importing",
    "export_laws": "studies.export_laws",
    "export_study": "studies.export_study",
    "simulate": "studies.simulation",
    "shapes": "meshes.shapes",
    "Cylindrical": "meshes.frames",
    "Field": "population.material_field",
    "Fields": "population.material_field",
    "GaussianField": "fields.gaussian",
    "Mesh": "meshes.mesh",
    "read_mesh": "meshes.reading",
    "write_fields": "studies.material_fields",
    "Command": "calibration.commands",
    "Function": "calibration.functions",
    "Observations": "calibration.observations",
    "Prior": "calibration.prior",
    "calibrate": "studies.calibration",
    "calibrate_population": "studies.calibration_bridge",
    "CellModel": "studies.calibration_cells",
    "calibrate_study": "studies.calibration_study",
    "Laws": "mechanics.laws",
    "Population": "population.population",
    "Tests": "measurements.tests",
    "artery": "studies.artery",
    "cells": "cells",
    "classical": "mechanics.classical",
    "condition_report": "report.condition",
    "demo": "studies.demo",
    "fit": "population.fitting",
    "fit_report": "report.fit",
    "load": "population.model_file",
    "load_vessel": "studies.cells",
    "pack_cells": "studies.cells",
    "stretch_cells": "studies.cells",
    "read_sample": "studies.cells_files",
    "read_tests": "measurements.tidy",
    "validate": "population.validation",
    "validation_report": "report.validation",
    "write_sample": "studies.cells_files",
}
__all__ = ["ConvergenceError", "ElastinError", "InputError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES[name]}")
    return getattr(module, name, module)


def __dir__() -> list[str]:
    return sorted(__all__)
