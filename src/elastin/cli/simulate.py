import elastin
from elastin.cli import options


def simulate(
    study: options.Study,
    output: options.OutputFolder,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    seed: options.StudySeed = None,
) -> None:
    """Run a finite element ensemble. Run it again to resume."""
    with options.resumable():
        results = elastin.simulate(study, output, seed=seed, workers=workers, scheduler=scheduler)
    answers = (f"{question}: {'; '.join(answer.splitlines())}" for question, answer in results.answers.items())
    options.tell(*answers, f"Wrote {results.report}.", notes=results.notes)
