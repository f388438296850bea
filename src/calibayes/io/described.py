"""The columns of a table that name or describe its rows, and hold no counts."""

from __future__ import annotations

import re

import numpy as np

from calibayes.data.roles import (
    ASIDE,
    COVARIATE,
    NAME,
    SAMPLE,
    SYMBOL,
    TAXONOMY,
    UNITS,
    are_words,
    has_role,
    key,
)
from calibayes.io.table import Table


def is_label_column(table: Table, column: int) -> bool:
    """Whether a column of numbers names or describes the rows, such as plot numbers or years."""
    name = table.names[column]
    if not table.has_header:
        return False
    if column > 1 and has_role(name, SAMPLE, SYMBOL, TAXONOMY, COVARIATE) and are_words(table.names, ""):
        return False
    if has_role(name, SAMPLE, SYMBOL, TAXONOMY) and not has_role(name, UNITS):
        return True
    if has_role(name, COVARIATE):  # beside a row for each species, Treatment is the name of a sample
        return has_role(name, ASIDE) or not has_row_for_each(table, 0, SYMBOL)
    if column > 0 or len(table.names) == 1:
        return key(name) == "id"
    if not name or (has_role(name, NAME) and key(name) not in ("x", "v1")):
        return True
    return len(table.head) > 5 and could_be_row_names(table) and table.head[-1][0] == str(len(table.head))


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
