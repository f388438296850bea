"""False alarms and power of `fit_test`, beside Anderson–Darling and Shapiro–Wilk.

`python -m studies.fit` takes about four minutes.
"""

import numpy as np
import pandas as pd
from scipy import stats

import calibayes as cb
from studies.laws import normals

NULLS = {
    "normal": ("normal", stats.norm()),
    "lognormal": ("lognormal", stats.lognorm(0.5)),
    "exponential": ("exponential", stats.expon()),
    "gamma(0.3)": ("gamma", stats.gamma(0.3)),
    "gamma(8)": ("gamma", stats.gamma(8)),
    "weibull(1.5)": ("weibull", stats.weibull_min(1.5)),
    "uniform": (stats.uniform(), stats.uniform()),
}


def two_humps(gap):
    return normals([1, 1], [-gap, gap], [1, 1])


# The priors were chosen on the first four groups, and checked on the others.
ALTERNATIVES = [
    (
        "normal",
        50,
        [stats.t(3), stats.gamma(4), stats.uniform(), two_humps(1.5), stats.laplace(), stats.gumbel_l()],
    ),
    (
        "normal",
        500,
        [
            stats.t(10),
            stats.gamma(40),
            stats.beta(4, 4),
            two_humps(1),
            normals([199, 1], [0, 0], [1, 5]),
            stats.loggamma(10),
        ],
    ),
    ("exponential", 50, [stats.weibull_min(1.3), stats.gamma(0.7), stats.lognorm(1), stats.lomax(3)]),
    ("exponential", 500, [stats.weibull_min(1.1), stats.gamma(0.87), stats.lognorm(1), stats.lomax(10)]),
    (
        "normal",
        25,
        [stats.expon(), stats.cauchy(), stats.arcsine(), stats.lognorm(0.5), stats.halfnorm(), stats.t(4)],
    ),
    (
        "normal",
        150,
        [
            stats.logistic(),
            stats.skewnorm(3),
            stats.beta(2, 2),
            stats.rayleigh(),
            stats.hypsecant(),
            normals([3, 1], [0, 1.5], [1, 1 / 3]),
        ],
    ),
    (
        "exponential",
        150,
        [stats.halfnorm(), stats.halflogistic(), stats.gamma(1.3), stats.invgauss(1.5), stats.fisk(2)],
    ),
]


def samples(law, n, repeats):
    return law.rvs(n * repeats, random_state=np.random.default_rng(n)).reshape(repeats, n)


def alarms(family, data):
    return np.mean([cb.fit_test(x, family, rng=seed).reject for seed, x in enumerate(data)])


def anderson_darling(family, data):
    """The statistic, with the parameters fitted, for each row."""
    x = np.sort(data)
    law = (
        stats.norm(x.mean(1)[:, None], x.std(1)[:, None])
        if family == "normal"
        else stats.expon(0, x.mean(1)[:, None])
    )
    return -((2 * np.arange(x.shape[1]) + 1) * (law.logcdf(x) + law.logsf(x)[:, ::-1])).mean(axis=1)


def false_alarms():
    rows = {}
    for name, (family, law) in NULLS.items():
        rows[name] = {n: alarms(family, samples(law, n, 2000)) for n in (12, 60, 1000)}
        step = 0.1 if name == "uniform" else law.std() / 2
        for n in (60, 3000):
            rounded = np.round(samples(law, n, 800) / step) * step
            rows[name][f"{n}, rounded"] = alarms(family, [x for x in rounded if len(set(x)) > 2])
    print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


def power():
    rows = {}
    for family, n, laws in ALTERNATIVES:
        cut = np.quantile(anderson_darling(family, samples(NULLS[family][1], n, 10_000)), 0.95)
        data = np.vstack([samples(law, n, 600) for law in laws])
        rows[family, n] = {
            "fit_test": alarms(family, data),
            "Anderson–Darling": (anderson_darling(family, data) > cut).mean(),
        }
        if family == "normal":
            rows[family, n]["Shapiro–Wilk"] = (stats.shapiro(data, axis=1).pvalue < 0.05).mean()
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    false_alarms()
    power()
