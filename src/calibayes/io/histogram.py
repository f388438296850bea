"""A table of counts of counts, as k-mer counters write."""

from __future__ import annotations

import re

import numpy as np

from calibayes.checks import listed
from calibayes.data.arrays import tally_histogram
from calibayes.data.roles import (
    ASIDE,
    COUNT,
    SYMBOL,
    WEAK_COUNT,
    has_role,
    key,
)
from calibayes.data.tally import Tally
from calibayes.errors import InputError
from calibayes.io.count_cells import cell_counts
from calibayes.io.numbers import to_numbers
from calibayes.io.options import Reading, ask
from calibayes.io.table import Table

_HOW_MANY = re.compile(
    r"symbols|kmers|(?:n|no|num|number|distinct)(?:of)?(?:symbols|species|kmers|types|words|clones)"
)
_HOW_OFTEN = re.compile(r"multiplicity|coverage|depth|k|j|times|timesseen")
_JELLYFISH_CAP = 10_001


def is_histogram(table: Table, reading: Reading) -> bool:
    """Whether the table is said, by option or by its header, to hold counts of counts."""
    if reading.kind or reading.samples or reading.column or reading.count or reading.by:
        return reading.kind == "histogram"
    columns = _columns(table)
    if len(columns) != 2 or not all(map(table.is_numeric, columns)):
        return False
    often, many = (table.names[at] for at in columns)
    if not has_role(often, COUNT, _HOW_OFTEN):
        return False
    is_said = has_role(many, _HOW_MANY) and (table.names[0] != many or key(many) not in ("kmers", "symbols"))
    steps = np.diff(to_numbers(table.first_cells(columns[0]), "."))
    rises = len(steps) > 0 and (steps > 0).all()
    if rises and not is_said and has_role(many, COUNT, SYMBOL, WEAK_COUNT):
        raise ask(
            f"{table.where} has the columns {listed(table.names)}, which could be a histogram or a list.",
            {
                "--as histogram": "counts, and how many symbols have each",
                "--count NAME": "symbols and their counts",
            },
        )
    return is_said


def read_histogram(table: Table, reading: Reading) -> Tally:
    """Two columns: a count, and how many symbols were seen that many times."""
    columns = _columns(table)
    if len(columns) != 2:
        raise InputError(
            f"A histogram has two columns, a count and how many symbols have it; "
            f"{table.where} has {len(columns)}."
        )
    count, symbols = (
        cell_counts(table, codes[:, None], texts, [column], reading, blank_is_zero=False)[:, 0]
        for column, (codes, texts) in zip(columns, table.coded(columns), strict=True)
    )
    if len(np.unique(count)) < len(count):
        row = int(np.setdiff1d(np.arange(len(count)), np.unique(count, return_index=True)[1])[0])
        raise InputError(
            f"{table.place(row, columns[0])}: {count[row]} comes twice, but a histogram has each count once, "
            "and then how many symbols have it. Check the order of the columns."
        )
    tally = tally_histogram(count, symbols).noting("Each row has a count, and how many symbols have it.")
    if count[-1] == _JELLYFISH_CAP and symbols[-1] > 0:
        return tally.noting(
            "The last row is 10,001, where Jellyfish pools all larger counts, so the commonest k-mers are "
            "undercounted and the entropy comes out too high. Raise --high in jellyfish histo."
        )
    return tally


def _columns(table: Table) -> list[int]:
    """The columns besides row names and remarks, with the one named like a number of symbols last."""
    columns = [at for at, name in enumerate(table.names) if name]
    if len(columns) > 2:
        columns = [at for at in columns if not has_role(table.names[at], ASIDE)]
    return sorted(columns, key=lambda at: has_role(table.names[at], _HOW_MANY))
