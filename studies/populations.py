"""Populations of symbols with known entropy: real ones from the reference data, and synthetic families.

The tail model's prior was tuned on the real populations and on random members of the families in
`TUNING`. The families in `HELD_OUT` had no part in that.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import special, stats

from calibayes import read_counts


@dataclass(frozen=True)
class Population:
    """Classes of symbols: `symbols[i]` of them have probability `p[i]` each."""

    p: np.ndarray
    symbols: np.ndarray

    @classmethod
    def of(cls, weights, symbols=1):
        weights, symbols = np.broadcast_arrays(np.asarray(weights, float), np.round(symbols).astype(np.int64))
        kept = (weights > 1e-200) & (symbols > 0)
        return cls(weights[kept] / (weights @ symbols), symbols[kept])

    def tokens(self, rng, n):
        """Draws by class, so that a population of 6e8 symbols is never written out. They come grouped."""
        drawn = rng.multinomial(n, self.p * self.symbols / (self.p @ self.symbols))
        first = np.cumsum(self.symbols) - self.symbols
        return np.repeat(first, drawn) + rng.integers(np.repeat(self.symbols, drawn))

    def counts(self, rng, n):
        return np.unique(self.tokens(rng, n), return_counts=True)[1]

    def entropy(self, order=1):
        if order == 1:
            return float(self.symbols @ special.entr(self.p))
        if order == np.inf:
            return float(-np.log(self.p.max()))
        return float(special.logsumexp(order * np.log(self.p), b=self.symbols) / (1 - order))

    def hill_at(self, depth, order):
        """The Hill number expected in a sample of that size, as Chao and others (2014) define it."""
        if order == 0:
            return self.richness(depth)
        if order == 2:
            return 1 / (1 / depth + (1 - 1 / depth) * (self.symbols @ self.p**2))
        mean = depth * self.p[:, None]
        counts = np.maximum(np.rint(mean) - 400, 0) + np.arange(801)
        gaps = (stats.binom.pmf(counts, depth, self.p[:, None]) * special.kl_div(counts, mean)).sum(axis=1)
        gaps = np.where(mean[:, 0] > 3000, (1 - self.p) / 2, gaps)
        return float(np.exp(self.entropy() - self.symbols @ gaps / depth))

    def richness(self, depth):
        """The expected number of symbols in a sample of that size."""
        return float(self.symbols @ -np.expm1(depth * np.log1p(-self.p)))


def real():
    """The real populations by name; none, with the reason, where the reference data are absent."""
    folder = os.environ.get("CALIBAYES_SHARED")
    if not folder:
        print("Skipped the real populations: set CALIBAYES_SHARED to the folder of reference data.")
        return {}
    files = sorted(Path(folder, "data", "populations").glob("*.csv"))
    return {file.stem: Population.of(*np.loadtxt(file, delimiter=",", skiprows=1).T) for file in files}


def other_real():
    """Real populations that the prior was not fitted to: the pooled counts of some of the reference files."""
    folder = os.environ.get("CALIBAYES_SHARED")
    files = {
        "uniq_c_words.txt": None,
        "qiime1_otu_table.txt": None,
        "qiime2_table.qza": None,
        "jellyfish_amplicons.histo": "histogram",
        "jellyfish_seabass.hist": "histogram",
    }
    found = {}
    for name, kind in files.items() if folder else ():
        histograms = read_counts(Path(folder, "data", "formats", name), kind=kind, pool=True).histograms
        found[name] = Population.of(histograms.count, histograms.symbols)
    return found


def by_rank(weight, size):
    """Ranks 1 to `size`. Past the first 500, neighbouring ranks within 1% share a class."""
    edges = np.unique(np.r_[np.arange(min(size, 500)), np.geomspace(min(size, 500), size, 1500)].round())
    return Population.of(weight((edges[:-1] + edges[1:] + 1) / 2), np.diff(edges))


def by_quantile(law, size):
    """Abundances at the quantiles of a law."""
    return by_rank(lambda rank: law.isf((rank - 0.5) / size), size)


def uniform(size):
    return Population.of([1], [size])


def zipf(power, size, shift=0):
    return by_rank(lambda rank: (rank + shift) ** -power, size)


def geometric(ratio):
    return by_rank(lambda rank: ratio**rank, int(-40 / np.log(ratio)))


def lognormal(sigma, size):
    return by_quantile(stats.lognorm(sigma), size)


def dirichlet(shape, size):
    return by_quantile(stats.gamma(shape), size)


def levels(masses, sizes):
    return Population.of(np.divide(masses, np.round(sizes)), sizes)


def biased_bits(chance, length):
    ones = np.arange(length + 1)
    return Population.of(chance**ones * (1 - chance) ** (length - ones), special.comb(length, ones))


def pitman_yor(discount, strength, seed=0):
    sticks = np.random.default_rng(seed).beta(1 - discount, strength + discount * np.arange(1, 200_001))
    weights = np.sort(sticks * np.r_[1, np.cumprod(1 - sticks[:-1])])[::-1]
    return by_rank(lambda rank: weights[rank.astype(int) - 1], len(weights))


def head_and_dust(head, share, size):
    """A population with a share of its mass moved to many equally rare symbols."""
    return mixed(head, uniform(size), share)


def linear(size):
    return by_rank(lambda rank: size + 1 - rank, size)


def weibull(shape, size):
    return by_quantile(stats.weibull_min(shape), size)


def two_slopes(first, second, knee, size):
    return by_rank(lambda rank: np.minimum((rank / knee) ** -first, (rank / knee) ** -second), size)


def random_typing(letters, space):
    """Words typed at random, up to the length at which there are about 1e9 of them."""
    lengths = np.arange(int(21 / np.log(letters)) + 1)
    return Population.of(((1 - space) / letters) ** lengths, float(letters) ** lengths)


def markov_words(up, down, length):
    """Words of consecutive states of a two-state chain."""
    step = np.array([[1 - up, up], [down, 1 - down]])
    p = np.array([down, up])
    for _ in range(length - 1):
        p = (p.reshape(-1, 2, 1) * step).ravel()
    return _pooled(p)


def pairs(first, second):
    """Pairs of independent symbols."""
    return _pooled(np.outer(first.p, second.p).ravel(), np.outer(first.symbols, second.symbols).ravel())


def unequal_bits(chances):
    p = np.ones(1)
    for chance in chances:
        p = np.outer(p, [chance, 1 - chance]).ravel()
    return _pooled(p)


def letter_words(chances, length):
    """Words of independent letters."""
    words = letters = Population.of(chances)
    for _ in range(length - 1):
        words = pairs(words, letters)
    return words


def mixed(first, second, share):
    """Two populations with no symbol in common; `share` is the second's."""
    return Population.of(np.r_[first.p * (1 - share), second.p * share], np.r_[first.symbols, second.symbols])


def discrete(law):
    return Population.of(law.pmf(np.arange(law.isf(1e-15))))


def yule(rho, size):
    return by_rank(lambda rank: special.beta(rank, rho + 1), size)


def _pooled(p, symbols=None):
    steps, inverse = np.unique(np.round(np.log(p), 2), return_inverse=True)
    return Population.of(np.exp(steps), np.bincount(inverse, symbols))


TUNING = {
    "uniform 2": lambda: uniform(2),
    "uniform 200": lambda: uniform(200),
    "uniform 1e5": lambda: uniform(100_000),
    "coin 0.02": lambda: Population.of([0.02, 0.98]),
    "four symbols": lambda: Population.of([0.6, 0.3, 0.09, 0.01]),
    "Zipf 0.5": lambda: zipf(0.5, 10_000),
    "Zipf 1": lambda: zipf(1, 100_000),
    "Zipf 1.3": lambda: zipf(1.3, 10**9),
    "Zipf 2": lambda: zipf(2, 10**9),
    "Zipf-Mandelbrot": lambda: zipf(1.5, 10**7, 50),
    "geometric 0.5": lambda: geometric(0.5),
    "geometric 0.99": lambda: geometric(0.99),
    "lognormal 0.3": lambda: lognormal(0.3, 200),
    "lognormal 1": lambda: lognormal(1, 2000),
    "lognormal 2.5": lambda: lognormal(2.5, 50_000),
    "Dirichlet 0.1": lambda: dirichlet(0.1, 5000),
    "Dirichlet 1": lambda: dirichlet(1, 1000),
    "two levels": lambda: levels([0.5, 0.5], [20, 5000]),
    "three levels": lambda: levels([0.3, 0.4, 0.3], [10, 500, 25_000]),
    "bits 0.05 x 30": lambda: biased_bits(0.05, 30),
    "bits 0.1 x 20": lambda: biased_bits(0.1, 20),
    "bits 0.3 x 16": lambda: biased_bits(0.3, 16),
    "Pitman-Yor 0.5": lambda: pitman_yor(0.5, 20),
    "head and dust": lambda: head_and_dust(geometric(0.8), 0.2, 10**6),
    "typing 4 letters": lambda: random_typing(4, 0.3),
    "typing 26 letters": lambda: random_typing(26, 0.5),
    "linear": lambda: linear(3000),
}
HELD_OUT = {
    "Weibull 0.3": lambda: weibull(0.3, 20_000),
    "Weibull 3": lambda: weibull(3, 500),
    "two slopes": lambda: two_slopes(0.9, 1.8, 3000, 10**7),
    "flat then steep": lambda: two_slopes(0.2, 2.5, 100, 10**6),
    "Markov words": lambda: markov_words(0.1, 0.3, 18),
    "unequal bits": lambda: unequal_bits(np.linspace(0.02, 0.4, 18)),
    "Zipf pairs": lambda: pairs(zipf(1, 300), zipf(1.2, 300)),
    "Poisson 30": lambda: discrete(stats.poisson(30)),
    "negative binomial": lambda: discrete(stats.nbinom(2, 0.01)),
    "Yule 0.7": lambda: yule(0.7, 10**9),
    "inverse Gaussian": lambda: by_quantile(stats.wald(), 5000),
    "words of three letters": lambda: letter_words([0.8, 0.15, 0.05], 14),
    "two communities": lambda: mixed(lognormal(0.5, 60), geometric(0.9997), 0.3),
    "log-uniform": lambda: by_quantile(stats.loguniform(1, 1e4), 3000),
}
