"""Solves and members beside FElupe with Pardiso, on the same cores and to the same residual.

With the argument `large`, it solves 250,000 unknowns; with `converge`, it counts the members that converge.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import MURINE, SHARED, python, timed
from threadpoolctl import threadpool_limits

import elastin
from elastin import classical, shapes
from elastin.fem.ensemble import Members
from elastin.fem.path import solve
from elastin.fem.problem import Boundary, Problem, Region

MEMBERS = 8


def pulled(mesh, pull=0.3, bulk=500.0):
    held = {"left": Boundary(mesh.node_sets["left"], dict.fromkeys("xyz", 0.0))}
    held["right"] = Boundary(mesh.node_sets["right"], {"x": pull, "y": 0.0, "z": 0.0})
    return Problem(mesh, held, [Region(np.arange(len(mesh)), bulk)], 1.0, steps=1)


class Peer:
    """FElupe, with hand-written materials: its automatic differentiation would be slower."""

    def __init__(self, mesh, bulk):
        import felupe as fem
        import pypardiso

        self.fem, self.bulk, self.solid = fem, bulk, mesh.dimension == 3
        self.solver = lambda A, b: pypardiso.spsolve(A.tocsr(), b).reshape(b.shape)
        ((shape, cells),) = mesh.cells.items()
        region = (fem.RegionHexahedron if self.solid else fem.RegionQuad)(
            fem.Mesh(mesh.points[:, : mesh.dimension], cells, shape)
        )
        self.field = fem.FieldContainer([fem.Field(region, dim=mesh.dimension)])
        self.held = fem.dof.uniaxial(self.field, clamped=True, sym=False, return_loadcase=False)

    def solve(self, material, pulls, start=None):
        fem, material.chunksize = self.fem, None
        if start is not None:
            self.field[0].values[:] = start
        body = (
            fem.SolidBodyNearlyIncompressible(material, self.field, self.bulk)
            if self.solid
            else fem.SolidBody(material, self.field)
        )
        step = fem.Step([body], {self.held["move"]: pulls}, self.held)
        fem.Job([step]).evaluate(solver=self.solver, tol=1e-8, maxiter=40, verbose=False)
        return self.field[0].values.copy()

    def rubber(self, mu):
        if self.solid:
            return self.fem.NeoHooke(mu=mu)
        math = self.fem.math

        def stress(x):
            H = math.transpose(math.inv(x[0]))
            return [mu * (x[0] - H / math.det(x[0]) ** 2), None]

        def elasticity(x):
            H, eye = math.transpose(math.inv(x[0])), math.identity(x[0])
            return [mu * (math.cdya_ik(eye, eye) + (2 * math.dya(H, H) + math.cdya_il(H, H)) / math.det(x[0]) ** 2)]

        return self.fem.Material(stress, elasticity)


def rubber(mesh):
    fields = elastin.GaussianField(mesh, 0.2, "squared-exponential").draw(MEMBERS + 1, np.random.default_rng(0))
    moduli = np.exp(0.1 * fields[len(mesh.points) :].T.astype(float))
    solve(pulled(mesh), classical.neo_hookean(1.0))
    ours, solved = timed(solve, pulled(mesh), classical.neo_hookean(1.0))
    theirs, (peer, base) = timed(
        lambda: (own := Peer(mesh, 500.0), own.solve(own.rubber(1.0), np.linspace(0.06, 0.3, 5)))
    )
    at_once, _ = timed(lambda: (own := Peer(mesh, 500.0)).solve(own.rubber(1.0), [0.3]))
    np.testing.assert_allclose(base, solved.displacement[:, : mesh.dimension], atol=1e-6)
    print(f"{mesh}: one solve {ours:.2f} s")
    print(f"  FElupe in five steps {theirs:.1f} s: {theirs / ours:.1f} times")
    print(f"  FElupe in one step {at_once:.1f} s: {at_once / ours:.1f} times")

    members = Members.around(solved, [classical.neo_hookean(1.0)], lambda k: [classical.neo_hookean(moduli[k])], [None])
    members(MEMBERS)
    ours = timed(lambda: [members(k) for k in range(MEMBERS)])[0] / MEMBERS
    for cores, limit in (("one", 1), ("all", None)):
        with threadpool_limits(limit):
            theirs = timed(lambda: [peer.solve(peer.rubber(mu), [0.3], base) for mu in moduli[:MEMBERS]])[0] / MEMBERS
        print(f"  a member on one core {ours:.3f} s; FElupe on {cores} {theirs:.2f} s: {theirs / ours:.1f} times")


def skin(population, mesh):
    """FElupe takes the same laws through `Laws.stress` and `Laws.tangent`. Each side has one core."""
    fields, typical = elastin.Fields(population, mesh, 0.2, fibres=[1, 0, 0]), population.typical()
    solved, peer = solve(pulled(mesh, 0.15, 50.0), typical), Peer(mesh, 50.0)
    laws = [fields[k].element_laws for k in range(MEMBERS + 1)]
    members = Members.around(solved, [typical], lambda k: [laws[k]], [None])
    members(MEMBERS)
    ours, theirs = [], []
    for k in range(MEMBERS):
        ours.append(timed(members, k)[0])
        try:
            start = solved.displacement[:, : mesh.dimension]
            with threadpool_limits(1):
                theirs.append(timed(peer.solve, learned(peer, laws[k]), [0.15], start)[0])
        except (ValueError, ArithmeticError):
            theirs.append(np.nan)
    print(f"  skin members {np.round(ours, 2)} s; FElupe {np.round(theirs, 1)} s")
    print(f"  median ratio {np.nanmedian(np.divide(theirs, ours)):.1f} times")


def learned(peer, laws):
    def states(x):
        F = np.moveaxis(x[0], (0, 1), (2, 3))
        if peer.solid:
            return F, None
        full = np.pad(F, ((0, 0), (0, 0), (0, 1), (0, 1)))
        full[..., 2, 2] = 1 / np.linalg.det(F)
        return full, np.linalg.inv(F).mT

    def piola(F):
        return elastin.mechanics.invariants.matrix(laws[None].paired_kirchhoff(F)) @ np.linalg.inv(F).mT

    def stress(x):
        F, H = states(x)
        P = piola(F) if H is None else (P := piola(F))[..., :2, :2] - (P * F)[..., 2:, 2:] * H
        return [np.ascontiguousarray(np.moveaxis(P, (2, 3), (0, 1))), None]

    def elasticity(x):
        F, H = states(x)
        A = laws[None]._paired_tangent(F)
        if H is not None:
            chain = np.zeros((*F.shape, 2, 2))
            chain[..., :2, :2, :, :], chain[..., 2, 2, :, :] = np.eye(4).reshape(2, 2, 2, 2), -F[..., 2:, 2:] * H
            flat, both = chain.reshape(*F.shape[:2], 9, 4), H[..., None, None] * H[..., None, None, :, :]
            A = (flat.mT @ A.reshape(*F.shape[:2], 9, 9) @ flat).reshape(both.shape)
            A += (piola(F) * F)[..., 2:, 2:, None, None] * (both + both.swapaxes(-3, -1))
        return [np.ascontiguousarray(np.moveaxis(A, (0, 1), (4, 5)))]

    return peer.fem.Material(stress, elasticity)


def converge(population, folder):
    population.save(folder / "skin.elastin")
    common = {"unit": "MPa", "ensemble": {"members": 200}, "solver": {"steps": 1}}
    material = {"model": str(folder / "skin.elastin")}
    held = {
        "bottom": {"set": "bottom", "displacement": {"x": 0, "y": 0}},
        "top": {"set": "top", "displacement": {"x": 0, "y": 0.3}},
    }
    letter = {
        "mesh": "letter-p",
        "material": material | {"length": 0.2, "fibres": [1, 0, 0], "thickness": 1},
        "boundary": held,
    }
    held = {axis: {"set": f"SET-{k}", "symmetry": axis} for k, axis in enumerate("zyx", 1)}
    held["pull"] = {"set": "SET-4", "displacement": {"x": 10}}
    block = {"mesh": str(SHARED / "data/meshes/uni.inp"), "material": material | {"length": 10}, "boundary": held}
    for name, study in (("letter P", letter), ("uni.inp", block)):
        seconds, results = timed(elastin.simulate, study | common, folder / name)
        print(f"{name}: {results.members['converged'].sum()} of 200 members converge, in {seconds:.0f} s")


if __name__ == "__main__":
    if sys.argv[1:] == ["large"]:
        code = "from simulation import *; solve(pulled(shapes.box(divisions=44)), classical.neo_hookean(1.0))"
        print(
            "261,000 displacement unknowns:",
            python("-c", f"import sys; sys.path.append({str(Path(__file__).parent)!r}); {code}"),
        )
    elif sys.argv[1:] == ["converge"]:
        with tempfile.TemporaryDirectory() as scratch:
            converge(elastin.fit(elastin.read_tests(MURINE)), Path(scratch))
    else:
        murine = elastin.fit(elastin.read_tests(MURINE))
        for body in (shapes.box(divisions=16), shapes.rectangle(divisions=100)):
            rubber(body)
            skin(murine, body)
