"""Cells of text as dates and times."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.errors import InputError

_DAYS = (
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%m/%Y", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%d%b%Y"),
    *("%b %Y", "%B %Y", "%b-%Y", "%b-%y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?", re.ASCII)


def is_date(cell: str) -> bool:
    """Whether a cell is a date in one of the usual spellings."""
    return bool(_day_formats(cell)) or _iso(cell) is not None


def to_dates(cells: Sequence[str], place: Callable[[int], str]) -> NDArray[Any]:
    """Distinct cells, none of them missing, as datetime64. A time with a zone is given in UTC."""
    if all(map(_ISO.fullmatch, cells)):
        try:
            return np.array(cells, "datetime64[us]")
        except ValueError:
            pass  # the search below names the cell
    readings = {day: _read_all(cells, day) for day in _day_formats(cells[0]) or ["%Y-%m-%d"]}
    whole = [dates for dates in readings.values() if len(dates) == len(cells)]
    if not whole:
        bad = max(map(len, readings.values()))
        raise InputError(f"{place(bad)}: {cells[bad]!r} is not a date written like {cells[0]!r}.")
    if whole[0] != whole[-1]:
        doubt = next(
            at for at, (one, other) in enumerate(zip(whole[0], whole[-1], strict=True)) if one != other
        )
        raise InputError(
            f"{place(doubt)}: {cells[doubt]!r} could be day/month or month/day, and no date in the column "
            "tells which. Write the dates as year-month-day."
        )
    late = next((at for at, date in enumerate(whole[0]) if date.year >= 2050), None)
    if late is not None and str(whole[0][late].year) not in cells[late]:
        raise InputError(f"{place(late)}: {cells[late]!r} does not show its century. Write the year in full.")
    return np.array(whole[0], "datetime64[us]")


def _day_formats(cell: str) -> list[str]:
    if len(cell) > 40 or not re.search(r"\d", cell):
        return []
    return [day for day, time in product(_DAYS, _TIMES) if _parsed(cell, day + time)]


def _read_all(cells: Sequence[str], day: str) -> list[datetime]:
    """The dates up to the first cell that does not fit."""
    dates, times = [], list(_TIMES)
    for cell in cells:
        date = _iso(cell) if day == "%Y-%m-%d" else None
        for _ in times:
            date = date or _parsed(cell, day + times[0])
            if date:
                break
            times.append(times.pop(0))  # whichever fits is tried first on the next cell
        if not date:
            break
        dates.append(date)
    return dates


def _parsed(cell: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(cell, form)
    except ValueError:
        return None


def _iso(cell: str) -> datetime | None:
    try:
        date = datetime.fromisoformat(cell.removesuffix(" UTC"))
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, OverflowError):
        return None
