"""Coverage of `mean`, `quantile` and `functional`, beside the t interval and scipy's BCa bootstrap.

`python -m studies.summaries` takes about three minutes.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import calibayes as cb

TUNED_ON = {
    "normal": stats.norm(),
    "uniform": stats.uniform(),
    "exponential": stats.expon(),
    "lognormal(1)": stats.lognorm(1),
    "lognormal(1.5)": stats.lognorm(1.5),
    "gamma(0.5)": stats.gamma(0.5),
    "gamma(0.1)": stats.gamma(0.1),
    "Lomax(2.5)": stats.lomax(2.5),
    "t(3)": stats.t(3),
    "negative binomial(0.3)": stats.nbinom(0.3, 0.3 / 3.3),
}
HELD_OUT = {
    "0/1, p = 0.02": stats.bernoulli(0.02),
    "0/1, p = 0.1": stats.bernoulli(0.1),
    "Poisson(0.2)": stats.poisson(0.2),
    "geometric(0.1)": stats.geom(0.1),
    "beta-binomial": stats.betabinom(50, 0.4, 4),
    "zeta(3.5)": stats.zipf(3.5),
    "inverse Gaussian(3)": stats.invgauss(3),
    "log-logistic(2.5)": stats.fisk(2.5),
    "beta(5, 0.3)": stats.beta(5, 0.3),
    "F(3, 7)": stats.f(3, 7),
}


def sampler(law):
    return lambda rng, n: law.rvs(size=n, random_state=rng)


def t_interval(x):
    half = stats.t.ppf(0.975, len(x) - 1) * x.std(ddof=1) / len(x) ** 0.5
    return x.mean() - half, x.mean() + half


def bca(x, statistic=np.mean, **options):
    with warnings.catch_warnings(action="ignore"):  # on constant samples it warns, and gives NaN
        return stats.bootstrap(
            x if options else (x,), statistic, n_resamples=1999, rng=0, **options
        ).confidence_interval


def means():
    rows = {}
    for name, law in (TUNED_ON | HELD_OUT).items():
        rows[name] = row = {}
        for n in (20, 100):
            study = partial(cb.coverage, sampler=sampler(law), truth=law.mean(), n=n, levels=())
            ours, t = study(cb.mean, repeats=3000), study(t_interval, repeats=3000)
            finite = np.isfinite(ours.highs - ours.lows)
            row[n, "mean"], row[n, "t"], row[n, "BCa"] = ours.rate, t.rate, study(bca, repeats=500).rate
            row[n, "width / t"] = (ours.highs - ours.lows)[finite].mean() / (t.highs - t.lows)[finite].mean()
    print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)
    study = partial(cb.coverage, sampler=sampler(stats.lognorm(1)), truth=np.exp(0.5), n=15, repeats=3000)
    print(f"lognormal(1), n = 15: mean {study(cb.mean).rate:.3f}, BCa {study(bca).rate:.3f}")


def quantiles():
    q, rows = [0.05, 0.5, 0.9], {}
    for name, law in {"lognormal(1)": stats.lognorm(1), "Poisson(2)": stats.poisson(2)}.items():
        for n in (3, 10, 30, 100, 1000):
            rows[name, n] = cb.coverage(
                partial(cb.quantile, q=q), sampler(law), law.ppf(q), n, 3000, levels=()
            ).rate
    print(pd.DataFrame(rows, index=q).T.round(3).to_string(), flush=True)


def variance(x, weights):
    return weights @ x**2 - (weights @ x) ** 2


def correlation(x, weights):
    a, b = x.T
    return (weights @ (a * b) - (weights @ a) * (weights @ b)) / np.sqrt(
        variance(a, weights) * variance(b, weights)
    )


def ratio(x, weights):
    return (weights @ x[:, 0]) / (weights @ x[:, 1])


def functionals():
    pairs = sampler(stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]))
    cases = {
        "variance, normal": (variance, sampler(stats.norm()), 1, lambda x: bca(x, np.var)),
        "variance, exponential": (variance, sampler(stats.expon()), 1, lambda x: bca(x, np.var)),
        "correlation 0.6": (
            correlation,
            pairs,
            0.6,
            lambda x: bca(x.T, lambda a, b, axis: stats.pearsonr(a, b, axis=axis).statistic, paired=True),
        ),
        "ratio of lognormal means": (
            ratio,
            lambda rng, n: np.exp(pairs(rng, n)),
            1,
            lambda x: bca(x.T, lambda a, b, axis: a.sum(axis) / b.sum(axis), paired=True),
        ),
    }
    rows = {}
    for name, (statistic, draw, truth, peer) in cases.items():
        ours = partial(cb.functional, statistic=statistic, vectorized=True)
        for n in (20, 100):
            rows[name, n] = [cb.coverage(each, draw, truth, n, 1000).rate for each in (ours, peer)]
    print(pd.DataFrame(rows, index=["functional", "BCa"]).T.round(3).to_string())


if __name__ == "__main__":
    means()
    quantiles()
    functionals()
