"""Rarefaction, filtered tables and the comparison of groups, against known truths.

python -m studies.diversity [depth] [filtered] [groups]        # about 2 minutes each
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import pandas
from scipy import stats

import calibayes as cb
from studies import inext, populations
from studies.entropy import geometric_mean

REPEATS = 100
SIZES = (100, 1000, 10_000)
TIMES = (0.1, 1, 2, 10, 100)


def every_population():
    held_out = {name: make() for name, make in populations.HELD_OUT.items()}
    return [("real", *item) for item in populations.real().items()] + [
        ("held out", *item) for item in held_out.items()
    ]


def depth():
    rows, by_coverage = [], []
    for kind, name, population in every_population():
        for n in SIZES:
            depths, peers, whole = np.multiply(TIMES, n), [], []
            truth = np.array(
                [[population.hill_at(int(size), order) for size in depths] for order in (0, 1, 2)]
            )

            def curve(counts, depths=depths, n=n, peers=peers, truth=truth, whole=whole):
                peers.append(inext.richness(counts, 10 * n))
                result = cb.rarefaction(counts=counts, depth=depths, order=(0, 1, 2))
                low, high = result.band(simultaneous=True)
                whole.append(((low <= truth) & (truth <= high)).all(axis=1).mean())
                return result

            study = cb.coverage(curve, population.counts, truth, n, REPEATS, levels=0.95, rng=1)
            assert not study.errors, study.errors
            errors = np.log(np.array([study.estimates[:, 0, 3], peers]) / truth[0, 3])
            ours, theirs = np.sqrt((errors**2).mean(axis=1))
            rates = {
                f"q{order} {times}n": study.rate[order, place]
                for order in (0, 1, 2)
                for place, times in enumerate(TIMES)
            }
            rows.append(
                {
                    "set": kind,
                    "name": name,
                    "n": n,
                    **rates,
                    "whole curve": np.mean(whole),
                    "error": ours / theirs,
                }
            )

            for times in (0.3, 2):
                target = 1 - (population.symbols * population.p) @ np.exp(times * n * np.log1p(-population.p))
                if 0.2 < target < 0.999:
                    wanted = [population.hill_at(int(times * n), order) for order in (0, 1, 2)]
                    study = cb.coverage(
                        lambda counts, target=target: cb.diversity(
                            counts=counts, order=(0, 1, 2), sample_coverage=target
                        ),
                        population.counts,
                        wanted,
                        n,
                        REPEATS // 4,
                        levels=0.95,
                        rng=2,
                    )
                    by_coverage.append(
                        {
                            "times": times,
                            **dict(enumerate(study.rate)),
                            "no estimate": study.failures[0] / study.repeats,
                        }
                    )
    cells = pandas.DataFrame(rows)
    rates = cells.drop(columns=["name", "n", "error"]).groupby("set", sort=False)
    print(
        "Coverage by order and depth\n",
        pandas.concat({"mean": rates.mean(), "worst": rates.min()}).T.round(3),
        sep="",
    )
    print(
        "Error in log richness at 10 n over iNEXT's\n",
        cells.groupby("set", sort=False).error.agg(geometric_mean).round(3),
        sep="",
    )
    print(
        "Coverage at a sample coverage, by order\n",
        pandas.DataFrame(by_coverage).groupby("times").agg(["mean", "min"]).round(2),
        sep="",
    )


def filtered():
    """Tables of ten samples. The floor is stated, left to be detected, or ignored."""
    rows = []
    for _, name, population in every_population():
        truth = np.tile([population.entropy(1), population.entropy(2)], (10, 1))
        for n, floor in product(SIZES[1:], (2, 3, 5)):

            def kept(rng, n, floor=floor, population=population):
                drawn = (population.counts(rng, n) for _ in range(10))
                return {row: counts[counts >= floor] for row, counts in enumerate(drawn)}

            if kept(np.random.default_rng(0), n)[0].sum() < n / 10:
                continue  # next to nothing is left
            row = {"name": name, "n": n, "floor": floor}
            for label, stated in (("stated", floor), ("detected", None), ("ignored", 1)):
                call = partial(cb.entropy, order=(1, 2), min_count=stated)
                study = cb.coverage(
                    lambda table, call=call: call(counts=table), kept, truth, n, 5, levels=0.95
                )
                row[label], row[f"{label}, order 2"] = study.rate.mean(axis=0)
            rows.append(row)
    cells = pandas.DataFrame(rows)
    by_floor = cells.drop(columns=["name", "n"]).groupby("floor")
    print("Coverage in filtered tables", by_floor.agg(["mean", "min"]).round(2).T, sep="\n")
    print(f"Cells under 0.80, of {len(cells)}:", cells[cells.detected < 0.8].to_string(), sep="\n")

    rng, mistaken, tables = np.random.default_rng(3), 0, 0
    for size in (5, 20, 100, 1000):
        for mean in (2, 5, 10, 20, 100):
            for samples in (1, 10):
                for _ in range(25):
                    table = (
                        rng.poisson(mean * rng.gamma(50, 1 / 50, size), (samples, size))
                        + np.eye(1, size, dtype=int) * 9
                    )
                    mistaken += any("filtered" in note for note in cb.entropy(counts=table).notes)
                    tables += 1
    print(f"Small or even communities taken for filtered: {mistaken} of {tables}")


def groups():
    """Subjects differ by a random power of the shares; `effect` shifts that power in the second group."""
    base = np.sort(np.random.default_rng(0).lognormal(0, 1.8, 1500))

    def trial(rng, size, visits, spread, paired, floor, effect):
        powers = np.exp(spread * rng.normal(size=(2, size)))
        if paired:
            powers[1] = powers[0]
        powers = np.repeat(powers * [[1], [1 + effect]], visits) * np.exp(
            spread / 3 * rng.normal(size=2 * size * visits)
        )
        shares = base ** powers[:, None]
        table = rng.multinomial(
            np.repeat([1000, 10_000], size * visits), shares / shares.sum(axis=1, keepdims=True)
        )
        table[table < floor] = 0
        labels, subjects = (
            np.repeat(["a", "b"], size * visits),
            np.repeat(np.arange(2 * size) % (size if paired else 2 * size), visits),
        )
        result = cb.compare_groups(table, labels, subjects, order=(0, 1, 2), min_count=floor)
        least = table.sum(axis=1).min()
        rarefied = np.array([stats.entropy(rng.multivariate_hypergeometric(row, least)) for row in table])
        means = rarefied.reshape(2, size, visits).mean(axis=2)
        rank = stats.wilcoxon(*means) if paired else stats.mannwhitneyu(*means)
        return [*((result.low > 0) | (result.high < 0)), rank.pvalue < 0.05]

    designs = {
        "two samples": (1, 1, 0, False, 1, 0.1),
        "3 against 3": (3, 1, 0.05, False, 1, 0.2),
        "10 against 10, no spread": (10, 1, 0, False, 1, 0.03),
        "10 against 10": (10, 1, 0.05, False, 1, 0.08),
        "60 against 60, no spread": (60, 1, 0, False, 1, 0.01),
        "12 subjects, 4 visits": (6, 4, 0.05, False, 1, 0.1),
        "8 subjects, paired": (8, 1, 0.1, True, 1, 0.06),
        "10 against 10, no singletons": (10, 1, 0.05, False, 2, 0.15),
    }
    rng, rows = np.random.default_rng(4), {}
    for name, (*design, effect) in designs.items():
        null = np.mean(
            [trial(rng, *design, 0) for _ in range(10 * REPEATS if design[0] > 1 else 30 * REPEATS)], axis=0
        )
        power = np.mean([trial(rng, *design, effect) for _ in range(2 * REPEATS)], axis=0)
        rows[name] = [*null, power[1], power[3]]
    columns = ["false, q0", "false, q1", "false, q2", "false, rank test", "power, q1", "power, rank test"]
    print(pandas.DataFrame(rows, columns).T.round(3).to_string())


if __name__ == "__main__":
    for part in sys.argv[1:] or ("depth", "filtered", "groups"):
        {"depth": depth, "filtered": filtered, "groups": groups}[part]()
