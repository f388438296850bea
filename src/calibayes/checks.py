"""Checks of the arguments that several calls share."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from calibayes.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"

_DEFAULT_SEED = 20090815


def check_number(
    value: Any, name: str, *, at_least: float = -math.inf, above: float = -math.inf, at_most: float = math.inf
) -> float:
    """Return one finite number in the given range."""
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}.")
    number = float(value)
    for holds, rule, bound in (
        (number >= at_least, "at least", at_least),
        (number > above, "above", above),
        (number <= at_most, "at most", at_most),
    ):
        if not holds:
            raise InputError(f"{name} must be {rule} {bound:g}; got {value}.")
    return number


def check_whole(value: Any, name: str, *, at_least: int = 1, at_most: float = math.inf) -> int:
    """Return one whole number in the given range. A float such as 1e6 will do."""
    if not check_number(value, name, at_least=at_least, at_most=at_most).is_integer():
        raise InputError(f"{name} must be a whole number; got {value}.")
    return int(value)


def check_level(level: Any, name: str = "level") -> float:
    """Return a probability strictly between 0 and 1."""
    if type(level) is float and 0 < level < 1:
        return level
    value = check_number(level, name)
    if not 0 < value < 1:
        hint = f" For {value:g}%, give {value / 100:g}." if 1 < value < 100 else ""
        raise InputError(f"{name} must lie between 0 and 1; got {level}.{hint}")
    return value


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of a fixed set of words."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_rng(rng: Seed) -> np.random.Generator:
    """Return a generator. With no `rng` the seed is fixed, so the same input gives the same answer."""
    try:
        return np.random.default_rng(_DEFAULT_SEED if rng is None else rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a numpy Generator or a seed of 0 or more; got {rng!r}.") from None


def as_numbers(values: Any, name: str, *, ndim: Collection[int] = (1,)) -> Floats:
    """Return floats, with NaN for each missing value. Text and infinities are errors.

    The result may share memory with `values`, so never write to it.
    """
    if isinstance(values, (str, bytes, Mapping)):
        raise InputError(f"{name} must hold numbers; got a {type(values).__name__}.")
    if isinstance(values, Iterator) or (isinstance(values, Iterable) and not isinstance(values, Sized)):
        values = list(values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} have different lengths.") from None
    if array.ndim not in ndim:
        got = f"shape {array.shape}" if array.ndim else repr(values)
        wanted = {0: "a number", 1: "a column of numbers", 2: "rows of numbers"}
        raise InputError(f"{name} must be {' or '.join(wanted[d] for d in ndim)}; got {got}.")
    if array.dtype.kind in "biuf":
        numbers = array.astype(float, copy=False)
    elif array.dtype.kind in "OUS":
        cells = np.asarray(values, dtype=object)
        flat = [_as_float(cell, name, at) for at, cell in enumerate(cells.flat)]
        numbers = np.array(flat, float).reshape(array.shape)
    else:
        raise InputError(f"{name} must hold real numbers; got values of type {array.dtype}.")
    if hasattr(values, "filled") and np.ma.is_masked(values):
        numbers = np.where(values.mask, np.nan, numbers)
    infinite = np.isinf(numbers)
    if infinite.any():
        at = int(infinite.argmax())
        raise InputError(f"{name} holds {numbers.flat[at]} at position {at}. Remove infinite values.")
    return numbers


def _as_float(cell: Any, name: str, position: int) -> float:
    if cell is None or type(cell).__name__ == "NAType":
        return math.nan
    if not isinstance(cell, (str, bytes)):
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"{name} must hold numbers; got {cell!r} at position {position}.")


def as_points(values: Any, name: str, *, at_least: float = -math.inf, at_most: float = math.inf) -> Floats:
    """Return an option that is one number or several, such as orders or depths, keeping its shape."""
    points = as_numbers(values, name, ndim=(0, 1))
    if points.size == 0:
        raise InputError(f"{name} is empty; give at least one value.")
    for end in (points.min(), points.max()):
        check_number(float(end), name, at_least=at_least, at_most=at_most)
    return points


def as_orders(order: Any) -> Floats:
    """Return one Rényi order or several, from 0 to infinity, keeping the shape."""
    if type(order) in (int, float) and order >= 0:
        return np.array(float(order))
    try:
        orders = np.array(order, float)
    except (TypeError, ValueError):
        orders = np.array(np.nan)
    if orders.ndim > 1 or not orders.size or isinstance(order, str) or not (orders >= 0).all():
        raise InputError(
            f"order must be one or more numbers from 0 up, such as 1 or (0.5, 1, 2); got {order!r}."
        )
    return orders


def check_base(base: Any) -> tuple[float, str]:
    """Return the natural logarithm of an entropy's base, and the name of its unit."""
    base = check_number(base, "base", above=1)
    return math.log(base), {math.e: "nats", 2: "bits", 10: "hartleys"}.get(base, f"base-{base:g} digits")


def complete_rows(columns: Mapping[str, Floats], *, at_least: int) -> tuple[list[Floats], tuple[str, ...]]:
    """Leave out the rows where any column is NaN. Returns the columns, and a note if rows went."""
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise InputError(f"The columns must have the same length; {lengths}.")
    kept = list(columns.values())
    missing = np.zeros(len(kept[0]), bool)
    for column in kept:
        gaps = np.isnan(column)
        missing |= gaps if gaps.ndim == 1 else gaps.any(axis=1)
    left_out = int(np.count_nonzero(missing))
    if len(missing) - left_out < at_least:
        after = f", after leaving out {left_out:,} with a missing value" if left_out else ""
        raise InputError(
            f"Too few points in {' and '.join(columns)}: {len(missing) - left_out}{after}. "
            f"At least {at_least} are needed."
        )
    if not left_out:
        return kept, ()
    note = f"Left out {plural(left_out, 'row')} with a missing value."
    return [column[~missing] for column in kept], (note,)


def plural(number: int, noun: str) -> str:
    """A number with its noun, for messages: '1 row', '2,000 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[Any], most: int = 6) -> str:
    """The first few of some names, for messages."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(name)) for name in names[:most]) + more
