"""The difference between the mean diversities of two groups of samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from calibayes.checks import Floats
from calibayes.numerics.scores import CHANCES, MIDDLE, ONE_SD, SCORES, SIGNS, in_quadrature


@dataclass(frozen=True, eq=False)
class Group:
    """A group's independent units. Arrays have units first and orders after.

    `own` is the sampling variance of each unit's value. `shared` holds the deviations that come from the
    tail's shape: all samples lean on the same prior, so these do not shrink with their number.
    """

    units: NDArray[np.intp]
    values: Floats
    own: Floats
    shared: Floats

    @classmethod
    def of(cls, tables: Floats, shape_tables: Floats, orders: Floats, subjects: NDArray[np.intp]) -> Group:
        """Average the samples of each subject. Tables have the shape (samples, orders, scores)."""
        estimate = tables[..., MIDDLE]
        whole, shape = (
            np.minimum(np.diff(t[..., ONE_SD])[..., 0] / 2, estimate) for t in (tables, shape_tables)
        )
        own = np.maximum(whole**2 - shape**2, 0)
        # Entropy and Σ p² are estimated without bias. Their exponential and inverse are not, and more so
        # in shallow samples, which many samples would turn into a difference between depths.
        values = estimate / (1 + orders / 2 * own / estimate**2)
        units, place, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
        sums = [np.transpose([np.bincount(place, column) for column in each.T]) for each in (values, own)]
        shared = (shape_tables - estimate[..., None]).mean(axis=0)
        return cls(units, sums[0] / sizes[:, None], sums[1] / sizes[:, None] ** 2, shared)

    @property
    def size(self) -> int:
        return len(self.units)

    @property
    def errors(self) -> Floats:
        """Each unit's part in the standard error of the mean."""
        return (self.values - self.values.mean(axis=0)) / np.sqrt(max(self.size * (self.size - 1), 1))

    @property
    def variance(self) -> Floats:
        """That of the mean: from the spread between units, and never less than their own noise gives."""
        return np.maximum((self.errors**2).sum(axis=0), self.own.sum(axis=0) / self.size**2)

    def table(self) -> Floats:
        freedom = np.full(self.values.shape[1], self.size - 1 or np.inf)
        return np.maximum(_table(self.values.mean(axis=0), self.variance, freedom, self.shared), 1)


def contrast(a: Group, b: Group) -> Floats:
    """Tables (orders, scores) of a's mean less b's.

    With no subject in both groups this is Welch's interval, and with all of them in both, the paired one.
    """
    first, second = a.variance, b.variance
    if min(a.size, b.size) == 1:  # a lone unit is taken to vary as those of the other group do
        many = max(a, b, key=lambda group: group.size)
        spread = np.maximum(many.variance * many.size - many.own.mean(axis=0), 0)
        variance, freedom = first + second + spread, np.full(len(first), many.size - 1 or np.inf)
    else:
        _, in_a, in_b = np.intersect1d(a.units, b.units, return_indices=True)
        squares = (a.errors**2).sum(axis=0) + (b.errors**2).sum(axis=0)
        own = a.own.sum(axis=0) / a.size**2 + b.own.sum(axis=0) / b.size**2
        variance = np.maximum(squares - 2 * (a.errors[in_a] * b.errors[in_b]).sum(axis=0), own)
        share = (first + 1e-300) / (first + second + 2e-300)
        welch = 1 / (share**2 / (a.size - 1) + (1 - share) ** 2 / (b.size - 1))
        paired = 2 * len(in_a) / (a.size + b.size)
        freedom = (1 - paired) * welch + paired * (a.size + b.size - len(in_a) - 1)
    with np.errstate(invalid="ignore"):
        unshared = np.nan_to_num(a.shared - b.shared, nan=np.inf, posinf=np.inf, neginf=-np.inf)
    # Whichever way the tail errs, the part that the two groups do not share moves the difference.
    shared = np.where(
        SIGNS < 0, np.minimum(unshared, unshared[:, ::-1]), np.maximum(unshared, unshared[:, ::-1])
    )
    shared[:, MIDDLE] = 0
    return _table(a.values.mean(axis=0) - b.values.mean(axis=0), variance, freedom, shared)


def _table(mean: Floats, variance: Floats, freedom: Floats, shared: Floats) -> Floats:
    table = mean[:, None] + in_quadrature(
        np.sqrt(variance)[:, None] * stdtrit(freedom[:, None], CHANCES), shared
    )
    return np.sort(table)


def chance_positive(tables: Floats) -> Floats:
    """The probability above zero that each table gives."""
    rows = tables.reshape(-1, len(SCORES)).clip(-1e300, 1e300)
    scores = [np.interp(0, row, SCORES) if row.any() else 0 for row in rows]
    return ndtr(-np.reshape(scores, tables.shape[:-1]))
