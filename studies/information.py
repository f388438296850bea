"""Dependent tokens, incidence data and mutual information, against known truths.

python -m studies.information [ordered] [incidence] [agreement] [mutual]        # a minute or two each
"""

import os
import sys
from bisect import bisect
from pathlib import Path

import numpy as np
import pandas
from scipy import signal, special, stats

import calibayes as cb
from benchmarks.timing import run_r
from studies import inext
from studies.entropy import geometric_mean

REPEATS = 100


def zipf(size, power=1.0):
    weights = np.arange(1, size + 1.0) ** -power
    return weights / weights.sum()


def sticky(shares, correlation):
    """A Markov chain that stays put with the given chance, and otherwise draws afresh."""

    def sampler(rng, n):
        fresh = np.flatnonzero(np.r_[True, rng.random(n - 1) >= correlation])
        return np.repeat(rng.choice(len(shares), len(fresh), p=shares), np.diff(fresh, append=n)), None

    return sampler, shares


def topics(count, length, own):
    """Documents of one topic each. A topic's own ranking of the words gives a share `own` of its tokens."""
    rng = np.random.default_rng(count)
    laws = np.array([(1 - own) * zipf(5000) + own * rng.permutation(zipf(5000, 1.2)) for _ in range(count)])
    running = laws.cumsum(axis=1)

    def sampler(rng, n):
        words = [
            running[topic].searchsorted(rng.random(length)) for topic in rng.integers(count, size=n // length)
        ]
        return np.concatenate(words), np.repeat(np.arange(len(words)), length)

    return sampler, laws.mean(axis=0)


def urns(length, strength):
    """Each document has its own Dirichlet law of words, so a word once used tends to come again."""
    shares = zipf(3000)

    def sampler(rng, n):
        words = shares.cumsum().searchsorted(rng.random((n // length, length)))
        for place in range(1, length):
            again = np.flatnonzero(rng.random(len(words)) < place / (place + strength))
            words[again, place] = words[again, rng.integers(place, size=len(again))]
        return words.ravel(), np.repeat(np.arange(len(words)), length)

    return sampler, shares


def chain(steps):
    """A Markov chain with these transition weights, started from its stationary law."""
    steps = steps / steps.sum(axis=1, keepdims=True)
    shares = np.linalg.matrix_power((steps + np.eye(len(steps))) / 2, 1 << 16)[0]
    running = steps.cumsum(axis=1).tolist()

    def sampler(rng, n):
        states = [rng.choice(len(shares), p=shares / shares.sum())]
        for chance in rng.random(n - 1).tolist():
            states.append(bisect(running[states[-1]], chance))
        return np.array(states), None

    return sampler, shares


def binned_series(correlation, edges):
    """A Gaussian AR(1) series, cut into bins."""

    def sampler(rng, n):
        noise = rng.normal(size=n) * np.r_[1, np.full(n - 1, np.sqrt(1 - correlation**2))]
        return np.digitize(signal.lfilter([1], [1, -correlation], noise), edges), None

    return sampler, np.diff(np.r_[0, stats.norm.cdf(edges), 1])


def held_out_sources():
    """Sources that had no part in choosing the settings."""
    rng = np.random.default_rng(7)
    return {
        "rare state, 0.9 *": chain(np.array([[0.995, 0.005], [0.095, 0.905]])),
        "alternating, -0.7 *": chain(np.array([[0.25, 0.75], [0.95, 0.05]])),
        "random steps, 30 *": chain(rng.dirichlet(np.full(30, 0.1), 30) + 1e-4),
        "word pairs, 500 *": chain(0.7 * rng.dirichlet(5 * zipf(500) + 1e-3, 500) + 0.3 * zipf(500)),
        "queue *": chain(0.3 * np.eye(25, k=1) + 0.6 * np.eye(25, k=-1) + 0.1 * np.eye(25)),
        "two regimes *": chain(np.kron([[0.97, 0.03], [0.06, 0.94]], np.ones((40, 1)) * zipf(40))),
        "binned AR, 0.9 *": binned_series(0.9, np.arange(-4, 4.1, 0.25)),
        "spikes, 0.8 *": binned_series(0.8, np.array([1.8])),
        "5 long topics *": topics(5, 250, 0.5),
        "urns 20 *": urns(20, 10),
    }


def ordered():
    laws = {
        "fair coin": np.ones(2) / 2,
        "coin 0.2": np.array([0.2, 0.8]),
        "20 even": np.ones(20) / 20,
        "Zipf 500": zipf(500),
    }
    sources = {f"{name}, {rho}": sticky(law, rho) for name, law in laws.items() for rho in (0, 0.2, 0.5, 0.9)}
    sources |= {
        "10 topics": topics(10, 100, 0.3),
        "200 topics": topics(200, 100, 0.3),
        "50 strong topics": topics(50, 200, 0.7),
    }
    sources |= {"urns 100": urns(100, 100), "urns 250": urns(250, 50)} | held_out_sources()
    rows = {}
    for name, (sampler, shares) in sources.items():
        truth = [stats.entropy(shares), -np.log(shares @ shares)]
        for n in (2000, 20_000):
            calls = {
                "order": lambda drawn: cb.entropy(tokens=drawn[0], order=(1, 2)),
                "counts": lambda drawn: cb.entropy(counts=np.bincount(drawn[0]), order=(1, 2), min_count=1),
            }
            if sampler(np.random.default_rng(0), n)[1] is not None:
                calls["clusters"] = lambda drawn: cb.entropy(tokens=drawn[0], clusters=drawn[1], order=(1, 2))
            studies = {
                key: cb.coverage(call, sampler, truth, n, REPEATS, levels=0.95) for key, call in calls.items()
            }
            assert not any(study.errors for study in studies.values())
            rows[name, n] = {key: study.rate[0] for key, study in studies.items()} | {
                "order, q2": studies["order"].rate[1],
                "width over counts'": studies["order"].width[0] / studies["counts"].width[0],
                "error over counts'": studies["order"].rmse[0] / studies["counts"].rmse[0],
            }
    print(pandas.DataFrame(rows).T.round(3).to_string())


def incidence():
    rng = np.random.default_rng(5)
    communities = {
        "even 0.1": np.full(100, 0.1),
        "uniform": rng.uniform(0, 0.6, 80),
        "beta": rng.beta(0.3, 3, 300),
        "lognormal": np.minimum(rng.lognormal(-4, 1.5, 500), 0.95),
        "power law": 0.9 / np.arange(1, 2001) ** 0.9,
        "geometric": 0.9 * 0.93 ** np.arange(120),
        "two levels": np.r_[np.full(10, 0.7), np.full(400, 0.01)],
        "few species": np.array([0.9, 0.6, 0.5, 0.3, 0.1, 0.05]),
        # The starred communities had no part in choosing the settings.
        "log-uniform *": np.geomspace(0.002, 0.9, 250),
        "broken stick *": np.cumsum(1 / np.arange(150.0, 0, -1)) / 8,
        "logit-normal *": special.expit(rng.normal(-3, 2, 200)),
        "core and satellites *": np.r_[rng.beta(8, 2, 25), rng.beta(0.5, 20, 300)],
        "Mandelbrot *": 12 / (np.arange(1000) + 10.0) ** 1.2,
        "all scarce *": rng.gamma(2, 0.015, 400),
    }

    def independent(chances, patchy):
        def sampler(rng, units):  # in a patchy community some units are poor in all rare species at once
            swing = rng.uniform(-1, 1, (units, 1)) * patchy * chances * (1 - chances)
            return (rng.random((units, len(chances))) < chances + swing).astype(int)

        return sampler, chances

    surveys = {
        name + ", patchy" * patchy: independent(chances, patchy)
        for name, chances in communities.items()
        for patchy in (0, 1)
    }
    folder = os.environ.get("CALIBAYES_SHARED")
    for name in (
        ("tables/bci.csv", "formats/qiime1_otu_table.txt", "formats/qiime2_table.qza") if folder else ()
    ):
        found = (cb.read_counts(Path(folder, "data", name)).matrix().toarray() > 0).astype(int)
        surveys[name] = (
            (lambda rng, units, found=found: found[rng.integers(len(found), size=units)]),
            found.mean(axis=0),
        )

    rows = {}
    for name, (sampler, chances) in surveys.items():
        shares = chances / chances.sum()
        truth = np.array([np.exp(stats.entropy(shares)), 1 / (shares @ shares)])
        for units in (10, 30, 100):
            peers = []

            def procedure(matrix, peers=peers, units=units):
                found = matrix.sum(axis=0)
                peers.append([np.exp(inext.shannon(found, units)), inext.simpson(found, units)])
                return cb.diversity(cb.Counts.from_incidence(matrix))

            study = cb.coverage(procedure, sampler, truth, units, REPEATS, levels=0.95)
            assert not study.errors, study.errors
            ours, theirs = np.sqrt((np.log(np.array([study.estimates, peers]) / truth) ** 2).mean(axis=1))
            rows[name, units] = [*study.rate, *(ours / theirs)]
    cells = pandas.DataFrame(rows, ["coverage 1", "coverage 2", "error 1", "error 2"]).T
    print(cells.round(2).to_string())
    print(
        cells.iloc[:, :2].agg(["mean", "min"]).round(3),
        cells.iloc[:, 2:].agg(geometric_mean).round(3),
        sep="\n",
    )


def agreement():
    """Interpolated Hill numbers beside iNEXT's own, on the two incidence data sets that it ships."""
    script = """
    data(ant); data(ciliates)
    for (x in c(ant, lapply(ciliates, function(found) c(ncol(found), rowSums(found))))) {
      sizes <- c(2, 5, x[1] %/% 2, x[1])
      table <- estimateD(list(x), q = 0:2, datatype = "incidence_freq", base = "size",
                         level = sizes, nboot = 0)
      cat(x, "|", table$t, "|", table$Order.q, "|", table$qD, "|", table$SC, "\\n")
    }
    """
    worst = []
    for line in (run_r(f"options(digits = 15){script}", package="iNEXT") or "").splitlines():
        found, *columns = (np.array(part.split(), float) for part in line.split("|"))
        data = cb.Counts.from_incidence(frequencies=found[1:], units=found[0])
        for size, order, hill, coverage in zip(*columns, strict=True):
            ours = cb.diversity(data, order=order, depth=size)
            worst.append([abs(ours.estimate / hill - 1), abs(ours.sample_coverage - coverage)])
    if worst:
        print(
            f"Largest differences from iNEXT in {len(worst)} values (Hill number, "
            f"coverage): {np.max(worst, axis=0)}"
        )


def joint_laws():
    rng = np.random.default_rng(6)

    def channel(shares, noise, background=None):
        background = np.ones(len(shares)) / len(shares) if background is None else background
        return shares[:, None] * ((1 - noise) * np.eye(len(shares)) + noise * background)

    def band(size, width):
        return np.exp(-0.5 * (np.subtract.outer(np.arange(size), np.arange(size)) / width) ** 2)

    laws = {
        "2x2 independent": np.outer([0.5, 0.5], [0.3, 0.7]),
        "2x2 weak": channel(np.ones(2), 0.8),
        "2x2 nearly certain": channel(np.ones(2), 0.02),
        "2x2 rare": np.array([[0.95, 0.02], [0.02, 0.01]]),
        "5x5 random": rng.dirichlet(np.ones(25)).reshape(5, 5),
        "10x10 independent": np.ones((10, 10)),
        "2x500 two texts": np.array([zipf(500), zipf(500) * rng.lognormal(0, 1, 500)]),
        "30x30 channel": channel(zipf(30), 0.3),
        "50x50 sparse random": rng.dirichlet(np.full(2500, 0.1)).reshape(50, 50),
        "100x100 independent Zipf": np.outer(zipf(100), zipf(100)),
        "100x100 band": band(100, 5),
        "100x100 nearly certain": channel(np.ones(100), 0.02),
        "200x200 blocks": np.kron(np.eye(10) + 0.02, np.ones((20, 20))),
        "1000x1000 independent": np.ones((1000, 1000)),
        "1000x1000 independent Zipf": np.outer(zipf(1000), zipf(1000)),
        "1000x1000 channel": channel(np.ones(1000), 0.5),
        "1000x1000 Zipf channel": channel(zipf(1000), 0.3, zipf(1000)),
        "1000x1000 band": band(1000, 20),
        "1000x1000 nearly certain": channel(np.ones(1000), 0.02),
        "1000x1000 certain": channel(zipf(1000), 0),
    }
    # The starred laws had no part in choosing the settings.
    laws |= {
        "3x4 random *": rng.dirichlet(np.full(12, 0.5)).reshape(3, 4),
        "8x8 erasure *": np.c_[0.7 * np.eye(8), np.full(8, 0.3)],
        "4x1000 classes *": rng.dirichlet(np.full(1000, 0.2), 4),
        "20x300 function *": np.equal.outer(np.arange(20), np.arange(300) % 20) * zipf(300, 0.7),
        "64x64 flipped bits *": 0.1 ** np.bitwise_count(np.bitwise_xor.outer(*[np.arange(64)] * 2)),
        "150x150 geometric, independent *": np.outer(*[0.95 ** np.arange(150)] * 2),
        "300x300 lognormal *": rng.lognormal(0, 2, (300, 300)),
        "400x400 rank three *": rng.dirichlet(np.full(400, 0.3), 3).T @ rng.dirichlet(np.full(400, 0.3), 3),
        "500x500 triangle *": np.tri(500),
        "600x600 word pairs *": zipf(600)[:, None] * rng.dirichlet(20 * zipf(600) + 1e-3, 600),
        "1000x1000 five partners *": sum(np.eye(1000)[rng.permutation(1000)] for _ in range(5)),
        "1000x50 weak *": np.outer(zipf(1000, 0.5), zipf(50)) * rng.lognormal(0, 0.3, (1000, 50)),
    }
    return {name: law / law.sum() for name, law in laws.items()}


def mutual():
    rows = {}
    for name, law in joint_laws().items():
        left = stats.entropy(law.ravel()) - stats.entropy(law.sum(axis=0))
        truth = stats.entropy(law.sum(axis=1)) - left
        truth, left = (round(value, 10) + 0.0 for value in (truth, left))
        running = law.cumsum()

        def sampler(rng, n, running=running, law=law):
            return np.divmod(running.searchsorted(rng.random(n) * running[-1]), law.shape[1])

        for n in (100, 1000, 10_000, 100_000):
            observed = []

            def procedure(pair, observed=observed):
                result = cb.mutual_information(*pair)
                observed.append(result.observed)
                return result

            repeats = REPEATS if n < 100_000 else REPEATS // 2
            study = cb.coverage(procedure, sampler, truth, n, repeats, levels=0.95)
            other = cb.coverage(
                lambda pair: cb.conditional_entropy(*pair), sampler, left, n, repeats, levels=0.95
            )
            assert not study.errors, study.errors
            rows[name, n] = {
                "coverage": study.rate,
                "conditional": other.rate,
                "width": study.width,
                "rmse": study.rmse,
                "error over plug-in's": study.rmse / np.sqrt(np.mean((np.array(observed) - truth) ** 2)),
                "sparse": law.size >= n and law.size >= 1000,
            }
    cells = pandas.DataFrame.from_dict(rows, "index")
    print(cells.round(3).to_string())
    print(cells[["coverage", "conditional"]].agg(["mean", "min"]).round(3))
    sparse = cells[cells["sparse"]]["error over plug-in's"]
    print(
        f"Sparse cells: error {geometric_mean(sparse.clip(0.01)):.2f} times the plug-in's; "
        f"{(sparse > 0.5).sum()} of {len(sparse)} above 0.5"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ordered, incidence, agreement, mutual)}
    for name in sys.argv[1:] or parts:
        parts[name]()
