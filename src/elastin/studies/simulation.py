"""`simulate`: a study's ensemble, from its file to its tables, fields and report."""

import hashlib
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elastin.fem.body import Body
from elastin.fem.ensemble import FIELDS, Members, summary
from elastin.fem.model import Model
from elastin.fem.path import follow
from elastin.fem.statistics import field_statistics
from elastin.measurements.writing import write_table
from elastin.meshes.mesh import Mesh
from elastin.meshes.reading import write_vtu
from elastin.runs.ledger import Ledger, open_ledger
from elastin.runs.pool import run_all
from elastin.studies.setup import Setup, set_up
from elastin.support import Array, ConvergenceError, FilePath, atomic, progress


@dataclass(frozen=True, eq=False)
class Results:
    """
    members  a row per member, as in `members.csv`
    curves   a row per member and recorded share of the load
    fields   statistics over the converged members, such as "max_principal_stress_p95"
    """

    members: pd.DataFrame
    curves: pd.DataFrame
    fields: dict[str, Array]
    report: Path
    notes: list[str]


def simulate(
    study: FilePath | dict[str, Any],
    folder: FilePath,
    *,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Runs a study, given as a file or as a dictionary with the same keys. Run again, it resumes."""
    from elastin.studies.simulation_report import simulation_page

    setup, folder = set_up(study, seed), Path(folder)
    mesh, causes = setup.problem.mesh, _causes(setup)
    with open_ledger(folder, *causes) as ledger:
        run_members(setup, ledger, workers, scheduler)
        members, curves = tables(ledger, setup)
        converged = members["member"][members["converged"]].tolist()
        if not converged:
            raise ConvergenceError(
                f"No member reached the load; the best got {members['load_reached'].max():.1%} of the way. Lower it."
            )
        with atomic(folder) as scratch:
            write_table(members, scratch / "members.csv")
            write_table(curves, scratch / "curves.csv")
            fields = {
                f"{name}_{statistic}": values
                for name in FIELDS
                for statistic, values in field_statistics(partial(ledger.read, name=name), converged, scratch).items()
            }
            _write(scratch / "ensemble.vtu", mesh, fields)
            for member in converged if setup.study.ensemble.vtu or setup.members == 1 else ():
                _write(
                    scratch / "members" / f"member-{member:04}.vtu",
                    mesh,
                    {n: ledger.read(member, n) for n in (*FIELDS, "stress")},
                )
            page = simulation_page(
                setup, members, curves, fields, hashlib.sha256(repr(causes[1:]).encode()).hexdigest()
            )
            page.write(scratch / "report.html")
            for stale in folder.glob("members/member-[0-9]*.vtu"):
                stale.unlink()
    return Results(members, curves, fields, folder / "report.html", list(page.notes))


def run_members(setup: Setup, ledger: Ledger, workers: int | None = None, scheduler: str | None = None) -> None:
    if all(member in ledger for member in range(setup.members)):
        return
    with progress("Solving the baseline", None):
        model = Model(setup.problem)
        setup.prepare()
        typical = setup.laws(None)
        baseline = follow(Body(model, typical)).checked(
            "With the typical law, the load" if setup.random else "The load"
        )
    tested = [own.population.tested if own.population else None for own in setup.tissues.values()]
    if setup.random:
        run_all(
            Members.around(baseline, typical, setup.laws, tested),
            range(setup.members),
            ledger,
            workers=workers,
            scheduler=scheduler,
        )
    else:
        result = summary(baseline, tested)
        run_all(lambda _: result, range(setup.members), ledger, workers=1)


def _causes(setup: Setup) -> list[str]:
    """All that a member's result depends on: contents, not paths, and not the number of members."""
    problem = setup.problem
    settings = setup.study.model_dump_json(exclude={"ensemble": True, "mesh": True, "material": {"__all__": {"model"}}})
    arrays = [problem.thickness, problem.plane_strain, *(region.elements for region in problem.regions)]
    arrays += [part for b in problem.boundaries.values() for part in (b.nodes, b.faces) if part is not None]
    arrays += [own.frames for own in setup.tissues.values() if own.frames is not None]
    digests = [hashlib.sha256(np.asarray(array).tobytes()).hexdigest() for array in arrays]
    return [
        version("elastin"),
        settings,
        str(setup.seed),
        problem.mesh.hash,
        *digests,
        *(own.fingerprint for own in setup.tissues.values()),
    ]


def tables(ledger: Ledger, setup: Setup) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, curves, steps, labels = [], [], setup.problem.steps, setup.problem.mesh.elements["label"]
    for member in range(setup.members):
        result = ledger.read_all_but(member, (*FIELDS, "stress"))
        along = {name: np.append(0.0, values) for name, values in result.items() if values.ndim}
        curves.append(pd.DataFrame({"member": member, "load": np.arange(steps + 1) / steps, **along}))
        rows.append({"member": member} | {name: values.ravel()[-1] for name, values in result.items()})
        if "peak_element" in result:
            rows[-1]["peak_element"] = labels.iloc[int(result["peak_element"])]
    members = pd.DataFrame(rows)
    first = [name for name in ("member", "converged", "peak_stress") if name in members]
    members = members[first + [name for name in max(rows, key=len) if name not in first]]
    return members.astype(
        dict.fromkeys(members.columns.intersection(["peak_element", "factorisations"]), "Int64")
    ), pd.concat(curves, ignore_index=True)


def _write(path: Path, mesh: Mesh, fields: dict[str, Array]) -> None:
    at_nodes = {name: values for name, values in fields.items() if name.startswith("displacement")}
    # ParaView orders a symmetric tensor xx, yy, zz, xy, yz, xz.
    others = {
        name: v[:, [0, 1, 2, 3, 5, 4]] if name == "stress" else v for name, v in fields.items() if name not in at_nodes
    }
    write_vtu(path, mesh, at_nodes, others)
