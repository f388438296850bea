"""Opens the table that a file holds, whatever its format."""

from __future__ import annotations

from calibayes.errors import InputError
from calibayes.io.delimited import TextTable
from calibayes.io.source import Source
from calibayes.io.table import Table
from calibayes.io.workbook import read_sheet


def open_table(source: Source, sheet: str | int | None = None, header: bool | None = None) -> Table:
    """The table in a text file, a workbook or a Parquet file."""
    if source.format == "workbook":
        return read_sheet(source, sheet, header)
    if sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so it has no sheet {sheet!r}.")
    if source.format == "parquet":
        from calibayes.io.parquet import ParquetTable

        return ParquetTable(source)
    return TextTable(source, header)
