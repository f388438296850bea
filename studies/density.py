"""The error of `density` beside its peers', and the coverage of its bands.

`python -m studies.density [standard|awkward|held-out] [repeats] [sizes...]`, where the first word
may also be `peers`, or `rounded` for data rounded to a quarter of their interquartile range.
"""

import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats

import calibayes as cb
from benchmarks.timing import run_r
from studies.density_scores import CENTRAL, LAWS, l1_error, sample, truth
from studies.laws import AWKWARD, BOUNDS, HELD_OUT, STANDARD, UNBOUNDED

SETS = {"standard": STANDARD, "awkward": AWKWARD, "held-out": HELD_OUT}
BROAD = ["normal", "skewed", "bimodal", "t(3)", "lognormal", "exponential", "skew normal", "two gammas"]
SETS["rounded"] = {name: LAWS[name] for name in BROAD}
PEER_REPEATS = 8
BAYESM = """
x <- as.matrix(read.table(args[1])); at <- as.matrix(read.table(args[2])); set.seed(1)
for (i in seq_len(nrow(x))) {
  invisible(capture.output(fit <- rDPGibbs(list(), list(y = matrix(x[i, ])), list(R = 1500, nprint = 0))))
  kept <- fit$nmix$compdraw[501:1500]
  mu <- sapply(kept, function(d) d[[1]]$mu); sd <- sapply(kept, function(d) 1 / d[[1]]$rooti)
  cat(sapply(at[i, ], function(p) mean(dnorm(p, mu, sd))), "\\n")
}"""


def measure(name, n, repeats, step=0):
    points, heights = truth(name)
    effective = []

    def both_bands(x):
        fit = cb.density(np.round(x / step) * step if step else x, BOUNDS.get(name)).at(points)
        effective.append(fit.effective_draws)
        low, high = np.stack([fit.band(), fit.band(simultaneous=True)], axis=1)
        return SimpleNamespace(estimate=[fit.estimate] * 2, low=low, high=high)

    study = cb.coverage(
        both_bands,
        lambda rng, n: LAWS[name].rvs(n, random_state=rng),
        [heights] * 2,
        n,
        repeats,
        rng=n + list(LAWS).index(name),
    )
    held = ((study.lows <= heights) & (heights <= study.highs))[..., CENTRAL]
    return {
        "L1": l1_error(name, study.estimates[:, 0]).mean(),
        "pointwise": held[:, 0].mean(),
        "simultaneous": held[:, 1].all(axis=-1).mean(),
        "effective draws": np.median(effective),
        "failures": len(study.errors),
    }


def with_averages(table, errors):
    """Add geometric means of the `errors` columns, and plain means of the rest."""
    groups = {"all": list(table.index)}
    if set(UNBOUNDED) < set(table.index):
        groups["unbounded nine"] = list(UNBOUNDED)
    for label, names in groups.items():
        table.loc[label] = table.loc[names].mean()
        table.loc[label, errors] = stats.gmean(table.loc[names, errors])
    return table.round(4).to_string()


def python_peers():
    from KDEpy import FFTKDE
    from sklearn.mixture import BayesianGaussianMixture

    def mixture(x, points):
        fit = BayesianGaussianMixture(n_components=10, max_iter=500, random_state=0).fit(x[:, None])
        return np.exp(fit.score_samples(points[:, None]))

    return {
        "calibayes": lambda x, points: cb.density(x).at(points).estimate,
        "scipy": lambda x, points: stats.gaussian_kde(x)(points),
        "KDEpy": lambda x, points: np.interp(
            points, *FFTKDE(bw="ISJ").fit(x).evaluate(4096), left=0, right=0
        ),
        "scikit-learn": mixture,
    }


def peers(n):
    samples = {name: [sample(name, n, repeat) for repeat in range(PEER_REPEATS)] for name in STANDARD}
    table = {
        peer: {
            name: np.mean([l1_error(name, call(x, truth(name)[0])) for x in each])
            for name, each in samples.items()
        }
        for peer, call in python_peers().items()
    }
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "x"), Path(folder, "points")
        np.savetxt(files[0], np.vstack(list(samples.values())))
        np.savetxt(files[1], np.repeat([truth(name)[0] for name in samples], PEER_REPEATS, axis=0))
        if printed := run_r(BAYESM, *files, package="bayesm"):
            estimates = np.array(printed.split(), float).reshape(len(samples), PEER_REPEATS, -1)
            table["bayesm"] = {
                name: l1_error(name, each).mean() for name, each in zip(samples, estimates, strict=True)
            }
    print(f"L1 error at n = {n:,}\n{with_averages(pd.DataFrame(table), list(table))}", flush=True)


def main(which="standard", repeats=60, *sizes):
    for n in map(int, sizes or (200, 2000)):
        if which == "peers":
            peers(n)
            continue
        steps = {
            name: np.ptp(law.ppf([0.25, 0.75])) / 4 * (which == "rounded")
            for name, law in SETS[which].items()
        }
        table = pd.DataFrame({name: measure(name, n, int(repeats), step) for name, step in steps.items()}).T
        print(f"{which}, n = {n:,}, {repeats} samples\n{with_averages(table, ['L1'])}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
