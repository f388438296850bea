"""Marks by which `compare` can tell that two estimates came from the same data."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.counts import Counts

_EXAMINED = 512
_TELLING = 30


class Same:
    """Equal only to a mark of the very same object, holding the same values."""

    def __init__(self, given: Any, content: Hashable) -> None:
        self.given, self.content = given, content

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and self.given is other.given and self.content == other.content

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()  # a pickled result does not carry the data along


def of_counts(given: Any, data: Counts) -> tuple[Any, ...]:
    """Equal counts may well come from two samples, but the same object or the same long sequence does not."""
    histograms = data.histograms
    marks: tuple[Any, ...] = (
        Same(
            given,
            (histograms.total.tobytes(), histograms.distinct.tobytes(), histograms.count[-64:].tobytes()),
        ),
    )
    tokens = data.stretch(0, slice(_EXAMINED)) if data.from_observations and not data.is_table else None
    return marks if tokens is None else marks + of_sequence(tokens, data.total)


def of_sequence(values: NDArray[Any], total: int) -> tuple[Any, ...]:
    """The pattern of repeats in the first values, if it is too rich to come up twice by chance."""
    _, first, place = np.unique(values[:_EXAMINED], return_index=True, return_inverse=True)
    pattern = first[place]
    returns = (pattern[1:] != pattern[:-1]) & (pattern[1:] < np.arange(1, len(pattern)))
    return ((total, hash(pattern.tobytes())),) if np.count_nonzero(returns) >= _TELLING else ()


def of_numbers(values: NDArray[Any]) -> tuple[Any, ...]:
    """The first values themselves, if they vary too much to come up twice by chance."""
    first = values[:_EXAMINED]
    varied = np.count_nonzero(first[1:] != first[:-1]) >= _TELLING or len(np.unique(first)) >= 10
    return ((len(values), hash(first.tobytes())),) if varied else ()
