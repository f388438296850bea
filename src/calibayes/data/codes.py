"""Symbols of any kind as integer codes."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.errors import InputError

_ENGINES = {"pandas", "polars", "pyarrow", "duckdb", "_duckdb", "dask", "dask_expr", "pyspark", "narwhals"}
_NEVER_MISSING = {str, int, bytes, tuple, bool}
MAX_SPAN = 1 << 22  # integers in a range this narrow are counted by position


class Coder:
    """Numbers symbols in the order of their first appearance, over any number of calls."""

    def __init__(self) -> None:
        self._codes: dict[Any, int] = defaultdict(count().__next__)

    def __len__(self) -> int:
        return len(self._codes)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._codes)

    def encode(self, symbols: Iterable[Any], dtype: Any = np.intp) -> NDArray[Any]:
        """The code of each symbol."""
        size = len(symbols) if isinstance(symbols, list | tuple) else -1
        with hashable_symbols():
            return np.fromiter(map(self._codes.__getitem__, symbols), dtype, size)


@contextmanager
def hashable_symbols() -> Iterator[None]:
    """Turn the error for a symbol that cannot be hashed into advice."""
    try:
        yield
    except TypeError as error:
        if "unhashable" not in str(error):
            raise
        raise InputError(f"A symbol must be hashable ({error}). Turn lists into tuples.") from None


def is_frame(data: Any) -> bool:
    """Whether `data` is a frame or a column of one of the engines."""
    return any(kind.__module__.partition(".")[0] in _ENGINES for kind in type(data).__mro__)


def as_list(labels: Any) -> list[Any]:
    """Labels as Python objects; each row of a matrix is one label."""
    if isinstance(labels, np.ndarray):
        return labels.tolist() if labels.ndim == 1 else list(map(tuple, labels.tolist()))
    return labels.to_list() if hasattr(labels, "to_list") else list(labels)


def missing_among(labels: list[Any]) -> NDArray[np.bool_]:
    """Which labels are None, NaN, NaT or pandas' NA."""
    if set(map(type, labels)) <= _NEVER_MISSING:
        return np.zeros(len(labels), bool)
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    return np.array([x is None or x is absent or x is np.ma.masked or x != x for x in labels], bool)


def as_column(data: Any, argument: str) -> Any:
    """`data` as a vector or another iterable of symbols. Text stands for its characters."""
    if isinstance(data, bytes | bytearray):
        return np.frombuffer(data, np.uint8)
    if isinstance(data, str):
        return np.frombuffer(data.encode("utf-32-le", "surrogatepass"), "<U1")
    if isinstance(data, Mapping):
        raise InputError(f"{argument} is a mapping. If it maps symbols to their counts, use counts=.")
    if isinstance(data, np.ndarray):
        if data.ndim == 2 and data.shape[1] == 1:
            data = np.ravel(data)
        if data.ndim != 1:
            raise InputError(
                f"{argument} has shape {data.shape}, but must be one column. Use x.ravel() if each cell "
                "is a symbol, or map(tuple, x) if each row is."
            )
        return data.tolist() if isinstance(data, np.ma.MaskedArray) else data
    if not isinstance(data, Iterable):
        raise InputError(f"{argument} must be a list, an array or a column of symbols, not {data!r:.60}.")
    return data


def as_integers(values: Any) -> NDArray[Any] | None:
    """Integers, booleans or single characters seen as integers; None for anything else."""
    if not isinstance(values, np.ndarray) or not values.dtype.isnative:
        return None
    if values.dtype.kind in "iu":
        return values
    if values.dtype.kind == "b" or values.dtype in ("U1", "S1"):
        return values.view(f"u{values.itemsize}")
    return None


def codes(column: Any, argument: str = "tokens") -> tuple[NDArray[np.intp], Any]:
    """Number the symbols of a column from 0, with -1 for a missing value.

    Returns the codes, and the labels (a list or an array) that they point into. Every label occurs.

    >>> codes(["b", None, "a", "b"])
    (array([ 0, -1,  1,  0]), ['b', 'a'])
    """
    if is_frame(column):
        from calibayes.data.frames import column_codes

        return column_codes(column, argument)
    column = as_column(column, argument)
    if (isinstance(column, np.ndarray) and column.dtype.kind in "iubfmM") or as_integers(column) is not None:
        return _array_codes(column)
    coder = Coder()
    numbered = coder.encode(column.tolist() if isinstance(column, np.ndarray) else column)
    labels = list(coder)
    missing = missing_among(labels)
    if not missing.any():
        return numbered, labels
    kept = list(compress(labels, ~missing))
    return np.where(missing, -1, np.cumsum(~missing) - 1)[numbered], kept


def _array_codes(values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    if values.dtype.kind in "fmM" and (missing := np.isnan(values)).any():
        numbered = np.full(len(values), -1)
        numbered[~missing], labels = _array_codes(values[~missing])
        return numbered, labels
    if values.dtype.kind == "f" and len(values) and float(np.abs(values).max()) < 2**53:
        rounded = values.astype(np.int64)
        if (rounded == values).all():
            numbered, labels = _array_codes(rounded)
            return numbered, labels.astype(values.dtype)
    integers = as_integers(values)
    if integers is not None and len(values):
        low, high = int(integers.min()), int(integers.max())
        if high - low < max(4 * len(values), 1 << 16) and high < 2**63:
            shifted = np.subtract(integers, low, dtype=np.intp, casting="unsafe")
            seen = np.zeros(high - low + 1, bool)
            seen[shifted] = True
            labels = (np.flatnonzero(seen) + low).astype(integers.dtype).view(values.dtype)
            return shifted if seen.all() else (np.cumsum(seen) - 1)[shifted], labels
    labels, numbered = np.unique(values, return_inverse=True)
    return numbered, labels
