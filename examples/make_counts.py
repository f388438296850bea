"""Make the example files of counts and symbols from known populations, and print their true values."""

import itertools
import textwrap
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


def write(name, rows, separator=","):
    (FOLDER / name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))


def normalised(weights):
    return weights / weights.sum()


def report(name, shares):
    entropy = -shares @ np.log(shares)
    print(f"{name}: {entropy:.3f} nats, Hill numbers {np.exp(entropy):.1f} and {1 / (shares @ shares):.1f}")


def meadow(rng):
    """300 insects from each of two meadows, of 1,000 species with power-law abundances."""
    ranks = np.arange(1, 1001)
    sites = {"mown": normalised((ranks + 1) ** -1.4), "wild": normalised((ranks + 4) ** -1.15)}
    counts = np.array([rng.multinomial(300, shares) for shares in sites.values()]).T
    write(
        "meadow.csv",
        [
            ["species", *sites],
            *([f"sp{rank}", *row] for rank, row in zip(ranks, counts, strict=True) if row.any()),
        ],
    )
    for name, shares in sites.items():
        report(name, shares)


def gut(rng):
    """Twelve mice on two diets, sampled twice each at unequal depths, in QIIME's formats."""
    base = np.sort(rng.lognormal(0, 1.8, 400))[::-1]
    samples, columns = [], []
    for mouse in range(1, 13):
        diet = "fibre" if mouse <= 6 else "control"
        power = (0.85 if diet == "fibre" else 1.05) * rng.lognormal(0, 0.06)
        for week in (1, 2):
            samples.append([f"m{mouse}w{week}", diet, f"mouse{mouse}", week])
            shares = normalised(base**power * rng.lognormal(0, 0.3, len(base)))
            columns.append(rng.multinomial(int(rng.lognormal(8, 0.6)), shares))
    rows = [[f"otu{place}", *row] for place, row in enumerate(np.transpose(columns), 1) if row.any()]
    write(
        "gut.tsv",
        [["# Constructed from biom file"], ["#OTU ID", *(sample[0] for sample in samples)], *rows],
        "\t",
    )
    header = [["sample-id", "diet", "mouse", "week"], ["#q2:types", "categorical", "categorical", "numeric"]]
    write("gut_metadata.tsv", header + samples, "\t")


def traps(rng):
    """Which of 120 species fell into each of 20 traps."""
    chances = 0.8 / np.arange(1, 121) ** 0.8
    found = (rng.random((20, len(chances))) < chances).astype(int)
    seen = np.flatnonzero(found.any(axis=0))
    write(
        "traps.csv",
        [
            ["trap", *(f"sp{place + 1}" for place in seen)],
            *([f"t{place}", *row[seen]] for place, row in enumerate(found, 1)),
        ],
    )
    report("traps", normalised(chances))


def words(rng):
    """Paragraphs of made-up words, in which a word once used tends to come again."""
    syllables = [consonant + vowel for consonant in "tnkmsl" for vowel in "aio"]
    vocabulary = ["".join(parts) for size in (1, 2, 3) for parts in itertools.product(syllables, repeat=size)]
    shares = normalised(1 / np.arange(2, len(vocabulary) + 2) ** 1.1)
    paragraphs = []
    for _ in range(80):
        drawn = rng.choice(len(shares), 120, p=shares)
        for place in np.flatnonzero(rng.random(120) < np.arange(120) / (np.arange(120) + 150)):
            drawn[place] = drawn[rng.integers(place)]
        paragraphs.append(textwrap.fill(" ".join(vocabulary[word] for word in drawn), 100))
    (FOLDER / "words.txt").write_text("\n\n".join(paragraphs) + "\n")
    report("words", shares)


def trials(rng):
    """400 trials in which the response follows the stimulus half of the time, and is otherwise a guess."""
    names = np.array(["left", "right", "up", "down"])
    stimulus = rng.integers(4, size=400)
    response = np.where(rng.random(400) < 0.5, stimulus, rng.integers(4, size=400))
    write("trials.csv", [["stimulus", "response"], *zip(names[stimulus], names[response], strict=True)])
    given = np.array([5, 1, 1, 1]) / 8
    print(f"trials: {np.log(4) + given @ np.log(given):.3f} nats of information")


if __name__ == "__main__":
    for make, seed in ((meadow, 2), (gut, 1), (traps, 1), (words, 1), (trials, 1)):
        make(np.random.default_rng(seed))
