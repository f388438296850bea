"""Columns x and y as the curve methods take them: x may be numbers, dates or ordered labels."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibayes.checks import Floats, as_numbers, complete_rows, listed, plural
from calibayes.errors import InputError

_DAY = np.timedelta64(1, "D")
_GRADE = re.compile(r"([A-G])(\1{0,2}|a{0,2})([+\-−]|\d)?")  # AAA, BB+, Baa2, C5
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?")
_NUMBER = re.compile(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*")
FEWEST_POINTS = 5
MOST_TRIALS = 1e15


@dataclass(frozen=True)
class Axis:
    """How the user's x maps to numbers: as it is, as days since `origin`, or as places among `labels`."""

    origin: Any = None
    labels: tuple[Any, ...] | None = None

    def encode(self, values: Any, name: str) -> Floats:
        """The user's values as numbers, with NaN for a missing one."""
        if self.labels is not None:
            return _places(np.asarray(values, object), self.labels, name)
        if self.origin is None:
            return as_numbers(values, name)
        times = _as_times(values, _column(values, name), name)
        if times is None or times.dtype.kind != self.origin.dtype.kind:
            raise InputError(f"{name} must be dates or times, as x was; got {values!r:.60}.")
        return (times - self.origin) / _DAY

    def decode(self, numbers: Any) -> np.ndarray:
        """Numbers as the user's kind of value. A time is rounded to the unit that x came in."""
        numbers = np.asarray(numbers, float)
        if self.labels is not None:
            return np.array(self.labels, object)[np.rint(numbers).astype(int)]
        if self.origin is None:
            return numbers
        tick = np.timedelta64(1, np.datetime_data(self.origin.dtype)[0])  # type: ignore[call-overload]
        return self.origin + np.rint(numbers * (_DAY / tick)).astype(np.int64) * tick


@dataclass(frozen=True)
class Pairs:
    """Complete rows of x and y. With `trials`, y is each row's share of events. Never write to the arrays."""

    x: Floats
    y: Floats
    trials: Floats | None
    errors: Floats | None
    axis: Axis
    x_name: str
    y_name: str
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        """The number of observations."""
        return len(self.x) if self.trials is None else int(self.trials.sum())

    def takes_only(self, low: float, high: float) -> bool:
        """Whether every observation is one of two values."""
        parts = (self.y[:100], self.y)  # the first rows nearly always settle it
        return self.trials is not None or all(((part == low) | (part == high)).all() for part in parts)


def as_pairs(x: Any, y: Any, *, trials: Any = None, errors: Any = None, x_order: Any = None) -> Pairs:
    """Check the columns, and leave out the rows with a missing value."""
    names = [_name(x, "x"), _name(y, "y")]
    x = list(x) if isinstance(x, Iterator) else x
    axis, numbers, notes = _read_axis(x, x_order, is_table=trials is not None)
    columns = {"x": numbers, "y": as_numbers(y, "y")}
    for name, values in (("trials", trials), ("standard_errors", errors)):
        if values is not None:
            column = as_numbers(values, name, ndim=(0, 1))
            columns[name] = column if column.ndim else np.full(len(numbers), column)
    if len(columns) == 4:
        raise InputError("Give trials or standard_errors, not both: the trials fix the standard errors.")
    kept, left_out = complete_rows(columns, at_least=FEWEST_POINTS if trials is None else 1)
    x, y, notes = kept[0], kept[1], notes + left_out
    if errors is not None:
        errors = kept[2]
        if errors.min() <= 0:
            raise InputError(f"standard_errors must be above 0; got {errors.min():g}.")
    if trials is not None:
        _check_events(y, kept[2])
        tried = kept[2] > 0
        x, y, trials = x[tried], y[tried] / kept[2][tried], kept[2][tried]
        if not tried.all():
            notes += (f"Left out {plural(int((~tried).sum()), 'row')} with no trials.",)
        names[1] = f"rate of {names[1]}"
    if np.ptp(finite_range(x, "x")) == 0:
        raise InputError(f"x has the single value {axis.decode(x[:1])[0]}; a curve needs at least two.")
    return Pairs(x, y, trials, errors, axis, names[0], names[1], notes)


def finite_range(values: Floats, name: str) -> tuple[float, float]:
    """The least and the greatest value, which must differ by a finite number."""
    low, high = float(values.min()), float(values.max())
    if high - low == np.inf:
        raise InputError(f"{name} runs from {low:g} to {high:g}, which is too wide to work with. Rescale it.")
    return low, high


def _name(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def _check_events(events: Floats, trials: Floats) -> None:
    for name, column, hint in (("trials", trials, ""), ("y", events, " Give the events, not their rate.")):
        wrong = (column < 0) | (column != np.rint(column))
        if wrong.any():
            raise InputError(
                f"With trials, {name} must be whole numbers from 0; got {column[wrong][0]:g}.{hint}"
            )
    if (events > trials).any():
        at = np.argmax(events > trials)
        raise InputError(f"y has {events[at]:g} events in a row with {trials[at]:g} trials.")
    if trials.max() > MOST_TRIALS:
        raise InputError(f"trials must be at most {MOST_TRIALS:g}; got {trials.max():g}.")
    if trials.sum() < FEWEST_POINTS:
        raise InputError(f"Too few trials: {trials.sum():g} in all. At least {FEWEST_POINTS} are needed.")


def _column(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} have different lengths.") from None
    if array.ndim != 1:
        got = f"shape {array.shape}" if array.ndim else f"{values!r:.60}"
        raise InputError(f"{name} must be a column of values; got {got}.")
    return array


def _read_axis(x: Any, order: Any, is_table: bool) -> tuple[Axis, Floats, tuple[str, ...]]:
    dtype = getattr(x, "dtype", None)
    if order is None and getattr(dtype, "ordered", False):  # pandas' ordered categories
        codes = np.asarray(getattr(x, "cat", x).codes)
        return Axis(labels=tuple(x.dtype.categories.tolist())), np.where(codes < 0, np.nan, codes), ()
    if order is None and type(dtype).__name__ == "Enum":  # and polars'
        order = x.dtype.categories
    if getattr(dtype, "tz", None):  # in UTC, without making an object of each
        x = np.asarray(x, f"M8[{x.dtype.unit}]")
    array, notes = _column(x, "x"), ()
    if order is None:
        times = _as_times(x, array, "x")
        if times is not None:
            known = times[~np.isnat(times)]
            axis = Axis(origin=known.min() if len(known) else np.datetime64(0, "D"))
            return axis, axis.encode(times, "x") if len(known) else np.full(len(times), np.nan), ()
        if not isinstance(_first_present(array), str):
            return Axis(), as_numbers(x, "x"), ()
        array = np.asarray(x, object)
        order = _evident_order(array, is_table)
        notes = (f"x is taken in the order {listed(order, 12)}.",)  # type: ignore[assignment]
    labels = tuple(_column(order, "x_order").tolist())
    if len(set(labels)) < len(labels):
        raise InputError(f"x_order must name each label once; got {listed(labels, 12)}.")
    axis = Axis(labels=labels)
    return axis, axis.encode(array, "x"), notes


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


def _first_present(array: np.ndarray) -> Any:
    if array.dtype.kind not in "OU":
        return None
    return next((value for value in array if not _is_missing(value)), None)


def _as_times(values: Any, array: np.ndarray, name: str) -> np.ndarray | None:
    """Dates or durations as numpy's, in days or a finer unit; None for anything else."""
    if array.dtype.kind not in "Mm":
        first = _first_present(array)
        is_period = type(first).__name__ == "Period"
        is_text = isinstance(first, str) and _ISO_DATE.fullmatch(first)
        if not (
            is_period or is_text or isinstance(first, (datetime.date, datetime.timedelta, np.datetime64))
        ):
            return None
        import pandas

        try:
            if is_period:
                array = pandas.PeriodIndex(array).to_timestamp().to_numpy()
            elif isinstance(first, datetime.timedelta):
                array = pandas.to_timedelta(array).to_numpy()
            else:
                array = pandas.to_datetime(array, utc=True, format="ISO8601").tz_localize(None).to_numpy()
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name} holds a value that is not a date: {str(error).splitlines()[0]}"
            ) from None
    if array.dtype.kind == "m":
        return array.astype("m8[s]") if np.datetime_data(array.dtype)[0] in "YMWDhm" else array
    days = array.astype("M8[D]")
    return days if ((days == array) | np.isnat(array)).all() else array


def _evident_order(labels: np.ndarray, is_table: bool) -> list[Any]:
    """The order of credit grades, or that of the rows of a table with one row to a label."""
    distinct = [label for label in dict.fromkeys(labels.tolist()) if not _is_missing(label)]
    grades = [_GRADE.fullmatch(str(label)) for label in distinct]
    if all(grades):
        notch = {"+": "0", None: "1", "-": "2", "−": "2"}
        keys = [(grade[1], -len(grade[2]), notch.get(grade[3], grade[3])) for grade in grades if grade]
        return [label for _, label in sorted(zip(keys, distinct, strict=True))]
    words = [label for label in distinct if not _NUMBER.fullmatch(str(label))]
    if 2 * len(words) <= len(distinct):
        raise InputError(f"x must hold numbers, not text; got {(words or distinct)[0]!r}.")
    if is_table and len(distinct) == len(labels):
        return distinct
    raise InputError(
        f"x holds text ({listed(distinct)}), and must be numbers, dates or ordered labels. "
        "For labels, list them from first to last in x_order (--x-order on the command line)."
    )


def _places(values: np.ndarray, labels: tuple[Any, ...], name: str) -> Floats:
    place = {label: float(index) for index, label in enumerate(labels)}
    cells = values.tolist()
    for label in set(cells) - place.keys():
        if not _is_missing(label):
            raise InputError(f"{name} holds {label!r}, which is not among its labels: {listed(labels, 12)}.")
    return np.array([place.get(label, np.nan) for label in cells])
