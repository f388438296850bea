"""A table that describes samples: QIIME's metadata files, or plain CSV and workbooks."""

from __future__ import annotations

import csv
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from calibayes.data.roles import has_role, key, with_role
from calibayes.data.tally import sample_names
from calibayes.errors import InputError
from calibayes.io.delimited import first_lines
from calibayes.io.layout import Row
from calibayes.io.source import Source, opened
from calibayes.io.table import GridTable
from calibayes.io.tables import open_table

_ID = re.compile(r"id|sampleid|samplename|sample")


def read_metadata(path: Any, *, sheet: str | int | None = None) -> dict[str, dict[str, str]]:
    """For each column, each sample's value as text; a blank cell gives ''.

    The samples are named by the first column, unless another is called sample or sample-id and the first
    is not. Rows that start with # are comments or directives, as in QIIME.
    """
    with opened(path) as source:
        table = _qiime_table(source) or open_table(source, sheet, header=True)
        codes, texts = table.grid()
    rows = [[texts[code] for code in row] for row in codes.tolist() if not texts[row[0]].startswith("#")]
    named = with_role(table.names, _ID)
    # A later column called id may number the subjects, so it names the samples only if the first cannot.
    first_repeats = len({row[0] for row in rows}) < len(rows) or not table.names[0]
    later_ids = [at for at in named if at > 0 and key(table.names[at]) == "id"]
    naming = next(iter([at for at in named if at not in later_ids] or later_ids * first_repeats), 0)
    rows = [row for row in rows if row[naming]]
    samples = sample_names([row[naming] for row in rows], table.where)
    columns = {at: name for at, name in enumerate(table.names) if name and at != naming}
    if not samples or not columns:
        raise InputError(f"{table.where} must have a header, a column of sample names and at least one more.")
    name, times = Counter(columns.values()).most_common(1)[0]
    if times > 1:
        raise InputError(f"{table.where} has {times} columns named {name!r}. Give each its own name.")
    return {name: {row[naming]: row[at] for row in rows} for at, name in columns.items()}


def _qiime_table(source: Source) -> GridTable | None:
    """QIIME's own files, whose rows may leave off their last blank cells; None for any other table."""
    lines = first_lines(source) if source.format == "text" else []
    header = next((line for line in lines if "\t" in line and has_role(line.split("\t")[0], _ID)), None)
    if header is None:
        return None
    width = header.count("\t") + 1
    with source.text() as file, suppress(csv.Error):  # the table reader copes, or names the cause
        reader = csv.reader(file, "excel-tab", strict=True)
        padded = ([*map(str.strip, cells), *[""] * (width - len(cells))] for cells in reader)
        rows = [Row(reader.line_num, cells) for cells in padded]
        return GridTable(source.name, rows, header=True)
    return None
