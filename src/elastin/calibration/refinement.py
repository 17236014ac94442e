"""Further runs where the posterior lies, until the surrogate's error no longer matters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elastin.calibration.campaign import Campaign
from elastin.calibration.likelihood import Model
from elastin.calibration.observations import Target
from elastin.calibration.posterior import Posterior, explore
from elastin.calibration.runs import Runs
from elastin.calibration.settings import Settings
from elastin.calibration.surrogate import Surrogate
from elastin.calibration.validation import compare_kernels
from elastin.support import Array, one_thread, random

NEGLIGIBLE = 0.1
"""The `surrogate_share` below which no interval is more than 5 % wider for the surrogate's error."""
ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Stage:
    """The surrogate of the `runs` so far, and a rough posterior for each target."""

    runs: Runs
    surrogate: Surrogate
    rough: list[Posterior]

    @classmethod
    @one_thread()
    def of(cls, runs: Runs, targets: Sequence[Target], settings: Settings) -> "Stage":
        """The same runs give the same stage, however the study came by them."""
        points, curves = runs.training()
        kernel = compare_kernels(points, curves).idxmin() if settings.kernel == "auto" else settings.kernel
        surrogate, rng = Surrogate.fit(points, curves, kernel), random(settings.seed, 2)
        models = (model_of(runs, surrogate, target, settings) for target in targets)
        return cls(runs, surrogate, [explore(model, rng, settings.sampler) for model in models])

    @property
    def share(self) -> float:
        return max(posterior.surrogate_share for posterior in self.rough)

    @one_thread()
    def proposals(self, count: int) -> Array:
        """Posterior draws, each where the surrogate is least sure once those before it are known."""
        candidates = np.vstack([posterior.region[:: len(self.rough)] for posterior in self.rough])
        # Only further runs lie close enough together to say where in the posterior the simulator fails.
        if (tried := self.runs.made_for("refinement")).any():
            candidates = candidates[~self.runs.nearest_failed(candidates, tried)]
        if not len(candidates):
            return candidates
        worst = max(self.rough, key=lambda posterior: posterior.surrogate_share)
        shapes = self.surrogate.shapes[:, worst.model.target.index]
        others = sum(covariance for name, covariance in worst.errors.items() if name != "surrogate")
        importance = (shapes * np.linalg.solve(others, shapes.T).T).sum(1)
        covariances = np.array([process.covariance(candidates) for process in self.surrogate.processes])
        nuggets = np.array([process.variance * process.nugget for process in self.surrogate.processes])
        chosen: list[int] = []
        for _ in range(min(count, len(candidates))):
            doubt = importance @ covariances.diagonal(axis1=1, axis2=2)
            doubt[chosen] = -np.inf
            chosen.append(best := int(doubt.argmax()))
            column = covariances[:, best]
            covariances -= column[:, None] * (column / (column[:, best].clip(0) + nuggets)[:, None])[..., None]
        return candidates[chosen]


def model_of(runs: Runs, surrogate: Surrogate, target: Target, settings: Settings) -> Model:
    return Model(runs.priors, surrogate, target, settings.inadequacy, settings.inadequacy_length, runs.scatter())


def refine(campaign: Campaign, targets: Sequence[Target]) -> tuple[Stage, pd.DataFrame]:
    """The last stage, and the surrogate's share of the error at each one of this call."""
    settings, history = campaign.settings, []
    campaign.dry_run()
    stage = Stage.of(campaign.finish(), targets, settings)
    if (missing := settings.repeats - campaign.count("repeat")) > 0:
        earlier = [point for purpose, point in campaign.planned if purpose == "repeat"]
        campaign.plan("repeat", np.tile(earlier[0] if earlier else stage.rough[0].best, (missing, 1)))
        stage = Stage.of(campaign.finish(), targets, settings)
    while True:
        history.append({"runs": len(stage.runs.training()[0]), "surrogate_share": stage.share})
        batch = max(len(campaign.priors) + 2, -(-(campaign.spare + campaign.count("refinement")) // ROUNDS))
        # A surrogate with no runs in the posterior may understate its error there, so one round is always made.
        wanted = min(batch, campaign.spare) if stage.share > NEGLIGIBLE or not campaign.count("refinement") else 0
        if wanted <= 0 or not len(points := stage.proposals(wanted)):
            return stage, pd.DataFrame(history)
        campaign.plan("refinement", points)
        stage = Stage.of(campaign.finish(), targets, settings)


def check_runs(campaign: Campaign, points: Array) -> tuple[Runs, Array]:
    """All runs, once the real simulator has run at `points`, and the rows of those checks."""

    def row(point: Array) -> int | None:
        same = (k for k, (why, known) in enumerate(campaign.planned) if why == "check" and np.allclose(known, point))
        return next(same, None)

    if new := [point for point in points if row(point) is None]:
        campaign.plan("check", np.array(new))
    return campaign.finish(), np.array([row(point) for point in points])
