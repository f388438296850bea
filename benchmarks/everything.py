"""Every public call and every subcommand, small and large, with peak memory and the fastest peer.

    python -m benchmarks.everything [NAME ...]        # about 10 minutes

"growth" is the time of the large input over that of one a tenth its size. A call's memory is what it
allocates beyond its input; a command's is the whole process's, and its time includes start-up, reading and
printing. Peers need scikit-bio, scikit-learn and scikit-image. Those in R are in the other benchmarks.
"""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from scipy import interpolate, stats

import calibayes as cb
from benchmarks.timing import best_of, seconds

RNG = np.random.default_rng(10)


def column(n):
    return (RNG.gumbel(size=n) + 3 * (RNG.random(n) < 0.3),)


def points(n):
    x = RNG.beta(2, 2, n)
    return x, np.tanh(8 * x - 3) + 0.3 * RNG.standard_t(8, n)


def symbols(n):
    x = RNG.zipf(1.3, n) % 100_000
    return x, np.where(RNG.random(n) < 0.5, x % 50, RNG.integers(50, size=n))


def table(samples):
    return (RNG.multinomial(RNG.integers(2000, 20_000, samples), RNG.dirichlet(np.full(3000, 0.05))),)


def cells(size):
    theta = RNG.dirichlet(np.full(size, 50))
    return RNG.multinomial(10**9, theta), theta


def closed_forms(counts, theta):
    theory, k = cb.theory, len(theta) - 1
    for operator in (theory.fisher_information, theory.fisher_inverse):
        operator(theta) @ theory.delta(counts, theta)
    for call in (theory.fisher_log_determinant, theory.power_sum, theory.gamma_squared):
        call(theta)
    for call in (theory.cube_rule, theory.gaussian_interval, theory.entropy_moments):
        call(counts)
    for law in (theory.ExponentialDecay(1e-4), theory.PolynomialDecay(2)):
        law.cells(k), law.entropy(), law.truncation(1e9)
    theory.truncate(counts, k), theory.pearson(counts, theta), theory.fisher_distance(theta[::-1], theta)
    theory.conditions(theta, 1e9), theory.contraction_rate(1e9, 1), theory.chi_square_bound(k, 1)
    theory.pearson_bound(theta, 1e9, 1), theory.noncentral_pearson_bound(theta, 1e30, 1e3 * k)


def halves(counts):
    return np.arange(len(counts)) % 2


def weighted_variance(x, weights):
    return weights @ (x - weights @ x) ** 2


def peers():
    from skbio.diversity import alpha_diversity
    from skimage.restoration import denoise_wavelet
    from sklearn.metrics import mutual_info_score

    def bootstrap(statistic):
        return "scipy's bootstrap", 5000, lambda x: stats.bootstrap((x,), statistic, batch=500)

    def spline(x, y):
        order = np.argsort(x)
        return interpolate.make_smoothing_spline(x[order], y[order])

    # name: (peer, the largest size that it is given, its call)
    return {
        "entropy of tokens": (
            "numpy and scipy, no interval",
            1e9,
            lambda x, _: stats.entropy(np.unique(x, return_counts=True)[1]),
        ),
        "entropy of a table": ("scikit-bio, no interval", 1e9, partial(alpha_diversity, "shannon")),
        "mutual_information": ("scikit-learn, no interval", 1e9, mutual_info_score),
        "mean": bootstrap(np.mean),
        "quantile": bootstrap(np.median),
        "functional": bootstrap(np.var),
        "density": ("scipy's KDE, no band", 1e9, lambda x: stats.gaussian_kde(x)(np.linspace(-3, 9, 200))),
        "fit_test": ("scipy's goodness_of_fit", 5000, partial(stats.goodness_of_fit, stats.norm)),
        "smooth": ("scipy's spline, no band", 200, spline),
        "denoise": ("scikit-image, no band", 1e9, denoise_wavelet),
    }


# name: (input, call, small size, large size)
CALLS = {
    "Counts": (table, cb.Counts, 10, 5000),
    "entropy of tokens": (symbols, lambda x, _: cb.entropy(tokens=x), 1000, 10**7),
    "entropy of a table": (table, lambda counts: cb.entropy(counts=counts), 10, 5000),
    "diversity": (table, lambda counts: cb.diversity(counts=counts), 10, 5000),
    "diversity at a coverage": (
        table,
        lambda counts: cb.diversity(counts=counts, sample_coverage=0.95),
        10,
        1000,
    ),
    "rarefaction": (table, lambda counts: cb.rarefaction(counts=counts, order=(0, 1, 2)), 2, 200),
    "compare": (
        table,
        lambda counts: cb.compare(cb.entropy(counts=counts[::2]), cb.entropy(counts=counts[1::2])),
        2,
        1000,
    ),
    "compare_groups": (table, lambda counts: cb.compare_groups(counts, halves(counts)), 10, 2000),
    "mutual_information": (symbols, cb.mutual_information, 1000, 10**7),
    "conditional_entropy": (symbols, cb.conditional_entropy, 1000, 10**7),
    "mean": (column, cb.mean, 1000, 10**7),
    "quantile": (column, lambda x: cb.quantile(x, 0.5), 1000, 10**7),
    "functional": (column, lambda x: cb.functional(x, weighted_variance), 1000, 10**5),
    "density": (column, cb.density, 1000, 10**6),
    "fit_test": (column, cb.fit_test, 1000, 10**6),
    "smooth": (points, cb.smooth, 200, 10**7),
    "denoise": (
        lambda n: (np.sin(np.arange(n) * 40 / n).round() + RNG.normal(size=n),),
        cb.denoise,
        1000,
        10**6,
    ),
    "monotone_test": (points, cb.monotone_test, 1000, 10**7),
    "coverage": (
        lambda n: (n,),
        lambda n: cb.coverage(lambda x: (x.min(), x.max()), lambda rng, k: rng.random(k), 0.5, 5, n),
        100,
        10**5,
    ),
    "theory's closed forms, all": (cells, closed_forms, 10, 10**6),
    "theory.diagnose": (cells, lambda counts, _: cb.theory.diagnose(counts), 10, 10**5),
    "theory.total_variation": (cells, cb.theory.total_variation, 10, 10**5),
    "theory.mass_outside_ball": (cells, partial(cb.theory.mass_outside_ball, radius=1e5), 10, 10**5),
    "theory.dirichlet_posterior": (
        cells,
        lambda counts, _: cb.theory.dirichlet_posterior(counts, np.max),
        10,
        10**4,
    ),
    "theory.sequence_posterior": (column, partial(cb.theory.sequence_posterior, n=100), 100, 10**6),
}
XY = ["--x", "x", "--y", "y"]
# name: (input, options, small size, large size)
COMMANDS = {
    "entropy": (symbols, ["--column", "x", "--count", "rows"], 1000, 10**7),
    "diversity": (table, [], 10, 2000),
    "rarefy": (table, [], 2, 200),
    "compare": (table, ["--metadata", "metadata.csv"], 10, 2000),
    "information": (symbols, XY, 1000, 10**7),
    "summary": (column, [], 1000, 10**7),
    "density": (column, [], 1000, 10**6),
    "fit": (column, [], 1000, 10**6),
    "smooth": (points, XY, 1000, 10**6),
    "monotone": (points, XY, 1000, 10**6),
}


def timed(calls):
    """Slow calls get one round, after a first that warms them and shows that they are slow."""
    first = best_of(calls, 1, 0)
    return best_of(calls, 1 if max(first.values()) > 0.5 else 5)


def time_call(name, peer):
    make, call, small, large = CALLS[name]
    cells, times = [], {}
    for size in (small, large // 10, large):
        data = make(size)
        calls = {"ours": partial(call, *data)}
        if peer and size <= peer[1] and size != large // 10:
            calls["peer"] = partial(peer[2], *data)
        times[size] = best = timed(calls)
        cells.append(f"{size:,}: {seconds(best['ours'])}")
    tracemalloc.start()
    call(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratios = [f"{best['peer'] / best['ours']:,.2f}×" for best in times.values() if "peer" in best]
    growth = times[large]["ours"] / times[large // 10]["ours"]
    beside = f"{peer[0]}: {', '.join(ratios)}" if peer else ""
    print(
        f"| {name} | {cells[0]} | {cells[2]} | {growth:.1f} | {peak / 1e6:,.0f} MB | {beside} |", flush=True
    )


def run(words, folder):
    """A process's time and peak memory. A small one starts it, as a child inherits its parent's peak."""
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", launcher, sys.executable, *words], cwd=folder)
    took, peak = map(float, printed.split())
    return took, peak / (1e6 if sys.platform == "darwin" else 1e3)


def write(make, size, folder):
    data = make(size)
    if make is table:
        names = pandas.Index([f"s{row}" for row in range(size)], name="sample")
        pandas.DataFrame(data[0], names).add_prefix("otu").to_csv(folder / "input.csv")
        pandas.Series(halves(names), names, name="group").to_csv(folder / "metadata.csv")
    else:
        import duckdb

        duckdb.from_df(pandas.DataFrame(dict(zip("xy", data, strict=False)))).write_csv(
            str(folder / "input.csv")
        )


def time_command(name, folder):
    make, options, small, large = COMMANDS[name]
    words, found = ["-m", "calibayes", name, "input.csv", *options], {}
    for size in (small, large // 10, large):
        write(make, size, folder)
        found[size] = min(run(words, folder) for _ in range(2))
        if size == small:
            plotted = min(run([*words, "--plot", "plot.png"], folder) for _ in range(2))[0]
    cells = [f"{size:,}: {seconds(found[size][0])}" for size in (small, large)]
    growth = found[large][0] / found[large // 10][0]
    print(
        f"| {name} | {cells[0]} | {seconds(plotted)} | {cells[1]} | {growth:.1f} "
        f"| {found[large][1]:,.0f} MB |",
        flush=True,
    )


def main(names):
    known = peers()
    print(
        "| Call | Small | Large | Growth | Memory | Peer's time over ours (small, "
        "large) |\n|---|---|---|---|---|---|"
    )
    for name in CALLS:
        if not names or name in names:
            time_call(name, known.get(name))
    print("\n| Command | Small | With a plot | Large | Growth | Memory |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in COMMANDS:
            if not names or f"calibayes {name}" in names:
                time_command(name, Path(folder))
        for label, words in (
            ("import calibayes", ["-c", "import calibayes"]),
            ("calibayes --help", ["-m", "calibayes", "--help"]),
        ):
            print(f"\n`{label}`: {seconds(min(run(words, folder) for _ in range(5))[0])}")


if __name__ == "__main__":
    main(sys.argv[1:])
