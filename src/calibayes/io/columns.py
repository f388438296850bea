"""Columns of numbers, dates or text from a table."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats, listed, plural
from calibayes.data.codes import codes as number_symbols
from calibayes.data.roles import AVERAGE, ROW_NUMBER, STATISTIC, TOTAL, has_role
from calibayes.data.tokens import Coded, positions_by_group, without_blanks
from calibayes.errors import InputError
from calibayes.io.dates import is_date, to_dates
from calibayes.io.layout import Row
from calibayes.io.numbers import (
    evident_decimal,
    is_missing,
    is_number,
    mostly_numbers,
    to_number,
    to_numbers,
    two_readings,
)
from calibayes.io.options import ask_about_header
from calibayes.io.source import opened
from calibayes.io.table import GridTable, Table
from calibayes.io.tables import open_table
from calibayes.io.workbook import cell_text

_SIGN = re.compile(r"^([-+−]?)\s*[$€£¥]\s*|\s*[%$€£¥]$")
_SENTINELS = {f"-{nines}{end}" for nines in (99, 999, 9999) for end in ("", ".0", ".00", ".9", ".99")}
_LETTERS = ({"T": "1", "F": "0"}, {"Y": "1", "N": "0"})  # truth values only where a column has no other text
_COMPACT_DATE = re.compile(r"(?:1[89]|20)\d\d(?:0[1-9]|1[012])[0-3]\d")
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}


class Columns:
    """Some columns of a table, each of which can be had as numbers, as text or as it looks.

    `names` has the columns as the file spells them, in the order asked for; `notes` says what was read.
    """

    def __init__(
        self, table: Table, names: Sequence[str | None], missing: Iterable[str], decimal: str | None
    ):
        positions = _positions(table, names)
        self.names = tuple(table.names[at] or str(at + 1) for at in positions)
        self._table, self._decimal = table, decimal
        self._missing = {str(code).strip() for code in ([missing] if isinstance(missing, str) else missing)}
        self._positions = dict(zip((*names, *self.names), positions * 2, strict=True))
        self._typed = table.numbers(list(dict.fromkeys(positions)), decimal)
        others = [at for at in dict.fromkeys(positions) if at not in self._typed]
        self._coded = dict(zip(others, table.coded(others), strict=True)) if others else {}
        self._size = len(self._coded[others[0]][0] if others else self._typed[positions[0]])
        notes = list(table.notes)
        if summaries := _summary_labels(table, self._size) or self._bare_total():
            self._size -= len(summaries)
            notes.append(f"Left out the totals or summaries below the data: {listed(summaries)}.")
        notes += self._sentinel_notes()
        read = f"Read {plural(self._size, 'row')} of {listed(dict.fromkeys(self.names))} from {table.where}."
        self.notes = (read, *notes)

    def __len__(self) -> int:
        return self._size

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN for a missing value. Any other text is an error."""
        column = self._positions[name]
        if column in self._typed:
            values = self._typed[column][: self._size].copy()
            decimal = self._decimal or self._table.decimal or "."
        else:
            codes, texts = self._cells(column)
            if len(texts) < 6:
                known = set(filter(self._is_known, texts))
                letters = next((pair for pair in _LETTERS if known <= pair.keys()), {})
                texts = [letters.get(text, text) for text in texts]
            decimal = self._decimal or self._decimal_of(column)
            found = to_numbers(texts, decimal)
            for code in np.flatnonzero(~np.isfinite(found)).tolist():
                found[code] = self._spelled_number(column, code, decimal)
            values = found[codes]
        for marker in self._missing:
            values[(values == to_number(marker, decimal)) | (values == to_number(marker, "."))] = np.nan
        return values

    def text(self, name: str) -> list[str]:
        """A column as typed, less outer spaces. A cell given as `missing` is '', but NA is a name."""
        codes, texts = self.coded(name)
        return np.array([*texts, ""], object)[codes].tolist()

    def coded(self, name: str) -> Coded:
        """A column as codes from 0 in order of first appearance (-1 for a blank), and their texts."""
        column = self._positions[name]
        if column in self._typed:
            codes, values = number_symbols(self.numbers(name))
            return codes, list(map(cell_text, values.tolist()))
        return without_blanks(self._cells(column), {"", *self._missing})

    def values(self, name: str) -> NDArray[Any]:
        """A column as its cells show: floats, datetime64, or else text with None for a blank."""
        column = self._positions[name]
        if column in self._typed:
            return self.numbers(name)
        codes, texts = self._cells(column)
        first = list(islice(filter(self._is_known, texts), 100))
        is_compact = "date" in name.casefold() and all(map(_COMPACT_DATE.fullmatch, first))
        if not first or (mostly_numbers(map(_bare, first)) and not is_compact):
            return self.numbers(name)
        if not is_date(first[0]):
            codes, texts = self.coded(name)
            return np.array([*texts, None], object)[codes]
        known = [code for code, text in enumerate(texts) if self._is_known(text)]
        dates = np.full(len(texts), np.datetime64("NaT"), "datetime64[us]")
        dates[known] = to_dates([texts[code] for code in known], lambda at: self._place(column, known[at]))
        return dates[codes]

    def groups(self, name: str) -> dict[str, NDArray[np.intp]]:
        """The rows of each value of a column, in order of first appearance. Blank cells are in no group."""
        codes, texts = self.coded(name)
        return dict(zip(texts, positions_by_group(codes + 1, len(texts) + 1)[1:], strict=True))

    def _cells(self, column: int) -> tuple[NDArray[np.int32], list[str]]:
        codes, texts = self._coded[column]
        if len(codes) == self._size:
            return codes, texts
        return codes[: self._size], texts[: codes[: self._size].max() + 1]

    def _is_known(self, text: str) -> bool:
        return not is_missing(text) and text not in self._missing

    def _place(self, column: int, code: int) -> str:
        return self._table.place(int(np.argmax(self._coded[column][0] == code)), column)

    def _bare_total(self) -> list[str]:
        """The last cell of a column, if it is the sum of the others and its row starts with a blank."""
        tail = self._table.tail
        if self._size < 5 or not tail or tail[-1][0].strip() or not all(row[0].strip() for row in tail[:-1]):
            return []
        coded = (
            to_numbers(list(map(_bare, t)), evident_decimal(t) or ".")[c] for c, t in self._coded.values()
        )
        for values in chain(self._typed.values(), coded):
            with np.errstate(all="ignore"):
                if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-4, atol=0):
                    return [f"{values[-1]:g}"]
        return []

    def _sentinel_notes(self) -> Iterator[str]:
        """A note for each column that holds a usual code for a missing value, such as -999."""
        given = {to_number(marker, ".") for marker in self._missing}
        for column in (*self._typed, *self._coded):
            if column in self._typed:
                found = {np.fmin.reduce(self._typed[column])}
            else:
                found = {float(text) for text in _SENTINELS.intersection(self._coded[column][1])}
            for value in sorted(found.intersection(map(float, _SENTINELS)) - given):
                name = self._table.names[column]
                yield f"Column {name!r} holds {value:g}. If that marks a gap, give --missing {value:g}."

    def _decimal_of(self, column: int) -> str:
        """The decimal mark: as the column or else the table shows it, or else as is usual."""
        table, texts = self._table, self._cells(column)[1]
        if not re.search("[.,]", "".join(texts)):
            return "."
        if mark := evident_decimal(map(_bare, texts)) or table.decimal:
            return mark
        cells = list(map(_bare, texts))
        code = next(
            (code for code, cell in enumerate(cells) if is_number(cell) and re.search("[.,]", cell)), None
        )
        if code is None or (table.separator == "," and "," in cells[code]):
            return "."
        # Numbers such as 987 among those such as 1.234 suggest that the mark groups thousands.
        digits = 1 if table.separator == ";" else 3
        grouped = any(cell.isdecimal() and digits <= len(cell) <= 3 for cell in cells)
        if not grouped and "." in cells[code]:
            return "."
        if not grouped and table.separator == ";":
            return ","
        raise InputError(f"{self._place(column, code)}: {two_readings(cells[code])}")

    def _spelled_number(self, column: int, code: int, decimal: str) -> float:
        text = self._coded[column][1][code]
        value = to_number(_bare(text), decimal) if self._is_known(text) else np.nan
        if self._is_known(text) and not np.isfinite(value):
            raise InputError(
                f"{self._place(column, code)}: {text[:60]!r} is not a finite number. "
                f"If it marks a missing value, give --missing {text[:60]!r}."
            )
        return value


def read_columns(
    path: Any,
    names: Sequence[str | None],
    *,
    missing: Iterable[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Columns:
    """Read some columns of a table: delimited text, a workbook or Parquet; '-' is standard input.

    A name may differ from the file's in case, or be a column's number from 1. Each None stands for a
    column of numbers or dates that was not named, in order, where the table has just that many.
    `missing` adds to the usual codes for a missing number, such as NA and ***.
    """
    with opened(path) as source:
        table = open_table(source, sheet, header)
        if list(names) == [None] and not table.has_header and len(table.head) == 1:  # one row of numbers
            cells = [Row(table.start, [cell]) for cell in table.head[0]]
            table, decimal = GridTable(table.where, cells, header=False), decimal or table.decimal
        if header is None and _could_be_pandas_header(table):
            raise ask_about_header(table.where, table.head[0])
        return Columns(table, names, missing, decimal)


def _could_be_pandas_header(table: Table) -> bool:
    """pandas calls unnamed columns 0, 1, ..., and writes every float below them with a point."""
    if table.has_header or len(table.head) < 4 or table.head[0] != list(map(str, range(len(table.names)))):
        return False
    return all("." in cell or "e" in cell for cells in table.head[1:] for cell in cells[-1:] if cell)


def _summary_labels(table: Table, size: int) -> list[str]:
    """The names of the last rows, from one such as Total or Mean on, if they summarise those above."""
    labels = [next(filter(None, map(str.strip, cells)), "") for cells in table.tail]
    block = list(takewhile(lambda label: has_role(label, TOTAL, AVERAGE, STATISTIC), reversed(labels)))
    while block and not has_role(block[-1], TOTAL, AVERAGE):
        block.pop()
    above = {cell for cells in table.head[: size - len(block)] for cell in cells}
    is_group = len(set(block)) < len(block) or not above.isdisjoint(block)
    has_numbers = any(is_number(_bare(cell)) for cells in table.tail[-1:] for cell in cells)
    return block[::-1] if has_numbers and not is_group and len(block) < size - 1 else []


def _bare(cell: str) -> str:
    """A cell without its percent or currency sign, and with a truth value as 0 or 1."""
    cell = cell.strip()
    return _TRUTH.get(cell.lower()) or _SIGN.sub(lambda sign: sign[1] or "", cell)


def _positions(table: Table, names: Sequence[str | None]) -> list[int]:
    named = [table.find(name) for name in names if name is not None]
    wanted = len(names) - len(named)
    if not wanted:
        return named
    # A column without a name holds row numbers, as R and pandas write them.
    others = [
        at for at, name in enumerate(table.names) if at not in named and (name or len(table.names) == wanted)
    ]
    if len(others) > wanted:
        others = [at for at in others if _holds_values(table.first_cells(at))] or others
    if len(others) > wanted:
        others = [at for at in others if not has_role(table.names[at], ROW_NUMBER)]
    if len(others) != wanted:
        options = "--column" if wanted == 1 and len(names) == 1 else "--column, or --x and --y"
        raise InputError(
            f"{table.where} has the columns {listed(table.names, 30)}, and {len(names)} of them "
            f"{'is' if len(names) == 1 else 'are'} needed. Name the columns to use ({options})."
        )
    return [(others if name is None else named).pop(0) for name in names]


def _holds_values(cells: list[str]) -> bool:
    known = [cell for cell in cells if not is_missing(cell)]
    return bool(known) and (mostly_numbers(map(_bare, known)) or is_date(known[0]))
