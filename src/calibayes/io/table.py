"""The one table reader: cells of text under their names, from delimited text or a sheet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats, listed, plural
from calibayes.data.codes import Coder
from calibayes.data.roles import key
from calibayes.errors import InputError
from calibayes.io.layout import Row, find_layout, ragged
from calibayes.io.numbers import evident_decimal, is_missing, is_number, mostly_numbers

HEAD_ROWS, TAIL_ROWS = 200, 12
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
            self._note_skipped(layout.skipped, "above")
        self._lines: list[Sequence[int]] = []
        self.tail: list[list[str]] = []  # the last rows, once all have been read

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

    def is_empty(self, column: int) -> bool:
        """Whether the head of a column is all blanks and codes such as NA."""
        return all(is_missing(cells[column]) for cells in self.head)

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
        hint = "" if self.has_header else " If its first row names them, give --header."
        raise InputError(
            f"{self.where} has no column {name!r}. Its columns are {listed(self.names, 30)}.{hint}"
        )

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
        self._lines, self.tail, rows = [], [], 0
        for lines, cells in self.blocks():
            rows += len(lines)
            if rows * kept > MAX_CELLS:
                raise InputError(
                    f"{self.where} has more than the limit of {MAX_CELLS:,} cells. Save it as BIOM, "
                    "or as a long table of sample, species and count."
                )
            if lines:
                self._lines.append(lines)
                last = cells[-TAIL_ROWS * self.width :]
                ends = range(self.first, len(last), self.width)
                self.tail = [*self.tail, *(last[at : at + len(self.names)] for at in ends)][-TAIL_ROWS:]
                yield cells
        if not rows:
            raise InputError(f"{self.where} has a header but no rows of data.")

    def _is_comment(self, cells: list[str]) -> bool:
        first = cells[0].strip()
        alone = len(cells) != self.width or not any(cells[1:])
        if self.width == 1:
            return first.startswith("# ") and not self.literal
        return first.startswith("#") and alone and first != "#N/A"

    def _screen(self, rows: Iterable[tuple[int, list[str]]], footer: list[Row]) -> Block:
        """Drop blank rows and comments, and refuse ragged ones.

        Lone sentences are held in `footer`; only the end of the table shows that they are not data.
        """
        lines: list[int] = []
        kept: list[str] = []
        for line, cells in rows:
            if self.width == 1:
                cells = cells or [""]
                if self._is_comment(cells):
                    continue
            elif len(cells) != self.width or footer or not (self.literal or cells[-1].strip()):
                filled = [cell.strip() for cell in cells if cell.strip()]
                if not filled or self._is_comment(cells):
                    continue
                if (len(filled) == 1 and is_sentence(filled[0])) or (footer and len(cells) < self.width):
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

    def _note_skipped(self, lines: Sequence[int], side: str) -> None:
        span = f"{self.row_word} {lines[0]}" if len(lines) == 1 else plural(len(lines), self.row_word)
        note = f"Skipped {span} {side} the data in {self.where}."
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
            self._note_skipped([row.line for row in footer], "below")


def is_sentence(cell: str) -> bool:
    """Whether a cell that is alone in its row reads as a footnote."""
    return (":" in cell or len(cell.split()) > 3) and not is_number(cell) and not cell[0].isdigit()


def stripped(codes: NDArray[np.int32], cells: Iterable[str]) -> tuple[NDArray[np.int32], list[str]]:
    """Coded cells without their outer spaces, which may make some of them the same."""
    raw = list(cells)
    texts = list(map(str.strip, raw))
    if texts == raw:
        return codes, texts
    merged = Coder()
    return merged.encode(texts, np.int32)[codes], list(merged)
