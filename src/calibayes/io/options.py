"""The options that say how to read a file of counts, and the message that asks for one."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from calibayes.checks import listed
from calibayes.errors import InputError

TOKEN_KINDS = ("lines", "words", "chars", "bytes")
KINDS = ("table", "counts", "histogram", "incidence", *TOKEN_KINDS)
AS_TEXT = {
    "--as words": "count its words",
    "--as lines": "each line is one observation",
    "--as chars": "count its characters",
}
PRESENCE = {
    "--as incidence": "it records which species were found in which sampling unit",
    "--as counts": "they are counts, and every species really was seen only once in a sample",
}


@dataclass(frozen=True)
class Reading:
    """The arguments of `read_counts`, which describes them."""

    kind: str | None = None
    samples: str | None = None
    column: str | None = None
    count: str | None = None
    by: str | None = None
    clusters: str | None = None
    block: int = 1
    label: str | None = None
    sheet: str | int | None = None
    ignore: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    header: bool | None = None
    fold: bool = False
    pool: bool = False
    contingency: bool = False  # so not incidence data or percentages, however it looks


def option(name: str, value: str) -> str:
    """An option as it would be typed."""
    return f"--{name} {shlex.quote(value)}"


def ask(why: str, choices: Mapping[str, str]) -> InputError:
    """The error for a file that could be read in several ways: each way's option, and its meaning."""
    width = max(map(len, choices))
    ways = (f"\n  {typed:<{width}}  {meaning}".rstrip() for typed, meaning in choices.items())
    return InputError(f"{why} Give one of:{''.join(ways)}")


def ask_about_header(where: str, first_row: Sequence[str]) -> InputError:
    """The error for a first row that could be names or data."""
    why = f"{where}: the first row ({listed(first_row, 4)}) could be names or data."
    return ask(why, {"--header": "it names the columns", "--no-header": "it is data"})
