"""mothur's shared file, and its count table in the compressed form. The full form is a table like any."""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence

import numpy as np

from calibayes.checks import listed
from calibayes.data.cells import SparseCells, histograms_of
from calibayes.data.tally import Tally, sample_names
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


def read_compressed(source: Source, lines: Sequence[str]) -> Tally | None:
    """Each row has a sequence, its total, and 'group,count' for the groups, which comments number."""
    if not lines or not lines[0].startswith("#Compressed Format"):
        return None
    comments = "".join(line for line in lines[1:] if line.startswith("#"))
    groups = dict(re.findall(r"(\d+),(\S+)", comments))
    position = {number: at for at, number in enumerate(groups)}
    labels: list[str] = []
    rows, columns, values = array("q"), array("q"), array("q")
    with source.text() as file:
        data = ((at, text.split()) for at, text in enumerate(file, 1) if text.strip() and text[0] != "#")
        next(data, None)  # the header
        for line, (name, *cells) in data:
            pairs = [cell.partition(",") for cell in cells[1:]]
            counts = [int(n) for group, _, n in pairs if group in position and n.isdecimal() and len(n) < 18]
            if len(counts) < len(pairs) or cells[:1] != [str(sum(counts))]:
                raise InputError(
                    f"{source.name}, line {line}: a row of a compressed count table has a name, a total, and "
                    f"pairs of a group's number and a count that add up to it. This one has {listed(cells)}."
                )
            rows.extend(position[group] for group, _, _ in pairs)
            columns.extend([len(labels)] * len(counts))
            values.extend(counts)
            labels.append(name)
    shape = len(groups), len(labels)
    table = SparseCells.from_entries(np.asarray(rows), np.asarray(columns), np.asarray(values), shape)
    samples, notes = sample_names(groups.values(), source.name), ("It is a mothur count table.",)
    return Tally(histograms_of(table), samples, True, notes, table, labels)
