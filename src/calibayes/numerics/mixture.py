"""The Dirichlet-process mixture of Gaussians, by blocked Gibbs sampling on bins, in several chains at once.

Weights are Dirichlet(α/K, ..., α/K). Means are normal about the data's mean, with the data's variance.
Precisions are gamma, with a rate that is learnt.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from calibayes.checks import Floats
from calibayes.numerics.density_grid import LARGE_SAMPLE, Grid
from calibayes.numerics.mixture_bins import make_bins
from calibayes.numerics.mixture_start import log_coefficients, merging_path
from calibayes.numerics.ties import Whole

CONCENTRATION = 0.5
SHAPE = 0.5  # of the precisions' gamma prior
RATE_SHAPE, RATE_RATE = 0.5, 4.0  # the gamma prior of its rate
SPARE = 5  # components beyond those that a chain starts with
BURN_IN, SWEEPS, MOST_ROUNDS, DRAWS = 70, 162, 3, 432


class _Chains:
    def __init__(self, grid: Grid, shared_scale: bool, rng: np.random.Generator) -> None:
        self.grid, self.shared_scale, self.rng, self.bins = grid, shared_scale, rng, make_bins(grid)
        bins, n = self.bins, grid.n
        self.count = 4 if n > LARGE_SAMPLE else 8
        self.bin_counts = bins.counts.astype(np.int64)
        self.centre, square = bins.powers[1:] @ bins.counts / n
        self.variance = square - self.centre**2
        self.most_precise = (0.45 * grid.resolution) ** -2
        most = min(56 if n > LARGE_SAMPLE else 32, len(bins.block_counts) // 2 + 1)
        path = merging_path(bins, most)
        # The chains start spread over the plausible sizes, erring large: dropping is easier than finding.
        scores = np.array([fit - 0.6 * np.log(n) * len(each.T) for fit, each in path])
        chance = np.cumsum(special.softmax(scores / 2))
        starts = [path[at][1] for at in np.searchsorted(chance, (np.arange(self.count) + 0.5) / self.count)]
        if shared_scale:  # one width needs more components than the best fit has
            starts = [path[max(len(path) - 24, 0)][1]] * self.count
        self.state = np.tile(
            np.array([0.0, self.centre, 1.0])[:, None, None], (self.count, len(starts[0].T) + SPARE)
        )
        for chain, start in enumerate(starts):
            self.state[:, chain, : len(start.T)] = start
        self.rows = np.arange(self.count)[:, None]

    def sweep(self) -> Floats:
        rng, bins = self.rng, self.bins
        # A multinomial draw stops once every point is placed, so the heavy components go first.
        state = self.state[:, self.rows, np.argsort(-self.state[0])]
        terms = bins.powers.T @ log_coefficients(state).swapaxes(0, 1)
        np.exp(np.maximum(terms, -600, out=terms), out=terms)
        density = terms @ np.ones(terms.shape[-1])
        counts = self.bin_counts if bins.members is None else self._share_blocks(density, bins.members)
        terms /= density[..., None]
        count, first, second = (bins.powers @ rng.multinomial(counts, terms).astype(float)).swapaxes(0, 1)
        precision = state[2]
        certainty = 1 / self.variance + count * precision
        mean = (self.centre / self.variance + precision * first) / certainty
        mean += rng.standard_normal(mean.shape) / np.sqrt(certainty)
        squares = np.maximum(second - mean * (2 * first - count * mean), 0)
        # A call of the generator costs more than its draws, so one call makes them all.
        occupied, size = count > 0, count.shape[1]
        rate_shape = RATE_SHAPE + SHAPE * occupied.sum(axis=1, keepdims=True)
        shapes = np.concatenate([CONCENTRATION / size + count, SHAPE + count / 2, rate_shape], axis=1)
        gammas = rng.standard_gamma(shapes)
        weights, precisions, rate = gammas[:, :size], gammas[:, size:-1], gammas[:, -1:]
        if self.shared_scale:
            precision = rng.gamma(1 + self.grid.n / 2, 1 / (0.01 + squares.sum(axis=1, keepdims=True) / 2))
        else:
            rate /= RATE_RATE + np.vecdot(occupied, precision)[:, None]
            precision = precisions / (rate + squares / 2) + 1e-12
        state[0] = weights / weights.sum(axis=1, keepdims=True)
        state[1] = mean
        state[2] = np.minimum(precision, np.interp(mean, self.grid.nodes, self.most_precise))
        self.state = state
        return state

    def _share_blocks(self, density: Floats, members: Whole) -> Whole:
        chances = (density * self.bins.widths)[:, members] * (members >= 0)
        chances /= chances.sum(axis=-1, keepdims=True)
        return self.rng.multinomial(self.bins.block_counts, chances)[:, members >= 0]


def mixture_rounds(
    grid: Grid, rng: np.random.Generator, *, shared_scale: bool = False
) -> Iterator[tuple[Floats, float]]:
    """Posterior draws of the cells' masses and their effective number, from ever longer runs, up to a cap."""
    chains = _Chains(grid, shared_scale, rng)
    for _ in range(BURN_IN):
        chains.sweep()
    probes = grid.quantile_cells(np.linspace(0.02, 0.98, 25))
    states: list[Floats] = []
    for rounds in range(1, (2 if grid.n > LARGE_SAMPLE else MOST_ROUNDS) + 1):
        states += [chains.sweep() for _ in range(SWEEPS)]
        kept = np.stack(states[:: rounds * (SWEEPS * chains.count // DRAWS)], axis=2)
        masses = _density(kept.reshape(3, -1, kept.shape[-1]), grid.nodes) * grid.widths + 1e-300
        masses /= masses.sum(axis=1, keepdims=True)
        yield masses, effective_size(masses[:, probes].reshape(chains.count, -1, len(probes)))


def _density(states: Floats, y: Floats) -> Floats:
    """Each draw's density at `y`, up to a constant."""
    density, powers = np.zeros((states.shape[1], len(y))), np.array([np.ones_like(y), y, y * y])
    for slot in states.transpose(2, 0, 1):
        present = np.flatnonzero(slot[0] > 1e-9)
        density[present] += np.exp(np.maximum(log_coefficients(slot[:, present]).T @ powers, -600))
    return density


def effective_size(values: Floats) -> float:
    """The median effective sample size of (chains, draws, quantities), by Geyer's initial positive sequence.

    Chains that disagree count as correlated at every lag.
    """
    chains, draws, _ = values.shape
    spectrum = np.abs(np.fft.rfft(values - values.mean(axis=(0, 1)), 2 * draws, axis=1)) ** 2
    covariance = np.fft.irfft(spectrum.mean(axis=0), axis=0)[: draws - draws % 2]
    pairs = (covariance[::2] + covariance[1::2]) / (covariance[0] + 1e-300)
    times = 2 * np.minimum.accumulate(pairs).clip(0).sum(axis=0) - 1
    return float(chains * draws / max(np.median(times), 1))
