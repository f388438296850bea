"""Simulate the null distribution of the test of fit, and write the table that the package ships.

Run `python -m studies.fit_table` after any change to the statistic. It takes about three minutes.
"""

import json
from importlib import resources

import numpy as np

from calibayes.numerics import fit
from calibayes.numerics.families import FAMILIES

SIZES = (5, 7, 10, 14, 20, 30, 50, 100, 200, 500, 1500, 5000, 20_000, 10**5, 10**6, 10**8, 10**10)
MOST_FITTED = 1500  # beyond this, fitting no longer moves the quantiles, and the cells' counts are drawn
REPEATS, BATCH = 40_000, 1000
NULLS = {
    "specified": lambda rng, size: rng.random(size),
    "normal": lambda rng, size: rng.standard_normal(size),
    "exponential": lambda rng, size: rng.standard_exponential(size),
    "weibull": lambda rng, size: rng.standard_exponential(size),
} | {f"gamma {a:g}": lambda rng, size, a=a: rng.standard_gamma(a, size) for a in fit.GAMMA_SHAPES}


def quantiles(name, n, rng):
    kind, _, shape = name.partition(" ")
    family = FAMILIES.get(kind)
    sieve = fit.Sieve(family.scores(fit.SCORES, [0, -np.log(float(shape or 1)) / 2]) if family else [])
    logs = []
    for _ in range(REPEATS // BATCH):
        if n > MOST_FITTED:
            counts = rng.multinomial(n, np.diff(fit.EDGES, prepend=0, append=1), BATCH).astype(float)
        else:
            x = NULLS[name](rng, (BATCH, n))
            counts = fit.cell_counts(family.cdf(x, *family.fit(x)) if family else x)
        logs.append(sieve.log_bayes_factor(counts))
    return np.quantile(logs, 1 - fit.TAILS).round(4).tolist()


def main():
    rng, lines = np.random.default_rng(1), [f'"n": {list(SIZES)}']
    for name in NULLS:
        rows = ",\n".join(json.dumps(quantiles(name, n, rng)) for n in SIZES)
        lines.append(f'"{name}": [\n{rows}\n]')
        print(name, flush=True)
    resources.files("calibayes.numerics").joinpath(fit.TABLE).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
