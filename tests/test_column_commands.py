import json
from pathlib import Path

import pandas as pd
import pytest

import calibayes as cb

VISITS = Path(__file__).parents[1] / "examples" / "visits.csv"


@pytest.fixture(scope="module")
def north():
    return pd.read_csv(VISITS).query("clinic == 'north'")


def rows(cli, tmp_path, *arguments):
    """The JSON rows of the north clinic, from a run that also plots."""
    run = cli(*arguments, VISITS, "--by", "clinic", "--format", "json", "--plot", tmp_path / "plot.png")
    assert run.exit_code == 0 and (tmp_path / "plot.png").stat().st_size > 5000
    return [row for row in json.loads(run.stdout) if row["group"] == "north"]


def test_summary(cli, tmp_path, north):
    mean, top = rows(cli, tmp_path, "summary", "--column", "wait", "-q", "0.9", "--level", "0.8")
    assert (mean["low"], mean["high"]) == cb.mean(north.wait, level=0.8).interval()
    assert (top["q"], top["high"]) == (0.9, cb.quantile(north.wait, 0.9, level=0.8).high)
    assert "median" in cli("summary", "-", stdin="1\n2\n4\n").stdout


def test_density(cli, tmp_path, north):
    found = rows(cli, tmp_path, "density", "--column", "wait", "--bounds", "0,", "--at", "5,40")
    assert [row["high"] for row in found] == cb.density(north.wait, (0, None)).at([5, 40]).high.tolist()
    assert "point mass at 0" in cli("density", VISITS, "--column", "cost").stdout


def test_fit(cli, tmp_path, north):
    (row,) = rows(cli, tmp_path, "fit", "--column", "minutes", "--family", "gamma")
    assert row["pvalue"] == cb.fit_test(north.minutes, "gamma").pvalue
    assert (
        "do not fit uniform(0, 60)"
        in cli("fit", VISITS, "--column", "minutes", "--family", "uniform(0, 60)").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["summary"], "--column"),
        (["summary", "--column", "clinic"], "line 2"),
        (["summary", "--column", "cost", "-q", "50"], "0.5"),
        (["density", "--column", "cost", "--bounds", "1,"], "outside the bounds"),
        (["density", "--column", "cost", "--bounds", "1"], "not a pair"),
        (["fit", "--column", "cost", "--family", "describe(1)"], "no distribution"),
        (["fit", "--column", "cost", "--family", "beta(1)"], "a, b, loc, scale"),
    ],
)
def test_bad_input(cli, arguments, message):
    run = cli(*arguments, VISITS)
    assert run.exit_code == 2 and message in run.stderr
