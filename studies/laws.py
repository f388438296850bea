"""The continuous laws that the density studies draw from."""

import numpy as np
from scipy import special, stats


class Mixture:
    """A mixture of frozen scipy laws, with the few methods of one that the studies use."""

    def __init__(self, weights, parts):
        self.weights, self.parts = np.divide(weights, np.sum(weights)), parts

    def pdf(self, x):
        return self.weights @ [part.pdf(x) for part in self.parts]

    def cdf(self, x):
        return self.weights @ [part.cdf(x) for part in self.parts]

    def ppf(self, p):
        scores = special.ndtr(np.linspace(-6, 6, 4001))
        x = np.sort(np.concatenate([part.ppf(scores) for part in self.parts]))
        return np.interp(p, self.cdf(x), x)

    def rvs(self, size, random_state):
        sizes = random_state.multinomial(size, self.weights)
        draws = [
            part.rvs(each, random_state=random_state) for part, each in zip(self.parts, sizes, strict=True)
        ]
        return random_state.permutation(np.concatenate(draws))


def normals(weights, means, deviations):
    return Mixture(weights, list(map(stats.norm, means, deviations)))


_EIGHT, _SIX = np.arange(8), np.arange(6)

# Marron and Wand's mixtures 1, 2, 3, 4, 6, 8, 10 and 14, and three more. The defaults were tuned on these.
UNBOUNDED = {
    "normal": stats.norm(),
    "skewed": normals([1, 1, 3], [0, 1 / 2, 13 / 12], [1, 2 / 3, 5 / 9]),
    "strongly skewed": normals([1] * 8, 3 * ((2 / 3) ** _EIGHT - 1), (2 / 3) ** _EIGHT),
    "kurtotic": normals([2, 1], [0, 0], [1, 0.1]),
    "bimodal": normals([1, 1], [-1, 1], [2 / 3, 2 / 3]),
    "skewed bimodal": normals([3, 1], [0, 1.5], [1, 1 / 3]),
    "claw": normals([5, 1, 1, 1, 1, 1], [0, -1, -0.5, 0, 0.5, 1], [1, *[0.1] * 5]),
    "smooth comb": normals(2.0 ** (5 - _SIX), (65 - 96 / 2.0**_SIX) / 21, 32 / 63 / 2.0**_SIX),
    "t(3)": stats.t(3),
}
STANDARD = UNBOUNDED | {"lognormal": stats.lognorm(1), "exponential": stats.expon()}

# Shapes that are no mixtures of a few normals, on which the width of the bands was set.
AWKWARD = {
    "Laplace": stats.laplace(),
    "triangle": stats.triang(0.3, 5),
    "two gammas": Mixture([3, 2], [stats.gamma(2), stats.gamma(20, scale=0.4)]),
    "two t(4)": Mixture([2, 1], [stats.t(4, -2), stats.t(4, 2, 0.6)]),
    "skew normal": stats.skewnorm(6),
    "flat top": stats.gennorm(5),
    "half normal": stats.halfnorm(),
    "two betas": Mixture([1, 1], [stats.beta(2, 6), stats.beta(9, 2)]),
}

# Nothing was tuned on these.
HELD_OUT = {
    "trimodal": normals([9, 9, 2], [-1.2, 1.2, 0], [0.6, 0.6, 0.25]),
    "outlier": normals([1, 9], [0, 0], [1, 0.1]),
    "separated": normals([1, 1], [-1.5, 1.5], [0.5, 0.5]),
    "uneven claw": normals(
        [31, 16, 8, 4, 2, 1], [0, -1.5, -0.5, 0.5, 1.5, 2.5], [1, 0.4, 0.2, 0.1, 0.05, 0.025]
    ),
    "Cauchy": stats.cauchy(),
    "hyperbolic secant": stats.hypsecant(),
    "exponentially modified normal": stats.exponnorm(3),
    "noncentral t": stats.nct(5, 2),
    "gamma(0.5)": stats.gamma(0.5),
    "inverse Gaussian": stats.invgauss(0.7),
    "Lomax(2)": stats.lomax(2),
    "two lognormals": Mixture([3, 2], [stats.lognorm(0.5, scale=0.2), stats.lognorm(0.3, scale=1.3)]),
    "beta(2, 5)": stats.beta(2, 5),
    "semicircle": stats.semicircular(),
}
BOUNDS = {"two betas": (0, 1), "beta(2, 5)": (0, 1), "semicircle": (-1, 1)}
