"""The difference between two estimates."""

from __future__ import annotations

import numpy as np

from calibayes.checks import check_level
from calibayes.errors import InputError
from calibayes.numerics.laws import difference, probability_positive
from calibayes.results.estimate import Estimate


def compare(a: Estimate, b: Estimate, *, level: float = 0.95) -> Estimate:
    """`a` minus `b`, for estimates from independent samples.

    Parameters
    ----------
    a, b
        Estimates in the same unit. Arrays are compared element by element, and a single sample is
        compared with each of several.
    level
        The level of the interval.

    Returns
    -------
    Estimate
        The difference. Its `probability` is the probability that it is positive.

    Examples
    --------
    >>> import calibayes as cb
    >>> even, uneven = cb.entropy(counts=[50, 45, 55, 50]), cb.entropy(counts=[170, 20, 6, 4])
    >>> cb.compare(even, uneven).probability > 0.99
    True
    """
    level = check_level(level)
    for name, value in (("a", a), ("b", b)):
        if not isinstance(value, Estimate):
            raise InputError(
                f"{name} must be an Estimate, as entropy() or mean() gives; got {type(value).__name__}."
            )
    if a.unit != b.unit:
        raise InputError(f"a is in {a.unit or 'no unit'} and b in {b.unit or 'no unit'}; use the same unit.")
    if a.orders != b.orders:
        raise InputError(
            f"a has orders {a.orders or a.order} and b has {b.orders or b.order}. "
            "Use the same orders, or pick one with .sel(order=...)."
        )
    if a.samples is not None and b.samples is not None and len(a.samples) != len(b.samples):
        raise InputError(
            f"a has {len(a.samples)} samples and b has {len(b.samples)}. Pick one with .sel(sample=...), "
            "or use compare_groups."
        )
    _refuse_same_data(a, b)
    law = difference(a.law, b.law)
    names = None
    if a.samples is not None or b.samples is not None:
        rows = len(a.samples or b.samples or ())
        firsts, seconds = a.samples or (a.sample or "a",) * rows, b.samples or (b.sample or "b",) * rows
        names = tuple(f"{first} - {second}" for first, second in zip(firsts, seconds, strict=True))
    named = names is None and a.sample is not None and b.sample is not None
    return Estimate.from_law(
        np.subtract(a.estimate, b.estimate),
        law,
        level=level,
        quantity=f"{a.quantity}, first minus second"
        if a.quantity == b.quantity
        else f"{a.quantity} minus {b.quantity}",
        unit=a.unit,
        method=a.method if a.method == b.method else f"{a.method}, {b.method}",
        samples=names,
        sample=f"{a.sample} - {b.sample}" if named else None,
        sample_name="pair",
        orders=a.orders,
        order=a.order if a.order == b.order else None,
        order_name=a.order_name,
        details={"probability": probability_positive(law)},
        notes=(
            "The probability is that of a positive difference. The two samples are taken as independent.",
            *dict.fromkeys(a.notes + b.notes),
        ),
    )


def _refuse_same_data(a: Estimate, b: Estimate) -> None:
    shared = a is b or any(mark in b.source for mark in a.source)
    firsts, seconds = (result.samples or (result.sample,) for result in (a, b))
    if len(firsts) == len(seconds):
        same_sample = any(x == y or None in (x, y) for x, y in zip(firsts, seconds, strict=True))
    else:
        same_sample = bool(set(firsts) & set(seconds))
    if shared and same_sample:
        raise InputError(
            "a and b come from the same data, so their errors are not independent and compare would get the "
            "interval wrong. For two columns of one sample use mutual_information or conditional_entropy; "
            "for two summaries of one column, write their difference as a functional."
        )
