"""Timing that the benchmarks share."""

import shutil
import subprocess
import time


def best_of(calls, rounds=5, at_least=0.05):
    """Seconds per call for each of `calls` (name: function): the best of several interleaved rounds.

    A quick call is repeated for `at_least` seconds in each round.
    """
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            repeats, start = 0, time.perf_counter()
            while not repeats or time.perf_counter() - start < at_least:
                call()
                repeats += 1
            best[name] = min(best[name], (time.perf_counter() - start) / repeats)
    return best


def run_r(script, *arguments, package):
    """What an R script prints, or None, with the reason, where R or the package is absent."""
    command = ["Rscript", "-e", f"suppressMessages(library({package}))"]
    if not shutil.which("Rscript") or subprocess.run(command, capture_output=True).returncode:
        print(f"Skipped {package}: it needs Rscript on the PATH, with that package.")
        return None
    source = f"suppressMessages(library({package})); args <- commandArgs(TRUE)\n{script}\n"
    command = ["Rscript", "-", *map(str, arguments)]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def seconds(value):
    """A time in the unit that suits it."""
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"
