import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import elastin
from elastin.cli import options
from elastin.support import atomic

if TYPE_CHECKING:
    from elastin.measurements.tests import Tests


class Inputs(NamedTuple):
    """What `fit` and `validate` both take."""

    tests: options.Tables
    law: options.Law = "neural"
    symmetry: options.Symmetry = "auto"
    terms: options.Terms = None
    fibres: options.Fibres = None
    prestretch: options.Prestretch = False
    specimens: options.Specimens = None
    subject: options.Subject = None
    by: options.By = None
    reference: options.Reference = None
    sheet: options.Sheet = None
    seed: options.Seed = 0

    def read(self) -> tuple["Tests", dict[str, Any]]:
        """The tests and the options of `elastin.fit`. The options come first, since they are checked at once."""
        from elastin.population.form import Form

        terms, fibres = options.words(self.terms) or None, options.numbers(self.fibres, "--fibres")
        form = Form(law=self.law, symmetry=self.symmetry, terms=terms, fibres=fibres, prestretch=self.prestretch)
        tests = elastin.read_tests(
            self.tests, specimens=self.specimens, subject=self.subject, reference=self.reference, sheet=self.sheet
        )
        return tests, vars(form) | {"by": options.words(self.by), "seed": self.seed}


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Shows the fields of `Inputs` on the command line in place of the command's first parameter."""

    @wraps(command)
    def gathered(**values: Any) -> None:
        command(Inputs(*(values.pop(name) for name in Inputs._fields)), **values)

    _, *own = inspect.signature(command).parameters.values()
    every = [*own, *inspect.signature(Inputs).parameters.values()]
    gathered.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in every])  # type: ignore[attr-defined]
    return gathered


@with_inputs
def fit(inputs: Inputs, output: options.OutputFile) -> None:
    """Learn a population of laws, and write its report beside it."""
    report = options.report_beside(output)
    options.protect([*inputs.tests, inputs.specimens], output, report)
    tests, settings = inputs.read()
    with atomic(output) as scratch:
        population = elastin.fit(tests, **settings)
        population.save(scratch)
        elastin.fit_report(population, tests, report)
    options.tell(
        f"Fitted {population.description} to {len(population.errors)} specimens, with a mean error of "
        f"{population.errors.mean():.1%} of the peak stress.",
        f"Wrote {output} and its report {report}.",
        notes=population.notes,
    )
