"""BIOM tables, in the JSON of version 1 and the HDF5 of version 2. Neither is ever made dense."""

from __future__ import annotations

import json
import mmap
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.cells import SparseCells, histograms_of
from calibayes.data.tally import Tally, sample_names
from calibayes.data.whole import whole
from calibayes.errors import InputError
from calibayes.io.source import CHUNK, MAX_EXPANDED, MAX_RATIO, Source
from calibayes.progress import blocks, progress

_DATA = re.compile(rb'"data"\s*:\s*\[\s*(?=\[\s*[-\d])')
_END = re.compile(rb"\]\s*\]")
_ROW_A_LINE = bytes.maketrans(b"][,\n\r", b"\n    ")


def read_hdf5(source: Source) -> Tally:
    """BIOM 2 keeps the matrix twice; sample/matrix is compressed by sample."""
    import h5py

    try:
        with h5py.File(source.path, "r") as file:
            if "sample/matrix/data" not in file:
                raise InputError(f"{source.name} is an HDF5 file, but not a BIOM table.")
            parts = [
                file[f"sample/{name}"] for name in ("matrix/data", "matrix/indices", "matrix/indptr", "ids")
            ]
            data, indices, indptr, ids, features = *parts, file["observation/ids"]
            if sum(part.nbytes for part in (*parts, features)) > max(MAX_EXPANDED, MAX_RATIO * source.size):
                raise InputError(
                    f"{source.name} expands to more than the limit of {MAX_RATIO} times its size."
                )
            samples, labels = (
                list(part.asstr(errors="replace")[:]) if len(part) else [] for part in (ids, features)
            )
            offsets, columns = indptr[:].astype(np.int64), indices[:]
            if not (
                len(offsets) == len(samples) + 1
                and offsets[0] == 0
                and offsets[-1] == len(data) == len(columns)
                and (np.diff(offsets) >= 0).all()
                and (
                    columns.size == 0
                    or (columns.dtype.kind in "iu" and 0 <= columns.min() <= columns.max() < len(labels))
                )
            ):
                raise ValueError("its matrix does not fit its samples and features")
            values = np.zeros(len(data), np.int32)
            for start, stop in blocks(f"Reading {source.name}", len(data), CHUNK, "counts"):

                def place(at: int, start: int = start) -> str:
                    sample = samples[np.searchsorted(offsets, start + at, "right") - 1]
                    return _place(source, sample, labels[columns[start + at]])

                counts = whole(data[start:stop], place)
                if counts.max(initial=0) > np.iinfo(values.dtype).max:
                    values = values.astype(np.int64)
                values[start:stop] = counts
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f"{source.name} is truncated, or is not a valid BIOM table: {error}.") from None
    return _tally(source, SparseCells(offsets, columns, values, len(labels)), samples, labels)


def is_json(source: Source) -> bool:
    """Whether a text file starts as a JSON object does."""
    with source.text() as file:
        return bool(re.match(r'\s*\{\s*"', file.read(1000)))


def read_json(source: Source) -> Tally:
    """BIOM 1 has features as rows, and `data` as [row, column, value] triples or as whole rows."""
    try:
        with source.utf8.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            # As Python lists the matrix would take 150 bytes a count, so numpy reads that part.
            opening = _DATA.search(text)
            closing = opening and _END.search(text, opening.end())
            start, stop = (opening.end(), closing.start() + 1) if opening and closing else (0, 0)
            table = json.loads(text[:start] + text[stop:])
            if not {"rows", "columns", "data"} <= table.keys():
                raise ValueError("it has no rows, columns and data")
            if table["data"]:
                raise ValueError("its data are not a matrix of numbers")
            samples, labels = (
                [str(_unboxed(entry["id"])) for entry in table[axis]] for axis in ("columns", "rows")
            )
            if list(table.get("shape", (len(labels), len(samples)))) != [len(labels), len(samples)]:
                raise ValueError("its shape does not fit its rows and columns")
            dense = _unboxed(table["matrix_type"]) == "dense"
            rows = _json_rows(source, text, start, stop, len(samples) if dense else 3)
            entries = list(_entries(source, rows, dense, samples, labels))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{source.name} is JSON, but is truncated or is not a BIOM table: {str(error).rstrip('.')}. "
            "To count it as text, give --as lines."
        ) from None
    from scipy.sparse import coo_array

    sample, feature, values = (np.concatenate(part) for part in zip(*entries, strict=True))
    del entries
    if values.sum(dtype=float) >= 2**31:  # entries for the same cell are added
        values = values.astype(np.int64)
    matrix = coo_array((values, (sample, feature)), (len(samples), len(labels))).tocsr()
    return _tally(
        source, SparseCells(matrix.indptr, matrix.indices, matrix.data, len(labels)), samples, labels
    )


def _json_rows(source: Source, text: mmap.mmap, start: int, stop: int, width: int) -> Iterator[NDArray[Any]]:
    with progress(f"Reading {source.name}", stop - start, "bytes") as advance:
        while start < stop:
            end = text.find(b"]", min(start + CHUNK, stop - 1)) + 1
            lines = text[start:end].translate(_ROW_A_LINE)
            rows = np.loadtxt(lines.decode().split("\n"), ndmin=2, comments=None)
            if rows.shape[1] != width:
                raise ValueError(f"a row of its data has {rows.shape[1]} numbers, not {width}")
            yield rows
            advance(end - start)
            start = end


def _entries(
    source: Source, pieces: Iterator[NDArray[Any]], dense: bool, samples: list[str], labels: list[str]
) -> Iterator[tuple[NDArray[Any], ...]]:
    """The sample, feature and count of each cell that is not zero."""
    yield np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int32)
    done = 0
    for rows in pieces:
        if dense:
            feature, sample = np.nonzero(rows)
            values, feature = rows[feature, sample], feature + done
        else:
            feature, sample, values = rows.T
        done += len(rows)
        for index, names in ((feature, labels), (sample, samples)):
            if not ((index >= 0) & (index < len(names)) & (index == np.floor(index))).all():
                raise ValueError("its data point outside its rows and columns")
        sample, feature = sample.astype(np.int32), feature.astype(np.int32)

        def place(at: int, sample: Any = sample, feature: Any = feature) -> str:
            return _place(source, samples[sample[at]], labels[feature[at]])

        counts = whole(values, place)
        yield sample, feature, counts.astype(np.int32) if counts.max(initial=0) < 2**31 else counts
    if dense and done != len(labels):
        raise ValueError(f"it has {len(labels)} rows, but data for {done}")


def _unboxed(value: Any) -> Any:
    """R's JSON writers put a single value in a list."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _place(source: Source, sample: str, feature: str) -> str:
    return f"{source.name}, sample {sample!r}, feature {feature[:60]!r}"


def _tally(source: Source, cells: SparseCells, samples: list[str], labels: list[str]) -> Tally:
    names = sample_names(samples, source.name)
    return Tally(histograms_of(cells), names, True, ("It is a BIOM table.",), cells, labels, ordered=True)
