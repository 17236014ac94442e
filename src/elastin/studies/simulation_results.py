"""A finished ensemble as tables, fields and a report."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from elastin.fem.ensemble import FIELDS
from elastin.fem.statistics import field_statistics, percentiles
from elastin.measurements.writing import write_table
from elastin.meshes.mesh import Mesh
from elastin.meshes.vtu import write_vtu
from elastin.report.page import earlier_figures
from elastin.runs.ledger import Ledger
from elastin.studies.setup import Setup
from elastin.studies.simulation_members import causes, tables
from elastin.studies.simulation_report import simulation_page
from elastin.support import Array, ConvergenceError, atomic


@dataclass(frozen=True, eq=False)
class Results:
    """
    members  a row per member, as in `members.csv`
    curves   a row per member and recorded share of the load
    peak     percentiles of peak stress, with the bounds `low` and `high` of their sampling error
    fields   statistics over the converged members, such as "max_principal_stress_p95"
    answers  the report's headline figures, as text
    """

    members: pd.DataFrame
    curves: pd.DataFrame
    peak: pd.DataFrame
    fields: dict[str, Array]
    report: Path
    answers: dict[str, str]
    notes: list[str]


def write_results(setup: Setup, ledger: Ledger, folder: Path) -> Results:
    mesh, (members, curves) = setup.problem.mesh, tables(ledger, setup)
    converged = members["member"][members["converged"]].tolist()
    if not converged:
        raise ConvergenceError(
            f"No member reached the load; the best got {members['load_reached'].max():.1%} of the way. Lower it."
        )
    with atomic(folder, rf"members/member-\d+\.vtu|{earlier_figures(folder / 'report.html')}") as scratch:
        write_table(members, scratch / "members.csv")
        write_table(curves, scratch / "curves.csv")
        fields = {
            f"{name}_{statistic}": values
            for name in FIELDS
            for statistic, values in field_statistics(partial(ledger.read, name=name), converged, scratch).items()
        }
        _write(scratch / "ensemble.vtu", mesh, fields)
        for member in converged if setup.study.ensemble.vtu or setup.members == 1 else ():
            own = {name: ledger.read(member, name) for name in (*FIELDS, "stress")}
            _write(scratch / "members" / f"member-{member:04}.vtu", mesh, own)
        digest = hashlib.sha256(repr(causes(setup)[1:]).encode()).hexdigest()
        page = simulation_page(setup, members, curves, fields, digest)
        page.write(scratch / "report.html")
    peak = percentiles(members["peak_stress"].to_numpy(float)).set_index("percentile")
    return Results(members, curves, peak, fields, folder / "report.html", page.answers, list(page.notes))


def _write(path: Path, mesh: Mesh, fields: dict[str, Array]) -> None:
    at_nodes = {name: values for name, values in fields.items() if name.startswith("displacement")}
    # ParaView orders a symmetric tensor xx, yy, zz, xy, yz, xz.
    others = {
        name: v[:, [0, 1, 2, 3, 5, 4]] if name == "stress" else v for name, v in fields.items() if name not in at_nodes
    }
    write_vtu(path, mesh, at_nodes, others)
