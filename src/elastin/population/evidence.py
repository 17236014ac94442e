"""What a population was conditioned on, and how far the result can be trusted."""

from dataclasses import dataclass

from elastin.inference.tempering import Diagnostics
from elastin.population.generator import Generator
from elastin.population.observations import Observation

FAR = 3.0
GOOD_MAP, WIDE_MAP = 0.12, 1.2


@dataclass(frozen=True, eq=False)
class Evidence:
    """
    prior     the generator before any conditioning
    sampler   the diagnostics of the posterior draws
    map_gap   the largest gap between distribution functions of stress under those draws and under the map
    distance  from the prior's centre to the specimen's tests, in standard deviations
    misfit    how well the posterior's laws fit those tests, as a multiple of the population's misfit
    widening  the map's 90 % bands of stress over those of the draws, as a median over tests, if known
    """

    prior: Generator
    observations: tuple[Observation, ...]
    sampler: Diagnostics
    map_gap: float
    distance: float
    misfit: float
    seed: int
    specimens: tuple[str, ...]
    widening: float | None = None

    @property
    def outside(self) -> bool:
        """Whether the specimen lies far outside the population."""
        return self.distance > FAR or self.misfit > FAR

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.outside:
            notes.append(
                f"This specimen lies far outside the population: its stresses are {self.distance:.1f} standard "
                f"deviations from the centre, and the laws miss them by {self.misfit:.1f} times the usual misfit. "
                "Do not trust predictions of other tests. Check its unit and reference state, or fit it on its own."
            )
        if len(self.specimens) > 1:
            notes.append(f"The tests of {' and '.join(self.specimens)} were taken to be of one specimen.")
        if self.map_gap > GOOD_MAP:
            notes.append(
                f"Draws follow the posterior only roughly: a percentile may be off by {100 * self.map_gap:.0f} points. "
                "More observations usually help."
            )
        if self.widening and self.widening > WIDE_MAP:
            notes.append(f"Bands of stress are about {100 * (self.widening - 1):.0f} % wider than the posterior's own.")
        return notes
