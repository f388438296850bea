"""The one table reader: cells of text under their names, from delimited text or a sheet."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats, listed, plural
from calibayes.data.codes import Coder
from calibayes.data.roles import TOTAL, key, with_role
from calibayes.errors import InputError
from calibayes.io import regular
from calibayes.io.layout import SINGLE, SPACES, Row, find_layout, find_separator, ragged, split_rows
from calibayes.io.numbers import MISSING, evident_decimal, is_number, mostly_numbers
from calibayes.io.source import CHUNK, Source, not_text
from calibayes.progress import progress

HEAD_ROWS, HEAD_CHARACTERS = 200, 1 << 18
MAX_LINE = 64 << 20
MAX_CELLS = 500_000_000  # of a table that is held in memory
Block = tuple[Sequence[int], list[str]]  # the line of each row, and the rows' cells end to end


class Table:
    """Named columns of text. `head` holds the first rows; all else is read when asked for."""

    separator = ""
    row_word = "line"
    literal = False  # every row of full width is data, even if it looks like a comment

    def __init__(self, where: str, rows: Sequence[Row], header: bool | None) -> None:
        layout = find_layout(rows, where, header)
        self.where, self.start, self.width = where, layout.start, layout.width
        self.has_header = layout.names is not None
        head = [row.cells for row in rows if row.line >= layout.start and len(row.cells) >= self.width]
        names = layout.names or [""] * self.width

        def is_used(column: int) -> bool:
            return bool(names[column]) or any(cells[column] for cells in head)

        # Spreadsheets save empty columns on either side of a table.
        self.first = next(filter(is_used, range(self.width)), 0)
        last = next(filter(is_used, reversed(range(self.width))), 0) + 1
        self.names = (
            names[self.first : last] if self.has_header else list(map(str, range(1, last - self.first + 1)))
        )
        self.head = [cells[self.first : last] for cells in head if not self._is_comment(cells)]
        self.notes: list[str] = []
        if layout.skipped:
            self._note_skipped(layout.skipped, "above the data")
        self._lines: list[Sequence[int]] = []
        self.last_row: list[str] = []  # once the rows have been read

    def blocks(self) -> Iterator[Block]:
        """All rows of data, some thousands at a time, with `width` cells each."""
        raise NotImplementedError

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if the first rows show it."""
        return evident_decimal(chain.from_iterable(self.head))

    def first_cells(self, column: int) -> list[str]:
        """The head of a column."""
        return [cells[column] for cells in self.head]

    def is_numeric(self, column: int) -> bool:
        """Whether the head of a column is mostly numbers."""
        return mostly_numbers(self.first_cells(column))

    def find(self, name: str) -> int:
        """The position of a column, by its name (case and punctuation aside) or by its number from 1."""
        for same in (str, str.casefold, key):
            wanted = same(str(name).strip())
            found = [column for column, own in enumerate(self.names) if same(own) == wanted and wanted]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = " or ".join(str(column + 1) for column in found)
                raise InputError(f"{self.where} has {len(found)} columns named {name!r}. Give {numbers}.")
        if str(name).isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise InputError(f"{self.where} has no column {name!r}. Its columns are {listed(self.names, 30)}.")

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message, once the rows have been read."""
        for lines in self._lines:
            if row < len(lines):
                name = self.names[column]
                shown = repr(name[:60]) if name and self.has_header else column + 1
                return f"{self.where}, {self.row_word} {lines[row]}, column {shown}"
            row -= len(lines)
        raise IndexError(row)

    def columns(self, columns: Sequence[int]) -> Iterator[list[list[str]]]:
        """The cells of some columns, block by block, not yet stripped."""
        for cells in self._recorded(len(columns)):
            yield [cells[self.first + column :: self.width] for column in columns]

    def numbers(self, columns: Sequence[int], decimal: str | None) -> dict[int, Floats]:
        """Those of some columns that can be had as floats without the detour through text."""
        return {}

    def coded(self, columns: Sequence[int]) -> list[tuple[NDArray[np.int32], list[str]]]:
        """Each of some columns as codes, and the stripped texts that they stand for."""
        coders = [Coder() for _ in columns]
        parts = [
            [coder.encode(cells, np.int32) for coder, cells in zip(coders, block, strict=True)]
            for block in self.columns(columns)
        ]
        return [stripped(np.concatenate(part), c) for c, *part in zip(coders, *parts, strict=True)]

    def grid(self) -> tuple[NDArray[np.int32], list[str]]:
        """All cells as a matrix of codes, and the stripped texts that they stand for."""
        coder = Coder()
        parts = [coder.encode(cells, np.int32) for cells in self._recorded(self.width)]
        codes, texts = stripped(np.concatenate(parts), coder)
        return codes.reshape(-1, self.width)[:, self.first : self.first + len(self.names)], texts

    def _recorded(self, kept: int) -> Iterator[list[str]]:
        self._lines, rows = [], 0
        for lines, cells in self.blocks():
            rows += len(lines)
            if rows * kept > MAX_CELLS:
                raise InputError(
                    f"{self.where} has more than the limit of {MAX_CELLS:,} cells. Save it as BIOM, "
                    "or as a long table of sample, species and count."
                )
            if lines:
                self._lines.append(lines)
                self.last_row = cells[-self.width :]
                yield cells
        if not rows:
            raise InputError(f"{self.where} has a header but no rows of data.")

    def _is_comment(self, cells: list[str]) -> bool:
        first = cells[0].strip()
        alone = len(cells) != self.width or not any(cells[1:])
        return first.startswith("#") and self.width > 1 and alone and first != "#N/A"

    def _screen(self, rows: Iterable[tuple[int, list[str]]], footer: list[Row]) -> Block:
        """Drop blank rows and comments, and refuse ragged ones.

        Lone sentences are held in `footer`; only the end of the table shows that they are not data.
        """
        lines: list[int] = []
        kept: list[str] = []
        for line, cells in rows:
            if self.width == 1:
                cells = cells or [""]
            elif len(cells) != self.width or footer or not (self.literal or cells[-1].strip()):
                filled = [cell.strip() for cell in cells if cell.strip()]
                if not filled or self._is_comment(cells):
                    continue
                if (len(filled) == 1 and _is_sentence(filled[0])) or (footer and len(cells) < self.width):
                    footer.append(Row(line, cells))
                    continue
                for row in (*footer, Row(line, cells)):
                    if len(row.cells) < self.width or "".join(row.cells[self.width :]).strip():
                        raise ragged(self.where, row.line, len(row.cells), self.width)
                    lines.append(row.line)
                    kept += row.cells[: self.width]
                footer.clear()
                continue
            lines.append(line)
            kept += cells
        return lines, kept

    def _note_skipped(self, lines: Sequence[int], what: str) -> None:
        span = f"{self.row_word} {lines[0]}" if len(lines) == 1 else f"{plural(len(lines), self.row_word)}"
        note = f"Skipped {span} {what} in {self.where}."
        if note not in self.notes:
            self.notes.append(note)


class GridTable(Table):
    """A table whose rows are all in memory, as a sheet's are."""

    row_word = "row"
    decimal = "."

    def __init__(self, where: str, rows: list[Row], header: bool | None = None) -> None:
        self._rows = [row for row in rows if row.filled]
        super().__init__(where, self._rows[:HEAD_ROWS], header)

    def blocks(self) -> Iterator[Block]:
        footer: list[Row] = []
        yield self._screen((row for row in self._rows if row.line >= self.start), footer)
        if footer:
            self._note_skipped([row.line for row in footer], "below the data")


class TextTable(Table):
    """Delimited text."""

    def __init__(self, source: Source, header: bool | None = None) -> None:
        self.source = source
        lines = first_lines(source)
        hint = re.fullmatch(r'"?sep=(.)"?[,;\t]*\n', lines[0]) if lines else None  # Excel's own
        if hint:
            lines[0] = "\n"
        try:
            self.separator = hint[1] if hint and hint[1] in ",;|\t" else find_separator(lines)
            # A quote in a comment opens no cell.
            lines = [line.replace('"', "") if line.startswith("#") else line for line in lines]
            rows = [
                Row(at, [cell.strip() for cell in cells])
                for at, _, cells in split_rows(lines, self.separator)
            ]
        except csv.Error:
            raise _unclosed_quote(source.name) from None
        super().__init__(source.name, [row for row in rows if row.filled], header)

    def blocks(self) -> Iterator[Block]:
        footer: list[Row] = []
        with (
            self.source.text() as file,
            progress(f"Reading {self.where}", self.source.size, "bytes") as advance,
        ):
            for _ in range(self.start - 1):
                file.readline()
            line = self.start
            while text := _whole_lines(file, self.where):
                advance(len(text))
                text = text.removesuffix("\n") if len(text) > CHUNK else text.rstrip("\n")
                if not text and self.width == 1:
                    break
                end = line + text.count("\n")
                cells = None if footer else self._plain_cells(text, end - line + 1)
                if cells is None:
                    rows, end = self._parsed(text, file, line, end)
                    yield self._screen(rows, footer)
                else:
                    yield range(line, end + 1), cells
                line = end + 1
        if footer:
            self._note_skipped([row.line for row in footer], "below the data")

    def numbers(self, columns: Sequence[int], decimal: str | None) -> dict[int, Floats]:
        # Whole numbers may be names, such as 007, so only columns that show fractions are taken.
        marks = {column: evident_decimal(self.first_cells(column)) for column in columns}
        mark = decimal or self.decimal or "."
        types = {self.first + column: float for column in columns if marks[column] == mark}
        frame = self._parsed_by_pandas(types, mark) if types else None
        if frame is None or np.isinf(frame).any(axis=None):
            return {}
        return {column - self.first: frame[column].to_numpy() for column in types}

    def coded(self, columns: Sequence[int]) -> list[tuple[NDArray[np.int32], list[str]]]:
        frame = self._parsed_by_pandas({self.first + column: object for column in columns})
        if frame is None:
            return super().coded(columns)
        factors = (frame[self.first + column].factorize() for column in columns)
        return [stripped(codes.astype(np.int32), texts.tolist()) for codes, texts in factors]

    @cached_property
    def _plain_rows(self) -> int:
        if self.source.size <= regular.LARGE:
            return 0
        rows, last = regular.plain_rows(self.source.utf8, self.start - 1, self.separator, self.width)
        cells = last.split(self.separator)
        return 0 if with_role(cells, TOTAL) or (_is_sentence(cells[0].strip()) and not cells[-1]) else rows

    def _parsed_by_pandas(self, types: dict[int, Any], decimal: str = ".") -> Any:
        if not self._plain_rows:
            return None
        separator = "\x01" if self.separator == SINGLE else self.separator
        try:
            frame = regular.parse(self.source.utf8, self.start - 1, separator, types, decimal, MISSING)
        except ValueError:
            return None  # reading it line by line will name the place
        self._lines = [range(self.start, self.start + len(frame))]
        return frame if len(frame) == self._plain_rows else None

    def _plain_cells(self, text: str, rows: int) -> list[str] | None:
        """The cells of lines that have no quotes, comments or gaps and are all of full width, quickly."""
        separator = self.separator
        if '"' in text or "#" in text:
            return None
        if separator == SINGLE:
            return text.split("\n")
        if separator == SPACES:
            cells = text.replace("\n", " \0 ").split()
        elif separator * (self.width - 1) + "\n" in text + "\n" or " \n" in text + "\n":
            return None
        else:
            cells = text.replace("\n", f"{separator}\0{separator}").split(separator)
        # A NUL stands for each line end, so all rows are whole if the NULs fall at even steps.
        step = self.width + 1
        if len(cells) != rows * step - 1 or cells[self.width :: step].count("\0") != rows - 1:
            return None
        del cells[self.width :: step]
        return cells

    def _parsed(self, text: str, rest: IO[str], line: int, end: int) -> tuple[Iterable[Any], int]:
        """The rows of `text`, and their last line, which is in `rest` if a quoted cell runs on."""
        lines = [f"{one}\n" for one in text.split("\n")]
        rows = []
        try:
            for first, last, cells in split_rows(chain(lines, iter(rest.readline, "")), self.separator, line):
                if last > first or (cells and cells[-1].endswith("\n")):
                    spilled = max(cells, key=lambda cell: cell.count("\n"))
                    if (cells[-1].endswith("\n") and len(cells) < self.width) or (
                        last > first and spilled.partition("\n")[2].count(self.separator) >= self.width - 1
                    ):
                        raise _unclosed_quote(f"{self.where}, line {first}")
                rows.append((first, cells))
                if last >= end:
                    return rows, last
        except csv.Error:
            raise _unclosed_quote(f"{self.where}, after line {rows[-1][0] if rows else line - 1}") from None
        return rows, end


def first_lines(source: Source) -> list[str]:
    """Enough lines to tell a file's layout, however many comments come first."""
    lines: list[str] = []
    rows = size = 0
    with source.text() as file:
        while ((rows < HEAD_ROWS and size < HEAD_CHARACTERS) or rows < 4) and len(lines) < 100_000:
            line = _checked(file.readline(MAX_LINE), source.name)
            if not line:
                break
            lines.append(line)
            if line.strip(" ,;\t\n") and not line.startswith("#"):
                rows, size = rows + 1, size + len(line)
    return lines


def _whole_lines(file: IO[str], name: str) -> str:
    return _checked(file.read(CHUNK) + file.readline(MAX_LINE), name)


def _checked(text: str, name: str) -> str:
    if "\0" in text:
        raise not_text(name)
    if len(text) >= MAX_LINE:
        raise InputError(f"{name} has a line longer than the limit of {MAX_LINE >> 20} MB for a table.")
    return text


def _is_sentence(cell: str) -> bool:
    return (":" in cell or len(cell.split()) > 3) and not is_number(cell) and not cell[0].isdigit()


def _unclosed_quote(place: str) -> InputError:
    return InputError(
        f'{place}: a quote (") is never closed, or a cell has over {csv.field_size_limit():,} characters. '
        "If this is text and not a table, give --as lines, --as words or --as chars."
    )


def stripped(codes: NDArray[np.int32], cells: Iterable[str]) -> tuple[NDArray[np.int32], list[str]]:
    """Coded cells without their outer spaces, which may make some of them the same."""
    raw = list(cells)
    texts = list(map(str.strip, raw))
    if texts == raw:
        return codes, texts
    merged = Coder()
    return merged.encode(texts, np.int32)[codes], list(merged)
