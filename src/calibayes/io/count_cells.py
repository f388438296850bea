"""Cells of a table as counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.roles import names_shares
from calibayes.data.whole import NEEDS_OBSERVATIONS, are_counts, not_a_count
from calibayes.errors import InputError
from calibayes.io.numbers import evident_decimal, is_missing, is_number, to_numbers, two_readings
from calibayes.io.options import Reading, option
from calibayes.io.table import Table

_FLOAT_DIGITS = 15  # longer whole numbers are not exact as floats


def cell_counts(
    table: Table,
    codes: NDArray[Any],
    texts: list[str],
    columns: Sequence[int],
    reading: Reading,
    *,
    blank_is_zero: bool,
) -> NDArray[Any]:
    """The counts in a matrix of coded cells, whose columns are `columns` of the table."""
    for name in (table.names[column] for column in columns):
        if names_shares(name) and (len(columns) == 1 or all(names_shares(table.names[j]) for j in columns)):
            raise InputError(
                f"{table.where}: column {name!r} holds relative abundances. {NEEDS_OBSERVATIONS}"
            )
    occurs = np.zeros(len(texts), bool)
    occurs[codes] = True
    used = np.flatnonzero(occurs)
    cells = [texts[code] for code in used]

    def first_of(chosen: NDArray[np.bool_]) -> tuple[int, str]:
        """Of the cells with one of the chosen texts, the first: its text's position, and its place."""
        occurs[used] = chosen
        row, column = np.unravel_index(occurs[codes].argmax(), codes.shape)
        return int(np.searchsorted(used, codes[row, column])), table.place(int(row), columns[column])

    decimal = reading.decimal or evident_decimal(cells) or _decimal_of_counts(table, cells, first_of)
    values = to_numbers(cells, decimal)
    values[[(cell == "" and blank_is_zero) or cell in reading.missing for cell in cells]] = 0
    bad = ~are_counts(values)
    if bad.any():
        at, place = first_of(bad)
        raise _bad_cell(place, cells[at], values[at], wide=len(columns) > 1)
    counts = np.zeros(len(texts), np.int64)
    counts[used] = np.rint(values)
    for code in used[values >= 10**_FLOAT_DIGITS]:
        counts[code] = int(texts[code]) if texts[code].isdecimal() else counts[code]
    return counts.astype(np.min_scalar_type(-counts.max(initial=0) - 1))[codes]


def looks_like_counts(cells: list[str]) -> bool:
    """Whether the first cells of a column are all whole numbers or missing, and some are numbers."""
    known = [cell for cell in cells if not is_missing(cell)]
    return bool(known) and bool(are_counts(to_numbers(known, evident_decimal(known) or ".")).all())


def _decimal_of_counts(table: Table, cells: list[str], first_of: Callable[..., tuple[int, str]]) -> str:
    """The decimal mark where no count shows it: each mark has three digits after it, as in 1,234."""
    dotted = np.array([is_number(cell) and "." in cell for cell in cells], bool)
    if not dotted.any():
        return "."
    if table.decimal or not any(cell.isdecimal() and int(cell[:20]) for cell in cells):
        return table.decimal or "."
    at, place = first_of(dotted)
    raise InputError(f"{place}: a count must be a whole number, and {two_readings(cells[at])}")


def _bad_cell(place: str, cell: str, value: float, wide: bool) -> InputError:
    way_out = " If this column does not hold counts, leave it out with --ignore." if wide else ""
    if not cell:
        return not_a_count(place, value)
    if is_missing(cell):
        return InputError(
            f"{place}: {cell!r} is a missing value, not a count. If it means that none were seen, "
            f"give {option('missing', cell)}; if the count is unknown, remove that sample or species."
        )
    if cell.endswith("%"):
        return InputError(f"{place}: {cell!r} is a percentage. {NEEDS_OBSERVATIONS}")
    if np.isnan(value):
        return InputError(f"{place}: {cell[:60]!r} is not a count.{way_out}")
    return InputError(f"{not_a_count(place, value)}{way_out}")
