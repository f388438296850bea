"""Cells of text as numbers, however the locale writes them."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from calibayes.checks import Floats

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>", "#n/a", "nd", "n.d.", "missing", "\\n"}
    | {".", "..", "...", "-", "--", "---", "–", "—", "?", "*", "**", "***", "****", "*****", "nat"}
)
_BATCH = 1000
_SPACES = " \u00a0\u202f\u2009'’"


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{re.escape(thousands)}{_SPACES}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"  # the second as in India
    plain = rf"(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+−]?\d+)?"
    return re.compile(rf"[-+−]?(?:{plain}|(?:{grouped})(?:{point}\d*)?)")


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_PLAIN = {
    decimal: str.maketrans({decimal: ".", "−": "-"} | dict.fromkeys(thousands + _SPACES))
    for decimal, thousands in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Whether a cell is a number or a percentage, under either decimal mark."""
    if cell.isdecimal():
        return True
    cell = cell.removesuffix("%").rstrip()
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is blank or one of the usual codes for a missing number."""
    return cell.casefold() in MISSING


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether at least half of the cells that are not missing are numbers, and some are."""
    kinds = [is_number(cell) for cell in cells if not is_missing(cell)]
    return any(kinds) and 2 * sum(kinds) >= len(kinds)


def evident_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first number that only one mark explains. '1,234' is not such a number."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell.strip())]
            if len(marks) == 1:
                return marks[0]
    return None


def two_readings(cell: str) -> str:
    """The message for a number such as 1.234 in a file that does not show its decimal mark."""
    mark, other = (".", ",") if "." in cell else (",", ".")
    return (
        f"{cell!r} could be {to_number(cell, mark):g} or {to_number(cell, other):g}. "
        f"Give the decimal mark: --decimal '{mark}' for the first, --decimal '{other}' for the second."
    )


def to_number(cell: str, decimal: str) -> float:
    """A cell's value, or NaN if it is not a number."""
    return float(cell.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(cell) else math.nan


def to_numbers(cells: Sequence[str], decimal: str) -> Floats:
    """Each cell's value, or NaN where it is not a number."""
    if decimal == "." and len(cells) > _BATCH:
        return np.concatenate([_at_once(cells[at : at + _BATCH]) for at in range(0, len(cells), _BATCH)])
    return np.array([to_number(cell, decimal) for cell in cells], float)


def _at_once(cells: Sequence[str]) -> Floats:
    """Plain numbers need no pattern, but float() alone would read 1_2 as 12."""
    with contextlib.suppress(ValueError):
        if "_" not in "".join(cells):
            return np.fromiter(map(float, cells), float, len(cells))
    return to_numbers(cells, ".")
