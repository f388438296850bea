"""The reports of Kraken, KrakenUniq and Bracken, which have a row for every clade of every rank."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from calibayes.checks import plural
from calibayes.data.arrays import tally_vector
from calibayes.data.tally import Tally
from calibayes.errors import InputError
from calibayes.io.options import ask, option
from calibayes.io.source import Source

# A percentage, the reads of the clade and of the taxon itself, perhaps figures on k-mers, then the rank
# and the taxon's number (KrakenUniq: the number and the rank), and the indented name.
_CLADE = re.compile(
    r" *[\d.eE+-]+\t(?P<clade>\d{1,18})\t(?P<own>\d{1,18})\t"
    r"(?:(?:\d+\t\d+\t)?(?P<code>[URDKPCOFGS-]\d*)\t\d+|(?:\S+\t){3}\d+\t(?P<word>[a-z ]+))\t(?P<name>.*)\n?"
)


def read_report(source: Source, lines: Sequence[str], rank: str | None) -> Tally | None:
    """The reads of each clade of one rank, by default of each species; None for any other file."""
    first = [_CLADE.fullmatch(line) for line in lines if _is_data(line)]
    if not any(row and row["name"].strip() in ("root", "unclassified") for row in first[:2]):
        return None
    wanted = (rank,) if rank else ("S", "species")
    ranks: dict[str, None] = {}
    names, counts, total = [], [], 0
    with source.text() as file:
        for number, line in enumerate(file, 1):
            if row := _CLADE.fullmatch(line):
                ranks[own := row["code"] or row["word"]] = None
                total += int(row["own"])
                if own in wanted:
                    names.append(row["name"].strip())
                    counts.append(int(row["clade"]))
            elif _is_data(line):
                raise InputError(f"{source.name}, line {number}: {line[:60]!r} is no row of a Kraken report.")
    if not names:
        choices = {option("label", one): "" for one in ranks}
        raise ask(f"{source.name} is a Kraken report, and has no rank {wanted[0]!r}.", choices)
    notes = [f"It is a Kraken report; each clade of rank {wanted[0]!r} is a symbol (--label for another)."]
    if total > sum(counts):
        notes.append(f"Left out {plural(total - sum(counts), 'read')} not classified to that rank.")
    return tally_vector(np.array(counts, np.int64), names)._replace(ordered=False).noting(*notes)


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", "%"))
