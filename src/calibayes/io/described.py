"""The columns of a table that name or describe its rows, and hold no counts."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from calibayes.data.roles import (
    ASIDE,
    COVARIATE,
    NAME,
    SAMPLE,
    SYMBOL,
    TAXONOMY,
    UNITS,
    are_binomials,
    are_words,
    has_role,
    key,
    named_like,
    with_role,
)
from calibayes.data.whole import NEEDS_OBSERVATIONS
from calibayes.errors import InputError
from calibayes.io.options import Reading
from calibayes.io.table import Table


def label_columns(table: Table, reading: Reading) -> set[int]:
    """The columns that name or describe the rows even if they hold numbers, such as plots or years."""
    if not table.has_header:
        return set()
    names, first = table.names, table.first_cells(0)
    any_name_goes = 1 if reading.contingency else 2 if are_words(names, "") else len(names)
    symbols_in_rows = reading.samples == "columns" or has_row_for_each(table, 0, SYMBOL)
    perhaps_in_rows = symbols_in_rows or not (
        reading.samples
        or len(set(first)) < len(first)
        or table.is_numeric(0)
        or with_role(names[:20], SAMPLE)
        or named_like(first) is SAMPLE
        or named_like(names) is SYMBOL
    )

    def is_label(column: int, name: str) -> bool:
        if column >= any_name_goes and name:
            return False
        if (has_role(name, SAMPLE, SYMBOL, TAXONOMY) and not has_role(name, UNITS)) or key(name) == "id":
            return not (symbols_in_rows and _has_zeros(table.first_cells(column)))  # a sample called Donor
        if has_role(name, COVARIATE):  # beside a row for each species, Treatment is the name of a sample
            return has_role(name, ASIDE) or not perhaps_in_rows
        if len(names) == 1 or (name and not has_role(name, NAME) and column > 0):
            return False
        if column > 0:
            return _numbers_rows(table, column)
        if not name or (has_role(name, NAME) and key(name) not in ("x", "v1")):
            return True
        return len(first) > 5 and could_be_row_names(table) and first[-1] == str(len(first))

    return {column for column, name in enumerate(names) if is_label(column, name)} | _places(names)


def _places(names: list[str]) -> set[int]:
    """The columns that say where a row lies: X and Y beside named species, Start and End beside Chr."""
    keys = list(map(key, names[:20] + names[20:][-20:]))
    pairs = [{"x", "y"}] * (are_binomials(names) or named_like(names) is SYMBOL)
    pairs += [{"start", "end"}] * ("chr" in keys)
    wanted = set().union(*(pair for pair in pairs if pair <= set(keys)))
    return {column for column, name in enumerate(names) if key(name) in wanted} if wanted else set()


def has_row_for_each(table: Table, column: int, role: re.Pattern[str]) -> bool:
    """Whether a column is named for a role, and repeats no name in its first rows."""
    return has_role(table.names[column], role) and len(set(table.first_cells(column))) == len(table.head)


def could_be_row_names(table: Table) -> bool:
    """Whether the first column rises as plot numbers do, under a name unlike the next."""
    cells = table.first_cells(0)
    if (
        not table.has_header
        or len(cells) < 3
        or not all(cell.isdecimal() and len(cell) < 19 for cell in cells)
    ):
        return False
    numbers = list(map(int, cells))
    rises = (np.diff(numbers) > 0).all() and (len(numbers) > 4 or numbers == list(range(1, len(numbers) + 1)))
    return bool(rises) and name_shape(table.names[0]) != name_shape(table.names[1])


def name_shape(name: str) -> str:
    """What the names of a series, such as S1 and S2 or A and B, have in common."""
    return re.sub(r"\d+", "0", name) if len(name) > 1 else "a"


def refuse_nested_ranks(table: Table, names: Sequence[str]) -> None:
    """Stop at lineages as MetaPhlAn and Kraken write them, with a row for every rank."""
    known = set(names)
    nested = next((name for name in names if "|" in name and name.rpartition("|")[0] in known), None)
    if nested:
        raise InputError(
            f"{table.where} has a row for {nested[:80]!r} and one for the rank above it, so it counts the "
            f"same organisms several times. Keep the rows of one rank. {NEEDS_OBSERVATIONS}"
        )


def _has_zeros(cells: list[str]) -> bool:
    """Whether numbers vary and repeat 0, as counts do and the numbers of plots or species do not."""
    return cells.count("0") + cells.count("0.0") > 1 and len(set(cells)) > 3


def _numbers_rows(table: Table, column: int) -> bool:
    """Whether a column counts the rows or, without a name, never repeats, as an index saved with a frame."""
    cells = table.first_cells(column)
    if not table.names[column]:
        return len(set(cells)) == len(cells) > 2 and table.names.count("") < 3
    runs = (list(map(str, range(low, low + len(cells) - 1))) for low in (0, 1))  # the last may be a total
    return len(cells) > 3 and cells[:-1] in runs
