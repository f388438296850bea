"""Counting a large file of tokens, beside collections.Counter and sort | uniq -c.

python -m benchmarks.scale [LINES] [--no-peers]

The default is 1e8 lines with a tenth as many distinct tokens; it takes some minutes and 5 GB of disk.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

OURS = "import calibayes, sys; c = calibayes.read_counts(sys.argv[1], kind='lines'); print(c.distinct)"
COLUMN = OURS.replace("kind='lines'", "column='1', header=False")
COUNTER = "import collections, sys; print(len(collections.Counter(open(sys.argv[1]))))"


def write_tokens(path, lines, shape):
    """Lines of 8 letters and digits. A tenth are distinct, and the rest repeat them evenly or as words do."""
    rng, distinct = np.random.default_rng(0), lines // 10
    letters = np.frombuffer(b"0123456789abcdef", np.uint8)
    with path.open("wb") as file:
        for part in range(100):
            share = rng.random(lines // 100 - distinct // 100)
            repeats = distinct * share if shape == "even" else distinct**share - 1
            tokens = rng.permutation(np.concatenate([np.arange(part, distinct, 100), repeats.astype(int)]))
            scrambled = (tokens * 2654435761 % 2**32)[:, None] >> np.arange(0, 32, 4)
            file.write(np.column_stack([letters[scrambled & 15], np.full(len(tokens), 10, np.uint8)]))


def measure(command):
    """What a shell command prints, its wall and CPU seconds, and its largest process's peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read().decode().strip()
        usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return printed, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def python(code, path):
    return shlex.join([sys.executable, "-c", code, str(path)])


def main(lines=1e8, peers=True):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tokens.txt"
        for shape in ("even", "zipf"):
            for size in (int(lines) // 10, int(lines)):
                write_tokens(path, size, shape)
                commands = {"calibayes": python(OURS, path)}
                if size == lines:
                    commands["calibayes, ulimit -v 1 GB"] = f"ulimit -v 976562; {commands['calibayes']}"
                    commands["calibayes, as a CSV column"] = python(COLUMN, path)
                if size == lines and peers:
                    commands["Counter"] = python(COUNTER, path)
                    commands["sort | uniq -c"] = (
                        f"export LC_ALL=C; sort {shlex.quote(str(path))} | uniq -c | wc -l"
                    )
                for name, command in commands.items():
                    printed, wall, cpu, peak = measure(command)
                    assert printed == str(size // 10), (name, printed)
                    print(
                        f"{shape} {size:.0e} {name:26} {wall:6.1f} s {cpu:6.1f} CPU s {peak:6.0f} MB",
                        flush=True,
                    )


if __name__ == "__main__":
    main(*(float(word) for word in sys.argv[1:] if word != "--no-peers"), peers="--no-peers" not in sys.argv)
