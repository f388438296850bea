"""mothur's own files."""

from __future__ import annotations

import re
from collections.abc import Sequence

from calibayes.checks import listed
from calibayes.errors import InputError
from calibayes.io.layout import SPACES, Row, split_rows
from calibayes.io.options import ask, option
from calibayes.io.source import Source
from calibayes.io.table import GridTable, Table

_MOTHUR = re.compile(r'"?label"?([\t,; ])\s*"?group"?\1\s*"?num[a-z]+"?\1', re.IGNORECASE)


def mothur_table(source: Source, lines: Sequence[str], label: str | None) -> Table | None:
    """The rows of one label of a shared file: label, group, number of OTUs, and that many counts."""
    header = next(filter(None, map(_MOTHUR.match, lines[:20])), None)
    old = [line.split() for line in lines if line.strip()]  # before version 1.19 there was no header
    if not header and not (old and all(len(row) > 5 and row[2] == str(len(row) - 3) for row in old)):
        return None
    names: list[str] = []
    labels: dict[str, None] = {}
    rows: list[Row] = []
    with source.text() as file:
        for line, _, cells in split_rows(file, header[1] if header else SPACES):
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells[:1] in (["label"], ["Label"], ["LABEL"]):  # each label may bring its own header
                names = names if rows else cells[3:]
            elif cells and not cells[0].startswith("#") and (names or labels or not header):
                if len(cells) < 3 or cells[2] != str(len(cells) - 3):
                    raise InputError(
                        f"{source.name}, line {line}: a row of a mothur file has a label, a group, the "
                        f"number of OTUs and that many counts. This one starts {listed(cells[:3])} "
                        f"and has {len(cells)} cells."
                    )
                labels[cells[0]] = None
                if cells[0] == (next(iter(labels)) if label is None else label):
                    rows.append(Row(line, [cells[1], *cells[3:]]))
    if not labels:
        raise InputError(f"{source.name} has a header but no rows of data.")
    if not rows or (label is None and len(labels) > 1):
        problem = f"has {len(labels)} labels" if rows else f"has no label {label!r}"
        raise ask(
            f"{source.name} is a mothur file, and {problem}.", {option("label", one): "" for one in labels}
        )
    width = len(rows[0].cells) - 1
    names = [*names, *(f"Otu{number}" for number in range(len(names) + 1, width + 1))][:width]
    table = GridTable(source.name, [Row(0, ["Group", *names]), *rows], header=True)
    table.row_word = "line"
    table.notes.append(f"It is a mothur file; the label is {label or next(iter(labels))}.")
    return table
