"""Expected diversity at other sample sizes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from calibayes.api.samples import Samples
from calibayes.api.standardised import DEEPEST, at_depths, check_orders, coverage_at, depth_noun
from calibayes.checks import Floats, as_orders, as_points, check_level
from calibayes.data.coerce import as_counts
from calibayes.data.counts import Counts
from calibayes.errors import InputError
from calibayes.numerics.laws import between
from calibayes.numerics.scores import MIDDLE, SCORES, Tabulated
from calibayes.results.rarefaction import Rarefaction, RarefactionModel

POINTS = 40
MOST_DEPTHS = 10_000
_FEW_SAMPLES = 10
_LOOKS = 4  # a curve's errors are so alike along it that they amount to this many independent ones


def rarefaction(
    data: Counts | None = None,
    *,
    counts: Any = None,
    tokens: Any = None,
    depth: Any = None,
    order: Any = 0,
    level: float = 0.95,
    min_count: int | None = None,
    by: Any = None,
    clusters: Any = None,
    block: int | None = None,
) -> Rarefaction:
    """The Hill numbers that samples of other sizes from the same population would show, on average.

    Up to a sample's own size the estimate is the exact mean over its subsamples; beyond, it comes from
    the tail model. The parameters not described here are those of `entropy`.

    Parameters
    ----------
    depth
        The sample sizes: observations, or sampling units for incidence data. By default about 40, up
        to twice the largest sample.
    order
        One or more of 0 (richness), 1 and 2.

    Returns
    -------
    Curve
        `plot(kind=...)` draws diversity by depth, sample coverage by depth, or diversity by coverage.

    Examples
    --------
    >>> import calibayes as cb
    >>> cb.rarefaction(counts=[2, 2], depth=[1, 2, 4]).estimate.round(3)
    array([1.   , 1.667, 2.   ])
    """
    level, orders = check_level(level), as_orders(order)
    samples = Samples(
        as_counts(data, counts=counts, tokens=tokens, by=by, clusters=clusters, block=block), min_count
    )
    model = _Model(samples, check_orders(orders), samples.index(orders))
    x = _default_depths(samples.sample.trials) if depth is None else model.check(depth)
    return Rarefaction.from_model(
        model,
        x,
        level=level,
        quantity="Expected Hill diversity",
        unit="effective species",
        method="tail",
        x_name="depth",
        depth_noun=depth_noun(samples),
        details={name: values[model.index[0]] for name, values in samples.details().items()},
        notes=(*samples.data.notes, *samples.notes),
        **samples.labels(orders),
    )


def _default_depths(sizes: Floats) -> Floats:
    grid = 1 + np.linspace(0, 1, POINTS) ** 2 * (2 * sizes.max() - 1)
    return np.unique(np.concatenate([grid.round(), sizes if len(sizes) <= _FEW_SAMPLES else []]))


@dataclass(frozen=True, eq=False)
class _Model(RarefactionModel):
    samples: Samples
    orders: Floats
    index: tuple[Any, ...]

    def check(self, points: Any) -> NDArray[Any]:
        depths = np.atleast_1d(as_points(points, "depth", at_least=1, at_most=DEEPEST)).copy()
        if len(depths) > MOST_DEPTHS:
            raise InputError(
                f"depth holds {len(depths):,} sizes; the most is {MOST_DEPTHS:,}. The curve is smooth."
            )
        return depths

    def _rows(self, x: Floats) -> Floats:
        return np.broadcast_to(x, (len(self.samples.data), x.shape[-1]))

    def _tables(self, x: Floats) -> Floats:
        return at_depths(self.samples, self.orders, self._rows(x))[:, 0]

    def evaluate(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats, Floats]:
        tables = self._tables(x)[self.index]
        return tables[..., MIDDLE].copy(), *Tabulated(tables).limits(level)

    def simultaneous(self, x: NDArray[Any], level: float) -> tuple[Floats, Floats]:
        return self.evaluate(x, 1 - (1 - level) / min(_LOOKS, len(x)))[1:]

    def draws(self, x: NDArray[Any], size: int, rng: np.random.Generator) -> Floats:
        """Each curve keeps one quantile all along."""
        tables = self._tables(x)
        places = np.interp(ndtri(rng.random((len(tables), size))), SCORES, np.arange(len(SCORES)))
        curves = np.array([between(table, place) for table, place in zip(tables, places, strict=True)])
        return np.moveaxis(curves[self.index], -1, 0)

    def point_details(self, x: NDArray[Any]) -> dict[str, NDArray[Any]]:
        depths = self._rows(x)
        found = {
            "sample_coverage": coverage_at(self.samples, depths),
            "extrapolated": depths > self.sizes()[:, None],
        }
        shape = (len(depths), len(self.orders), depths.shape[1])
        return {name: np.broadcast_to(values[:, None], shape)[self.index] for name, values in found.items()}

    def sizes(self) -> Floats:
        return self.samples.spread(self.samples.sample.trials)

    def along(self, depths: Floats, level: float) -> tuple[Floats, Floats]:
        tables = self._tables(depths)
        return np.array([tables[..., MIDDLE], *Tabulated(tables).limits(level)]), coverage_at(
            self.samples, depths
        )

    def only(self, sample: int | None, order: int | None) -> _Model:
        samples = self.samples if sample is None else self.samples.only(sample)
        index = (self.index[0] if sample is None else 0, self.index[1] if order is None else 0)
        return _Model(samples, self.orders if order is None else self.orders[[order]], index)
