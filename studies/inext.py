"""iNEXT's point estimates, from the formulas of its papers, so that studies need no R.

`tests/test_peers.py` holds them to the figures that iNEXT itself prints.
"""

import numpy as np
from scipy.integrate import quad
from scipy.special import digamma


def _rare(counts):
    return np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)


def shannon(counts, units=None):
    """Chao, Wang and Jost (2013); with `units`, its form for incidence data."""
    counts = counts[counts > 0]
    n, (singles, doubles) = units or counts.sum(), _rare(counts)
    estimate = (counts / n) @ (digamma(n) - digamma(counts))
    if doubles or singles > 1:
        rate = (
            2 * doubles / ((n - 1) * singles + 2 * doubles) if doubles else 2 / ((n - 1) * (singles - 1) + 2)
        )
        # The sum of (1 - rate)^(r - n + 1) / r from r = n, as an integral.
        series = quad(
            lambda x: np.exp(-x) / (n * rate / max(1 - rate, 1e-300) - n * np.expm1(-x / n)),
            0,
            60,
            points=[1e-6, 1e-3, 1],
            limit=200,
        )
        estimate += singles / n * series[0]
    return estimate * n / counts.sum() + np.log(counts.sum() / n)


def simpson(counts, units=None):
    """The Hill number of order 2; infinite where no symbol repeats."""
    n, pairs = units or counts.sum(), counts @ (counts - 1.0)
    return (1 - 1 / n) * float(counts.sum()) ** 2 / pairs if pairs else np.inf


def richness(counts, depth):
    """Chao and others (2014), for a depth above the sample's."""
    n, (singles, doubles) = counts.sum(), _rare(counts)
    unseen = (n - 1) / n * (singles**2 / (2 * doubles) if doubles else singles * (singles - 1) / 2)
    found = unseen * (1 - (1 - singles / (n * unseen + singles)) ** (depth - n)) if unseen else 0
    return np.count_nonzero(counts) + found
