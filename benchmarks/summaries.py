"""`mean`, `quantile` and `functional` beside `scipy.stats.bootstrap` at its defaults."""

from functools import partial

import numpy as np
from scipy import stats

import calibayes as cb
from benchmarks.timing import best_of, seconds


def correlation(x, weights):
    a, b = (x - weights @ x).T
    return weights @ (a * b) / np.sqrt((weights @ a**2) * (weights @ b**2))


def pearson(a, b, axis):
    return stats.pearsonr(a, b, axis=axis).statistic


def main():
    rng = np.random.default_rng(0)
    for n in (100, 5000):
        x, pairs = rng.lognormal(size=n), rng.normal(size=(n, 2))
        jobs = {
            "mean": (partial(cb.mean, x), (x,), np.mean),
            "quantile": (partial(cb.quantile, x), (x,), np.median),
            "functional, mean": (partial(cb.functional, x, lambda x, w: w @ x), (x,), np.mean),
            "functional, mean, vectorized": (
                partial(cb.functional, x, lambda x, w: w @ x, vectorized=True),
                (x,),
                np.mean,
            ),
            "functional, correlation": (partial(cb.functional, pairs, correlation), pairs.T, pearson),
        }
        for name, (ours, data, statistic) in jobs.items():
            peer = partial(stats.bootstrap, data, statistic, paired=len(data) > 1)
            times = best_of(
                {"ours": ours, "BCa": peer, "percentile": partial(peer, method="percentile")}, rounds=3
            )
            peers = ", ".join(
                f"{key} {seconds(times[key])} ({times[key] / times['ours']:.1f}x)"
                for key in ("BCa", "percentile")
            )
            print(f"n = {n:,}, {name}: {seconds(times['ours'])}; {peers}", flush=True)
    x = rng.lognormal(size=10**7)
    for name, time in best_of({"mean": partial(cb.mean, x), "quantile": partial(cb.quantile, x)}).items():
        print(f"n = {len(x):,}, {name}: {seconds(time)}")


if __name__ == "__main__":
    main()
