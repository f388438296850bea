"""Frames in the shapes that everyday pandas and polars calls leave them in."""

import pandas as pd
import pytest

from calibayes import Counts, InputError
from tests.inputs.helpers import histograms

WIDE = pd.DataFrame({"oak": [12, 0], "ash": [1, 2], "elm": [0, 2]}, index=["A", "B"])
LONG = pd.DataFrame({"site": list("AABB"), "species": ["oak", "ash", "ash", "elm"], "count": [12, 1, 2, 2]})


@pytest.mark.parametrize(
    "counts",
    [
        WIDE.rename_axis("site").reset_index().assign(year=2020, depth=[10, 20]),
        WIDE.T.rename_axis("species").reset_index().iloc[[2, 0, 1]],
        WIDE.T.set_axis(["OTU1", "OTU2", "OTU3"]),
        WIDE.T.rename_axis(columns="site"),
        WIDE.set_axis(["the", "year", "mean"], axis=1),
        WIDE.to_dict("records"),
        LONG.set_index(["site", "species"]),
        LONG.set_index("site"),
        LONG.assign(species=[7, 8, 8, 9]),
    ],
)
def test_two_samples(counts):
    assert histograms(Counts(counts)) == [{1: 1, 12: 1}, {2: 2}]


@pytest.mark.parametrize(
    "counts",
    [
        pd.Series([10] * 12 + [20] * 3 + [30] * 2, name="x").value_counts().reset_index(),
        LONG.set_index("species")["count"],
    ],
)
def test_one_sample(counts):
    assert histograms(Counts(counts)) == [{2: 1, 3: 1, 12: 1}]


def test_a_lazy_frame_does_not_count_its_totals():
    polars = pytest.importorskip("polars")
    with pytest.raises(InputError, match="'Total' is named like a total"):
        Counts(polars.LazyFrame({"site": ["A"], "oak": [3], "ash": [1], "Total": [4]}))


TREES = {"species": ["oak", "ash", "elm"], "A": [5, 1, 0], "B": [0, 2, 2]}


@pytest.mark.parametrize(
    "columns",
    [
        {"Unnamed: 0": [0, 1, 2], "Unnamed: 0.1": [0, 1, 2]} | TREES,
        TREES | {"A %": [83, 17, 0], "taxonomy_id": [901, 77, 562]},
        {"taxonomy_id": [901, 77, 562], "A": TREES["A"], "B": TREES["B"]},
        {"sample": ["OTU1", "OTU2", "OTU3"], "Sample1": TREES["A"], "Sample2": TREES["B"]},
    ],
)
def test_what_is_saved_beside_the_counts_is_not_counted(columns):
    assert Counts(pd.DataFrame(columns)).total.tolist() == [6, 4]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"year": [2020, 2021], "species": ["oak", "oak"], "count": [3, 4]}, "by="),
        ({"plot": ["A", "A"], "species": ["oak", "oak"], "year": [2020, 2020]}, "tokens="),
        (TREES | {"Frequency": [1, 2, 1]}, "could hold counts too"),
    ],
)
def test_a_frame_that_could_be_read_in_two_ways_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        Counts(pd.DataFrame(columns))
