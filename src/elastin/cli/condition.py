from typing import Annotated

import typer

import elastin
from elastin.cli import options
from elastin.population.model_file import Archive
from elastin.support import atomic


def condition(
    model: options.Model,
    tests: options.Tables,
    output: options.OutputFile,
    specimen: Annotated[str | None, typer.Option(help="The specimen to use, if the tables hold several.")] = None,
    given: options.Given = None,
    reference: options.Reference = None,
    sheet: options.Sheet = None,
    effective_draws: Annotated[int, typer.Option(help="How many independent draws the sampler must reach.")] = 1000,
    seed: options.Seed = 0,
) -> None:
    """Write the population given a new specimen's tests, and its report beside it."""
    report = options.report_beside(output)
    options.protect([model, *tests], output, report)
    archive, group = Archive.read(model), options.assignments(given)
    data = elastin.read_tests(tests, reference=reference, sheet=sheet).select(specimen)
    with atomic(output) as scratch:
        posterior = archive.population().given(**group).condition(data, seed=seed, effective_draws=effective_draws)
        posterior.save(scratch)
        elastin.condition_report(posterior, data, report)
    assert posterior.evidence is not None
    sampler = posterior.evidence.sampler
    options.tell(
        f"Conditioned on {data.specimens.index[0]}: {sampler.effective_draws:.0f} effective draws, "
        f"R-hat {sampler.r_hat:.3f}.",
        f"Wrote {output} and its report {report}.",
        notes=[*posterior.evidence.notes, *data.cuts],
    )
