"""Text that needs a step before it is a table: mothur's shared file, and lists such as `uniq -c` writes."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from calibayes.checks import listed
from calibayes.data.codes import codes
from calibayes.data.tally import Tally
from calibayes.data.tokens import tally_coded
from calibayes.data.totals import without_totals
from calibayes.errors import InputError
from calibayes.io.layout import SPACES, Row, find_separator, split_rows
from calibayes.io.numbers import is_number
from calibayes.io.options import Reading, ask, option
from calibayes.io.source import Source
from calibayes.io.table import GridTable, Table

_MOTHUR = re.compile(r'"?label"?([\t,; ])\s*"?group"?\1\s*"?num[a-z]+"?\1', re.IGNORECASE)
_COUNT_FIRST = re.compile(r"(?P<pad> *)(?P<count>[0-9]{1,18})(?:[ \t](?P<label>.*))?")
_COUNT_LAST = re.compile(r"\s*+(?P<label>.*\S) +(?P<count>[0-9]{1,18})\s*")
_UNIQ_WIDTHS = (7, 4)  # to which GNU and BSD pad a count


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


def read_spaced_list(source: Source, lines: Sequence[str], reading: Reading) -> Tally | None:
    """A count and a label on each line, where the label may itself hold spaces or separators."""
    if (
        reading.kind not in (None, "counts")
        or reading.samples
        or reading.by
        or reading.column
        or reading.header
    ):
        return None
    lines = [line.rstrip("\n") for line in lines if line.strip()]
    if _is_uniq_c(lines, reading):
        pattern, note = _COUNT_FIRST, "Each line has a count and then a symbol."
    elif _ends_in_counts(source, lines, reading):
        pattern, note = _COUNT_LAST, "Each line has a symbol and then its count."
    else:
        return None
    labels, counts = [], []
    with source.text() as file:
        for number, line in enumerate(file, 1):
            if found := pattern.fullmatch(line.removesuffix("\n")):
                labels.append(found["label"] or None)
                counts.append(int(found["count"]))
            elif line.strip():
                raise InputError(
                    f"{source.name}, line {number}: {line.strip()[:60]!r} is not a label and a count."
                )
    tally = tally_coded(codes(labels), weights=np.array(counts, np.int64))
    tally = tally._replace(notes=(note, *tally.notes))
    return tally if pattern is _COUNT_FIRST else without_totals(tally)


def _is_uniq_c(lines: Sequence[str], reading: Reading) -> bool:
    found = [match for match in map(_COUNT_FIRST.fullmatch, lines) if match]
    if not found or len(found) < len(lines):
        return False
    labels = [match["label"] or "" for match in found]
    numbers = all(all(map(is_number, label.split())) for label in labels)
    for width in _UNIQ_WIDTHS:
        padded = all(match["pad"] + match["count"] == match["count"].rjust(width) for match in found)
        aligned_table = numbers and (not any(labels) or any(" " in label for label in labels))
        if padded and any(match["pad"] for match in found) and not aligned_table:
            return True
    return reading.kind == "counts" and not numbers and "\t" not in "".join(lines)


def _ends_in_counts(source: Source, lines: Sequence[str], reading: Reading) -> bool:
    """Whether lines such as 'red oak 12' have labels of several words."""
    found = [match for match in map(_COUNT_LAST.fullmatch, lines) if match]
    labels = [match["label"].split() for match in found]
    if not found or len(found) < len(lines) or find_separator(lines) != SPACES or '"' in lines[0]:
        return False
    if all(len(words) == 1 for words in labels) or all(is_number(words[-1]) for words in labels):
        return False
    if all(len(words) == 2 for words in labels) and reading.kind is None:
        raise ask(
            f"{source.name} has two words and a count on each line.",
            {"--as counts": "the two words are one label", "--as table": "they are a sample and a species"},
        )
    return True
