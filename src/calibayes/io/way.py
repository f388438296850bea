"""Which way a wide table runs: whether its samples are the rows or the columns."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from calibayes.checks import listed
from calibayes.data.roles import (
    UNITS,
    has_role,
    votes_for_rows,
)
from calibayes.errors import InputError
from calibayes.io.options import PRESENCE, Reading, ask
from calibayes.io.table import Table


def evident_way(
    table: Table,
    naming: int | None,
    described: list[int],
    row_names: list[str] | None,
    column_names: list[str] | None,
    shape: tuple[int, ...],
) -> str | None:
    """'rows' or 'columns', where the names show which are the samples."""
    corner = "" if naming is None else table.names[naming]
    rows, columns = row_names or [], column_names or []
    votes = votes_for_rows(corner, rows, columns, [table.names[at] for at in described])
    if votes:
        return "rows" if votes > 0 else "columns"
    if rows and has_role(rows[0], UNITS):
        return "columns"
    return "columns" if shape[1] == 1 else "rows" if shape[0] == 1 else None


def which_way(
    table: Table, reading: Reading, rows: list[str] | None, columns: list[str] | None, counts: NDArray[Any]
) -> InputError:
    """The error for a table that does not show its way."""
    if reading.kind not in ("incidence", "counts") and counts.max() == 1 and counts.min() == 0:
        return ask(f"{table.where} holds only 0s and 1s: presence and absence, not counts.", PRESENCE)
    if len(counts) == 1 and not table.has_header:
        return ask(
            f"{table.where} has one row of numbers, which could be counts or observations.",
            {"--as counts": "each is how often one symbol was seen", "--as words": "each is one observation"},
        )
    what = member(reading, counts)
    choices = {
        f"--samples {way}s": f"each {way} is a {what}: {listed(names, 3) if names else f'{size:,} of them'}"
        for way, names, size in (("row", rows, len(counts)), ("column", columns, counts.shape[1]))
    }
    if counts.shape[1] == 2 and rows is None and reading.kind is None:
        choices = {
            "--as histogram": "each row has a count, then how many symbols were seen that often",
            "--as counts": "each row has a symbol, then its count",
            **choices,
        }
        return ask(f"{table.where} has two columns of numbers, and does not say what they are.", choices)
    return ask(f"{table.where} does not say whether its samples are the rows or the columns.", choices)


def member(reading: Reading, counts: NDArray[Any]) -> str:
    """What one row or column of the table is."""
    return "sampling unit" if reading.kind == "incidence" and counts.max() < 2 else "sample"
