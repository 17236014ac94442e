"""The choices of a calibration."""

from dataclasses import dataclass

from elastin.calibration.kernels import KERNELS
from elastin.support import InputError, unknown, whole

MOST_RUNS = 4000
DESIGN_SHARE = 0.7
SAMPLERS = {"nuts": "NUTS", "metropolis": "Metropolis-Hastings"}


def fewest_runs(parameters: int) -> int:
    """Enough to fit a trend and a kernel while some runs are held out."""
    return 2 * parameters + 4


@dataclass(frozen=True, kw_only=True)
class Settings:
    """
    runs               the budget: design, repeats, refinement and the check together
    initial            the points of the Latin hypercube; by default they take 70 % of the budget
    replicates         runs at each of them, with different seeds
    repeats            runs at the best fit that measure run-to-run variability
    kernel             matern52, matern32, squared-exponential, or auto for the best by cross-validation
    inadequacy         its standard deviation where the curve is largest; inferred if None
    inadequacy_length  the distance in x over which it is correlated
    sampler, draws     nuts or metropolis, and the least number of draws in each chain
    columns            the names of the input and the output
    workers, scheduler the number of local processes, or the address of a Dask scheduler
    retry              whether to make failed runs again
    """

    runs: int = 64
    initial: int | None = None
    replicates: int = 1
    repeats: int = 0
    kernel: str = "matern52"
    inadequacy: float | None = None
    inadequacy_length: float | None = None
    sampler: str = "nuts"
    draws: int = 1000
    columns: tuple[str, str] = ("x", "y")
    seed: int = 0
    workers: int | None = None
    scheduler: str | None = None
    retry: bool = False

    def __post_init__(self) -> None:
        whole("number of runs", self.runs, 1, MOST_RUNS)
        whole("number of replicates", self.replicates)
        whole("number of repeats", self.repeats, 3 if self.repeats else 0)
        whole("number of draws", self.draws, 100, 100_000)
        whole("seed", self.seed, 0)
        if self.kernel not in (kernels := [*KERNELS, "auto"]):
            raise unknown("kernel", self.kernel, kernels)
        if self.sampler not in SAMPLERS:
            raise unknown("sampler", self.sampler, SAMPLERS)
        if self.inadequacy is not None and not 0 <= self.inadequacy < float("inf"):
            raise InputError(f"The inadequacy is {self.inadequacy}. Give a standard deviation, or leave it out.")
        if self.inadequacy_length is not None and not 0 < self.inadequacy_length < float("inf"):
            raise InputError(f"The inadequacy_length is {self.inadequacy_length}. Give a positive distance.")
        if self.repeats and self.replicates > 1:
            raise InputError("Replicates and repeats both measure run-to-run variability. Ask for only one of them.")

    def design_size(self, parameters: int) -> int:
        least, room = fewest_runs(parameters), (self.runs - self.repeats - 1) // self.replicates
        if room < least:
            needed = least * self.replicates + self.repeats + 1
            raise InputError(f"{self.runs} runs are too few for {parameters} parameters. Allow at least {needed}.")
        if self.initial is None:
            return max(least, round(DESIGN_SHARE * room))
        return min(whole("number of initial points", self.initial, least, self.runs // self.replicates), room)
