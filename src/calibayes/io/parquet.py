"""A Parquet file as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats
from calibayes.io.duck import database, fetch, file_literal
from calibayes.io.source import Source
from calibayes.io.table import HEAD_ROWS, Block, Table, stripped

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
        self.notes, self._lines, self.tail = [], [], []

    def text_of(self, column: int) -> str:
        """SQL for a column as text."""
        value = f"#{column + 1}"
        if self._types[column] in _FLOATS:
            value = f"CASE WHEN NOT isnan({value}) THEN {value} + 0 END"  # adding 0 turns -0.0 into 0.0
        return f"coalesce(({value})::VARCHAR, '')"

    def is_whole(self, column: int) -> bool:
        return self._types[column].endswith(("INT", "INTEGER"))

    def numbers(self, columns: Sequence[int], decimal: str | None) -> dict[int, Floats]:
        typed = [at for at in columns if self._types[at].startswith((*_FLOATS, "DECIMAL"))]
        if not typed or not self.head:
            return {}
        query = f"SELECT {', '.join(f'#{at + 1}::DOUBLE AS c{at}' for at in typed)} FROM {self.scan}"
        with database(self.source) as connection:
            found = fetch(connection, query, f"Reading {self.where}")
        values = {at: np.ma.filled(found[f"c{at}"], np.nan) for at in typed}
        return {at: column for at, column in values.items() if not np.isinf(column).any()}

    def coded(self, columns: Sequence[int]) -> list[tuple[NDArray[np.int32], list[str]]]:
        if not self.head:
            return super().coded(columns)  # which says that there are no rows
        found = []
        with database(self.source) as connection:
            for column in columns:
                value = f"#{column + 1}" if self.is_whole(column) else self.text_of(column)
                cells = fetch(connection, f"SELECT {value} AS x FROM {self.scan}", f"Reading {self.where}")[
                    "x"
                ]
                found.append(stripped(*_as_text(cells)))
        self._lines = [range(1, len(cells) + 1)]
        return found

    def blocks(self) -> Iterator[Block]:
        with database(self.source) as connection:
            cursor: Any = connection.execute(self._select(range(self.width)))
            line = 1
            while rows := cursor.fetchmany(max(_BLOCK_CELLS // self.width, 1)):
                yield range(line, line + len(rows)), [cell for row in rows for cell in row]
                line += len(rows)

    def _select(self, columns: Sequence[int]) -> str:
        return f"SELECT {', '.join(map(self.text_of, columns))} FROM {self.scan}"


def _as_text(cells: NDArray[Any]) -> tuple[NDArray[np.int32], list[str]]:
    """Whole numbers or text, perhaps masked, as codes in order of first appearance and their texts."""
    import pandas

    known = ~np.ma.getmaskarray(cells)
    codes = np.zeros(len(cells), np.int32)
    codes[known], found = pandas.factorize(np.ma.getdata(cells)[known])
    codes[~known] = len(found)
    return codes, [*map(str, found.tolist()), *([] if known.all() else [""])]
