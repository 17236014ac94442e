"""Every command with its Python form, and generated inputs for them in two sizes.

The large inputs are ten times those of a usual study. Nothing in Elastin was tuned on either size.
"""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import elastin
from elastin.export.study_deck import mesh_cards
from elastin.mechanics.classical import holzapfel_gasser_ogden
from elastin.studies.synthetic import biaxial_table


class Size(NamedTuple):
    specimens: int
    raw_rows: int
    new_points: int
    field_divisions: int
    solve_divisions: int
    box: list[float]
    tube: list[float]
    runs: int
    outputs: int


SIZES = {
    "small": Size(8, 200, 10, 10, 8, [0.5, 0.15, 0.25], [0.5, 0.2], 20, 10),
    "large": Size(400, 2000, 1500, 160, 64, [1.7, 0.45, 0.85], [1.0, 2.0], 400, 200),
}


class Job(NamedTuple):
    """Both forms run in the inputs' folder, and write into the folder `{out}`."""

    command: str
    python: str


JOBS = {
    "demo": Job("demo -o {out}", "elastin.demo('{out}')"),
    "import": Job(
        "import raw --names {{specimen}}_{{protocol}} -o {out}/tests.csv",
        "elastin.import_tests('raw', '{out}/tests.csv', names='{{specimen}}_{{protocol}}')",
    ),
    "fit": Job(
        "fit tests.csv --by age -o {out}/skin.elastin",
        "elastin.fit(elastin.read_tests('tests.csv'), by=['age']).save('{out}/skin.elastin')",
    ),
    "predict": Job(
        "predict skin.elastin tests.csv --noise -o {out}/drawn.csv",
        "elastin.load('skin.elastin').predict(elastin.read_tests('tests.csv'), 100, noise=True)",
    ),
    "condition": Job(
        "condition skin.elastin new.csv -o {out}/new.elastin",
        "elastin.load('skin.elastin').condition(elastin.read_tests('new.csv')).save('{out}/new.elastin')",
    ),
    "compare": Job("compare skin.elastin", "elastin.load('skin.elastin').compare()"),
    "validate": Job(
        "validate tests.csv --no-comparators --no-protocols -o {out}",
        "elastin.validate('tests.csv', comparators=False, protocols=False)",
    ),
    "field": Job(
        "field skin.elastin plate.inp --length 8 -n 3 -o {out}",
        "elastin.load('skin.elastin').field(elastin.read_mesh('plate.inp'), 8.0).laws",
    ),
    "simulate": Job("simulate simulate.toml -o {out}", "elastin.simulate('simulate.toml', '{out}')"),
    "export": Job(
        "export skin.elastin --format abaqus --unit MPa --mesh plate.inp --length 8 -o {out}",
        "elastin.export_laws(elastin.load('skin.elastin'), '{out}', format='abaqus', unit='MPa', "
        "mesh=elastin.read_mesh('plate.inp'), length=8.0)",
    ),
    "cells-pack": Job("cells pack --box {box} -o {out}", "elastin.pack_cells('{out}', box=[{box}])"),
    "cells-stretch": Job(
        "cells stretch box --layer intima -o {out}/curve.csv",
        "elastin.stretch_cells('box', '{out}/curve.csv', layer='intima')",
    ),
    "cells-vessel": Job(
        "cells vessel tube --pressures 0,0.012 -o {out}", "elastin.load_vessel('tube', '{out}', pressures=[0, 0.012])"
    ),
    "calibrate": Job("calibrate calibrate.toml -o {out}", "elastin.calibrate_study('calibrate.toml', '{out}')"),
}

REFUSALS = {
    "a missing file": "fit absent.csv -o out.elastin",
    "text in a number column": "fit text.csv -o out.elastin",
    "a stress with no unit": "validate unitless.csv",
    "an unknown law": "fit tests.csv --law rubber -o out.elastin",
    "an export with no stress measure": "import vague.csv -o out.csv",
    "a cut-off model": "predict cut.elastin tests.csv -o out.csv",
    "a cut-off deck": "field skin.elastin cut.inp --length 8 -o out",
    "a misspelt key for simulate": "simulate misspelt.toml -o out",
    "a misspelt key for calibrate": "calibrate misspelt.toml -o out",
    "a unit that is no stress": "export skin.elastin --format abaqus --unit mm -o out",
    "a negative coefficient": "cells stretch box --theta -1,0,0,0,0,0 -o out.csv",
    "an unknown set": "simulate unknown-set.toml -o out",
}

_SIMULATE = """\
mesh = {{ shape = "plate-with-hole", size = 40.0, radius = 5.0, divisions = {divisions} }}
unit = "MPa"
material = {{ model = "skin.elastin", length = 8.0, fibres = [1.0, 1.0, 0.0], thickness = 2.0 }}
boundary.left = {{ set = "left", displacement = {{ x = 0.0, y = 0.0 }} }}
boundary.right = {{ set = "right", displacement = {{ x = 4.0, y = 0.0 }} }}
ensemble.members = 40
"""
_CALIBRATE = """\
simulator = {{ command = ['{python}', "-S", "growth.py", "{{rate}}", "{{limit}}", "{{start}}"], runs = {runs} }}
parameters.rate = {{ uniform = [0.5, 2.0] }}
parameters.limit = {{ uniform = [0.5, 2.0] }}
parameters.start = {{ uniform = [0.02, 0.2] }}
data = {{ file = "observed.csv", input = "t", output = "y", noise = 0.01 }}
"""
_GROWTH = """\
import math, sys
rate, limit, start = map(float, sys.argv[1:])
print("t,y")
for t in {times}:
    print(f"{{t}},{{limit / (1 + (limit / start - 1) * math.exp(-rate * t))}}")
"""


def spelled_out(text, size, out):
    return text.format(out=out, box=",".join(map(str, size.box)))


def prepare(folder: Path, size: Size):
    """Writes every job's inputs, unless they are there."""
    if (folder / "unknown-set.toml").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "raw").mkdir(parents=True)
    rng = np.random.default_rng(20_270)
    _tissue(folder, size, rng)
    plate = elastin.shapes.plate_with_hole(40.0, 5.0, size.field_divisions)
    section = "*Orientation, name=O\n1,1,0,0,1,0\n*Membrane Section, elset=ELEMENTS, material=SKIN, orientation=O\n2.\n"
    (folder / "plate.inp").write_text("".join([*mesh_cards(plate, {"quad": "M3D4"}), section]))
    elastin.pack_cells(folder / "box", box=size.box, seed=7)
    elastin.pack_cells(folder / "tube", tube=size.tube, seed=7)

    times = np.linspace(0, 6, size.outputs)
    observed = 1.2 / (1 + (1.2 / 0.07 - 1) * np.exp(-1.1 * times)) + rng.normal(0, 0.01, size.outputs)
    pd.DataFrame({"t": times, "y": observed}).to_csv(folder / "observed.csv", index=False)
    (folder / "cut.elastin").write_bytes((folder / "skin.elastin").read_bytes()[:2000])
    study = _SIMULATE.format(divisions=size.solve_divisions)
    for name, text in {
        "growth.py": _GROWTH.format(times=times.tolist()),
        "calibrate.toml": _CALIBRATE.format(python=sys.executable, runs=size.runs),
        "simulate.toml": study,
        "text.csv": "specimen,protocol,stretch_x,cauchy_xx [kPa]\na,uniaxial,1.1,2\na,uniaxial,1.2,slipped\n",
        "unitless.csv": "specimen,protocol,stretch_x,cauchy_xx\na,uniaxial,1.1,2\n",
        "vague.csv": "Stretch,Stress (kPa)\n1,0\n1.1,2\n1.2,5\n",
        "cut.inp": "*Part, name=SKIN\n*Node\n1, 0., 0., 0.\n",
        "misspelt.toml": "simulater = 1\n",
        "unknown-set.toml": study.replace('set = "left"', 'set = "lift"'),
    }.items():
        (folder / name).write_text(text)


def _tissue(folder, size, rng):
    """Two ages of a tissue with two families of fibres."""
    count = size.specimens + 1
    old = np.arange(count) % 2
    c10, k1, k2 = rng.lognormal(np.log([[0.01], [0.03], [9.0]]), 0.3, (3, count))
    laws = holzapfel_gasser_ogden(c10, k1 * (1 + old), k2, 0.12, rng.normal(25, 5, count), rng.normal(-70, 5, count))
    table = biaxial_table(laws[1:], rng, stretch=1.2, points=25, noise=0.03)
    table["age"] = np.where(old[1:], "old", "young").repeat(len(table) // size.specimens)
    table.to_csv(folder / "tests.csv", index=False)
    new = biaxial_table(laws[:1], rng, stretch=1.2, points=size.new_points, noise=0.03)
    new.assign(specimen="new", age="young").to_csv(folder / "new.csv", index=False)
    elastin.fit(elastin.read_tests(table), by=["age"]).save(folder / "skin.elastin")

    headings = "Lambda11(-),Lambda22(-),Cauchy stress 11 (MPa),Cauchy stress 22 (MPa)"
    cycles = 1 - np.abs(np.linspace(0, 6, size.raw_rows) % 2 - 1)
    for (specimen, protocol), rows in table.groupby(["specimen", "protocol"]):
        columns = [np.interp(cycles, np.linspace(0, 1, len(rows)), rows[name]) for name in rows.columns[2:6]]
        np.savetxt(
            folder / f"raw/{specimen}_{protocol}.csv", np.transpose(columns), "%.6g", ",", header=headings, comments=""
        )
