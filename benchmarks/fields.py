"""Material fields beside the published sampler, and Gaussian fields beside GSTools and GeometricKernels."""

import tempfile
from pathlib import Path

import numpy as np
from common import MURINE, SHARED, python, timed
from population_speed import published_cost

import elastin

MESHES = SHARED / "data/meshes"


def one_and_another(population, mesh, length):
    first, fields = timed(lambda: (own := elastin.Fields(population, mesh, length), own[0].laws)[0])
    return first, timed(lambda: fields[1].laws)[0]


def material_fields(model):
    population, draw = elastin.load(model), published_cost()[1]
    for name, mesh, length in [
        ("plate", elastin.shapes.rectangle(divisions=316), 0.03),
        ("plate", elastin.shapes.rectangle(divisions=316), 0.3),
        ("scalp", elastin.read_mesh(MESHES / "cranium1.inp"), 20.0),
        ("skull", elastin.read_mesh(MESHES / "skull_surface.stl"), 20.0),
    ]:
        first, further = one_and_another(population, mesh, length)
        published = draw * len(mesh.points)
        print(
            f"{name}, {len(mesh.points)} nodes, length {length}: {first:.1f} s ({published / first:.0f} times faster)"
        )
        print(f"  each further field {further:.2f} s ({published / further:.0f} times)")
    for shape in ("rectangle(divisions=1000), 0.01", "box(divisions=100), 0.04"):
        code = f"import elastin; elastin.load({str(model)!r}).field(elastin.shapes.{shape}).laws"
        print(f"a million nodes, {shape}: {python('-c', code)}")


def gaussian_fields(count=31):
    """`count` is the number of parameters in a skin law. Both sides set up once."""
    import gstools
    from geometric_kernels.spaces import Mesh

    rng, plate = np.random.default_rng(0), elastin.shapes.rectangle(divisions=100)
    ours, _ = timed(lambda: elastin.GaussianField(plate, 0.1).draw(count, rng))
    # GSTools scales its Matern length by sqrt(nu), not sqrt(2 nu). Its 1,000 modes err by 0.02 in correlation.
    peer = gstools.SRF(gstools.Matern(dim=2, len_scale=0.1 / np.sqrt(2), nu=2.5))
    theirs, _ = timed(lambda: [peer(plate.points[:, :2].T, seed=k) for k in range(count)])
    print(f"flat, {count} fields: {ours:.2f} s; GSTools {theirs:.1f} s: {theirs / ours:.0f} times faster")

    skull = elastin.read_mesh(MESHES / "skull_surface.stl")
    for length in (15.0, 40.0):
        ours, _ = timed(lambda length=length: elastin.GaussianField(skull, length).draw(count, rng))
        theirs, _ = timed(on_surface, Mesh(skull.points, skull.cells["triangle"]), skull, length, count)
        print(
            f"skull, length {length}: {ours:.2f} s; GeometricKernels {theirs:.2f} s: {theirs / ours:.1f} times faster"
        )


def on_surface(space, mesh, length, count):
    """With as many eigenpairs as leave out 1 % of the variance, by Weyl's law."""
    from geometric_kernels.kernels import MaternGeometricKernel, default_feature_map
    from geometric_kernels.sampling import sampler

    from elastin.fields.filters import expected_modes

    corners = mesh.points[mesh.cells["triangle"]]
    area = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2
    kernel = MaternGeometricKernel(space, num=int(expected_modes(1.75, 2, area * 5 / length**2, 0.01)[1]))
    parameters = {"nu": np.array([2.5]), "lengthscale": np.array([length])}
    nodes = np.arange(len(mesh.points))[:, None]
    return sampler(default_feature_map(kernel=kernel), s=count)(nodes, parameters, key=np.random.RandomState(0))


if __name__ == "__main__":
    gaussian_fields()
    with tempfile.TemporaryDirectory() as scratch:
        elastin.fit(elastin.read_tests(MURINE)).save(model := Path(scratch) / "skin.elastin")
        material_fields(model)
