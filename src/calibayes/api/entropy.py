"""Entropy, and its exponential: the effective number of species."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from calibayes.api import sources
from calibayes.api.samples import Samples
from calibayes.checks import Floats, Seed, as_orders, check_base, check_choice, check_level, check_whole
from calibayes.data.coerce import as_counts
from calibayes.data.counts import Counts
from calibayes.errors import InputError
from calibayes.numerics import renyi
from calibayes.numerics.laws import Law, Mapped, Picked
from calibayes.numerics.scores import LIMITS, MIDDLE, Tabulated
from calibayes.results.estimate import Estimate

METHODS = ("tail", "plugin", "dirichlet", "bootstrap", "gaussian")


def entropy(
    data: Counts | None = None,
    *,
    counts: Any = None,
    tokens: Any = None,
    order: Any = 1,
    base: float = math.e,
    alphabet_size: int | None = None,
    method: str = "tail",
    level: float = 0.95,
    min_count: int | None = None,
    by: Any = None,
    clusters: Any = None,
    block: int | None = None,
    prior: float | None = None,
    truncation: int | None = None,
    rng: Seed = None,
) -> Estimate:
    """The Shannon or Rényi entropy of the population behind a sample, unseen symbols included.

    Counts are taken to come from independent draws. Tokens in order are checked for dependence, and
    the interval allows for what is found.

    Parameters
    ----------
    data, counts, tokens
        Give one: a `Counts`; how often each symbol was seen (a vector, a mapping, a samples-by-symbols
        matrix or a frame); or the observations themselves (any iterable or column).
    order
        One or several Rényi orders from 0 up; 1 is Shannon's. Order 0 gives only a lower bound.
    base
        The base of the logarithm: e for nats, 2 for bits.
    alphabet_size
        The number of possible symbols, if known. It tightens the upper limit. Bytes have 256.
    method
        "tail", the default, gives the unseen symbols a posterior of their own. "plugin" is the entropy of
        the observed shares, as vegan and scikit-bio print it, with the default's interval. "dirichlet",
        "bootstrap" and "gaussian" are those of Boucheron and Gassiat.
    level
        The level of the interval.
    min_count
        The least count that a filter kept, such as 2 where singletons were dropped. By default a
        filter is detected; 1 says that there was none.
    by, clusters, block
        With `tokens`: each token's group, for one estimate per group; each token's document, trial or
        subject; and how many consecutive tokens make one symbol. See `Counts.from_tokens`.
    prior, truncation, rng
        For Boucheron and Gassiat's methods: the Dirichlet parameter, the number of symbols kept, and
        the seed.

    Returns
    -------
    Estimate
        It also has `observed` (the plug-in value), `n`, `distinct` and `sample_coverage`.

    Examples
    --------
    >>> import calibayes as cb
    >>> result = cb.entropy(counts=[4, 2, 1, 1], base=2)
    >>> round(result.observed, 9), result.unit, result.low < result.estimate < result.high
    (1.75, 'bits', True)
    """
    log_base, unit = check_base(base)
    given = as_counts(data, counts=counts, tokens=tokens, by=by, clusters=clusters, block=block)
    orders = as_orders(order)
    kind = "Shannon" if orders.size == 1 and orders.item() == 1 else "Rényi"
    return _estimate(
        given,
        sources.of_counts(next(each for each in (data, counts, tokens) if each is not None), given),
        orders,
        (f"{kind} entropy", unit, partial(np.multiply, 1 / log_base)),
        method,
        level,
        min_count,
        alphabet_size=alphabet_size,
        prior=prior,
        truncation=truncation,
        rng=rng,
    )


def diversity(
    data: Counts | None = None,
    *,
    counts: Any = None,
    tokens: Any = None,
    order: Any = (1, 2),
    depth: float | None = None,
    sample_coverage: float | None = None,
    alphabet_size: int | None = None,
    method: str = "tail",
    level: float = 0.95,
    min_count: int | None = None,
    by: Any = None,
    clusters: Any = None,
    block: int | None = None,
    prior: float | None = None,
    truncation: int | None = None,
    rng: Seed = None,
) -> Estimate:
    """Hill numbers: how many equally common species would be as diverse as the population.

    Order 0 is the number of species, order 1 the exponential of Shannon's entropy, and order 2 the
    inverse of Σ p² (inverse Simpson). The parameters not described here are those of `entropy`.

    Parameters
    ----------
    order
        One or several orders from 0 up. For the whole population, order 0 gives only a lower bound.
    depth
        Instead of the whole population, the diversity expected in a sample of this size, for orders
        0, 1 and 2. Every observation is used; none is thrown away.
    sample_coverage
        Likewise, at the size at which each sample would cover this share of its population.

    Returns
    -------
    Estimate
        It also has `observed` (the plug-in value), `n`, `distinct` and `sample_coverage`.

    Examples
    --------
    >>> import calibayes as cb
    >>> result = cb.diversity(counts={"north": [30, 10], "south": [12, 11, 9, 4, 1]})
    >>> result.estimate.shape, round(result.sel(sample="north", order=2).observed, 6)
    ((2, 2), 1.6)
    """
    given = as_counts(data, counts=counts, tokens=tokens, by=by, clusters=clusters, block=block)
    orders = as_orders(order)
    source = sources.of_counts(next(each for each in (data, counts, tokens) if each is not None), given)
    options = {"alphabet_size": alphabet_size, "prior": prior, "truncation": truncation}
    if depth is None and sample_coverage is None:
        return _estimate(
            given,
            source,
            orders,
            ("Hill diversity", "effective species", np.exp),
            method,
            level,
            min_count,
            **options,
            rng=rng,
        )
    if method != "tail" or any(value is not None for value in options.values()):
        raise InputError(
            "depth and sample_coverage go with the default method, and no alphabet_size, prior or truncation."
        )
    from calibayes.api.standardised import standardised

    return standardised(
        Samples(given, min_count), orders, depth, sample_coverage, check_level(level), source
    )[0]


def _estimate(
    data: Counts,
    source: tuple[Any, ...],
    orders: Floats,
    scale: tuple[str, str, Any],
    method: str,
    level: float,
    min_count: int | None,
    **options: Any,
) -> Estimate:
    """`scale` is the quantity's name, its unit, and the function that takes nats to that unit."""
    level, each_order = check_level(level), orders.reshape(-1)
    quantity, unit, convert = scale
    modelled = check_choice(method, "method", METHODS) in ("tail", "plugin")
    if not modelled and (min_count is not None or data.cluster_table(0) is not None) and data.units is None:
        raise InputError(
            f"method={method!r} allows for neither min_count nor clusters. Use the default method."
        )
    samples = Samples(data, min_count, modelled=modelled)
    observed = convert(samples.observed(each_order))
    index = samples.index(orders)
    law: Law
    if modelled:
        tables, notes = _tail(samples, each_order, **options)
        tables = convert(tables)
        estimate, law = tables[..., MIDDLE], Tabulated(tables[index])
        if method == "plugin":
            estimate = observed
            notes.append(
                "The plug-in value describes the sample. The interval is the "
                "population's, and may lie above it."
            )
    else:
        from calibayes.api.paper_methods import renyi_law

        nats, law, paper_notes = renyi_law(data, each_order, method=method, **options)
        estimate, law, notes = convert(nats), Picked(Mapped(law, convert), index), list(paper_notes)
        quantity += "" if options["truncation"] is None else ", truncated"
    if data.from_observations and (samples.dependence or data.block > 1):
        symbol = "one symbol" if data.block == 1 else f"a block of {data.block} symbols"
        notes.append(f"This describes {symbol} on its own. It is not the entropy rate.")
    details = {name: values[index[0]] for name, values in samples.details().items()}
    details = {"observed": observed[index], **details, "sample_coverage": samples.coverage()[index[0]]}
    return Estimate.from_law(
        estimate[index],
        law,
        level=level,
        quantity=quantity,
        unit=unit,
        method=method,
        details=details,
        notes=(*data.notes, *notes, *samples.notes),
        source=source,
        **samples.labels(orders),
    )


def _tail(
    samples: Samples, orders: Floats, *, alphabet_size: Any, prior: Any, truncation: Any, rng: Seed
) -> tuple[Floats, list[str]]:
    if prior is not None or truncation is not None:
        raise InputError("prior and truncation belong to method='dirichlet', 'bootstrap' or 'gaussian'.")
    histograms = samples.data.histograms
    alphabet_size = samples.data.alphabet_size if alphabet_size is None else alphabet_size
    size = None if alphabet_size is None else float(check_whole(alphabet_size, "alphabet_size"))
    if size is not None and size < histograms.distinct.max():
        raise InputError(
            f"alphabet_size is {alphabet_size:,}, but {samples.named(histograms.distinct > size)} "
            f"showed more symbols than that: {histograms.distinct.max():,}."
        )
    tables = samples.tables(lambda sample, _: renyi.entropies(sample, orders, size))
    if samples.dependence or samples.sample.floor > 1:
        for row, found in samples.dependence.items():
            tables[row] += found.shifts(orders)
        tables = tables.clip(0, math.inf if size is None else math.log(size))

    notes = []
    if 0 in orders:
        notes.append("Order 0 is a lower bound: no sample can rule out many more, very rare symbols.")
    unbounded = np.isinf(tables[:, orders > 0, LIMITS[1]]).any(axis=1)
    if unbounded.any():
        notes.append(
            f"Too few symbols repeat in {samples.named(unbounded)} to bound the answer above. "
            "Take more observations, or give alphabet_size if it is known."
        )
    return tables, notes
