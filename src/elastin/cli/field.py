from pathlib import Path
from typing import Annotated

import typer

import elastin
from elastin.cli import options


def field(
    model: options.Model,
    mesh: Annotated[
        Path, typer.Argument(metavar="MESH", help="A mesh file, or rectangle, box, plate-with-hole, tube or letter-p.")
    ],
    output: options.OutputFolder,
    length: options.Length,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="The number of fields.")] = 1,
    within: options.Within = None,
    fibres: options.Frame = None,
    kernel: options.Kernel = "matern",
    nu: Annotated[float, typer.Option(help="The Matern field's smoothness.")] = 2.5,
    accuracy: Annotated[float, typer.Option(help="The share of the variance that may be left out.")] = 0.01,
    method: Annotated[str, typer.Option(help="flow, or the slower sde.")] = "flow",
    stretch: Annotated[float | None, typer.Option(help="Where to read the stress, if not at a tested stretch.")] = None,
    instance: options.Instance = None,
    element_set: options.ElementSet = None,
    given: options.Given = None,
    seed: options.Seed = 0,
) -> None:
    """Write material fields on a mesh as VTU, with pictures."""
    settings = {"within": within, "fibres": options.frame(fibres), "kernel": kernel, "nu": nu, "accuracy": accuracy}
    lengths, group = options.lengths(length), options.assignments(given)
    geometry = elastin.read_mesh(mesh, instance=instance, element_set=element_set)
    population = elastin.load(model).given(**group)
    fields = elastin.Fields(population, geometry, lengths, method=method, seed=seed, **settings)
    report = elastin.write_fields(fields, count, output, stretch=stretch)
    options.tell(f"Wrote {count} VTU file{'s' * (count > 1)} and {report}.", notes=fields.notes)
