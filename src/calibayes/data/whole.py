"""The one check that numbers are counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.errors import InputError

MAX_TOTAL = 10**18  # observations in a sample; sums stay exact in 64 bits
ROUNDING = 1e-6  # a count this close to a whole number is that number

NEEDS_OBSERVATIONS = (
    "An interval needs the number of observations, so percentages, proportions and normalised "
    "abundances cannot be used, and are never rounded. Give the raw counts."
)


def not_a_count(place: str, value: float) -> InputError:
    """The error for a number that is missing, negative, fractional or too large."""
    if np.isnan(value):
        return InputError(f"{place}: the count is missing. Give 0 if none were seen, or leave it out.")
    if value < 0:
        return InputError(f"{place}: {value:.15g} is negative, and a count cannot be.")
    if value > MAX_TOTAL:
        return InputError(f"{place}: {value:.6g} is past the limit of {MAX_TOTAL:.0e} observations a sample.")
    return InputError(f"{place}: {value:.15g} is not a whole number. {NEEDS_OBSERVATIONS}")


def are_counts(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which numbers are whole to within rounding, not negative and within the limit."""
    if values.dtype.kind != "f":
        return (values >= 0) & (values <= MAX_TOTAL)
    values = values.astype(float, copy=False)
    with np.errstate(invalid="ignore"):
        slack = ROUNDING + 1e-15 * values
        return (np.abs(values - np.rint(values)) <= slack) & (values > -0.5) & (values <= MAX_TOTAL)


def whole(values: NDArray[Any], place: Callable[[int], str]) -> NDArray[np.int64]:
    """A vector of numbers as counts. `place` names the position of one that is not a count."""
    if values.size == 0:
        return values.astype(np.int64)
    if values.min() >= 0 and values.max().item() <= MAX_TOTAL:
        counts = values.astype(np.int64, copy=False)
        if values.dtype.kind != "f" or (counts == values).all():
            return counts
    good = are_counts(values)
    if not good.all():
        first = int(good.argmin())
        raise not_a_count(place(first), float(values[first]))
    return np.rint(values).astype(np.int64)


def numeric(data: Any, argument: str) -> NDArray[Any]:
    """`data` as an array of integers or floats, without a copy where it already is one."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        values = np.asarray(data)
    except ValueError:
        raise InputError(
            f"{argument} has rows of different lengths. Pad them with zeros, "
            "or give a mapping from each sample's name to its counts."
        ) from None
    if values.dtype.kind in "iuf":
        return values
    if values.dtype.kind == "b":
        raise InputError(
            f"{argument} holds True and False, not counts. Use tokens= for observations, "
            "or Counts.from_incidence for presence and absence."
        )
    for value in values.flat:
        if value is not None and (isinstance(value, str | bytes | complex) or not _is_number(value)):
            shown = value.item() if isinstance(value, np.generic) else value
            raise InputError(
                f"{argument} holds {shown!r:.60}, which is not a count. "
                "For the observations themselves, use tokens=; for (symbol, count) pairs, dict(pairs)."
            )
    return values.astype(float)


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
