"""Large delimited files whose rows are all plain, which pandas parses several times faster than Python.

Anything irregular is left to the table reader itself, so both give the same cells.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from calibayes.io.source import CHUNK
from calibayes.io.table import TAIL_ROWS
from calibayes.progress import waiting

LARGE = 8 << 20  # bytes, from which pandas makes up for the time it takes to import


def plain_rows(path: Path, skip: int, separator: str, width: int) -> tuple[int, list[str]]:
    """The number of rows after `skip` lines, and the last few; 0 unless all are full and plain."""
    mark = separator.encode()  # there is none in a row of one cell
    row = mark * (width - 1) + b"\n"
    others = bytes(set(range(256)) - set(mark + b'\n\r"#\0\1' + (b"\t" if separator == " " else b"")))
    gaps = [b"\n" + row, b"  ", b"\n ", b" \n"][: 4 if separator == " " else 1]
    rows, last = 0, b""
    with path.open("rb") as file:
        if any(b"\r" in file.readline().rstrip(b"\r\n") for _ in range(skip)):
            return 0, []
        while chunk := file.read(CHUNK) + file.readline():
            chunk = chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk
            chunk = chunk if file.peek(1) else chunk.rstrip(b"\n") + b"\n"
            # With the text taken out, a quoted cell is two quotes and a plain row is its separators.
            skeleton = chunk.translate(None, others).replace(b'""', b"")
            lines = len(skeleton) // len(row)
            if skeleton != row * lines or any(gap in b"\n" + chunk for gap in gaps):
                return 0, []
            rows, last = rows + lines, chunk
    return rows, [line.decode() for line in last[:-1].rsplit(b"\n", TAIL_ROWS)[-TAIL_ROWS:]]


def parse(
    path: Path, skip: int, separator: str, types: Mapping[int, Any], decimal: str, missing: Iterable[str]
) -> Any:
    """Some columns as a pandas frame, each as float or as text (object). A bad number is a ValueError."""
    import pandas

    codes = [spelling for code in missing for spelling in (code, code.upper())]
    with path.open("rb") as file, waiting(f"Reading {path.name}"):
        for _ in range(skip):
            file.readline()
        return pandas.read_csv(
            file,
            sep=separator,
            header=None,
            usecols=list(types),
            dtype=dict(types),
            decimal=decimal,
            keep_default_na=False,
            na_values={column: [*codes, "NaN"] for column, kind in types.items() if kind is float},
            skipinitialspace=separator != " ",
            skip_blank_lines=False,
        )
