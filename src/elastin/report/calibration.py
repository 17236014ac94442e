"""The report on a calibration."""

from pathlib import Path

import numpy as np
import pandas as pd

from elastin.calibration.posterior import Posterior
from elastin.calibration.priors import Priors
from elastin.calibration.refinement import NEGLIGIBLE
from elastin.calibration.result import Result
from elastin.calibration.runs import Runs
from elastin.calibration.settings import SAMPLERS, Settings
from elastin.inference.chains import CHAINS
from elastin.report.calibration_plots import predictive_plot, runs_plot, traces_plot
from elastin.report.distributions import histograms_plot, pairs_plot
from elastin.report.figures import COLOURS, Plot, shortened
from elastin.report.lines import lines_plot
from elastin.report.page import Listing, Page, cell
from elastin.runs.ledger import fingerprint
from elastin.support import FilePath, random

ARTERY_PAPER = (
    "Kakhaia, Zun, Ye and Krzhizhanovskaya, "
    "Inverse uncertainty quantification of a mechanical model of arterial tissue with surrogate modelling."
)
MOST_PAIRED, _MOST_DRAWN = 6, 2000


def calibration_report(result: Result, path: FilePath) -> Path:
    posterior, priors, check, chains = result.posterior, result.runs.priors, result.check, result.posterior.chains
    draws = posterior.draws[priors.names].iloc[:: -(-len(posterior.coordinates) // _MOST_DRAWN)]
    target = posterior.model.target
    mixing = f"R-hat {chains.r_hat.max():.3f}\nESS {min(chains.bulk.min(), chains.tail.min()):,.0f}"
    answers = {
        "Sampling": f"{'failed' if chains.faults else 'converged'}\n{mixing}",
        "Surrogate's worst held-out R\N{SUPERSCRIPT TWO}": f"{result.validation.by_point['r2'].min():.6f}",
        "Runs": result.runs.tally.replace(", ", "\n", 1),
    }
    if check:
        answers[f"Real run at the {check.place}, RMSE over peak"] = (
            f"{check.misfit:.2%} to data\n{check.gap:.3%} to surrogate"
        )
    by_width = result.identifiability.widths.nsmallest(MOST_PAIRED).index
    return Page(
        title=f"Calibration of {shortened(', '.join(priors.names), 60)}",
        lead=result.identifiability.statement,
        answers=answers,
        notes=result.notes,
        sections=[
            Listing(
                "parameters", "Parameters", "The posterior, and how well its chains mixed.", summary_table(posterior)
            ),
            predictive_plot(result),
            marginals_plot(
                "marginals",
                "Prior against posterior",
                "A posterior that looks like its prior has learned little from the data.",
                priors,
                {"posterior": draws, "prior": prior_draws(result, len(draws))},
            ),
            *pairs_sections(priors, "posterior", draws[[name for name in priors.names if name in by_width]]),
            Listing(
                "identifiability",
                "What the data identify",
                "Width is the posterior's over the prior's. Sobol indices are for the whole curve.",
                _identified(result),
            ),
            Listing(
                "combinations",
                "Combinations of parameters",
                "Near the best fit, with each parameter in units of its prior's standard deviation.",
                result.identifiability.combinations,
            ),
            _sobol_plot(result),
            _errors_plot(result),
            traces_plot(posterior),
            *_surrogate_sections(result),
            *runs_sections(result.runs),
            *_suggestions(result),
        ],
        methods=methods(result.settings, result.runs, posterior.model.surrogate.kernel),
        record=record(result.settings, result.runs)
        | {
            f"SHA-256 of the {len(part)} points of {part.name}": fingerprint(np.append(part.x, part.y).tobytes())
            for part in target.given
        },
        cite=[ARTERY_PAPER],
    ).write(path)


def record(settings: Settings, runs: Runs) -> dict[str, object]:
    priors = {f"Prior of {runs.priors.labels[name]}": prior for name, prior in runs.priors.each.items()}
    return {"Seed": settings.seed, **priors, "SHA-256 of the simulator or its runs": runs.source}


def prior_draws(result: Result, count: int) -> pd.DataFrame:
    priors = result.runs.priors
    return pd.DataFrame(priors.values(priors.draw(count, random(result.settings.seed, 8))), columns=priors.names)


def _logarithmic(priors: Priors) -> list[str]:
    return [priors.labels[name] for name, prior in priors.each.items() if prior.logarithmic]


def marginals_plot(name: str, title: str, caption: str, priors: Priors, series: dict[str, pd.DataFrame]) -> Plot:
    labelled = {label: table[priors.names].rename(columns=priors.labels) for label, table in series.items()}
    return histograms_plot(name, title, caption, labelled, _logarithmic(priors))


def pairs_sections(priors: Priors, label: str, table: pd.DataFrame) -> list[Plot]:
    if table.shape[1] < 2:
        return []
    caption = "Along a narrow ridge, one parameter makes up for another."
    return [pairs_plot("pairs", "Pairs", caption, {label: table.rename(columns=priors.labels)}, _logarithmic(priors))]


def runs_sections(runs: Runs) -> list[Plot | Listing]:
    failed = Listing("failures", "Runs that failed", "They are left out of the surrogate.", runs.table[~runs.ok])
    return [runs_plot(runs)] if runs.ok.all() else [runs_plot(runs), failed]


def summary_table(posterior: Posterior) -> pd.DataFrame:
    summary = posterior.summary
    return (
        summary.assign(r_hat=summary["r_hat"].map("{:.3f}".format)).rename(posterior.model.priors.labels).reset_index()
    )


def _identified(result: Result) -> pd.DataFrame:
    priors, found = result.runs.priors, result.identifiability
    sobol = {f"Sobol {name.replace('_', ' ')}": values.round(3) for name, values in result.sobol.overall.items()}
    columns = {"prior": list(map(str, priors.each.values())), "width": found.widths, "verdict": found.verdicts}
    return pd.DataFrame({"parameter": priors.names, **columns, **sobol})


def _inputs(result: Result) -> pd.Index:
    return pd.Index(result.posterior.model.target.grid, name=shortened(result.settings.columns[0], 40))


def _sobol_plot(result: Result) -> Plot:
    sobol, names = result.sobol, result.runs.priors.names
    shown = [names[k] for k in np.argsort(-sobol.overall["total"])[: len(COLOURS)]]
    indices = {"first-order index": sobol.first, "total index": sobol.total}
    tables = {label: pd.DataFrame(v, _inputs(result)[sobol.where], names)[shown] for label, v in indices.items()}
    caption = "Sobol indices: each parameter's share of the output's variance under the prior, alone and in all."
    return lines_plot("sobol", "Sensitivity", caption, tables)


def _errors_plot(result: Result) -> Plot:
    posterior = result.posterior
    variances = pd.DataFrame({name: np.diag(covariance) for name, covariance in posterior.errors.items()})
    table = np.sqrt(variances.groupby(posterior.model.target.index).mean()).set_axis(_inputs(result))
    rounds = ", ".join(f"{cell(share)} with {runs} runs" for runs, share in result.history.itertuples(index=False))
    caption = (
        f"Where the posterior lies. The surrogate's variance over the others', at its worst, was {rounds}; "
        f"up to {NEGLIGIBLE} does not matter."
    )
    return lines_plot(
        "errors",
        "The four errors",
        caption,
        {f"standard deviation of {shortened(result.settings.columns[1], 25)}": table},
    )


def scores_listing(name: str, title: str, caption: str, scores: pd.DataFrame) -> Listing:
    """R^2 keeps its digits, which are all nines at first."""
    return Listing(name, title, caption, scores.assign(r2=scores["r2"].map("{:.7f}".format).replace("nan", "")))


def _surrogate_sections(result: Result) -> list[Listing]:
    validation, kernels = result.validation, result.kernels
    scores = pd.concat([pd.DataFrame(validation.pooled, ["pooled"]), validation.by_point.set_axis(_inputs(result))])
    caption = (
        f"On {len(validation.actual)} whole runs, each predicted by a surrogate fitted without it. SRMSE is RMSE over "
        "the runs' standard deviation; coverage should be near 0.95. Pooled scores flatter."
    )
    used = result.posterior.model.surrogate.kernel
    compared = kernels.rename("leave-one-out SRMSE").rename_axis("kernel").reset_index()
    return [
        scores_listing("validation", "Validation of the surrogate", caption, scores.rename_axis("input").reset_index()),
        Listing("kernels", "Kernels compared", f"Lower is better. This surrogate uses {used}.", compared),
    ]


def _suggestions(result: Result) -> list[Listing]:
    if result.suggested is None:
        return []
    return [Listing("suggested", "Runs that would help most", "suggested.csv lists them.", result.suggested)]


def methods(settings: Settings, runs: Runs, kernel: str) -> str:
    counts = ", ".join(f"{count} for the {purpose}" for purpose, count in runs.table["purpose"].value_counts().items())
    return (
        f"Runs: {counts}. The surrogate is a Gaussian process with a linear trend and a {kernel} kernel for each "
        "principal component of the curves, with hyperparameters by marginal likelihood. The likelihood adds the "
        "surrogate's error, run-to-run variability, model inadequacy and measurement noise, each with its covariance "
        f"along the curve. The data count once. {CHAINS} chains of {SAMPLERS[settings.sampler]} started from the MAP."
    )
