"""A Parquet file as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from calibayes.checks import Floats
from calibayes.io.duck import database, fetch, file_literal
from calibayes.io.source import Source
from calibayes.io.table import HEAD_ROWS, Block, Table

_FLOATS = ("FLOAT", "DOUBLE")
_BLOCK_CELLS = 1 << 18


class ParquetTable(Table):
    """Typed columns, given as text like those of any table. A null or a NaN is a blank cell."""

    row_word = "row"
    decimal = "."

    def __init__(self, source: Source) -> None:
        self.source, self.where = source, source.name
        self.scan = f"read_parquet({file_literal(source.path)}, hive_partitioning = false)"
        with database(source) as connection:
            schema = connection.execute(f"DESCRIBE FROM {self.scan}").fetchall()
            self.names = ["" if name == "__index_level_0__" else name for name, *_ in schema]
            self._types = [kind for _, kind, *_ in schema]
            self.start, self.first, self.width, self.has_header = 1, 0, len(schema), True
            rows = connection.execute(f"{self._select(range(self.width))} LIMIT {HEAD_ROWS}").fetchall()
        self.head = [[cell.strip() for cell in row] for row in rows]
        self.notes, self._lines = [], []
        self._wanted: Sequence[int] = range(self.width)

    def text_of(self, column: int) -> str:
        """SQL for a column as text."""
        value = f"#{column + 1}"
        if self._types[column] in _FLOATS:
            value = f"CASE WHEN NOT isnan({value}) THEN {value} + 0 END"  # adding 0 turns -0.0 into 0.0
        return f"coalesce(({value})::VARCHAR, '')"

    def is_typed_as_number(self, column: int) -> bool:
        return self._types[column].startswith((*_FLOATS, "DECIMAL")) or self.is_whole(column)

    def is_whole(self, column: int) -> bool:
        return self._types[column].endswith(("INT", "INTEGER"))

    def numbers(self, column: int) -> Floats:
        """A column of numbers, without the detour through text."""
        with database(self.source) as connection:
            values = fetch(connection, f"SELECT #{column + 1}::DOUBLE AS x FROM {self.scan}", self.where)["x"]
        self._lines = [range(1, len(values) + 1)]
        return np.ma.filled(values, np.nan)

    def columns(self, columns: Sequence[int]) -> Iterator[list[list[str]]]:
        self._wanted = columns
        for cells in self._recorded(len(columns)):
            yield [cells[position :: len(columns)] for position in range(len(columns))]
        self._wanted = range(self.width)

    def blocks(self) -> Iterator[Block]:
        with database(self.source) as connection:
            cursor: Any = connection.execute(self._select(self._wanted))
            line = 1
            while rows := cursor.fetchmany(max(_BLOCK_CELLS // len(self._wanted), 1)):
                yield range(line, line + len(rows)), [cell for row in rows for cell in row]
                line += len(rows)

    def _select(self, columns: Sequence[int]) -> str:
        return f"SELECT {', '.join(map(self.text_of, columns))} FROM {self.scan}"
