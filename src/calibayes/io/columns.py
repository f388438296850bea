"""Columns of numbers, dates or text from a table."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats, listed, plural
from calibayes.data.codes import Coder
from calibayes.data.tokens import positions_by_group
from calibayes.errors import InputError
from calibayes.io.dates import is_date, to_dates
from calibayes.io.numbers import (
    evident_decimal,
    is_missing,
    is_number,
    mostly_numbers,
    plain_numbers,
    to_number,
    to_numbers,
    two_readings,
)
from calibayes.io.source import opened
from calibayes.io.table import Table
from calibayes.io.tables import open_table
from calibayes.io.workbook import cell_text

_SIGN = re.compile(r"^([-+−]?)\s*[$€£¥]\s*|\s*[%$€£¥]$")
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
        typed = getattr(table, "is_typed_as_number", lambda _: False)
        self._typed: dict[int, Floats] = {at: table.numbers(at) for at in positions if typed(at)}  # type: ignore[attr-defined]
        # Joined, a block of cells takes a fifth of the memory that it does as separate strings.
        self._blocks: dict[int, list[str]] = {at: [] for at in positions if at not in self._typed}
        self._size = max(map(len, self._typed.values()), default=0)
        if self._blocks:
            self._size = 0
            for block in table.columns(list(self._blocks)):
                self._size += len(block[0])
                for parts, cells in zip(self._blocks.values(), block, strict=True):
                    parts.append("\0".join(cells))
        read = f"Read {plural(self._size, 'row')} of {listed(dict.fromkeys(self.names))} from {table.where}."
        self.notes = (read, *table.notes)

    def __len__(self) -> int:
        return self._size

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN for a missing value. Any other text is an error."""
        column = self._positions[name]
        if column in self._typed:
            values, decimal = self._typed[column].copy(), "."
            if np.isinf(values).any():
                raise InputError(
                    f"{self._table.place(int(np.isinf(values).argmax()), column)}: it is infinite."
                )
        else:
            decimal, parts = self._decimal_of(column), [np.zeros(0)]
            for block in self._blocks[column]:
                plain = plain_numbers(block, decimal, self._missing)
                start = sum(map(len, parts))
                parts.append(self._spelled_numbers(block, decimal, column, start) if plain is None else plain)
            values = np.concatenate(parts)
        for code in self._missing:
            values[(values == to_number(code, decimal)) | (values == to_number(code, "."))] = np.nan
        return values

    def text(self, name: str) -> list[str]:
        """A column as typed, less outer spaces. A cell given as `missing` is ''; NA is a name like any other."""
        column = self._positions[name]
        if column in self._typed:
            codes, labels = self.coded(name)
            return np.array([*labels, ""], object)[codes].tolist()
        cells = [cell.strip() for cell in self._cells(column)]
        return ["" if cell in self._missing else cell for cell in cells] if self._missing else cells

    def coded(self, name: str) -> tuple[NDArray[np.intp], list[str]]:
        """A column as codes from 0 in order of first appearance (-1 for a blank), and their texts."""
        column, raw, texts = self._positions[name], Coder(), Coder()
        if column in self._typed:
            values = self.numbers(name)
            codes = raw.encode(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]
        else:
            codes = np.concatenate([raw.encode(block.split("\0")) for block in self._blocks[column]])
        cells = ["" if cell in self._missing else cell for cell in map(cell_text, raw)]
        return (texts.encode(["", *cells])[1:] - 1)[codes], list(texts)[1:]

    def values(self, name: str) -> NDArray[Any]:
        """A column as its cells show: floats, datetime64, or else text with None for a blank."""
        column = self._positions[name]
        first = self._first_known(column)
        if column in self._typed or not first or mostly_numbers(map(_bare, first)):
            return self.numbers(name)
        codes, texts = self.coded(name)
        if not is_date(first[0]):
            return np.array([*texts, None], object)[codes]
        known = [code for code, text in enumerate(texts) if not is_missing(text)]
        dates = np.full(len(texts) + 1, np.datetime64("NaT"), "datetime64[us]")
        place = self._place_of(codes, column)
        dates[known] = to_dates([texts[code] for code in known], lambda at: place(known[at]))
        return dates[codes]

    def groups(self, name: str) -> dict[str, NDArray[np.intp]]:
        """The rows of each value of a column, in order of first appearance. Blank cells are in no group."""
        codes, texts = self.coded(name)
        return dict(zip(texts, positions_by_group(codes + 1, len(texts) + 1)[1:], strict=True))

    def _cells(self, column: int) -> Iterator[str]:
        return (cell for block in self._blocks.get(column, ()) for cell in block.split("\0"))

    def _first_known(self, column: int) -> list[str]:
        cells = (cell.strip() for cell in self._cells(column))
        known = (cell for cell in cells if not is_missing(cell) and cell not in self._missing)
        return [cell for _, cell in zip(range(100), known, strict=False)]

    def _place_of(self, codes: NDArray[Any], column: int, start: int = 0) -> Callable[[int], str]:
        return lambda code: self._table.place(start + int(np.argmax(codes == code)), column)

    def _decimal_of(self, column: int) -> str:
        """The decimal mark: as given, or as the column or else the table shows, or else as is usual."""
        table = self._table
        if self._decimal or not any("." in block or "," in block for block in self._blocks[column]):
            return self._decimal or "."
        if mark := evident_decimal(map(_bare, self._cells(column))) or table.decimal:
            return mark
        cells = [_bare(cell) for cell in self._cells(column)]
        marked = [row for row, cell in enumerate(cells) if is_number(cell) and re.search("[.,]", cell)]
        if not marked or (table.separator == "," and "," in cells[marked[0]]):
            return "."
        # Numbers such as 987 among those such as 1.234 suggest that the mark groups thousands.
        digits = 1 if table.separator == ";" else 3
        grouped = any(cell.isdecimal() and digits <= len(cell) <= 3 for cell in cells)
        if not grouped and "." in cells[marked[0]]:
            return "."
        if not grouped and table.separator == ";":
            return ","
        raise InputError(f"{table.place(marked[0], column)}: {two_readings(cells[marked[0]])}")

    def _spelled_numbers(self, block: str, decimal: str, column: int, start: int) -> Floats:
        coder = Coder()
        codes = coder.encode(block.split("\0"))
        texts = [text.strip() for text in coder]
        values = to_numbers([_bare(text) for text in texts], decimal)
        for code in np.flatnonzero(~np.isfinite(values)):
            text = texts[code]
            if not is_missing(text) and text not in self._missing:
                raise InputError(
                    f"{self._place_of(codes, column, start)(code)}: {text[:60]!r} is not a finite number. "
                    f"If it marks a missing value, give --missing {text[:60]!r}."
                )
            values[code] = np.nan
        return values[codes]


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
        return Columns(open_table(source, sheet, header), names, missing, decimal)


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
