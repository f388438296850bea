"""Large files go to DuckDB. Lowering the size that counts as large sends small ones the same way."""

import csv
import errno
import gzip
import io
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibayes import InputError, read_counts
from calibayes.io import duck, large, packed, source, text
from tests.inputs.helpers import histograms, of_tokens

AWKWARD = [
    "NA",
    "NULL",
    "007",
    "7",
    '"',
    '"a"',
    "a,b",
    "",
    " ",
    "a b",
    " a",
    "é",
    "中\u3000文",
    "#",
    "\\",
    "\t",
    "'",
]
tokens = st.lists(
    st.sampled_from(AWKWARD)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"), max_size=3)
)
line_ends = st.sampled_from(["\n", "\r\n", "\r"])


def as_large(path, **options):
    with mock.patch.object(large, "LARGE", 0), mock.patch.object(large, "fetch", wraps=large.fetch) as fetch:
        counts = read_counts(path, **options)
    assert fetch.called
    return counts


def both_ways(path, **options):
    small, big = read_counts(path, **options), as_large(path, **options)
    assert (histograms(big), big.samples, big.notes) == (histograms(small), small.samples, small.notes)
    assert big.labels is None
    for sample in range(len(small)):
        assert of_tokens(big.stretch(sample)) == of_tokens(small.stretch(sample))
    return histograms(small)


@settings(max_examples=60)
@given(
    tokens, line_ends, st.sampled_from(["lines", "words"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_small_and_large_text_have_the_same_tokens(saved, tokens, end, kind, encoding):
    content = end.join([*tokens, "last"])
    expected = content.split() if kind == "words" else filter(None, [*tokens, "last"])
    with mock.patch.object(text, "CHUNK", 5):
        assert both_ways(saved(content.encode(encoding)), kind=kind) == [of_tokens(expected)]


@settings(max_examples=60)
@given(tokens, line_ends, st.sampled_from(",;\t"), st.booleans())
def test_small_and_large_columns_have_the_same_tokens(saved, tokens, end, separator, grouped):
    rows = [("last", "g0", 0), *((token, f"g{at % 2}", at) for at, token in enumerate(tokens))]
    content = io.StringIO()
    csv.writer(content, delimiter=separator, lineterminator=end).writerows([("word", "g", "at"), *rows])
    groups = sorted({row[1] for row in rows}) if grouped else [None]
    expected = [
        of_tokens(w.strip() for w, g, _ in rows if w.strip() and group in (g, None)) for group in groups
    ]
    assert both_ways(saved(content.getvalue()), column="word", by="g" if grouped else None) == expected


@pytest.mark.parametrize(
    "column", [["a", None, "a", " b", ""], [1, None, 1, 2, None], [0.0, np.nan, -0.0, 2.5, None]]
)
def test_parquet(tmp_path, column):
    pd.DataFrame({"word": pd.array(column), "g": "x"}).to_parquet(tmp_path / "data.parquet")
    assert both_ways(tmp_path / "data.parquet", column="word", by="g") == [{1: 1, 2: 1}]


def test_many_files_pool_in_one_query(saved):
    files = [saved("a\nb\n", "it's*.txt"), saved(gzip.compress(b"a\r\nNA\n"), "it's too.txt.gz")]
    assert histograms(as_large(files, kind="lines", pool=True)) == [{1: 2, 2: 1}]
    assert histograms(as_large(files, kind="lines", pool=True, missing="NA")) == [{1: 1, 2: 1}]
    assert histograms(as_large(files, kind="lines")) == [{1: 2}, {1: 2}]


def test_irregular_rows_get_the_small_files_treatment(saved):
    assert as_large(saved("word,n2\na,1\n# a comment\na,2\n"), column="word").total == 2
    with (
        pytest.raises(InputError, match="line 302: this row has 3 cells"),
        mock.patch.object(large, "STRETCH", 1),
    ):
        as_large(saved("word,n2\n" + "a,1\n" * 300 + "a,2,3\n"), column="word")


def test_duckdb_loads_no_extension(saved):
    with source.opened(saved("a")) as file, duck.database(file) as connection:
        query = "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        assert connection.execute(query).fetchall() == [("false",)]


@pytest.mark.parametrize(
    ("target", "name", "failure", "raised"),
    [(large, "fetch", KeyboardInterrupt, KeyboardInterrupt), (source, "chunks_of", None, InputError)],
)
def test_a_failed_run_leaves_no_temporary_file(saved, tmp_path, monkeypatch, target, name, failure, raised):
    path = saved(gzip.compress(b"a\nb\n"))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(target, name, mock.Mock(side_effect=failure or EOFError))
    with pytest.raises(raised):
        as_large(path, kind="lines")
    assert not list((tmp_path / "temporary").iterdir())


def test_a_full_disk_is_an_error(saved, monkeypatch):
    path, real = saved(gzip.compress(b"a\nb\n")), Path.open

    def full(self, mode="r", **options):
        if "w" in mode:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(self, mode, **options)

    monkeypatch.setattr(Path, "open", full)
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        as_large(path, kind="lines")


def test_a_query_that_runs_out_of_memory_is_done_in_parts(saved):
    def fetch(connection, query, what):
        if "% 16 =" not in query and "% 4 = 1" not in query:
            raise duckdb.OutOfMemoryException("Out of Memory Error")
        return duck.fetch(connection, query, what)

    path = saved("".join(f"{n % 90}\n" for n in range(100)) + "\n")
    with mock.patch.object(large, "fetch", fetch):
        counts = as_large(path, kind="lines")
    assert (histograms(counts), counts.notes[-1]) == ([{1: 80, 2: 10}], "Left out 1 empty line.")


@settings(max_examples=60)
@given(tokens, st.integers(1, 3), st.integers(1, 40), st.booleans(), st.sampled_from(["", "\n"]))
def test_sorting_very_many_tokens_gives_the_same_counts(saved, tokens, words, piece, colliding, end):
    lines = [*tokens, "x" * 8, "x" * 9, "x" * 16, "x" * 17, *tokens[::2], "x" * 8]
    path = saved("\n".join(lines) + end)
    hashes = (lambda rows: rows[:, 0] << 63) if colliding else packed._hashes
    with (
        mock.patch.multiple(packed, _PIECE=piece, _PARTS=3, _hashes=hashes),
        mock.patch.multiple(large, LARGE=0, _words_to_pack=lambda scans: words),
    ):
        counts = read_counts(path, kind="lines")
    assert histograms(counts) == [of_tokens(filter(None, lines))]
    assert counts.notes == read_counts(path, kind="lines").notes


def test_only_short_tokens_are_sorted(saved):
    with mock.patch.multiple(large, LARGE=0, MANY_TOKENS=10), mock.patch.object(large, "fetch") as fetch:
        assert histograms(read_counts(saved("é\nb\né\n" * 9), kind="lines")) == [{9: 1, 18: 1}]
    assert not fetch.called
    with mock.patch.object(large, "MANY_TOKENS", 10):
        assert histograms(as_large(saved(("a" * 99 + "\n") * 20), kind="lines")) == [{20: 1}]


def test_a_quote_is_a_token_between_tabs(saved):
    assert both_ways(saved('word\ttag\n"\tP\nso\tD\n"\tP\n'), column="word") == [{1: 1, 2: 1}]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_terminated_run_leaves_no_temporary_file(tmp_path):
    script = (
        "import io, signal; from calibayes.io.source import opened\n"
        "with opened(io.StringIO('a')), opened(io.StringIO('b')): signal.raise_signal(signal.SIGTERM)"
    )
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (run.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


@settings(max_examples=25)
@given(tokens, st.booleans())
def test_a_column_of_many_symbols_is_sorted_to_the_same_counts(tmp_path, tokens, packs):
    column = [
        *tokens,
        "a\nb",
        "a\rb",
        "a,b",
        '"',
        "a\tb",
        "a\0",
        "\x01610A62",
        "\ufeffa",
        "a",
        "x" * 70,
        None,
        *tokens[::2],
    ]
    pd.DataFrame({"word": column}).to_parquet(path := tmp_path / "data.parquet")
    forced = {"_has_many_symbols": lambda scan: True, "_words_to_pack": lambda scans: 1 if packs else None}
    with mock.patch.multiple(large, **forced):
        assert both_ways(path, column="word") == [of_tokens(w.strip() for w in column if w and w.strip())]
