"""Decides what kind of count table a table is, from its names and first rows."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from calibayes.checks import listed
from calibayes.data.roles import (
    CLASS,
    COUNT,
    NAME,
    RECEPTOR,
    SAMPLE,
    SYMBOL,
    WEAK_COUNT,
    has_role,
    key,
    named_like,
    names_shares,
    with_role,
)
from calibayes.errors import InputError
from calibayes.io.count_cells import looks_like_counts
from calibayes.io.described import has_row_for_each, label_columns
from calibayes.io.long import Roles, list_roles
from calibayes.io.numbers import to_numbers
from calibayes.io.options import AS_TEXT, Reading, ask, ask_about_header, option
from calibayes.io.receptors import receptors_without_counts, single_cell_roles
from calibayes.io.table import Table

_CONSENSUS = re.compile(r"consensuscount")
_SIZE = re.compile(r"size")  # of a cluster, or of one animal
_GROUP = re.compile(r"group")  # of species, as often as of samples
_MOST_MEASUREMENTS = 8
_ROW_COUNT = re.compile(r"n")  # as dplyr names it
_CELL = re.compile(r"cellid|barcode|cellbarcode")


def long_roles(table: Table, reading: Reading) -> Roles | None:
    """The roles of the columns of a long table or a list; None for a wide table."""
    if not table.head:
        raise InputError(f"{table.where} has a header but no rows of data.")
    ignored = set(map(table.find, reading.ignore))
    chosen = {table.find(name) for name in (reading.column, reading.by, reading.clusters) if name is not None}
    free = [at for at in range(len(table.names)) if at not in ignored | chosen]
    if reading.column is not None and reading.count is None and _names_counts(table, reading):
        reading = replace(reading, column=None, count=reading.column)
    labels = label_columns(table, reading)
    numeric = [at for at in free if at not in labels and table.is_numeric(at)]
    receptors = bool(with_role(table.names[:200], RECEPTOR))
    named = [at for at in free if has_role(table.names[at], COUNT) and any(table.first_cells(at))]
    # The AIRR format's consensus_count is the reads behind a molecule, not the number of molecules.
    named = [at for at in named if not has_role(table.names[at], _CONSENSUS)] or named
    cell = next((at for at in with_role(table.names[:200], _CELL) if not table.is_empty(at)), None)
    if reading.kind == "lines":
        reading = replace(reading, count="rows")
    if cell is not None and (receptors or reading.count == "cells"):
        return single_cell_roles(table, reading, cell, named)
    if reading.count is not None:
        return list_roles(table, reading, _count_column(table, reading.count), receptors=receptors)

    naming = [name for at, name in enumerate(table.names[:20]) if at not in numeric]
    # One column of receptors, and then only numbers, is a table like any other.
    if receptors and not named and numeric and set(numeric) | labels | {0} == {0, *free}:
        receptors = with_role(table.names, RECEPTOR) != [0]
    is_long = receptors or bool(chosen) or all(with_role(naming, role) for role in (SAMPLE, SYMBOL))
    if not named and is_long:
        # Beside a column of tokens, `size` or `value` is more likely a measurement than a count.
        usual = WEAK_COUNT if reading.column is None else _ROW_COUNT
        named = [at for at in numeric if has_role(table.names[at], usual) and key(table.names[at]) != "total"]
    if named:
        count = _one_count_column(table, reading, named, [] if is_long else numeric)
        if count is None:
            return None
        roles = list_roles(table, reading, count, receptors=receptors)
        return replace(roles, count_is_guess=has_role(table.names[count], _CONSENSUS, _SIZE))
    if reading.column is not None:
        return list_roles(table, reading, None)
    shares = [at for at in numeric if names_shares(table.names[at])]
    if receptors and not shares:
        return receptors_without_counts(table, reading)
    if receptors or (shares and not any(looks_like_counts(table.first_cells(at)) for at in numeric)):
        return list_roles(table, reading, shares[0])  # which refuses them, with the reason
    if (
        numeric
        and not is_long
        and any(table.names[at] and table.is_empty(at) for at in set(free[1:]) - labels)
    ):
        return None  # a sample of a wide table, which must not vanish
    numeric = [at for at in numeric if at not in shares] or numeric
    if len(numeric) > 1 and not reading.samples:
        _refuse_records(table, numeric)
    return _unnamed_roles(table, reading, numeric)


def _refuse_records(table: Table, numeric: list[int]) -> None:
    """Stop where a few columns of numbers stand beside species that repeat, as a wide table's do not."""
    if len(numeric) > _MOST_MEASUREMENTS or named_like([table.names[at] for at in numeric]):
        return
    samples, symbols = (sorted(set(with_role(table.names, role)) - set(numeric)) for role in (SAMPLE, SYMBOL))

    def repeats(columns: list[int]) -> bool:
        rows = {tuple(cells[at] for at in columns) for cells in table.head}
        return bool(columns) and max(2 * len(rows), 6) <= len(table.head)

    texts = [at for at in range(len(table.names)) if not table.is_numeric(at)]
    if set(symbols) - set(with_role(table.names, CLASS)) and (
        repeats(texts) or (repeats(samples) and not has_role(table.names[samples[0]], _GROUP))
    ):
        raise ask(
            f"{table.where} repeats its rows' names, and does not say which column holds counts, if any.",
            {option("count", table.names[at]): "add up that column" for at in numeric}
            | {"--count rows": "each row is one observation", "--samples columns": "each column is a sample"},
        )


def _names_counts(table: Table, reading: Reading) -> bool:
    """Whether `column` is meant as the column of counts, and not of symbols."""
    column = table.find(reading.column or "")
    name = table.names[column]
    if reading.kind == "lines" or not table.is_numeric(column) or has_role(name, SYMBOL):
        return False
    if reading.kind is not None or has_role(name, COUNT):
        return True
    if column > 0 and has_row_for_each(table, 0, SYMBOL):
        raise ask(
            f"Column {name!r} of {table.where} could hold counts or observations.",
            {
                "--as counts": "each number is a species' count",
                "--as lines": "each number is one observation",
            },
        )
    return False


def _count_column(table: Table, name: str) -> int | None:
    if name == "cells" and name not in table.names:
        raise InputError(f"{table.where} has no column cell_id or barcode, so its cells cannot be counted.")
    return None if name == "rows" else table.find(name)


def _one_count_column(table: Table, reading: Reading, named: list[int], numeric: list[int]) -> int | None:
    """Of the columns named like counts, the one to use; None where it is a total beside a wide table."""
    whole = [at for at in named if looks_like_counts(table.first_cells(at))] or named[:1]
    others = [at for at in numeric if at not in named and looks_like_counts(table.first_cells(at))]
    name = table.names[whole[0]]
    if len(others) > 1:
        sums = np.nansum([to_numbers(table.first_cells(at), ".") for at in others], axis=0)
        is_total = (sums == to_numbers(table.first_cells(whole[0]), ".")).all()
        if reading.samples or (is_total and len(others) + len(named) == len(numeric)):
            return None
        raise ask(
            f"{table.where} has a column {name!r}, and {len(others):,} more that could hold counts.",
            {option("count", name): "only that one does", option("ignore", name): "the others do"},
        )
    if len({tuple(table.first_cells(at)) for at in whole}) > 1:
        if reading.samples:
            return None
        choices = {
            option("count", table.names[at]): f"it starts {listed(table.first_cells(at)[:3])}" for at in whole
        }
        raise ask(f"{table.where} has several columns of counts.", choices)
    return whole[0]


def _unnamed_roles(table: Table, reading: Reading, numeric: list[int]) -> Roles | None:
    """No column is named like a count, so the columns of numbers decide."""
    is_pairs = len(numeric) == len(table.names) == 2 and len(table.head) > 1
    if is_pairs and reading.kind == "counts" and not reading.samples:
        return list_roles(table, reading, 1)
    if len(numeric) > 1 and reading.by is not None:
        raise ask(f"{table.where} has several columns of numbers.", {"--count NAME": listed(table.names)})
    if len(numeric) > 1 or (reading.samples == "rows" and len(table.names) == 2):
        return None
    if not numeric:
        roles = list_roles(table, reading, None)
        named = roles.symbol and has_role(table.names[roles.symbol[-1]], SYMBOL)
        if named and (len(table.names) == 1 or not has_row_for_each(table, roles.symbol[-1], SYMBOL)):
            return roles
        raise ask(
            f"{table.where} has no column of counts.",
            AS_TEXT | {"--column NAME": f"each row is an observation, in one of {listed(table.names, 4)}"},
        )
    roles = list_roles(table, reading, numeric[0])
    name = table.names[numeric[0]]
    is_wide = (
        roles.sample is not None and reading.by is None and has_row_for_each(table, roles.sample, SAMPLE)
    )
    if is_wide and roles.symbol and not has_role(table.names[roles.symbol[-1]], SYMBOL):
        return None
    if not roles.symbol and roles.sample is None and reading.kind is None:
        observations = option("column", name) if table.has_header else "--as lines"
        raise ask(
            f"{table.where} has one column of numbers, which could be counts or observations.",
            {"--as counts": "each is how often one symbol was seen", observations: "each is one observation"},
        )
    is_named = with_role(table.names, SAMPLE, SYMBOL, NAME) or named_like([name]) or not all(table.names)
    if table.has_header and reading.header is None and not is_named and re.search(r"\b\d+\b", name):
        raise ask_about_header(table.where, table.names)
    if not table.has_header and reading.header is None and with_role(table.head[0], SAMPLE, SYMBOL):
        raise ask_about_header(table.where, table.head[0])  # as in species,2020
    is_known = has_role(name, WEAK_COUNT) and not has_role(name, _SIZE)
    return replace(roles, count_is_guess=table.has_header and not is_known and reading.kind != "counts")
