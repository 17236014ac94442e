"""A study's members: running those that a ledger lacks, and reading them back as tables."""

import hashlib
from importlib.metadata import version

import numpy as np
import pandas as pd

from elastin.fem.body import Body
from elastin.fem.ensemble import FIELDS, Members, summary
from elastin.fem.model import Model
from elastin.fem.path import follow
from elastin.runs.ledger import Ledger
from elastin.runs.pool import run_all
from elastin.studies.setup import Setup
from elastin.support import progress


def run_members(setup: Setup, ledger: Ledger, workers: int | None = None, scheduler: str | None = None) -> None:
    if all(member in ledger for member in range(setup.members)):
        return
    with progress("Solving the baseline", None):
        model = Model(setup.problem)
        setup.prepare()
        typical = setup.laws(None)
        what = "With the typical law, the load" if setup.random else "The load"
        baseline = follow(Body(model, typical)).while_stable().checked(what)
    tested = [own.tested for own in setup.tissues.values()]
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


def causes(setup: Setup) -> list[str]:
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
