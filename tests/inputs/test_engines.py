"""The same answers from every engine. Dask and Spark run for real, on the loopback address."""

import os
import shutil
import signal
from pathlib import Path

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from calibayes import Counts, InputError
from calibayes.data import frames
from calibayes.data.codes import codes
from calibayes.data.coerce import as_counts
from calibayes.data.tokens import STRETCH
from tests.inputs.helpers import histograms, of_tokens

TOKENS = ["NA", "007", "7", None, "é", "NA", "", "a,b", "NA", None, "7", "x"]
GROUPS = ["g2", "g2", "g2", "g2", "g10", "g10", "g10", "g10", "g10", "lost", None, "g2"]


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    local = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, distributed.Client(local) as client:
        yield client


@pytest.fixture(scope="module")
def spark():
    sql = pytest.importorskip("pyspark.sql", reason="needs the spark extra")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        pytest.skip("Spark needs Java 17 or later")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["pandas", "polars", "pyarrow", "polars-lazy", "duckdb", "dask", "spark"])
def frame(request):
    """Make one engine's frame from lists, with None as null and NaN as NaN."""

    def make(**columns):
        table = pa.table(columns)
        if request.param == "spark":
            return request.getfixturevalue("spark").createDataFrame(table)
        if request.param == "dask":
            request.getfixturevalue("cluster")
            import dask.dataframe

            return dask.dataframe.from_pandas(table.to_pandas(), npartitions=3)
        return {
            "pandas": table.to_pandas,
            "polars": lambda: pl.from_arrow(table),
            "pyarrow": lambda: table,
            "polars-lazy": lambda: pl.from_arrow(table).lazy(),
            "duckdb": lambda: duckdb.from_arrow(table),
        }[request.param]()

    return make


@pytest.mark.parametrize("tokens", [TOKENS, [0.0, -0.0, float("nan"), None, 1.5, 1.5, 2.0], [1, None, 1, 2]])
def test_tokens_and_missing_values(frame, tokens):
    counts, expected = as_counts(tokens=frame(word=tokens)), as_counts(tokens=tokens)
    assert (histograms(counts), counts.notes, counts.is_table) == (
        histograms(expected),
        expected.notes,
        False,
    )
    assert "missing" in counts.notes[0]


def test_groups(frame):
    counts = as_counts(tokens=frame(word=TOKENS, site=GROUPS), by="site")
    assert counts.samples == ("g2", "g10", "lost")
    assert histograms(counts) == [{1: 4}, {1: 3, 2: 1}, {}]
    assert counts.notes == ("Left out 3 missing values.",)


def test_clusters(frame):
    counts = as_counts(tokens=frame(word=list("aabac"), text=[1, 1, 1, 2, 2]), clusters="text")
    assert sorted(map(sorted, counts.cluster_table().toarray().tolist())) == [[0, 1, 1], [0, 1, 2]]


def test_long_counts_add_up_past_32_bits(frame):
    big = 2**31 - 1
    long = frame(site=list("AAAB"), species=list("xyxx"), count=pa.array([big, 1, big, 0], pa.int32()))
    counts = as_counts(counts=long)
    assert (counts.samples, histograms(counts)) == (("A", "B"), [{1: 1, 2 * big: 1}, {}])


def test_wide_counts(frame):
    counts = as_counts(counts=frame(plot=["A", "B"], oak=[3, 0], ash=[1, 2]))
    assert (counts.samples, histograms(counts)) == (("A", "B"), [{1: 1, 3: 1}, {2: 1}])


@pytest.mark.parametrize(("bad", "message"), [(0.5, "whole number"), (-1.0, "negative"), (None, "missing")])
def test_bad_counts(frame, bad, message):
    with pytest.raises(InputError, match=message):
        as_counts(counts=frame(species=["x", "y"], count=[2.0, bad]))


def test_only_the_histogram_is_collected(frame, monkeypatch):
    sizes, collect = [], nw.LazyFrame.collect
    monkeypatch.setattr(
        nw.LazyFrame, "collect", lambda lazy: sizes.append(len(rows := collect(lazy))) or rows
    )
    assert histograms(as_counts(tokens=frame(word=[str(n % 900) for n in range(1000)]))) == [{1: 800, 2: 100}]
    assert sizes in ([], [2])


def test_dask_keeps_the_tokens_spread_over_partitions(cluster):
    import dask.dataframe

    tokens = dask.dataframe.from_pandas(pd.DataFrame({"token": range(40), "times": 1}), npartitions=4)
    assert frames._summed(nw.from_native(tokens), ["token"]).to_native().optimize().npartitions == 4
    assert as_counts(tokens=tokens["token"]).distinct == 40
    assert as_counts(tokens=tokens["token"].to_dask_array()).distinct == 40


def test_a_dask_worker_is_killed_in_mid_run(cluster, tmp_path):
    import dask.dataframe

    def piece(number, marker=str(tmp_path / "killed")):
        if number == 5 and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return pd.DataFrame({"token": np.random.default_rng(number).zipf(1.5, 5000)})

    counts = as_counts(tokens=dask.dataframe.from_map(piece, range(8), meta=piece(0).iloc[:0]))
    assert (tmp_path / "killed").exists()
    assert histograms(counts) == [of_tokens(pd.concat(map(piece, range(8)))["token"])]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series,
        pd.Index,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda x: pa.array(x).dictionary_encode(),
        lambda x: pl.Series(x, dtype=pl.Categorical),
        lambda x: pd.Series(x, dtype=object),
    ],
)
@pytest.mark.parametrize("repeats", [1, STRETCH // 8])
def test_columns_in_memory_keep_their_order_and_labels(column, repeats):
    tokens = TOKENS * repeats
    counts, expected = Counts.from_tokens(column(tokens)), Counts.from_tokens(tokens)
    assert (histograms(counts), counts.notes) == (histograms(expected), expected.notes)
    assert (codes(counts.stretch()[:50].tolist())[0] == codes(expected.stretch()[:50].tolist())[0]).all()
    assert (counts + expected).distinct == expected.distinct
    numbered, labels = codes(column(TOKENS))
    assert [labels[code] if code >= 0 else None for code in numbered] == TOKENS


def test_pandas_habits():
    wide = pd.DataFrame({"oak": [3, 0], "ash": [1, 2]}, index=["A", "B"])
    assert Counts(wide).samples == Counts(wide.T.rename_axis("species")).samples == ("A", "B")
    assert Counts(pd.DataFrame([[1, 2], [3, 4]])).total.tolist() == [3, 7]
    assert Counts(wide.astype(pd.SparseDtype(int, 0)))["B"].total == 2
    assert Counts(wide.rename_axis("site").rename_axis(columns="tree").stack()).total.tolist() == [4, 2]
    assert Counts(wide.astype("Int64")).total.tolist() == [4, 2]
    assert Counts(wide.assign(Total=[4, 2])).total.tolist() == [4, 2]
    assert Counts(pd.Series(list("aab")).value_counts()).labels == ["a", "b"]
    assert Counts(pl.Series(list("aab")).value_counts()).total == 3
    assert Counts.from_tokens(pd.Series([(1, 2), "a", (1, 2), pd.NA])).total == 3
    assert Counts.from_tokens(pd.Series(list("aab")), by=pd.Series([1, 2, 2])).total.tolist() == [1, 2]
    assert Counts.from_incidence(wide > 0).vector().tolist() == [1, 2]
    with pytest.raises(InputError, match="sample 'B', symbol 'oak': the count is missing"):
        Counts(wide.where(wide > 0))
    with pytest.raises(InputError, match="'oak' holds numbers as text"):
        Counts(wide.assign(oak=["3", "x"], elm=1))
    with pytest.raises(InputError, match="tokens="):
        Counts(pd.Series(["a", "b"]))
    with pytest.raises(InputError, match="no column of numbers"):
        Counts(pd.DataFrame())
    with pytest.raises(InputError, match="one column of tokens"):
        Counts.from_tokens(wide)
