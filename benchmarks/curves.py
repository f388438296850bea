"""`monotone_test`, `smooth` and `denoise` beside their peers. Run: python -m benchmarks.curves"""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import calibayes as cb
from benchmarks.timing import best_of, run_r, seconds
from studies.smooth_cases import CASES
from studies.tables import head, row

FIRST_CALL = """
import time, numpy as np
from calibayes import monotone_test
x, noise = np.random.default_rng(0).random((2, 1000))
start = time.process_time(); monotone_test(x, x + noise); print(time.process_time() - start)
"""
MGCV = """
v <- readBin(args[1], "double", 2 * as.numeric(args[2])); n <- length(v) / 2; x <- v[1:n]; y <- v[-(1:n)]
fit <- if (n < 1e5) function() gam(y ~ s(x, k = 40), method = "REML") else function() bam(y ~ s(x, k = 40))
times <- if (n < 1e5) 10 else 1
cat(min(replicate(if (n < 1e5) 5 else 2, system.time(for (i in 1:times) fit())[["elapsed"]] / times)))
"""


def sample(n):
    rng = np.random.default_rng(n)
    x = rng.random(n)
    return x, np.sin(7 * x) + 2 * x**3 + rng.normal(0, 0.3, n)


def sort_rows(x, y):
    order = np.argsort(x)
    return x[order], y[order]


def monotone():
    command = [sys.executable, "-c", FIRST_CALL]
    first = min(float(subprocess.run(command, capture_output=True, check=True).stdout) for _ in range(7))
    print(f"The first call of monotone_test at n = 1,000 takes {seconds(first)} of CPU time.")
    head("monotone_test; n", ["time", "sorting the rows", "ratio"])
    for n in (100, 1000, 10**5, 10**6, 10**7):
        calls = {call.__name__: partial(call, *sample(n)) for call in (cb.monotone_test, sort_rows)}
        ours, sorting = best_of(calls, rounds=3).values()
        row(f"{n:,}", [seconds(ours), seconds(sorting), ours / sorting if n > 1000 else ""])


def beside_mgcv(x, y):
    """Seconds for `smooth`, and for mgcv where it can be run."""
    with tempfile.TemporaryDirectory() as folder:
        np.append(x, y).tofile(path := Path(folder) / "rows")
        theirs = run_r(MGCV, path, len(x), package="mgcv") if len(x) < 10**7 else None
    return best_of({"smooth": partial(cb.smooth, x, y)})["smooth"], theirs and float(theirs)


def smooth():
    head("smooth; n", ["time", "peak memory, MB", "mgcv (bam from 1e5)", "times faster"])
    for n in (100, 1000, 10**6, 10**7):
        x, y = sample(n)
        ours, theirs = beside_mgcv(x, y)
        tracemalloc.start()
        cb.smooth(x, y)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        row(f"{n:,}", [seconds(ours), peak, *([seconds(theirs), theirs / ours] if theirs else ["", ""])])


def shapes():
    sizes = (100, 1000)
    head("Times faster than mgcv; n", sizes)
    for name in ("line", "sine", "two humps", "narrow bump", "step", "Doppler", "sine, fanning noise"):
        times = [beside_mgcv(*CASES[name].sample(np.random.default_rng(n), n)) for n in sizes]
        row(name, [f"{theirs / ours:.1f}" if theirs else "" for ours, theirs in times])


def denoise():
    from pywt.data import demo_signal
    from skimage.restoration import denoise_wavelet

    head("denoise", ["time", "BayesShrink"])
    for name, power in (("Doppler", 10), ("Doppler", 20), ("Blocks", 20), ("Bumps", 20)):
        truth = demo_signal(name, 2**power)
        signal = 7 * truth / truth.std() + np.random.default_rng(0).normal(size=len(truth))
        calls = {call.__name__: partial(call, signal) for call in (cb.denoise, denoise_wavelet)}
        row(f"{name}, 2^{power}", map(seconds, best_of(calls, rounds=3).values()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (monotone, smooth, shapes, denoise)}
    for name in sys.argv[1:] or parts:
        parts[name]()
