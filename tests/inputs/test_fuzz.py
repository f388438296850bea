"""Whatever the bytes, a reader gives an answer or an InputError."""

import contextlib
import gzip
import json
import os

from hypothesis import given, settings
from hypothesis import strategies as st

from calibayes import InputError, read_counts
from calibayes.io.columns import read_columns
from calibayes.io.metadata import read_metadata
from calibayes.io.options import KINDS

EXAMPLES = int(os.environ.get("CALIBAYES_FUZZ_EXAMPLES", "300"))
CELLS = [
    *[
        "species",
        "site",
        "count",
        "n",
        "Total",
        "units",
        "label",
        "Group",
        "numOtus",
        "cell_id",
        "clone_id",
        "junction",
        "genus",
        "symbols",
        "percent",
    ],
    *[
        "a",
        "b",
        "OTU1",
        "plot1",
        "#",
        "#a",
        '"',
        '"a"',
        '"a,b"',
        "NA",
        "é",
        "²",
        "٣",
        "2024-01-02",
        "1/2/24",
        "5%",
        "(m)",
        ":",
        "x:",
    ],
    *["", " ", "a b c d e", "0", "1", "1", "2", "3", "12", "-1", "1.5", "1,5", "1.000", "1e400", "9" * 19],
]
BIOM = json.dumps(
    {
        "rows": [{"id": "x"}],
        "columns": [{"id": "A"}],
        "matrix_type": "sparse",
        "shape": [1, 1],
        "data": [[0, 0, 2]],
    }
).encode()


@st.composite
def tables(draw):
    width = draw(st.integers(1, 4))
    cell = st.sampled_from(CELLS)
    regular = st.lists(cell, min_size=width, max_size=width)
    numbers = st.tuples(cell, *[st.sampled_from(["0", "1", "2", "7", ""])] * (width - 1))
    rows = [
        draw(regular),
        *draw(st.lists(numbers | numbers | regular | st.lists(cell, max_size=5), max_size=6)),
    ]
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, rows)).encode()


@st.composite
def damaged(draw):
    content = draw(
        st.sampled_from([BIOM, gzip.compress(BIOM), b"PK\x03\x04" + bytes(30), b"      3 a\n      1 b\n"])
    )
    at = draw(st.integers(0, len(content)))
    patch = draw(st.binary(max_size=3) | st.sampled_from([b"[", b"]", b"null", b"-1", b"[]", b'"']))
    return content[:at] + patch + content[at + draw(st.integers(0, 9)) :]


contents = st.one_of(tables(), tables(), tables(), tables(), damaged(), st.binary(max_size=30))
column = st.sampled_from(["1", "2", "3", "species", "count"])
choices = {
    "kind": st.sampled_from(KINDS),
    "samples": st.sampled_from(["rows", "columns"]),
    "column": column,
    "count": column | st.sampled_from(["rows", "cells"]),
    "by": column,
    "clusters": column,
    "ignore": column,
    "block": st.just(2),
    "header": st.booleans(),
    "pool": st.just(True),
    "missing": st.just("NA"),
    "decimal": st.just(","),
}
options = st.lists(st.sampled_from(sorted(choices)), max_size=3).flatmap(
    lambda names: st.fixed_dictionaries({name: choices[name] for name in names})
)


@settings(max_examples=EXAMPLES)
@given(contents, options)
def test_counts(saved, content, options):
    with contextlib.suppress(InputError):
        counts = read_counts(saved(content), **options)
        assert counts.histograms.total.max() > 0
        assert len(set(counts.samples)) == len(counts.histograms)


@settings(max_examples=EXAMPLES)
@given(contents, st.lists(st.none() | column, min_size=1, max_size=2))
def test_columns_and_metadata(saved, content, names):
    with contextlib.suppress(InputError):
        columns = read_columns(saved(content), names)
        for name in columns.names:
            assert len(columns.text(name)) == len(columns.values(name)) == len(columns)
    with contextlib.suppress(InputError):
        assert read_metadata(saved(content))
