"""The log-linear sieve: f = g·exp(Σ θⱼ √2 cos(πjG) − c(θ)), for a base density g with distribution G.

θⱼ ~ N(0, τ²/j²) up to K. Each base, τ and K is fitted by Newton's method and weighed by Laplace's
approximation to its evidence; importance sampling then corrects the Gaussian draws.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from calibayes.checks import Floats
from calibayes.numerics.density_bases import Base, bases
from calibayes.numerics.density_grid import LARGE_SAMPLE, Grid
from calibayes.numerics.ties import Whole

LADDER = np.array([0, 2, 4, 6, 9, 13, 18, 26, 38, 56, 84, 128, 192])
SCALES = np.array([0.15, 0.4, 1.0, 2.5, 6.0, 15.0])
SCORE_PRECISION = 1.0  # the prior on a base's own parameters is worth one observation
BASES_TILTED = 2
MEAN_TERMS = 10
PLAIN = 1.0  # the prior odds of a base as it is, against its tilts
DRAWS, PROPOSALS, ENOUGH, MOST_ROUNDS = 480, 600, 150, 4


@dataclass(frozen=True, eq=False)
class _Fit:
    """One model at its mode. Log masses are `offset + features @ theta`, less a constant."""

    offset: Floats
    features: Floats
    precision: Floats
    theta: Floats
    information: Floats
    peak: float
    evidence: float
    scale: float


def term_prior(terms: str | int, n: int) -> tuple[Floats, Floats]:
    """The numbers of terms to try, and their log prior. A rung of the ladder stands for the K nearest it."""
    if not isinstance(terms, str):
        return np.unique([*LADDER[terms > LADDER], terms]), np.append(
            np.full((terms > LADDER).sum(), -np.inf), 0
        )
    rungs = LADDER[: 13 if n > LARGE_SAMPLE else 10]
    every = np.arange(2 * LADDER[-1])
    if terms == "poisson":
        logs = every * np.log(MEAN_TERMS) - special.gammaln(every + 1) - MEAN_TERMS
    else:
        logs = every * np.log(MEAN_TERMS / (MEAN_TERMS + 1)) - np.log(MEAN_TERMS + 1)
    logs = np.logaddexp.reduceat(logs, np.append(0, (rungs[:-1] + rungs[1:]) // 2 + (rungs[:-1] > 0)))
    logs[0] = np.log(PLAIN)
    return rungs, logs


def sieve_draws(
    grid: Grid,
    rng: np.random.Generator,
    *,
    terms: str | int = "geometric",
    best_scale: bool = False,
    families: list[Base] | None = None,
    scales: Floats = SCALES,
) -> tuple[Floats, float]:
    """Posterior draws of the cells' masses, and their effective number.

    With `best_scale`, τ is the one of greatest marginal likelihood, and is not averaged over.
    """
    fits, log_priors = _fit_all(grid, families or bases(grid), scales, *term_prior(terms, grid.n))
    scores = np.array([fit.evidence for fit in fits]) + log_priors
    if best_scale:
        own = np.array([fit.scale for fit in fits])
        best = max(scales, key=lambda scale: np.logaddexp.reduce(scores[own == scale]))
        scores = np.where(own == 0, scores, np.where(own == best, scores + np.log(len(scales)), -np.inf))
    chance = np.cumsum(special.softmax(scores))
    batches = []
    for _ in range(MOST_ROUNDS):
        picked, sizes = np.unique(_systematic(chance, PROPOSALS), return_counts=True)
        batches += [_propose(grid, fits[at], size, rng) for at, size in zip(picked, sizes, strict=True)]
        weights = special.softmax(np.concatenate([log_weights for _, log_weights in batches]))
        effective = 1 / (weights @ weights)
        if effective >= ENOUGH:
            break
    masses = np.concatenate([masses for masses, _ in batches])
    return masses[_systematic(np.cumsum(np.minimum(weights, len(weights) ** -0.5)), DRAWS)], float(effective)


def _systematic(running: Floats, size: int) -> Whole:
    return np.searchsorted(running, (np.arange(size) + 0.5) * (running[-1] / size))


def _fit_all(
    grid: Grid, families: list[Base], all_scales: Floats, rungs: Floats, log_priors: Floats
) -> tuple[list[_Fit], Floats]:
    """Fit every base untilted, then climb the ladder with the best, each rung starting from the last."""
    log_lengths = np.log(grid.widths) + grid.axis.log_stretch(grid.nodes)
    offsets = np.array([log_density + log_lengths for log_density, _ in families])
    offsets = (offsets - offsets.max(axis=1, keepdims=True)).clip(-1e12)
    scores = np.array([_standardise(grid, each) for _, each in families])
    zeros = np.zeros((len(families), 2))
    fits = _newton(grid, offsets, scores, zeros + SCORE_PRECISION, zeros, zeros[:, 0])
    priors = [log_priors[0]] * len(fits)
    climbing = []
    for fit in sorted(fits, key=lambda fit: -fit.evidence)[:BASES_TILTED]:
        masses = special.softmax(fit.offset + fit.features @ fit.theta)
        cosines = np.sqrt(2) * np.cos(
            np.outer(np.cumsum(masses) - masses / 2, np.pi * np.arange(1, rungs[-1] + 1))
        )
        climbing += [
            (fit.offset, np.hstack([fit.features, cosines]), fit.theta, scale) for scale in all_scales
        ]
    for terms, log_prior in zip(rungs[1:], log_priors[1:], strict=True):
        offsets, features, thetas, scales = zip(*climbing, strict=True)
        precisions = np.full((len(scales), terms + 2), SCORE_PRECISION)
        precisions[:, 2:] = (np.arange(1, terms + 1) / np.array(scales)[:, None]) ** 2
        start = np.zeros_like(precisions)
        start[:, : len(thetas[0])] = thetas
        design = np.array([each[:, : terms + 2] for each in features])
        rung = _newton(grid, np.array(offsets), design, precisions, start, np.array(scales))
        fits += rung
        priors += [log_prior - np.log(len(all_scales))] * len(rung)
        best = np.argsort([-fit.evidence for fit in rung])[: 12 if terms < 13 else 5 if terms < 26 else 3]
        climbing = [(offsets[at], features[at], rung[at].theta, scales[at]) for at in best]
    return fits, np.array(priors)


def _standardise(grid: Grid, scores: list[Floats]) -> Floats:
    """Two columns, orthonormal over the data; a base with fewer scores has columns of zeros."""
    weights, columns = grid.counts / grid.n, np.zeros((len(grid.nodes), 2))
    for place, score in enumerate(scores):
        score = score - weights @ score
        score = score - columns @ ((weights * score) @ columns)
        columns[:, place] = (score / (np.sqrt(weights @ score**2) + 1e-100)).clip(-1e6, 1e6)
    return columns


def _evaluate(grid: Grid, logits: Floats) -> tuple[Floats, Floats]:
    """The masses of each row of logits, which is overwritten, and their log likelihood."""
    logits -= logits.max(axis=1, keepdims=True)
    masses = np.exp(np.maximum(logits, -600))
    totals = masses.sum(axis=1)
    logs = np.log(grid.by_block(masses)) if grid.rounded else logits
    masses /= totals[:, None]
    return masses, logs @ grid.by_block(grid.counts) - grid.n * np.log(totals)


def _newton(
    grid: Grid, offsets: Floats, features: Floats, precisions: Floats, theta: Floats, scales: Floats
) -> list[_Fit]:
    """Find the modes of several models of one size together."""

    def objective(theta: Floats) -> tuple[Floats, Floats]:
        masses, fit = _evaluate(grid, offsets + (features @ theta[..., None])[..., 0])
        return masses, fit - (precisions * theta**2).sum(axis=1) / 2

    counts, diagonal = grid.by_block(grid.counts), np.arange(theta.shape[1])
    masses, peak = objective(theta)
    for _ in range(20):
        shares, means = grid.by_block(masses), features
        if grid.rounded:  # all that a block shows of a feature is its mean there
            means = grid.by_block(masses[..., None] * features, axis=1) / shares[..., None]
        centre = shares[:, None] @ means
        gradient = counts @ means - grid.n * centre[:, 0] - precisions * theta
        rooted = (means - centre) * np.sqrt(grid.n * shares)[..., None]
        information = rooted.swapaxes(1, 2) @ rooted
        information[:, diagonal, diagonal] = information[:, diagonal, diagonal] * (1 + 1e-10) + precisions
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        gain = (gradient * step).sum(axis=1) / 2
        hopeful = (gain > 0.05) & (peak + 3 * gain + 50 > peak.max())
        for _ in range(12):
            trial, value = objective(theta + step)
            worse = value < peak - 1e-6
            if not (worse & hopeful).any():
                break
            step[worse] /= 3
        theta, peak = np.where(worse[:, None], theta, theta + step), np.where(worse, peak, value)
        masses = np.where(worse[:, None], masses, trial)
        if not (hopeful & ~worse).any():
            break
    evidence = peak + (np.log(precisions).sum(axis=1) - np.linalg.slogdet(information)[1]) / 2
    return list(map(_Fit, offsets, features, precisions, theta, information, peak, evidence, scales))


def _propose(grid: Grid, fit: _Fit, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draws from a model's Gaussian approximation, and the log of the posterior over that approximation."""
    noise = rng.standard_normal((size, len(fit.theta)))
    theta = fit.theta + np.linalg.solve(np.linalg.cholesky(fit.information).T, noise.T).T
    masses, likelihood = _evaluate(grid, fit.offset + theta @ fit.features.T)
    return masses, likelihood - theta**2 @ fit.precision / 2 - fit.peak + (noise**2).sum(axis=1) / 2
