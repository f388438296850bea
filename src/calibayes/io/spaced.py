"""Lists such as `uniq -c` writes, whose labels may hold spaces or separators."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from calibayes.data.codes import codes
from calibayes.data.tally import Tally
from calibayes.data.tokens import tally_coded
from calibayes.data.totals import without_totals
from calibayes.errors import InputError
from calibayes.io.delimited import TextTable
from calibayes.io.histogram import read_histogram
from calibayes.io.layout import SPACES, find_separator
from calibayes.io.numbers import is_number
from calibayes.io.options import Reading, ask
from calibayes.io.source import Source

_COUNT_FIRST = re.compile(r"(?P<pad> *)(?P<count>[0-9]{1,18})(?:[ \t](?P<label>.*))?")
_COUNT_LAST = re.compile(r"\s*+(?P<label>.*\S) +(?P<count>[0-9]{1,18})\s*")
_UNIQ_WIDTHS = (7, 4)  # to which GNU and BSD pad a count


def read_spaced_list(source: Source, lines: Sequence[str], reading: Reading) -> Tally | None:
    """A count and a label on each line, where the label may itself hold spaces or separators."""
    if reading.kind not in (None, "counts", "histogram") or reading.samples or reading.header:
        return None
    lines = [line.rstrip("\n") for line in lines if line.strip()]
    is_uniq_c = _is_uniq_c(lines, reading)
    if reading.kind == "histogram":
        return _counted_twice(source, reading) if is_uniq_c else None
    if is_uniq_c:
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


def _counted_twice(source: Source, reading: Reading) -> Tally:
    """The output of `uniq -c` on counts, which has the number of symbols first."""
    table = TextTable(source, header=False)
    if len(table.names) == 2:
        table.names, table.has_header = ["symbols", "count"], True
    return read_histogram(table, reading).noting("The number of symbols comes first, as from uniq -c.")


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
