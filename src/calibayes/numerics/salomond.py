"""Salomond's Bayesian test that a curve never rises: Section 3 of Rousseau, Salomond and Scricciolo."""

from dataclasses import dataclass

import numpy as np

from calibayes.numerics.monotone import Rise
from calibayes.numerics.pooling import Groups, even_edges
from calibayes.numerics.studentise import measure_noise

MOST_BINS = 80
DEFAULT_M0 = 0.1315  # 5% false alarms on a flat curve with n = 100 and noise of standard deviation 0.1
_DRAWS = 2001
_CALIBRATION_RUNS, _CALIBRATION_DRAWS = 999, 201


@dataclass(frozen=True)
class StepPrior:
    """Prior (17): k ~ Geom(p), σ² ~ IG(alpha, beta), k levels ~ N(m, σ²/mu). No m means the mean of y."""

    p: float = 0.02
    alpha: float = 1.0
    beta: float = 0.01
    mu: float = 0.1
    m: float | None = None


class StepModel:
    """Step functions on k bins of equal count, for every k at once."""

    def __init__(self, groups: Groups, prior: StepPrior) -> None:
        self.groups, self.prior, self.n = groups, prior, groups.count.sum()
        self.k = np.arange(2, int(max(min(self.n // 2, MOST_BINS, len(groups)), 2)) + 1)
        # One row of edges for each k, padded with empty bins.
        self.edges = np.full((len(self.k), self.k[-1] + 1), len(groups))
        for row, k in enumerate(self.k.tolist()):
            edges = even_edges(groups.count, k, keep_large=False)
            self.edges[row, : len(edges)] = edges
        self.count = self._binned(groups.count)
        self.threshold = np.sqrt(self.k * np.log(self.n) / self.n)

    def posterior(self, mean: np.ndarray, squares: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each k: its exact posterior probability, its levels' means less m, and the rate of 1/σ²."""
        prior, count = self.prior, self.groups.count
        centred = mean - (mean @ count / self.n if prior.m is None else prior.m)
        sums = self._binned(centred * count)
        levels = sums / (self.count + prior.mu)
        rate = prior.beta + np.maximum(squares + centred**2 @ count - (sums * levels).sum(axis=1), 0) / 2
        log_weight = (self.k - 1) * np.log1p(-prior.p) - np.log1p(self.count / prior.mu).sum(axis=1) / 2
        log_weight -= (prior.alpha + self.n / 2) * np.log(rate)
        weight = np.exp(log_weight - log_weight.max())
        return weight / weight.sum(), levels, rate

    def largest_rises(
        self, mean: np.ndarray, squares: float, size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Posterior draws of H = max over j ≥ i of (ω_j - ω_i), each with its sqrt(k log n / n)."""
        weight, levels, rate = self.posterior(mean, squares)
        rows = rng.choice(len(weight), size, p=weight)
        count = self.count[rows, : self.k[rows].max()]
        variance = rate[rows] / rng.gamma(self.prior.alpha + self.n / 2, size=size)
        spread = np.sqrt(variance[:, None] / (count + self.prior.mu))
        steps = levels[rows, : count.shape[1]] + spread * rng.standard_normal(count.shape)
        rises = steps - np.minimum.accumulate(steps, axis=1)
        return np.where(count > 0, rises, 0).max(axis=1), self.threshold[rows]

    def flat_statistics(self, deviation: float, rng: np.random.Generator) -> np.ndarray:
        """The least M0 that each of many flat samples, with Gaussian noise of this size, would pass."""
        count = self.groups.count
        centre = self.groups.mean @ count / self.n
        medians = np.empty(_CALIBRATION_RUNS)
        for run in range(_CALIBRATION_RUNS):
            mean = centre + deviation * rng.standard_normal(len(count)) / np.sqrt(count)
            squares = 2 * deviation**2 * rng.gamma((self.n - len(count)) / 2)
            medians[run] = np.median(np.divide(*self.largest_rises(mean, squares, _CALIBRATION_DRAWS, rng)))
        return medians

    def _binned(self, values: np.ndarray) -> np.ndarray:
        return np.diff(np.append(0, np.cumsum(values))[self.edges], axis=1)


@dataclass(frozen=True)
class StepFinding:
    """The posterior probability that H exceeds its threshold, and the rise that the likeliest k shows."""

    probability: float
    pvalue: float  # NaN unless M0 was calibrated
    m0: float
    bins: int
    threshold: float
    rise: Rise


def step_test(
    groups: Groups,
    prior: StepPrior,
    m0: float | None,
    tolerance: float,
    alpha: float,
    rng: np.random.Generator,
) -> StepFinding:
    """With no `m0`, it is set so that a flat curve with this noise is rejected at rate `alpha`."""
    model, squares = StepModel(groups, prior), float(groups.squares.sum())
    rises, scale = model.largest_rises(groups.mean, squares, _DRAWS, rng)
    excess, pvalue = (rises - tolerance) / scale, np.nan
    if m0 is None:
        noise = measure_noise(groups)
        flat = np.sort(model.flat_statistics(np.sqrt(noise.squares.sum() / noise.freedom.sum()), rng))
        m0 = float(flat[-max(int(alpha * (len(flat) + 1) + 1e-9), 1)])
        pvalue = (1 + np.count_nonzero(flat >= np.median(excess))) / (1 + len(flat))

    weight, levels, _ = model.posterior(groups.mean, squares)
    row = int(np.argmax(weight))
    steps = levels[row, model.count[row] > 0]
    top = int(np.argmax(steps - np.minimum.accumulate(steps)))
    bottom = int(np.argmin(steps[: top + 1]))
    place = groups.first[model.edges[row, bottom]], groups.last[model.edges[row, top + 1] - 1]
    rise = Rise(*place, *np.quantile(rises, [0.5, alpha / 2, 1 - alpha / 2]))
    threshold = tolerance + m0 * model.threshold[row]
    return StepFinding(float(np.mean(excess > m0)), pvalue, m0, int(model.k[row]), threshold, rise)
