"""What every result can do, and the sample and order axes that estimates and curves share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from calibayes.checks import listed
from calibayes.errors import InputError
from calibayes.results.text import Report

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

MOST_ROWS_PRINTED = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """A frozen result. Subclasses are dataclasses with these same settings.

    Attributes
    ----------
    method, level
        How the result was made, and the level of its intervals or its test.
    notes
        What was assumed, left out or could not be bounded.
    details
        Further values by name, such as `n`. Each is also an attribute and a column of `to_frame`.
    """

    method: str
    level: float
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def columns(self) -> dict[str, list[Any]]:
        """The result as tidy columns of plain Python values, at full precision."""

    @abstractmethod
    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        """The result as a person reads it."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result on `ax`, or on a new figure, and return the axes."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result's values by name, as plain Python numbers, text and lists."""

    def to_frame(self) -> pandas.DataFrame:
        """The result as a tidy pandas data frame."""
        import pandas

        return pandas.DataFrame(self.columns())

    def _dict_of(self, *names: str) -> dict[str, Any]:
        wanted = (*names, "level", "method", *self.details, "notes")
        return {name: plain(getattr(self, name)) for name in wanted}

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["details"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.details]

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return self.report().html()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Labelled(Result):
    """A result whose arrays may have an axis of samples and then an axis of orders.

    Attributes
    ----------
    quantity, unit
        What the numbers are, in words, and their unit.
    samples, orders
        The labels along those axes, or None where there is no such axis.
    sample, order
        The label of the one sample or order, where there is no axis for it.
    """

    quantity: str
    unit: str = ""
    samples: tuple[Hashable, ...] | None = None
    orders: tuple[float, ...] | None = None
    sample: Hashable = None
    order: float | None = None
    sample_name: str = "sample"
    order_name: str = "order"

    @property
    def _axes(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in (self.samples, self.orders) if labels is not None)

    def _tidy(self, values: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, list[Any]]:
        """Label columns, then `values`. An array spans the first axes of `shape`, and repeats."""
        samples = (self.sample,) if self.samples is None else self.samples
        orders = (self.order,) if self.orders is None else self.orders
        each = int(np.prod(shape[len(self._axes) :]))
        columns: dict[str, list[Any]] = {
            self.sample_name: [plain(name) for name in samples for _ in range(len(orders) * each)],
            self.order_name: [order for order in orders for _ in range(each)] * len(samples),
        }
        if orders == (None,):
            del columns[self.order_name]
            if samples == (None,):
                del columns[self.sample_name]
        for name, value in values.items():
            array = np.asarray(value)
            array = array.reshape(array.shape + (1,) * (len(shape) - array.ndim))
            columns[name] = plain(np.broadcast_to(array, shape).ravel())
        return columns

    def _select(self, sample: Hashable, order: float | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The numpy index for `sel`, and the fields that change with it."""
        index: list[Any] = []
        changes: dict[str, Any] = {}
        for axis, wanted in (("sample", sample), ("order", order)):
            labels = getattr(self, f"{axis}s")
            if wanted is None:
                index += [] if labels is None else [slice(None)]
                continue
            place = _find(wanted, (getattr(self, axis),) if labels is None else labels, axis)
            if labels is not None:
                index.append(place)
                changes |= {f"{axis}s": None, axis: labels[place]}
        changes["details"] = {
            name: frozen(np.asarray(value)[tuple(index[: np.ndim(value)])]) if np.ndim(value) else value
            for name, value in self.details.items()
        }
        return tuple(index), changes


def _find(wanted: Hashable, labels: tuple[Any, ...], axis: str) -> int:
    if wanted in labels:
        return labels.index(wanted)
    texts = [str(label) for label in labels]
    if str(wanted) in texts:  # a file's plot "1" is asked for as 1
        return texts.index(str(wanted))
    raise InputError(f"There is no {axis} {wanted!r} in this result; it has {listed(labels)}.")


def frozen(value: Any) -> Any:
    """A Python scalar for a single value, and otherwise an array that cannot be written to."""
    array = np.asarray(value)
    if array.ndim == 0:
        return array.item()
    view = array.view()
    view.flags.writeable = False
    return view


def plain(value: Any) -> Any:
    """Numbers, text and lists in place of numpy's types and tuples. Dates become ISO text."""
    if isinstance(value, (np.ndarray, np.generic)):
        array: Any = np.asarray(value)
        return (np.datetime_as_string(array, unit="auto") if array.dtype.kind == "M" else array).tolist()
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    return value
