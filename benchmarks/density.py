"""`density` beside `scipy.stats.gaussian_kde`, and `fit_test` beside scipy's tests."""

from functools import partial

import numpy as np
from scipy import stats

import calibayes as cb
from benchmarks.timing import best_of, seconds
from studies.density_scores import sample
from studies.laws import HELD_OUT, STANDARD


def with_bands(x, points):
    return cb.density(x).at(points).band(simultaneous=True)


def densities():
    times, rates = [], []
    for name in STANDARD | HELD_OUT:
        x = sample(name, 2000, 0)
        times.append(best_of({name: partial(cb.density, x)}, rounds=3)[name])
        rates.append(cb.density(x).effective_draws / times[-1])
    print(f"n = 2,000, {len(times)} laws: median {seconds(np.median(times))}, slowest {seconds(max(times))}")
    print(f"  effective draws a second: median {np.median(rates):,.0f}, fewest {min(rates):,.0f}")
    for name in ("trimodal", "noncentral t", "two lognormals"):
        for n in (10**4, 10**6):
            x = sample(name, n, 0)
            points = np.linspace(*np.quantile(x, [0.001, 0.999]), 200)
            calls = {
                "ours": partial(with_bands, x, points),
                "scipy": lambda x=x, points=points: stats.gaussian_kde(x)(points),
            }
            ours, peer = best_of(calls, rounds=2).values()
            print(
                f"n = {n:,}, {name}: {seconds(ours)}; gaussian_kde {seconds(peer)} ({peer / ours:.1f}x)",
                flush=True,
            )


def tests():
    x = np.random.default_rng(0).gamma(3, size=1000)
    calls = {family: partial(cb.fit_test, x, family) for family in ("normal", "gamma", "weibull")}
    calls["gamma, rounded"] = partial(cb.fit_test, x.round(1), "gamma")
    calls["scipy shapiro"] = partial(stats.shapiro, x)
    calls["scipy goodness_of_fit, gamma"] = partial(
        stats.goodness_of_fit, stats.gamma, x, known_params={"loc": 0}
    )
    for name, time in best_of(calls, rounds=2).items():
        print(f"n = 1,000, {name}: {seconds(time)}")


if __name__ == "__main__":
    densities()
    tests()
