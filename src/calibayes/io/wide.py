"""A wide table: samples one way, species the other."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import listed, plural
from calibayes.data.cells import histograms_of
from calibayes.data.roles import (
    ASIDE,
    CLASS,
    COVARIATE,
    OCCASION,
    SAMPLE,
    SYMBOL,
    TAXONOMY,
    TOTAL,
    are_binomials,
    are_words,
    has_role,
    named_like,
    names_shares,
)
from calibayes.data.tally import Tally, merge, sample_names
from calibayes.data.totals import without_totals
from calibayes.errors import InputError
from calibayes.io.count_cells import cell_counts
from calibayes.io.described import could_be_row_names, label_columns, name_shape, refuse_nested_ranks
from calibayes.io.numbers import is_missing, is_number
from calibayes.io.options import Reading, ask, ask_about_header, option
from calibayes.io.table import Table
from calibayes.io.way import evident_way, member, which_way

_BLANK, _MISSING, _TEXT, _NUMBER = 0, 1, 2, 4
_LINEAGE = re.compile(r"(?:[dk]|D_0)__")
_TAXON = re.compile(r"__|;|^(?:un|other)", re.IGNORECASE)  # beside lineages: Unassigned, Other
_CORNER = re.compile(r"species(?:name)?|taxon|taxa|otuid")
_CONDITION = re.compile(r"habitat|observers?|weather")
_BOUND = re.compile(r"[<>≤≥~] ?\d+|\d+\+")  # meant as a count, so it must be refused and not left out


def read_wide(table: Table, reading: Reading) -> Tally:
    """Find the columns that hold counts and the one that names the rows, and which way the table runs."""
    codes, texts = table.grid()
    kinds = np.array([_kind(text) for text in texts], np.uint8)[codes]
    counted, described = _counted_and_described(table, kinds, reading)
    naming = _naming_column(table, codes, described, reading.samples)
    row_names = None if naming is None else [texts[code] for code in codes[:, naming]]
    column_names = [table.names[column] for column in counted] if table.has_header else None
    if not column_names and reading.header is None:
        _refuse_numbers_as_header(table, row_names)
    asides = []
    if row_names and naming is not None and not are_words(row_names, table.names[naming]):
        _check_row_names(table, naming, row_names)
        asides = _rows_aside(row_names, kinds[:, _as_slice(counted)])
    if asides:  # blanked rather than removed, so that messages name the right line
        codes[np.ix_(asides, counted)], texts = len(texts), [*texts, ""]
    counts = cell_counts(table, codes[:, _as_slice(counted)], texts, counted, reading, blank_is_zero=True)
    notes = []
    if row_names and naming is not None:
        _name_last_if_total(row_names, counts)
        _name_last_if_total(column_names or [], counts.T)
        asides += _subtotals(row_names, counts)
        row_names = _told_apart(table, row_names, table.names[naming], described, codes, texts)
    if row_names and asides:
        shown = listed(dict.fromkeys(row_names[row] for row in asides))
        notes.append(f"Left out {plural(len(asides), 'row')} of summaries or descriptions: {shown}.")
        counts, kinds = np.delete(counts, asides, 0), np.delete(kinds, asides, 0)
        row_names = np.delete(np.array(row_names, object), asides).tolist()

    way = reading.samples or evident_way(table, naming, described, row_names, column_names, counts.shape)
    if way is None or not (
        table.has_header or row_names or len(counts) > 1 or reading.kind or reading.samples
    ):
        raise which_way(table, reading, row_names, column_names, counts)
    names, labels = (row_names, column_names) if way == "rows" else (column_names, row_names)
    counts = counts if way == "rows" else counts.T
    names = [name or str(number) for number, name in enumerate(names or [""] * len(counts), 1)]

    notes.insert(0, f"Each {way[:-1]} is a {member(reading, counts)}.")
    if others := [table.names[column] or column + 1 for column in described if column != naming]:
        notes.append(f"Left out {plural(len(others), 'column')} without counts: {listed(others)}.")
    if way == "rows" and (unlike := _unlike_species(column_names or [])):
        notes.append(f"Counted {listed(unlike)} too; leave out any that is no species (--ignore).")
    if blanks := int(np.count_nonzero(kinds == _BLANK, axis=0)[counted].sum()):
        notes.append(f"Took {plural(blanks, 'blank cell')} as zero.")
    is_table = len(counts) > 1 or bool(row_names and column_names)
    samples = sample_names(names, table.where)
    tally = without_totals(
        Tally(histograms_of(counts), samples, is_table, tuple(notes), counts, labels, True)
    )
    return _with_repeats_added(tally)


def _counted_and_described(
    table: Table, kinds: NDArray[Any], reading: Reading
) -> tuple[list[int], list[int]]:
    """The columns of counts, and the others. One stray word does not turn counts into a description."""
    ignored = {table.find(name) for name in reading.ignore}
    if any(map(_LINEAGE.match, table.names)):  # QIIME's bar plots export the sample metadata beside the taxa
        ignored |= {column for column, name in enumerate(table.names) if not _TAXON.search(name)}
    ignored |= label_columns(table, reading)
    counted: list[int] = []
    described: list[int] = []
    is_margin = False  # what stands without a name past an empty column is a note
    for column, found in enumerate(np.bitwise_or.reduce(kinds, axis=0).tolist()):
        if found == _BLANK and not table.names[column]:
            is_margin = table.has_header and bool(counted)
            continue
        is_margin = is_margin and not table.names[column]
        is_text = found & _TEXT and (
            not found & _NUMBER or (column == 0 and np.mean(kinds[:, 0] == _TEXT) >= 0.5)
        )
        (described if is_text or is_margin or column in ignored else counted).append(column)
    shares = {column for column in counted if names_shares(table.names[column])}
    if 2 * len(shares) <= len(counted):  # beside the counts that they were worked out from
        counted, described = [at for at in counted if at not in shares], sorted([*described, *shares])
    if not counted:
        raise InputError(f"{table.where} has no column of counts. Its columns are {listed(table.names)}.")
    if not described and len(counted) > 2 and reading.kind != "counts" and could_be_row_names(table):
        raise ask(
            f"The first column of {table.where} rises as row numbers do.",
            {option("ignore", table.names[0]): "it names the rows", "--as counts": "it holds counts"},
        )
    return counted, described


def _unlike_species(names: list[str]) -> list[str]:
    """The outer columns that are not named as the others are, such as 'X' before 'OTU_1' or 'Poa annua'."""
    outer = [name for name in names[:50] + names[50:][-50:] if name and not has_role(name, TOTAL)]
    if named_like(names) is SYMBOL:
        return [name for name in outer if not named_like([name])]
    first = takewhile(lambda name: not re.fullmatch(r"[A-Z][a-z]+[ ._][a-z].*", name), outer)
    return list(first) if are_binomials(names) else []


def _name_last_if_total(names: list[str], counts: NDArray[Any]) -> None:
    if len(names) > 2 and not names[-1] and (counts[:-1].sum(axis=0) == counts[-1]).all():
        names[-1] = "Total"


def _check_row_names(table: Table, column: int, names: list[str]) -> None:
    """Refuse rows that cannot all be counted."""
    corner = table.names[column]
    is_second = len(names) > 1 and all(names[1:-1]) and (not names[0] or has_role(names[0], _CORNER))
    if is_second or (has_role(corner, SAMPLE, SYMBOL) and corner in names):
        raise InputError(
            f"{table.place(0 if is_second else names.index(corner), column)}: this row looks like a second "
            "header. Keep one header, with a name for each column, and give each row a name."
        )
    refuse_nested_ranks(table, names)


def _rows_aside(names: list[str], kinds: NDArray[Any]) -> list[int]:
    """The rows above and below the counts that describe or summarise them, such as Depth or Richness."""

    def is_aside(row: int) -> bool:
        return has_role(names[row], *([ASIDE] if _NUMBER in kinds[row] else [COVARIATE, _CONDITION]))

    def at_edge(rows: Iterable[int]) -> list[int]:
        return list(takewhile(lambda row: is_aside(row) or has_role(names[row], TOTAL), rows))

    rows = range(len(names))
    edges = at_edge(rows) + at_edge(reversed(rows))[::-1]
    return list(filter(is_aside, edges)) if len(edges) < len(names) else []


def _subtotals(names: list[str], counts: NDArray[Any]) -> list[int]:
    """The rows named like a total that each add up the rows since the last, if there are several."""
    found = [-1]
    for row, name in enumerate(names):
        if "total" in name.casefold() and (counts[found[-1] + 1 : row].sum(axis=0) == counts[row]).all():
            found += [row] * bool(counts[row].any())
    return found[1:] if len(found) > 2 else []


def _told_apart(
    table: Table, names: list[str], corner: str, described: list[int], codes: NDArray[Any], texts: list[str]
) -> list[str]:
    """Names such as 'North 2' for rows that take several columns to tell apart: site and plot, or taxa."""
    roles = next(
        (roles for roles in ((SAMPLE, OCCASION), (SYMBOL, TAXONOMY)) if has_role(corner, *roles)), ()
    )
    for column in described:
        if len(set(names)) < len(names) and has_role(table.names[column], *roles):
            longer = [
                f"{name} {texts[code]}".strip() for name, code in zip(names, codes[:, column], strict=True)
            ]
            names = longer if len(set(longer)) > len(set(names)) else names
    return names


def _as_slice(columns: list[int]) -> Any:
    """Adjacent columns as a slice, which spares a copy of the table."""
    return slice(columns[0], columns[-1] + 1) if columns[-1] - columns[0] + 1 == len(columns) else columns


def _kind(text: str) -> int:
    if is_missing(text):
        return _MISSING if text else _BLANK
    return _NUMBER if is_number(text) or _BOUND.fullmatch(text) else _TEXT


def _naming_column(table: Table, codes: NDArray[Any], described: list[int], way: str | None) -> int | None:
    """The column that names the rows: the first without repeats, by preference one that says so."""
    has_samples = any(has_role(table.names[column], SAMPLE) for column in described)
    roles = {"rows": [SAMPLE], "columns": [SYMBOL], None: [SAMPLE, SYMBOL]}[way]

    def rank(column: int) -> tuple[bool, bool, bool]:
        name, repeats = table.names[column], len(np.unique(codes[:, column])) < len(codes)
        is_poor = repeats or (has_samples and has_role(name, COVARIATE))
        return is_poor, has_role(name, CLASS) and column != described[0], not has_role(name, *roles)

    return min(described, key=rank, default=None)


def _refuse_numbers_as_header(table: Table, row_names: list[str] | None) -> None:
    """A first row such as 'Baum,2019,2020', or pandas' '0,1,2', could be a header."""
    first = table.head[0][1:]
    if not row_names:
        doubt = (
            len(first) > 1 and len(table.head) > 5 and table.head[0] == list(map(str, range(len(first) + 1)))
        )
    else:
        doubt = (
            len(set(first)) == len(first) > 1
            and all(cell.isdecimal() and int(cell[:20]) for cell in first)
            and len(row_names) > 1
            and name_shape(row_names[0]) not in map(name_shape, row_names[1:200])
        )
    if doubt:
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
