"""Tokens that are not independent draws: they come in order, or in clusters such as documents.

Dependence does two things. It widens the sampling variance. It also makes symbols repeat within their
own stretch or document, so that the sample looks less diverse than the population.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from calibayes.checks import Floats
from calibayes.numerics.histograms import STRETCH, Histograms
from calibayes.numerics.renyi import entropies
from calibayes.numerics.scores import CHANCES, MIDDLE, SCORES
from calibayes.numerics.tail import Sample

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Codes = NDArray[np.intp]

FEWEST_TOKENS = 100
_SCREENED = 8192
BATCHES = 32
_NEAR = 4  # batches on each side
BEYOND_DOUBT = 4.5  # standard scores; independent tokens pass it less than once in 10,000 times


@dataclass(frozen=True, eq=False)
class Dependence:
    """How far a sample is from independent draws.

    `inflation` is the ratio of the variances, known with `freedom` degrees of freedom. `seen` holds two
    histograms of the tokens examined: as they are, and with each token's count taken from outside its own
    cluster. `kept` is the mean log share of the tokens that lie outside, and `examined` is their share
    of the whole sample.
    """

    inflation: float
    freedom: float
    seen: Histograms | None = None
    kept: float = 0.0
    examined: float = 1.0

    def widen(self, tables: Floats) -> Floats:
        """Turn normal scores into Student's, since the inflation is an estimate."""
        stretch = np.divide(
            stdtrit(self.freedom, CHANCES), SCORES, out=np.ones(len(SCORES)), where=SCORES != 0
        )
        centre = tables[..., MIDDLE, None]
        return centre + (tables - centre) * stretch

    def shifts(self, orders: Floats) -> Floats:
        """What to add to each order's table of entropies for the repeats within clusters.

        Counting a token's own cluster gives too little entropy, and leaving it out gives too much.
        To second order the truth lies q/2 of the way between; the limits span the rest.
        """
        if self.seen is None:
            return np.zeros((len(orders), len(SCORES)))
        own, outside = entropies(Sample(self.seen), orders)[..., MIDDLE]
        gap = np.maximum(outside + self.kept - own, 0)[:, None] * (orders > 0)[:, None]
        way = np.maximum(np.minimum(orders[:, None] / 2, 1) + SCORES / 4, 0)
        return gap * way * self.examined ** np.interp(SCORES, [0, 2], [0.8, 0.5])


def screens(total: int) -> list[slice]:
    """The tokens to test: the first ones, and a thinned longer run, which shows slow change."""
    step = min(int(total), STRETCH) // _SCREENED
    return [slice(_SCREENED), *[slice(0, step * _SCREENED, step)] * (step > 1)]


def is_sorted(tokens: Codes) -> bool:
    """Whether each symbol stands in one run."""
    return np.count_nonzero(tokens[1:] != tokens[:-1]) + 1 == np.count_nonzero(np.bincount(tokens))


def shows_dependence(tokens: Codes) -> bool:
    """Whether the order is beyond doubt not that of independent draws. Sorted tokens show nothing."""
    if len(tokens) < FEWEST_TOKENS or is_sorted(tokens):
        return False
    counts, repeats = np.bincount(tokens), tokens[1:] == tokens[:-1]
    shares = counts / len(tokens)
    share, surprise = shares[tokens], _surprise(counts)[tokens]
    same = shares @ shares
    if _beyond_doubt(repeats - share[1:] - share[:-1] + same, same - 2 * shares @ shares**2 + same**2):
        return True
    if _beyond_doubt(surprise[1:] * surprise[:-1], (surprise @ surprise / len(tokens)) ** 2):
        return True
    # Symbols that gather in some batches: Pearson's statistic, held to Bernstein's bound.
    table = _batched(tokens)
    repeated = counts[counts > 1]
    worth = 1 - 1 / repeated
    excess = (_dispersion(table, counts) - 1) * (BATCHES - 1) * max(len(repeated) - 1, 1)
    jump = 4 + 2 * BATCHES * (worth @ (1 / repeated)) / worth.sum()
    return bool(excess > BEYOND_DOUBT * np.sqrt(2 * (BATCHES - 1) * worth.sum() + max(excess, 0) * jump / 3))


def _beyond_doubt(terms: Floats, variance: Any) -> bool:
    """Whether terms that should have mean 0 and this variance add up to too much.

    Their sum is held to a Poisson count's tail, since a few large terms may make all of it.
    """
    total, variance = terms.sum(), variance * len(terms)
    if total <= BEYOND_DOUBT * np.sqrt(max(variance, 0)) + 1e-6:
        return False
    jump = np.abs(terms) @ terms**2 / (terms @ terms)
    expected, excess = max(variance / jump**2, 1e-9), total / jump
    return bool(2 * ((expected + excess) * np.log1p(excess / expected) - excess) > BEYOND_DOUBT**2)


def of_order(tokens: Codes, total: float) -> Dependence:
    """From a stretch of a sample of `total` tokens. The batches near a token count as its cluster."""
    counts = np.bincount(tokens)
    table = _batched(tokens)
    ratios, parts = [_dispersion(table, counts)], 16
    for score in _scores(counts):
        running = np.concatenate([[0], score[tokens].cumsum()])
        short, usual, long = (
            _batch_variance(running, each) / float(counts @ score**2) for each in (64, 16, 6)
        )
        ratios.append(usual)
        if usual > 2 * short:  # still growing with the batches, so the memory is long
            ratios.append(long)
            parts = 6
    distance = np.abs(np.subtract.outer(np.arange(BATCHES), np.arange(BATCHES)))
    far = np.minimum(distance, BATCHES - distance) > _NEAR
    batch, symbol = np.nonzero(table)
    outside = (far.astype(np.float32) @ table.astype(np.float32))[batch, symbol].astype(np.int64)
    seen = _seen_and_outside(counts, outside, table[batch, symbol])
    return Dependence(max(1, *ratios), 1.5 * (parts - 1), seen, np.log(far.mean()), len(tokens) / total)


def _batch_variance(running: Floats, parts: int) -> float:
    """The variance of a whole sum, from overlapping batches of one part in `parts` of its running values."""
    size = len(running) - 1
    length = max(size // parts, 1)
    sums = running[length:] - running[:-length]
    return float(sums @ sums / len(sums) * size**2 / (length * (size - length)))


def of_clusters(table: csr_array) -> Dependence:
    """From a table of two or more clusters by symbols."""
    counts, sizes = table.sum(axis=0), table.sum(axis=1).astype(float)
    total = sizes.sum()
    shares = sizes / total
    ratios = [((table @ score) ** 2 / (1 - shares)).sum() / (counts @ score**2) for score in _scores(counts)]
    within = table.data / np.repeat(np.maximum(sizes, 1), np.diff(table.indptr))
    pearson = total * (within @ (table.data / counts[table.indices]) - 1)
    clusters = np.count_nonzero(sizes)
    ratios.append(pearson / max((clusters - 1) * (np.count_nonzero(counts) - 1), 1))
    seen = _seen_and_outside(counts, counts[table.indices] - table.data, table.data)
    return Dependence(max(1, *ratios), max(1 / (shares @ shares) - 1, 1), seen, shares @ np.log1p(-shares))


def of_units(table: csr_array) -> Dependence:
    """From an incidence matrix: species that are found together make the units differ more."""
    counts, units = table.sum(axis=0), table.shape[0]
    ratios = [
        ((table @ score) ** 2).sum() / max((counts * (1 - counts / units)) @ score**2, 1e-300)
        for score in _scores(counts)
    ]
    # Noise alone would put the ratio above 1 half of the time.
    return Dependence(max([1, *(ratio - np.sqrt(2 / units) for ratio in ratios)]), np.inf)


def _surprise(counts: NDArray[np.int64]) -> Floats:
    logs = np.log(np.maximum(counts, 1))
    return counts @ logs / counts.sum() - logs


def _scores(counts: NDArray[np.int64]) -> list[Floats]:
    """Each symbol's pull on the entropies of orders 1 and 2; none where all counts are equal."""
    if counts[counts > 0].min() == counts.max():
        return []
    shares = counts / counts.sum()
    return [_surprise(counts), shares - shares @ shares]


def _batched(tokens: Codes) -> NDArray[np.int64]:
    width = tokens.max() + 1
    batch = np.arange(len(tokens)) * BATCHES // len(tokens)
    return np.bincount(batch * width + tokens, minlength=BATCHES * width).reshape(BATCHES, width)


def _dispersion(table: NDArray[np.int64], counts: NDArray[np.int64]) -> float:
    """Pearson's statistic over its degrees of freedom, for the symbols seen more than once."""
    repeated = counts > 1
    squares = np.einsum("bs,bs->s", table, table)[repeated]
    pearson = (BATCHES * squares / counts[repeated] - counts[repeated]).sum()
    return float(pearson / ((BATCHES - 1) * max(repeated.sum() - counts[repeated].sum() / counts.sum(), 1)))


def _seen_and_outside(
    counts: NDArray[np.int64], outside: NDArray[np.int64], tokens: NDArray[np.int64]
) -> Histograms:
    """A token with k like it outside its cluster is 1/(k + 1) of a symbol seen k + 1 times."""
    count, symbols = np.unique(counts[counts > 0], return_counts=True)
    others, place = np.unique(outside + 1, return_inverse=True)
    offsets = np.array([0, len(count), len(count) + len(others)])
    return Histograms(
        offsets,
        np.concatenate([count, others]),
        np.concatenate([symbols, np.bincount(place, tokens) / others]),
    )
