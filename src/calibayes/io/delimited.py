"""Delimited text as a table."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats
from calibayes.errors import InputError
from calibayes.io import regular
from calibayes.io.layout import SINGLE, SPACES, Row, find_separator, split_rows
from calibayes.io.numbers import MISSING, evident_decimal
from calibayes.io.source import CHUNK, Source, not_text
from calibayes.io.table import HEAD_ROWS, Block, Table, is_sentence, stripped
from calibayes.progress import progress

HEAD_CHARACTERS = 1 << 18

# A last line that is no row, however many separators it holds.
_TRAILER = re.compile(r"(?<=\n)(?:(?:Sources?|Notes?): .*|\(\d+ rows?\)|```|\x1a)\Z")
MAX_LINE = 64 << 20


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
                if (
                    len(text) <= CHUNK
                    and not self.literal
                    and (trailer := _TRAILER.search(text, len(text) - 1000))
                ):
                    self._note_skipped([line + text.count("\n")], "below")
                    text = text[: -len(trailer[0])].rstrip("\n")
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
            self._note_skipped([row.line for row in footer], "below")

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
        tail = [[cell.strip() for cell in cells or [""]] for _, _, cells in split_rows(last, self.separator)]
        if not rows or _TRAILER.search(f"\n{last[-1]}") or (is_sentence(tail[-1][0]) and not tail[-1][-1]):
            return 0
        self.tail = [cells[self.first : self.first + len(self.names)] for cells in tail]
        return rows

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


def _unclosed_quote(place: str) -> InputError:
    return InputError(
        f'{place}: a quote (") is never closed, or a cell has over {csv.field_size_limit():,} characters. '
        "If this is text and not a table, give --as lines, --as words or --as chars."
    )
