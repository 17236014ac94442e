"""A cell sample as a folder of two tables, and the files of a run on it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import meshio
import numpy as np
import pandas as pd

from elastin.cells.arguments import LAYERS
from elastin.cells.sample import Sample, SampleError, State
from elastin.cells.stents import Surface
from elastin.measurements.tables import Table, read_table
from elastin.measurements.units import split_heading
from elastin.measurements.writing import write_table
from elastin.meshes.reading import read_mesh
from elastin.studies.cells_folders import check_vacant, sample_files
from elastin.support import Array, FilePath, InputError, atomic

_POINTS, _SEEDS = ["x", "y", "z"], ["x_seed", "y_seed", "z_seed"]


def read_sample(folder: FilePath) -> Sample:
    """The sample in a folder's packing.csv and bonds.csv."""
    cell_file, bond_file = sample_files(folder)
    cell_table, cells = _read(cell_file, [*_POINTS, "radius", "grip"], [*_SEEDS, "layer"])
    bond_table, bonds = _read(bond_file, ["i", "j", "rest_length"], ["pass"])
    try:
        return Sample(
            points=np.column_stack([cells[name] for name in _POINTS]),
            radii=cells["radius"],
            grips=cells["grip"],
            bonds=np.column_stack([bonds["i"], bonds["j"]]),
            rest=bonds["rest_length"],
            passes=bonds.get("pass"),
            seeds=np.column_stack([cells[name] for name in _SEEDS]) if cells.keys() >= set(_SEEDS) else None,
            layers=cells.get("layer"),
        )
    except SampleError as error:
        item, marked, problem = error.args
        raise (cell_table if item == "cell" else bond_table).error(marked, problem) from None


def _read(path: Path, required: list[str], optional: list[str]) -> tuple[Table, dict[str, Array]]:
    known = {*required, *optional}
    table = read_table(path, known.__contains__, (known - {"layer"}).__contains__)
    headings = {name: heading for heading in table.cells if (name := split_heading(heading)[0]) in known}
    if missing := [name for name in required if name not in headings]:
        raise InputError(f"{path}: has no column {missing[0]!r}. It needs {', '.join(required)}.")
    if not len(table):
        raise InputError(f"{path}: has no rows. Pack the sample again.")
    for heading in headings.values():
        if split_heading(heading)[1] not in (None, "", "mm", "-"):
            raise InputError(f"{path}: the column {heading!r} is not in mm. Convert it.")
    numbers = table.numbers(heading for name, heading in headings.items() if name != "layer")
    columns = {name: numbers[heading] for name, heading in headings.items() if name != "layer"}
    if "layer" in headings:
        columns["layer"] = pd.Index(LAYERS).get_indexer(pd.Index(table.text(headings["layer"])).str.lower())
    return table, columns


def write_sample(sample: Sample, folder: FilePath) -> None:
    """Writes packing.csv and bonds.csv into a folder that holds no sample yet."""
    cells = pd.DataFrame(sample.points, columns=_POINTS).assign(radius=sample.radii, grip=sample.grips)
    bonds = pd.DataFrame(sample.bonds, columns=["i", "j"]).assign(rest_length=sample.rest)
    if sample.seeds is not None:
        cells[_SEEDS] = sample.seeds
    if sample.layers is not None:
        cells["layer"] = np.array(LAYERS)[sample.layers]
    if sample.passes is not None:
        bonds["pass"] = sample.passes
    with atomic(folder) as scratch:
        check_vacant(folder)
        for table, path in zip((cells, bonds), sample_files(scratch), strict=True):
            write_table(table, path)


@contextmanager
def staged_results(
    table: pd.DataFrame, path: FilePath, sample: Sample, states: Sequence[State], vtu: FilePath | None
) -> Iterator[None]:
    """Writes `table`, and `states` into the folder `vtu`. They replace an earlier run's only if the block succeeds."""
    with ExitStack() as staged:
        write_table(table, staged.enter_context(atomic(path)))
        if vtu:
            (scratch := staged.enter_context(atomic(vtu, stale=r"state_\d{3,}\.vtu"))).mkdir()
            for k, state in enumerate(states):
                _mesh(sample, state).write(scratch / f"state_{k:03d}.vtu")
        yield


def _mesh(sample: Sample, state: State) -> meshio.Mesh:
    """Cells as points and bonds as lines."""
    fixed = {"radius": sample.radii, "grip": sample.grips} | ({} if sample.layers is None else {"layer": sample.layers})
    loaded = {"displacement": state.points - sample.points, "stress": state.stress.reshape(-1, 9)}
    strain = np.linalg.norm(np.subtract(*state.points[sample.bonds.T]), axis=1) / sample.rest - 1
    return meshio.Mesh(
        state.points, [("line", sample.bonds)], fixed | loaded, {"strain": [strain], "tension": [state.tension]}
    )


def read_stent(path: FilePath) -> Surface:
    """The surface of a mesh file, as a rigid stent."""
    mesh = read_mesh(path)
    return Surface(mesh.points, mesh.triangles())
