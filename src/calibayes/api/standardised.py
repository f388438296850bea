"""Hill numbers of all samples at one depth or one sample coverage."""

from __future__ import annotations

from typing import Any

import numpy as np

from calibayes.api.samples import Rows, Samples
from calibayes.checks import Floats, check_level, check_number
from calibayes.errors import InputError
from calibayes.numerics.depth import FARTHEST, ORDERS, Unseen, at_coverage, hill_numbers
from calibayes.numerics.scores import LIMITS, MIDDLE, Tabulated
from calibayes.numerics.tail import Sample
from calibayes.results.estimate import Estimate

DEEPEST = 1e18


def check_orders(orders: Floats) -> Floats:
    """The orders as a vector."""
    if not np.isin(orders, ORDERS).all():
        raise InputError(f"At a depth or a sample coverage, order must be 0, 1 or 2; got {orders.tolist()}.")
    return orders.reshape(-1)


def depth_noun(samples: Samples) -> str:
    return "observations" if samples.data.units is None else "sampling units"


def at_depths(samples: Samples, orders: Floats, depths: Floats) -> Floats:
    """`hill_numbers` at a row of depths per sample, in the shape (samples, 2, orders, depths, scores)."""
    count = depths.shape[1]

    def compute(sample: Sample, rows: Rows) -> Floats:
        repeated = sample.take(np.repeat(np.arange(len(rows)), count))
        tables = np.array([hill_numbers(repeated, depths[rows].ravel(), order) for order in orders])
        return tables.reshape(len(orders), 2, len(rows), count, -1).transpose(2, 1, 0, 3, 4)

    return np.maximum(samples.tables(compute, count), 1)


def coverage_at(samples: Samples, depths: Floats) -> Floats:
    """The sample coverage at each sample's row of depths."""
    count = depths.shape[1]

    def compute(sample: Sample, rows: Rows) -> Floats:
        unseen = Unseen(sample.take(np.repeat(np.arange(len(rows)), count)))
        return 1 - unseen.at(depths[rows].ravel()).reshape(len(rows), count)

    return samples.values(compute, count)


def standardised(
    samples: Samples,
    orders: Floats,
    depth: Any,
    sample_coverage: Any,
    level: float,
    source: tuple[Any, ...] = (),
) -> tuple[Estimate, Floats]:
    """The estimate, and its tables of shape (samples, 2, orders, scores)."""
    if depth is not None and sample_coverage is not None:
        raise InputError("Give depth or sample_coverage, not both.")
    each_order, size, notes = check_orders(orders), len(samples.data), []
    if depth is not None:
        depths = np.full(size, check_number(depth, "depth", at_least=1, at_most=DEEPEST))
        tables = at_depths(samples, each_order, depths[:, None])[:, :, :, 0]
        coverage = coverage_at(samples, depths[:, None])[:, 0]
        where = f"{depth:,.10g} {depth_noun(samples)}"
    else:
        target = check_level(sample_coverage, "sample_coverage")
        tables = samples.tables(lambda sample, _: at_coverage(sample, target, each_order).swapaxes(0, 1))
        tables = np.maximum(tables, 1)
        depths = samples.values(lambda sample, _: Unseen(sample).depth_for(1 - target))
        coverage, where = np.full(size, target), f"sample coverage {target:g}"
        if np.isinf(depths).any():
            notes.append(
                f"No estimate for {samples.named(np.isinf(depths))}: that coverage would take over "
                f"{FARTHEST:,} times the sample."
            )
            depths[np.isinf(depths)] = np.nan
        if (unbounded := np.isinf(tables[:, 0, :, LIMITS[1]]).any(axis=1)).any():
            notes.append(f"No upper limit for {samples.named(unbounded)}: that coverage may be out of reach.")
    if (beyond := depths > samples.spread(samples.sample.trials)).any():
        notes.append(
            f"That is beyond the size of {samples.named(beyond)}, so the tail model extrapolates there."
        )

    index = samples.index(orders)
    details = {**samples.details(), "depth": depths, "sample_coverage": coverage}
    estimate = Estimate.from_law(
        tables[:, 0, :, MIDDLE][index],
        Tabulated(tables[:, 0][index]),
        level=level,
        quantity=f"Hill diversity at {where}",
        unit="effective species",
        method="tail",
        details={"observed": np.exp(samples.observed(each_order))[index]}
        | {name: values[index[0]] for name, values in details.items()},
        notes=(*samples.data.notes, *notes, *samples.notes),
        source=source,
        **samples.labels(orders),
    )
    return estimate, tables
