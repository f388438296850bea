"""The check of a column of measurements whose distribution is to be fitted."""

from __future__ import annotations

from typing import Any

import numpy as np

from calibayes.checks import Floats, as_numbers, complete_rows
from calibayes.errors import InputError


def sorted_measurements(x: Any, at_least: int) -> tuple[Floats, tuple[str, ...]]:
    """The values of `x` in order, and a note if some were missing."""
    (values,), notes = complete_rows({"x": as_numbers(x, "x")}, at_least=at_least)
    values = np.sort(values)
    if values[0] == values[-1]:
        raise InputError(f"x is constant: every value is {values[0]:g}, so there is no distribution to fit.")
    size = float(max(-values[0], values[-1]))
    if not 1e-250 < size < 1e250:
        raise InputError(
            f"The values of x reach {size:g}, too near the end of floating point. Change their unit."
        )
    middle = values[3 * len(values) // 4] - values[len(values) // 4]
    if 0 < middle < 1e-60 * size:
        raise InputError(
            f"x holds a value of size {size:g}, over 1e60 times the spread of its middle half. "
            "Leave it out if it is a code for a missing value, or take logarithms."
        )
    return values, notes
