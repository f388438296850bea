"""Draw the pictures of the README and the walk-through: `python -m docs.make_figures`."""

from pathlib import Path

import pandas

import calibayes as cb
from calibayes.results import plotting

FIGURES, EXAMPLES = Path(__file__).with_name("figures"), Path(__file__).parents[1] / "examples"


def overview():
    left, middle, right = plotting.panels(3, size=(4.2, 3.2))
    cb.rarefaction(cb.read_counts(EXAMPLES / "meadow.csv")).plot(left)
    left.get_legend().set(loc="upper left", bbox_to_anchor=(0, 1))
    doses = pandas.read_csv(EXAMPLES / "doses.csv").query("strain == 'mutant'")
    cb.smooth(doses.dose, doses.growth).plot(middle)
    cb.density(doses.growth).plot(right)
    left.figure.savefig(FIGURES / "overview.png", dpi=90)


def groups():
    metadata = pandas.read_csv(EXAMPLES / "gut_metadata.tsv", sep="\t", comment="#", index_col=0)
    result = cb.compare_groups(cb.read_counts(EXAMPLES / "gut.tsv"), metadata.diet, metadata.mouse, order=1)
    result.plot().figure.savefig(FIGURES / "groups.png", dpi=90)


if __name__ == "__main__":
    overview()
    groups()
