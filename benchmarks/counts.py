"""Entropy, tables, rarefaction and mutual information, beside iNEXT, scikit-bio and scikit-learn.

    python -m benchmarks.counts

It needs scikit-bio and scikit-learn; iNEXT is run through Rscript where that is on the PATH.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import scipy.sparse

import calibayes as cb
from benchmarks.timing import best_of, run_r, seconds

RNG = np.random.default_rng(0)
R_TIMER = """
samples <- lapply(strsplit(readLines(args[1]), " "), as.numeric)
x <- samples[[1]]
cat(min(replicate(as.integer(args[3]), system.time(eval(parse(text = args[2])))[["elapsed"]])))
"""


def zipf(size):
    weights = 1 / np.arange(1, size + 1)
    return weights / weights.sum()


def time_inext(samples, call, rounds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "counts.txt")
        path.write_text("".join(" ".join(map(str, row[row > 0])) + "\n" for row in samples))
        printed = run_r(R_TIMER, path, call, rounds, package="iNEXT")
    return printed and float(printed)


def show(job, ours, peer=None, theirs=None):
    beside = f"; {peer} {seconds(theirs)}, {theirs / ours:,.2f} times ours" if theirs else ""
    print(f"{job}: {seconds(ours)}{beside}", flush=True)


def one_sample():
    for n in (10**3, 10**6, 10**9):
        counts = RNG.multinomial(n, zipf(100_000))
        counted = cb.Counts(counts)
        ours = best_of({"ours": lambda counted=counted: cb.entropy(counted)}, rounds=20)["ours"]
        theirs = time_inext([counts], "ChaoShannon(x)", 3 if n < 10**6 else 1) if n < 10**9 else None
        show(f"One counted sample, n = {n:.0e}", ours, "iNEXT's ChaoShannon", theirs)


def table():
    from skbio.diversity import alpha_diversity

    for n in (10**3, 10**6):
        counts = RNG.multinomial(n, zipf(20_000), 1000)
        best = best_of(
            {
                "ours": lambda c=counts: cb.entropy(counts=c),
                "skbio": lambda c=counts: alpha_diversity("shannon", c),
            }
        )
        tracemalloc.start()
        cb.entropy(counts=counts)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        show(
            f"1,000 by 20,000, n = {n:.0e} (+{peak / 1e6:.0f} MB)",
            best["ours"],
            "scikit-bio's plug-in",
            best["skbio"],
        )
    rows = np.repeat(np.arange(10_000), 500)
    cells = RNG.zipf(1.7, len(rows)).clip(max=10**6), (rows, RNG.integers(200_000, size=len(rows)))
    sparse = scipy.sparse.csr_array(cells)
    show(
        "Sparse 10,000 by 200,000, orders 1 and 2",
        best_of({"ours": lambda: cb.diversity(counts=sparse)}, 2)["ours"],
    )


def curves():
    folder = os.environ.get("CALIBAYES_SHARED")
    if not folder:
        return print("Skipped the curves: set CALIBAYES_SHARED to the folder of reference data.")
    for name in ("spider", "bci"):
        data = cb.read_counts(Path(folder, "data", "tables", f"{name}.csv"))
        ours = best_of({"ours": lambda data=data: cb.rarefaction(data, order=(0, 1, 2))})["ours"]
        theirs = (
            time_inext(data.matrix().toarray(), "iNEXT(samples, q = c(0, 1, 2))", 2)
            if name == "spider"
            else None
        )
        show(f"Curves of orders 0, 1 and 2 for {name}", ours, "iNEXT()", theirs)


def tokens():
    codes = zipf(50_000).cumsum().searchsorted(RNG.random(10**7))
    for name, values in (
        ("1e7 integers", codes),
        ("1e6 strings", [f"w{code}" for code in codes[: 10**6].tolist()]),
    ):
        best = best_of(
            {
                "count": lambda v=values: cb.Counts.from_tokens(v),
                "all": lambda v=values: cb.entropy(tokens=v),
            },
            9,
        )
        print(
            f"Counting {name}: {seconds(best['count'])}; the estimate and the check of order add "
            f"{best['all'] / best['count'] - 1:.0%}"
        )


def information():
    from sklearn.metrics import mutual_info_score

    for size in (10, 1000):
        x = RNG.integers(size, size=10**7)
        y = np.where(RNG.random(len(x)) < 0.5, x, RNG.integers(size, size=len(x)))
        best = best_of(
            {
                "ours": lambda x=x, y=y: cb.mutual_information(x, y),
                "sklearn": lambda x=x, y=y: mutual_info_score(x, y),
            },
            2,
        )
        show(f"Mutual information, n = 1e7, {size} by {size}", best["ours"], "scikit-learn", best["sklearn"])


def command():
    words = [sys.executable, "-m", "calibayes", "diversity", "examples/meadow.csv"]
    show(
        "The command on a small file",
        best_of({"ours": lambda: subprocess.run(words, capture_output=True, check=True)})["ours"],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (one_sample, table, curves, tokens, information, command)}
    for name in sys.argv[1:] or parts:
        parts[name]()
