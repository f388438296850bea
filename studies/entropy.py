"""Coverage, error and width of the entropy intervals, beside iNEXT's error.

    python -m studies.entropy [REPEATS]        # about 5 minutes

Every cell goes to studies/output/entropy.csv.
"""

import sys
from pathlib import Path

import numpy as np
import pandas

import calibayes as cb
from studies import inext, populations

SIZES = (20, 100, 1000, 10_000, 100_000)
ORDERS = (0.5, 1, 2, 3)
SEED = 2027


def cell(population, n, repeats):
    peers, repeated = [], []

    def procedure(counts):
        peers.append(inext.shannon(counts))
        repeated.append(n - len(counts))
        return cb.entropy(counts=counts, order=ORDERS)

    truth = np.array([population.entropy(order) for order in ORDERS])
    study = cb.coverage(procedure, population.counts, truth, n, repeats, levels=(0.8, 0.99), rng=SEED)
    assert not study.errors, study.errors
    peer_error, repeated = np.sqrt(np.mean((np.array(peers) - truth[1]) ** 2)), np.array(repeated)
    widths = study.highs[:, 1] - study.lows[:, 1]
    assert (np.isinf(widths) == (repeated < 3)).all()
    return {
        **{f"order {order}": rate for order, rate in zip(ORDERS, study.rate, strict=True)},
        "at 80%": study.rates[0.8][1],
        "at 99%": study.rates[0.99][1],
        "best case": study.high[1],
        "error": study.rmse[1] / peer_error,
        "width": widths[repeated >= 10].mean() / (3.92 * peer_error) if np.median(repeated) >= 10 else np.nan,
    }


def geometric_mean(values):
    return np.exp(np.log(values.dropna()).mean())


def main(repeats=200):
    sets = {
        "real": populations.real(),
        "other real": populations.other_real(),
        "tuning": {name: make() for name, make in populations.TUNING.items()},
        "held out": {name: make() for name, make in populations.HELD_OUT.items()},
    }
    cells = pandas.DataFrame(
        {"set": kind, "population": name, "n": n, **cell(population, n, repeats)}
        for kind, members in sets.items()
        for name, population in members.items()
        for n in SIZES
    )
    Path("studies/output").mkdir(exist_ok=True)
    cells.to_csv("studies/output/entropy.csv", index=False)
    rates = [*(f"order {order}" for order in ORDERS), "at 80%", "at 99%"]
    by_set = cells.groupby("set", sort=False)
    print(
        "Mean coverage\n",
        by_set[rates].mean().round(3),
        "\nWorst cell\n",
        by_set[rates].min().round(3),
        sep="",
    )
    middle = cells[cells.n.between(100, 10_000)].groupby("set", sort=False)
    print(
        "Shannon beside iNEXT, n = 100 to 10,000\n",
        middle[["error", "width"]].agg(geometric_mean).round(3),
        sep="",
    )
    short = cells[(cells["order 1"] < 0.85) | (cells[rates[:4]].min(axis=1) < 0.8)]
    print(
        "Cells under 0.85 (Shannon) or 0.80 (other orders), of "
        f"{len(cells)}:\n{short.round(2).to_string(index=False)}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
