"""The Fisher information of a truncated distribution, in closed form. `theta` has cell 0 first."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.checks import Floats, as_numbers, check_number
from calibayes.errors import InputError
from calibayes.theory.cells import as_cells, as_counts

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


def fisher_information(theta: Any) -> LinearOperator:
    """I(θ) = diag(1/θᵢ) + 11ᵀ/θ₀, as a k-by-k operator that stores no matrix.

    Examples
    --------
    >>> import numpy as np
    >>> fisher_information([0.25, 0.5, 0.25]) @ np.eye(2)
    array([[6., 4.],
           [4., 8.]])
    """
    cells = as_cells(theta).copy()
    return _operator(len(cells) - 1, lambda h: h / cells[1:, None] + h.sum(axis=0) / cells[0])


def fisher_inverse(theta: Any) -> LinearOperator:
    """I(θ)⁻¹ = diag(θᵢ) − θθᵀ, the covariance of the Gaussian limit, as an operator.

    Examples
    --------
    >>> fisher_inverse([0.25, 0.5, 0.25]) @ [6, 4]
    array([1., 0.])
    """
    kept = as_cells(theta)[1:].copy()
    return _operator(len(kept), lambda h: kept[:, None] * (h - kept @ h))


def _operator(k: int, times: Callable[[Floats], Floats]) -> LinearOperator:
    from scipy.sparse.linalg import LinearOperator

    def apply(h: Floats) -> Floats:
        return times(np.reshape(h, (k, -1)))

    return LinearOperator((k, k), matvec=apply, rmatvec=apply, matmat=apply, rmatmat=apply, dtype=float)


def fisher_log_determinant(theta: Any) -> float:
    """log det I(θ) = −Σ log θᵢ, over all k + 1 cells.

    Examples
    --------
    >>> round(fisher_log_determinant([0.25, 0.5, 0.25]), 4)
    3.4657
    """
    return float(-np.log(as_cells(theta)).sum())


def fisher_distance(other: Any, theta: Any, n: float = 1) -> float:
    """σₙ(h) = √(Σ hᵢ²/θᵢ) for h = √n (other − θ): the radius of the Fisher ball at θ that reaches `other`.

    Examples
    --------
    >>> round(fisher_distance([0.6, 0.4], [0.5, 0.5], n=100), 6)
    2.0
    """
    cells, point = as_cells(theta), as_numbers(other, "other")
    if len(point) != len(cells) or not abs(point.sum() - 1) < 1e-9:
        raise InputError(f"other must be {len(cells):,} probabilities that add up to 1, like theta.")
    return float(np.sqrt(check_number(n, "n", above=0) * squared_distance(point, cells, cells)))


def squared_distance(points: Floats, centre: Floats, theta: Floats) -> Floats:
    """Σ (point − centre)²/θ for each row of `points`."""
    return (points - centre) ** 2 @ (1 / theta)


def delta(counts: Any, theta: Any) -> Floats:
    """Δₙ = √n (θ̂ − θ) in cells 1 to k: the centre of the Gaussian limit.

    Examples
    --------
    >>> delta([40, 60], [0.5, 0.5]).round(6)
    array([1.])
    """
    cells = as_cells(theta)
    seen = as_counts(counts, cells)
    return (np.sqrt(seen.sum()) * (seen / seen.sum() - cells))[1:]


def pearson(counts: Any, theta: Any) -> float:
    """Pearson's statistic Σ (Nᵢ − nθᵢ)²/(nθᵢ), which is Δₙᵀ I(θ) Δₙ.

    Examples
    --------
    >>> round(pearson([40, 60], [0.5, 0.5]), 6)
    4.0
    """
    cells = as_cells(theta)
    seen = as_counts(counts, cells)
    return float(seen.sum() * squared_distance(seen / seen.sum(), cells, cells))
