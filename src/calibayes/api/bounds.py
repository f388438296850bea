"""The `bounds` option of the calls on a column of numbers."""

from __future__ import annotations

import math
from typing import Any

from calibayes.checks import Floats, check_number
from calibayes.errors import InputError


def check_bounds(bounds: Any, x: Floats) -> tuple[float, float]:
    """Return (lowest, highest), infinite where there is no bound. Sorted `x` must lie between them."""
    try:
        first, second = (None, None) if bounds is None else bounds
    except (TypeError, ValueError):
        raise InputError(f"bounds must be a pair such as (0, 1) or (0, None); got {bounds!r}.") from None
    lowest, highest = (
        open_end if end is None or end == open_end else check_number(end, "Each of bounds")
        for end, open_end in ((first, -math.inf), (second, math.inf))
    )
    if lowest >= highest:
        raise InputError(f"The lower of bounds must be below the upper; got ({lowest:g}, {highest:g}).")
    for value in (x[0], x[-1]):
        if not lowest <= value <= highest:
            raise InputError(
                f"x holds {value}, outside the bounds ({lowest:g}, {highest:g}). Widen them, or leave it out."
            )
    return float(lowest), float(highest)
