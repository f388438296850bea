"""Counts given as a vector, a mapping, a matrix, a histogram or incidence data."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.cells import (
    SparseCells,
    as_sparse,
    histograms_from_entries,
    histograms_of,
    vector_histogram,
)
from calibayes.data.codes import is_frame, missing_among
from calibayes.data.tally import Tally, sample_names, stack
from calibayes.data.tokens import missing_note
from calibayes.data.whole import numeric, whole
from calibayes.errors import InputError


def tally_counts(data: Any, by: Any = None) -> Tally:
    """Take counts in any of the forms that `counts=` accepts."""
    if not isinstance(data, np.ndarray | list) and is_frame(data):
        from calibayes.data.frame_counts import tally_frame_counts

        return tally_frame_counts(data, by)
    if by is not None:
        raise InputError("by= goes with tokens=, or names the sample column of a frame given as counts=.")
    if isinstance(data, Mapping):
        return _tally_mapping(data)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        return _tally_sparse(data)
    data = list(data) if isinstance(data, Iterator | ValuesView) else data
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return _tally_mapping(dict(enumerate(data)))
    values = numeric(data, "counts")
    if values.ndim == 1:
        return tally_vector(values)
    if values.ndim != 2:
        shape = "a single number" if values.ndim == 0 else f"an array of shape {values.shape}"
        raise InputError(f"counts must be a vector or a samples-by-symbols matrix, not {shape}.")
    return tally_matrix(values)


def tally_vector(values: NDArray[Any], labels: Any = None) -> Tally:
    """One sample's counts."""
    counts = whole(values, lambda at: f"counts[{at if labels is None else labels[at]!r}]")
    cells = (counts.copy() if counts is values else counts)[None]
    return Tally(vector_histogram(counts), cells=cells, labels=labels, ordered=True)


def tally_matrix(values: NDArray[Any], samples: Any = None, labels: Any = None) -> Tally:
    """A dense matrix with a row for each sample, which is kept and not copied."""

    def place(row: int, column: int) -> str:
        if samples is None or labels is None:
            return f"counts[{row}, {column}]"
        return f"counts, sample {str(samples[row])!r}, symbol {labels[column]!r}"

    names = sample_names(range(len(values)) if samples is None else samples, "counts")
    return Tally(histograms_of(values, place), names, True, cells=values, labels=labels, ordered=True)


def tally_histogram(count: Any, symbols: Any) -> Tally:
    """One sample in which `symbols[k]` symbols were seen `count[k]` times."""
    count, symbols = numeric(count, "count"), numeric(symbols, "symbols")
    if count.ndim != 1 or count.shape != symbols.shape:
        raise InputError(
            f"count and symbols must be vectors of one length; got shapes {count.shape}, {symbols.shape}."
        )
    count, symbols = whole(count, "count[{}]".format), whole(symbols, "symbols[{}]".format)
    return Tally(histograms_from_entries(np.zeros_like(count), count, symbols, 1))


def incidence_of_units(units: Tally) -> Tally:
    """One sample of incidence data from a table with a row for each sampling unit."""
    if units.cells is None or not units.is_table:
        raise InputError(
            "An incidence matrix has a row for each sampling unit and a column for each species. "
            "For one vector, give frequencies= and units=."
        )
    cells = as_sparse(units.cells)
    seen = cells.values > 0
    presence = SparseCells.from_entries(cells.rows[seen], cells.columns[seen], None, cells.shape)
    frequencies = np.bincount(presence.columns, minlength=cells.width)
    tally = tally_vector(frequencies, units.labels)
    tally = tally._replace(notes=units.notes, clusters=(presence,), units=np.array([cells.shape[0]]))
    return tally.noting("Each count above 0 is taken as a presence.") if (cells.values > 1).any() else tally


def incidence_of_frequencies(frequencies: Tally, units: Any) -> Tally:
    """Incidence data from the number of units in which each species was found."""
    names, histograms = frequencies.samples, frequencies.histograms
    if isinstance(units, Mapping):
        units = [{str(name): number for name, number in units.items()}.get(name) for name in names]
    units = numeric(units, "units").ravel()
    if len(units) not in (1, len(names)):
        raise InputError(f"units has {len(units):,} numbers for {len(names):,} samples.")
    units = whole(np.resize(units, len(names)), lambda at: f"units of {names[at]!r}")
    excess = np.flatnonzero(histograms.count > units[histograms.owner])
    if len(excess):
        sample = histograms.owner[excess[-1]]
        raise InputError(
            f"Sample {names[sample]!r} has a species found in {histograms.count[excess[-1]]:,} units, "
            f"but only {units[sample]:,} units in all."
        )
    return frequencies._replace(units=units)


def tally_incidence(matrix: Any) -> Tally:
    """A units-by-species matrix, or a mapping from sample names to such matrices."""
    if isinstance(matrix, Mapping) and matrix:
        return stack([tally_incidence(one)._replace(samples=(str(name),)) for name, one in matrix.items()])
    if is_frame(matrix):
        from calibayes.data.frame_counts import tally_frame_counts

        return incidence_of_units(tally_frame_counts(matrix, booleans=True))
    if isinstance(matrix, list | tuple) and len({np.size(row) for row in matrix}) == 1:
        matrix = np.asarray(matrix)
    if getattr(matrix, "dtype", None) == np.dtype(bool):
        matrix = matrix.astype(np.uint8)
    return incidence_of_units(tally_counts(matrix))


def _tally_mapping(data: Mapping[Any, Any]) -> Tally:
    values = list(data.values())
    nested = values and (isinstance(values[0], Mapping | Sequence) or np.ndim(values[0]) > 0)
    if nested and not isinstance(values[0], str | bytes):
        return stack([_named_sample(name, counts) for name, counts in data.items()])
    numbers = numeric(values, "counts")
    if numbers.ndim != 1:
        raise InputError("counts must map each symbol to one number.")
    return labelled_vector(numbers, list(data))._replace(ordered=not isinstance(data, Counter))


def labelled_vector(values: NDArray[Any], labels: list[Any]) -> Tally:
    """One sample's counts by label, without those whose label is a missing value."""
    missing = missing_among(labels)
    if not missing.any():
        return tally_vector(values, labels)
    left_out = int(whole(values[missing], lambda _: "counts[None]").sum())
    kept = list(compress(labels, ~missing))
    return tally_vector(values[~missing], kept).noting(*missing_note(left_out))


def _named_sample(name: Any, counts: Any) -> Tally:
    try:
        tally = tally_counts(counts)
    except InputError as error:
        raise InputError(f"Sample {name!r}: {error}") from None
    if tally.is_table:
        raise InputError(f"counts[{name!r}] must be one sample's vector or mapping, not a table.")
    return tally._replace(samples=(str(name),))


def _tally_sparse(data: Any) -> Tally:
    if data.ndim == 1:
        return tally_vector(numeric(data.toarray(), "counts"))
    matrix = data.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.astype(np.result_type(matrix.dtype, np.int64), copy=True)
        matrix.sum_duplicates()

    def place(entry: int) -> str:
        return f"counts[{np.searchsorted(matrix.indptr, entry, 'right') - 1}, {matrix.indices[entry]}]"

    values = whole(numeric(matrix.data, "counts"), place)
    cells = SparseCells(matrix.indptr, matrix.indices, values, matrix.shape[1])
    names = sample_names(range(matrix.shape[0]), "counts")
    return Tally(histograms_of(cells), names, True, cells=cells, ordered=True)
