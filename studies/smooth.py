"""Error and coverage of `smooth` beside mgcv and four Python smoothers.

Run from the project's root: python -m studies.smooth mgcv|peers
Errors are taken on an even grid over the range of each sample's x.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import calibayes as cb
from benchmarks.timing import run_r
from studies.smooth_cases import CASES, HELD_OUT
from studies.tables import head, row

REPEATS = {30: 100, 100: 60, 1000: 20}
PEER_REPEATS = {30: 4, 100: 4, 1000: 1}
POINTS = 201
MGCV = f"""
for (line in readLines(args[1])) {{
  v <- scan(text = line, quiet = TRUE); n <- length(v) / 2; x <- v[1:n]; y <- v[-(1:n)]
  fit <- gam(y ~ s(x, k = min(40, n - 1)), method = "REML")
  p <- predict(fit, data.frame(x = seq(min(x), max(x), length.out = {POINTS})), se.fit = TRUE)
  cat(p$fit, p$se.fit, "\\n")
}}"""


def samples(repeats):
    found = {}
    for place, (name, case) in enumerate(CASES.items()):
        for n, times in repeats.items():
            rng = np.random.default_rng([2027, place, n])
            found[name, n] = [case.sample(rng, n) for _ in range(times)]
    return found


def points_of(x):
    return np.linspace(x[0], x[-1], POINTS)


def mgcv_fits(data):
    """Each sample's fit and standard errors, or None without R."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "samples.txt"
        path.write_text(
            "".join(" ".join(map(str, [*x, *y])) + "\n" for some in data.values() for x, y in some)
        )
        printed = run_r(MGCV, path, package="mgcv")
    if printed is None:
        return None
    lines = iter(printed.splitlines())
    return {
        key: [np.array(next(lines).split(), float).reshape(2, -1) for _ in some] for key, some in data.items()
    }


def peaks_of(case):
    """The one or two turning points that lie furthest from the curve's median."""
    x = np.linspace(0.05, 0.95, 901)
    y = case.curve(x)
    turns = np.flatnonzero(np.diff(y)[1:] * np.diff(y)[:-1] < 0) + 1
    return x[turns[np.argsort(-np.abs(y[turns] - np.median(y)))[:2]]]


def score(case, x, y, theirs):
    points, peaks, curve = points_of(x), peaks_of(case), cb.smooth(x, y)
    truth, shown = case.curve(points), curve.at(np.append(points, peaks))
    held = (shown.low <= case.curve(shown.x)) & (case.curve(shown.x) <= shown.high)
    low, high = curve.band(simultaneous=True)
    spread = case.spread(points)
    return {
        "error": np.mean((shown.estimate[:POINTS] - truth) ** 2),
        "their error": np.mean((theirs[0] - truth) ** 2),
        "width": np.mean((shown.high - shown.low)[:POINTS]) / np.mean(2 * 1.96 * theirs[1]),
        "their coverage": np.mean(np.abs(theirs[0] - truth) <= 1.96 * theirs[1]),
        "pointwise": held[:POINTS].mean(),
        "at peaks": held[POINTS:].mean() if len(peaks) else np.nan,
        "in most noise": held[:POINTS][spread >= np.quantile(spread, 0.8)].mean()
        if np.ptp(spread)
        else np.nan,
        "simultaneous": ((low <= case.curve(curve.x)) & (case.curve(curve.x) <= high)).all()
        if case.smooth
        else np.nan,
    }


def against_mgcv(data, fits):
    table = {}
    for (name, n), some in data.items():
        scores = [score(CASES[name], *sample, fit) for sample, fit in zip(some, fits[name, n], strict=True)]
        table[name, n] = means = {key: np.mean([each[key] for each in scores]) for key in scores[0]}
        means["error / mgcv's"] = means["error"] / means["their error"]

    def line(label, columns, summarise):
        cells = [[summarise(column, n) for n in REPEATS] for column in columns]
        row(
            label, ["" if np.isnan(cell[0]) else " ".join(f"{value:.2f}" for value in cell) for cell in cells]
        )

    def over(names, reduce):
        return lambda column, n: reduce([table[name, n][column] for name in names])

    columns = ["error / mgcv's", "pointwise", "at peaks", "in most noise", "simultaneous"]
    head("Curve (* held out); n = 30, 100, 1,000", columns)
    for name in CASES:
        line(name + " *" * (name in HELD_OUT), columns, over([name], np.mean))
    line("mean", columns, over(CASES, np.nanmean))
    head("n = 30, 100, 1,000", ["figure"])
    for label, names in (("all curves", CASES), ("held out", HELD_OUT)):
        line(f"error / mgcv's, geometric mean, {label}", columns[:1], over(names, geometric_mean))
    line("width of the band / mgcv's", ["width"], over(CASES, geometric_mean))
    line("mgcv's pointwise coverage, mean", ["their coverage"], over(CASES, np.mean))
    line("mgcv's pointwise coverage, least", ["their coverage"], over(CASES, np.min))


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def spline(x, y, points):
    from scipy.interpolate import make_smoothing_spline

    return make_smoothing_spline(x, y)(points)


def pygam(x, y, points):
    from pygam import LinearGAM, s

    return LinearGAM(s(0, n_splines=40)).gridsearch(x[:, None], y, progress=False).predict(points[:, None])


def lowess(x, y, points):
    from statsmodels.nonparametric.smoothers_lowess import lowess

    return lowess(y, x, frac=0.25, xvals=points)


def gaussian_process(x, y, points):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    model = GaussianProcessRegressor(1.0 * RBF(0.1) + WhiteKernel(0.1), normalize_y=True)
    return model.fit(x[:, None], y).predict(points[:, None])


PEERS = {
    "scipy's smoothing spline": spline,
    "pyGAM, 40 splines, grid search": pygam,
    "statsmodels' lowess, span 0.25": lowess,
    "scikit-learn's Gaussian process": gaussian_process,
}


def against_peers(data):
    def error(smoother, key):
        curve = CASES[key[0]].curve
        return np.mean([(smoother(x, y, points_of(x)) - curve(points_of(x))) ** 2 for x, y in data[key]])

    ours = {key: error(lambda x, y, points: cb.smooth(x, y).at(points).estimate, key) for key in data}
    head("Our error / theirs, geometric mean over the held-out curves; n", PEER_REPEATS)
    warnings.simplefilter("ignore")
    for label, smoother in PEERS.items():
        cells = []
        for n in PEER_REPEATS:
            ratios = []
            for name in HELD_OUT:
                try:
                    ratios.append(ours[name, n] / error(smoother, (name, n)))
                except ValueError:
                    ratios.append(np.nan)
            good = np.array(ratios)[np.isfinite(ratios)]
            failed = len(ratios) - len(good)
            cells.append(f"{geometric_mean(good):.2f}" + f" (failed on {failed} curves)" * (failed > 0))
        row(label, cells)


if __name__ == "__main__":
    if sys.argv[1:] == ["peers"]:
        against_peers(samples(PEER_REPEATS))
    elif fits := mgcv_fits(data := samples(REPEATS)):
        against_mgcv(data, fits)
