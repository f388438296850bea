"""Boucheron and Gassiat's three posteriors of an entropy: Dirichlet, Bayesian bootstrap and Gaussian."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from calibayes.checks import Floats, Seed, check_choice, check_number, check_rng, check_whole, plural
from calibayes.data.counts import Counts
from calibayes.errors import InputError
from calibayes.numerics.dirichlet import gaussian_renyi, renyi_draws, shannon_moments
from calibayes.numerics.laws import Law, Mapped, Normal, Points
from calibayes.progress import blocks

METHODS = ("dirichlet", "bootstrap", "gaussian")
DRAWS = 4000
MOST_SYMBOLS = 1e18


def renyi_law(
    data: Counts, orders: Floats, *, method: str, prior: Any, alphabet_size: Any, truncation: Any, rng: Seed
) -> tuple[Floats, Law, tuple[str, ...]]:
    """The estimates (samples, orders) of the Rényi entropy in nats, their law, and notes.

    An estimate is the posterior mean, or the plug-in value for the Gaussian method. An empty sample has NaN.
    """
    beta, alphabet, k = _check(data, orders, method, prior, alphabet_size, truncation)
    generator = check_rng(rng)
    estimates, errors = np.full((2, len(data), len(orders)), np.nan)
    points = np.full((*estimates.shape, 0 if method == "gaussian" else DRAWS), np.nan)
    for row, _ in blocks("Samples", len(data), 1, "samples"):
        count, sizes, rest = _classes(data, row, alphabet, k, with_unseen=beta > 0)
        seen = float(sizes @ count)
        if seen + rest == 0 or (seen == 0 and beta == 0):
            continue
        if method == "gaussian":
            n = seen + rest
            estimates[row], errors[row] = np.transpose(
                [gaussian_renyi(count / n, sizes, n, order) for order in orders]
            )
            continue
        posterior = (count + beta, sizes, 0.0 if k is None else rest + beta)
        points[row] = np.sort(renyi_draws(*posterior, orders, DRAWS, generator))
        estimates[row] = np.where(orders == 1, shannon_moments(*posterior)[0], points[row].mean(axis=1))
    law = Normal(estimates, errors) if method == "gaussian" else Points(points)
    notes = _notes(data, method, beta, alphabet, k)
    if k is not None and (np.isnan(estimates[:, 0]) & (data.histograms.total > 0)).any():
        notes.append(f"A sample with no observation among the first {plural(k, 'symbol')} has no estimate.")
    if method == "gaussian" and (errors < 1e-12).any():
        notes.append("Equal counts give γ = 0, where the theorem does not apply: that interval has no width.")
    if method == "gaussian" and orders.min() <= 0.5:
        notes.append("At an order of 1/2 or less, γ is finite only if the alphabet is.")
    return estimates, (Mapped(law, partial(np.maximum, 0.0)) if k is None else law), tuple(notes)


def _check(
    data: Counts, orders: Floats, method: str, prior: Any, alphabet_size: Any, truncation: Any
) -> tuple[float, int | None, int | None]:
    check_choice(method, "method", METHODS)
    if not (np.isfinite(orders) & (orders > 0)).all():
        raise InputError(f"method={method!r} needs finite orders above 0; got {orders.tolist()}.")
    if data.units is not None:
        raise InputError(
            f"method={method!r} is for counts of observations, not incidence. Use the default method."
        )
    if method != "dirichlet" and prior is not None:
        raise InputError(
            f"prior is the Dirichlet parameter; method={method!r} has none. Use method='dirichlet'."
        )
    if alphabet_size is not None and truncation is not None:
        raise InputError(
            "Give alphabet_size for a finite alphabet or truncation for an endless one, not both."
        )
    beta = check_number(1 if prior is None else prior, "prior", at_least=1e-30, at_most=1e12)
    if alphabet_size is not None:
        alphabet_size = check_whole(alphabet_size, "alphabet_size", at_most=MOST_SYMBOLS)
        if alphabet_size < (most := data.histograms.distinct.max()):
            raise InputError(
                f"alphabet_size is {alphabet_size:,}, but a sample has {most:,} distinct symbols."
            )
    if truncation is not None:
        truncation = check_whole(truncation, "truncation", at_most=MOST_SYMBOLS)
        if data.vector(0) is None:
            raise InputError(
                "truncation keeps the first symbols of an order fixed before the data, and these counts have "
                "none. Give counts= as a vector in that order."
            )
    return beta if method == "dirichlet" else 0.0, alphabet_size, truncation


def _classes(
    data: Counts, row: int, alphabet: int | None, k: int | None, *, with_unseen: bool
) -> tuple[Floats, Floats, float]:
    """A sample's distinct counts, the number of symbols with each, and the count in the lumped cell."""
    histogram = data.histograms.take(np.array([row]))
    count, sizes, rest = histogram.count, histogram.symbols, 0
    vector = data.vector(row) if k is not None or (with_unseen and alphabet is None) else None
    if vector is not None:
        alphabet = k or len(vector)
        if k is not None:
            count, sizes = np.unique(vector[:k][vector[:k] > 0], return_counts=True)
            rest = vector[k:].sum()
    if with_unseen and alphabet is not None and alphabet > sizes.sum():
        count, sizes = np.append(0, count), np.append(alphabet - sizes.sum(), sizes)
    return count.astype(float), sizes.astype(float), float(rest)


def _notes(data: Counts, method: str, beta: float, alphabet: int | None, k: int | None) -> list[str]:
    notes = []
    if k is not None:
        notes.append(
            f"This is about the truncated functional, the sum over the first {plural(k, 'symbol')} alone, "
            "and not the whole entropy."
        )
    if method == "dirichlet":
        vector = data.vector(0)
        if k is not None:
            symbols = "those symbols and one cell for the rest"
        elif alphabet is not None:
            symbols = plural(alphabet, "symbol")
        else:
            given = "the symbols seen" if vector is None else f"the {plural(len(vector), 'symbol')} given"
            symbols = f"{given}; set alphabet_size if there are more"
        notes.append(f"The prior is Dirichlet({beta:g}) on {symbols}.")
    if k is None:
        notes.append(f"method={method!r} covers only when every symbol has been seen many times.")
    return notes
