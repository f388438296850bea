"""Truncation, and the checks of the vectors that the rest of the theory takes.

A truncated vector has k + 1 cells. Cell 0 comes first and holds everything past the first k symbols.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from calibayes.checks import Floats, as_numbers, check_number, check_whole
from calibayes.data.counts import Counts
from calibayes.errors import InputError

MOST_CELLS = 10**8


def truncate(values: Any, k: int) -> Floats:
    """Keep the first `k` counts or probabilities, and lump the rest in a new cell 0.

    Probabilities may be only the start of an endless sequence: cell 0 gets all that they leave of 1.

    Examples
    --------
    >>> truncate([50, 25, 12, 8, 5], 2)
    array([25., 50., 25.])
    >>> truncate([0.5, 0.25, 0.125], 2)
    array([0.25, 0.5 , 0.25])
    """
    sequence, beyond = _sequence(values)
    k = check_whole(k, "k", at_most=MOST_CELLS)
    cells = np.zeros(k + 1)
    cells[1 : len(sequence) + 1] = sequence[:k]
    cells[0] = sequence[k:].sum() + beyond
    return cells


def cube_rule(values: Any, n: float | None = None) -> int:
    """The largest k with k³ ≤ n·min θ, the minimum running over the k + 1 cells; 0 if there is none.

    `values` are probabilities, with `n`, or counts, which stand for n·θ.

    Examples
    --------
    >>> cube_rule([0.5**i for i in range(1, 40)], n=1e6)
    9
    """
    sequence, beyond = _sequence(values)
    total = sequence.sum() + beyond
    if n is None and (sequence % 1).any():
        raise InputError("Give n, the sample size, with probabilities.")
    scale = 1.0 if n is None else check_number(n, "n", above=0) / total
    rests = np.append(np.cumsum(sequence[:0:-1])[::-1], 0) + beyond
    least = np.minimum(np.minimum.accumulate(sequence), rests)
    return int(np.count_nonzero(np.arange(1.0, len(sequence) + 1) ** 3 <= scale * least))


def _sequence(values: Any) -> tuple[Floats, float]:
    """Counts or probabilities, and the mass past their end."""
    if not isinstance(values, Counts):
        sequence = as_numbers(values, "values")
        if (sequence % 1 > 0).any():
            return _shares(sequence, "values"), max(1 - sequence.sum(), 0.0)
    return as_counts(values), 0.0


def as_counts(counts: Any, like: Floats | None = None) -> Floats:
    """One sample's counts in their own order; as many as `like` has, where it is given."""
    data = Counts(counts)
    vector = data.vector(0)
    if len(data) > 1 or vector is None:
        raise InputError("counts must be one sample, as a vector whose order was fixed before the data.")
    if not vector.any():
        raise InputError("counts holds no observation.")
    if like is not None and len(vector) != len(like):
        raise InputError(
            f"counts has {len(vector):,} cells and theta has {len(like):,}. Truncate both at one k."
        )
    return vector.astype(float)


def as_shares(theta: Any, name: str = "theta") -> Floats:
    """Probabilities that add up to 1 at most."""
    return _shares(as_numbers(theta, name), name)


def _shares(theta: Floats, name: str) -> Floats:
    if not (theta.size and (theta >= 0).all() and 0 < theta.sum() <= 1 + 1e-9):
        raise InputError(
            f"{name} must be probabilities: none negative or missing, and adding up to 1 at most."
        )
    return theta


def as_cells(theta: Any, name: str = "theta") -> Floats:
    """The positive probabilities of all k + 1 cells."""
    cells = as_shares(theta, name)
    if len(cells) < 2 or cells.sum() < 1 - 1e-9:
        raise InputError(
            f"{name} must be two or more cells that add up to 1; got {len(cells):,} that add up to "
            f"{cells.sum():g}. truncate({name}, k) makes them."
        )
    if cells.min() < 1e-300:
        raise InputError(
            f"Cell {cells.argmin()} of {name} is empty, so the information is infinite. Use a smaller k."
        )
    return cells


def as_prior(prior: Any, *, positive: bool = True) -> float:
    """The Dirichlet parameter β. Zero, where it is allowed, is the Bayesian bootstrap."""
    return check_number(prior, "prior", at_least=1e-30 if positive else 0, at_most=1e12)
