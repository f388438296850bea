"""Telling plain text from a table, where no option says what the file holds."""

from __future__ import annotations

import re

from calibayes.data.roles import SYMBOL, has_role
from calibayes.errors import InputError
from calibayes.io.layout import SINGLE, SPACES, find_separator
from calibayes.io.numbers import is_number
from calibayes.io.options import AS_TEXT, Reading, ask
from calibayes.io.source import Source


def is_list_of_tokens(source: Source, lines: list[str], reading: Reading) -> bool:
    """Whether the file is one word a line. Other text that is no table could be counted in several ways."""
    lines = [line.strip() for line in lines if line.strip()]
    data = [line for line in lines if not line.startswith("#")] or lines
    if not data or reading.header or 2 * sum(map(is_number, data)) >= len(data):
        return False
    if len(data) > 3 and (data[0][0] == data[2][0] == ">" != data[1][0] or data[0][0] + data[2] == "@+"):
        raise InputError(
            f"{source.name} holds sequences as FASTA or FASTQ, not counts. Give a table of counts, or for "
            "k-mers the output of jellyfish histo or jellyfish dump -c. To count its lines, give --as lines."
        )
    if data[0].startswith("%%MatrixMarket"):
        raise InputError(f"{source.name} is a Matrix Market file. Pass scipy.io.mmread(path) as counts=.")
    separator = find_separator(data)
    if separator == SINGLE and has_role(data[0], SYMBOL) and reading.header is None:
        return False
    are_words = all(len(line.split()) == 1 for line in data)
    if separator == SINGLE and are_words and len(data) > 1 and not _is_csv(source, data):
        return True
    if separator == SINGLE or (separator != SPACES and _is_prose(data, separator)):
        named = {"--column 1": f"each line is an observation, and {data[0][:30]!r} is a header"}
        raise ask(
            f"{source.name} holds text, not a table of counts.",
            AS_TEXT | (named if _is_csv(source, data) else {}),
        )
    return False


def _is_csv(source: Source, lines: list[str]) -> bool:
    """Whether the first line may be a header: the name says CSV, and the line comes only once."""
    return bool(re.search(r"\.[ct]sv(\.\w+)?$", source.name.lower())) and lines[0] not in lines[1:]


def _is_prose(lines: list[str], separator: str) -> bool:
    cells = [cell.strip() for line in lines for cell in line.split(separator)]
    return (
        len({line.count(separator) for line in lines}) > 1
        and 20 * sum(map(is_number, cells)) < len(cells)
        and (sum(cell.count(" ") for cell in cells) > 2 * len(cells))
    )
