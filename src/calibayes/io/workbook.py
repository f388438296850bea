"""A sheet of an Excel or OpenDocument workbook, as a table."""

from __future__ import annotations

from typing import Any

from calibayes.checks import listed
from calibayes.errors import InputError
from calibayes.io.layout import Row
from calibayes.io.numbers import is_number
from calibayes.io.source import Source
from calibayes.io.table import HEAD_ROWS, GridTable

MAX_SHEET_CELLS = 50_000_000


def read_sheet(source: Source, sheet: str | int | None, header: bool | None) -> GridTable:
    """The named sheet, or else the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with source.path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        visible = [
            one.name
            for one in workbook.sheets_metadata
            if one.typ == SheetTypeEnum.WorkSheet and one.visible == SheetVisibleEnum.Visible
        ]
        names = visible if sheet is None else [_named(workbook.sheet_names, str(sheet), source.name)]
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"{source.name} cannot be read as a workbook: {error}.") from None
    if len(sheets) > 1:
        ranks = {name: _likeness_to_table(_rows(one, source.name, HEAD_ROWS)) for name, one in sheets.items()}
        names = [name for name in names if ranks[name] == max(ranks.values())]
    if len(names) != 1:
        raise InputError(
            f"{source.name} has the sheets {listed(workbook.sheet_names, 20)}. Give --sheet NAME."
        )
    where = f"{source.name} (sheet {names[0]!r})"
    return GridTable(where, _rows(sheets[names[0]], where), header)


def cell_text(value: Any) -> str:
    """A typed cell as the text that a CSV file would hold."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)
    return "" if value is None else str(getattr(value, "value", value)).strip()  # an error's value is '#REF!'


def _named(names: list[str], sheet: str, file: str) -> str:
    found = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
    if found:
        return found[0]
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"{file} has no sheet {sheet!r}. Its sheets are {listed(names, 20)}.")


def _rows(sheet: Any, where: str, most: int | None = None) -> list[Row]:
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        raise InputError(f"{where} has more than the limit of {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    rows = sheet.to_python(nrows=most, preserve_errors=True)
    first = sheet.start[0] + 1 if rows else 1
    return [Row(line, list(map(cell_text, cells))) for line, cells in enumerate(rows, first)]


def _likeness_to_table(rows: list[Row]) -> int:
    """0 for an empty sheet, 1 for notes, 2 for a sheet with numbers in several rows or columns."""
    numbers = [sum(map(is_number, row.cells)) for row in rows]
    return 2 if sum(numbers) > 2 else int(any(row.filled for row in rows))
