"""A wide table: samples one way, species the other."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import listed, plural
from calibayes.data.cells import histograms_of
from calibayes.data.roles import COVARIATE, NAME, SAMPLE, SYMBOL, TAXONOMY, UNITS, has_role, key, named_like
from calibayes.data.tally import Tally, merge, sample_names
from calibayes.data.totals import without_totals
from calibayes.errors import InputError
from calibayes.io.count_cells import cell_counts
from calibayes.io.numbers import is_missing, is_number
from calibayes.io.options import Reading, ask, ask_about_header
from calibayes.io.table import Table

_BLANK, _MISSING, _TEXT, _NUMBER = 0, 1, 2, 4
PRESENCE = {
    "--as incidence": "it records which species were found in which sampling unit",
    "--as counts": "they are counts, and every species really was seen only once in a sample",
}


def is_label_column(table: Table, column: int) -> bool:
    """Whether a column of numbers names or describes the rows, such as plot numbers or years."""
    name = table.names[column]
    if not table.has_header:
        return False
    if has_role(name, SAMPLE, SYMBOL, TAXONOMY, COVARIATE) and not has_role(name, UNITS):
        return True
    if column > 0:
        return key(name) == "id"
    cells = table.first_cells(0)
    if not name or (has_role(name, NAME) and key(name) not in ("x", "v1")):
        return len(table.names) > 1
    in_series = len(table.names) > 1 and _shape(name) == _shape(table.names[1]) and re.search(r"\d", name)
    return not in_series and len(cells) > 3 and cells == [str(row + 1) for row in range(len(cells))]


def read_wide(table: Table, reading: Reading) -> Tally:
    """Find the columns that hold counts and the one that names the rows, and which way the table runs."""
    codes, texts = table.grid()
    kind_of = np.array([_kind(text) for text in texts], np.uint8)
    kinds = kind_of[codes]
    ignored = {table.find(name) for name in reading.ignore}
    counted: list[int] = []
    described: list[int] = []
    for column, found in enumerate(np.bitwise_or.reduce(kinds, axis=0).tolist()):
        if column in ignored or (found == _BLANK and not table.names[column]):
            continue
        if found & _TEXT and (column == 0 or not found & _NUMBER):
            is_label = (
                not found & _NUMBER or np.mean(kinds[:, 0] == _TEXT) >= 0.5 or is_label_column(table, 0)
            )
        else:
            is_label = is_label_column(table, column)
        (described if is_label else counted).append(column)
    if not counted:
        raise InputError(f"{table.where} has no column of counts. Its columns are {listed(table.names)}.")
    if not described and table.has_header and _could_be_row_names(table, codes[:, counted[0]], counted):
        described.append(counted.pop(0))

    naming = _naming_column(table, codes, described)
    row_names = None if naming is None else [texts[code] for code in codes[:, naming]]
    column_names = [table.names[column] for column in counted] if table.has_header else None
    if row_names and not column_names and reading.header is None:
        _refuse_numbers_as_header(table, row_names)
    counts = cell_counts(table, codes[:, counted], texts, counted, reading, blank_is_zero=True)

    way = reading.samples or _evident_way(table, naming, described, row_names, column_names, counts.shape)
    if way is None:
        raise _which_way(table, reading, row_names, column_names, counts)
    names, labels = (row_names, column_names) if way == "rows" else (column_names, row_names)
    counts = np.ascontiguousarray(counts if way == "rows" else counts.T)
    names = [name or str(number) for number, name in enumerate(names or [""] * len(counts), 1)]

    notes = [f"Each {way[:-1]} is a {_member(reading, counts)}."]
    if others := [table.names[column] or column + 1 for column in described if column != naming]:
        notes.append(f"Left out {plural(len(others), 'column')} without counts: {listed(others)}.")
    if blanks := int(np.count_nonzero(kinds == _BLANK, axis=0)[counted].sum()):
        notes.append(f"Took {plural(blanks, 'blank cell')} as zero.")
    is_table = len(counts) > 1 or bool(row_names and column_names)
    samples = sample_names(names, table.where)
    tally = Tally(histograms_of(counts), samples, is_table, tuple(notes), counts, labels, ordered=True)
    return _with_repeats_added(without_totals(tally))


def _member(reading: Reading, counts: NDArray[Any]) -> str:
    return "sampling unit" if reading.kind == "incidence" and counts.max() < 2 else "sample"


def _kind(text: str) -> int:
    return _BLANK if not text else _MISSING if is_missing(text) else _NUMBER if is_number(text) else _TEXT


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name) if len(name) > 1 else "a"


def _could_be_row_names(table: Table, first: NDArray[Any], counted: Sequence[int]) -> bool:
    """Whether a first column of whole numbers rises as plot numbers do, under a name unlike the others."""
    cells = table.first_cells(counted[0])
    if len(counted) < 3 or len(cells) < 5 or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return False
    alike = _shape(table.names[counted[0]]) == _shape(table.names[counted[1]])
    return not alike and bool((np.diff(list(map(int, cells))) > 0).all()) and len(set(first)) == len(first)


def _naming_column(table: Table, codes: NDArray[Any], described: list[int]) -> int | None:
    """The column that names the rows: the first without repeats, by preference one that says so."""

    def rank(column: int) -> tuple[bool, bool]:
        return len(np.unique(codes[:, column])) < len(codes), not has_role(
            table.names[column], SAMPLE, SYMBOL
        )

    return min(described, key=rank, default=None)


def _evident_way(
    table: Table,
    naming: int | None,
    described: list[int],
    row_names: list[str] | None,
    column_names: list[str] | None,
    shape: tuple[int, ...],
) -> str | None:
    """'rows' or 'columns', where the names show which are the samples."""
    corner = "" if naming is None else table.names[naming]
    if has_role(corner, SAMPLE, SYMBOL):
        return "rows" if has_role(corner, SAMPLE) else "columns"
    ways = {
        {SAMPLE: "rows", SYMBOL: "columns", None: None}[named_like(row_names or [])],
        {SAMPLE: "columns", SYMBOL: "rows", None: None}[named_like(column_names or [])],
    } - {None}
    if any(has_role(table.names[column], TAXONOMY, SYMBOL) for column in described):
        ways.add("columns")
    if not ways and has_role(row_names[0] if row_names else "", UNITS):
        return "columns"
    if not ways and 1 in shape:
        return "columns" if shape[1] == 1 else "rows"
    return ways.pop() if len(ways) == 1 else None


def _which_way(
    table: Table, reading: Reading, rows: list[str] | None, columns: list[str] | None, counts: NDArray[Any]
) -> InputError:
    if reading.kind not in ("incidence", "counts") and counts.max() == 1 and counts.min() == 0:
        return ask(f"{table.where} holds only 0s and 1s: presence and absence, not counts.", PRESENCE)
    what = _member(reading, counts)
    choices = {
        f"--samples {way}s": f"each {way} is a {what}: {listed(names, 3) if names else f'{size:,} of them'}"
        for way, names, size in (("row", rows, len(counts)), ("column", columns, counts.shape[1]))
    }
    if counts.shape[1] == 2 and rows is None and reading.kind is None:
        choices = {
            "--as histogram": "each row has a count, then how many symbols were seen that often",
            "--as counts": "each row has a symbol, then its count",
            **choices,
        }
        return ask(f"{table.where} has two columns of numbers, and does not say what they are.", choices)
    return ask(f"{table.where} does not say whether its samples are the rows or the columns.", choices)


def _refuse_numbers_as_header(table: Table, row_names: list[str]) -> None:
    """A first row such as 'Baum,2019,2020' could be a header."""
    first = table.head[0][1:]
    distinct = len(set(first)) == len(first) > 1 and all(
        cell.isdecimal() and int(cell[:20]) for cell in first
    )
    if distinct and len(row_names) > 1 and _shape(row_names[0]) not in map(_shape, row_names[1:200]):
        raise ask_about_header(table.where, table.head[0])


def _with_repeats_added(tally: Tally) -> Tally:
    labels = tally.labels
    if labels is None or len(set(labels)) == len(labels):
        return tally
    # A symbol without a name is still its own symbol.
    labels = [label or f"(unnamed {at + 1})" for at, label in enumerate(labels)]
    repeats = len(labels) - len(set(labels))
    merged = merge([tally._replace(labels=labels)])._replace(stretches=None)
    return (
        merged.noting(f"Added {plural(repeats, 'repeat')} of a species' name to its first.")
        if repeats
        else merged
    )
