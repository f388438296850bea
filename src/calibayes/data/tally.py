"""The record behind a `Counts`, and the ways to select from and combine such records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibayes.data.cells import (
    Cells,
    Integers,
    SparseCells,
    as_sparse,
    histograms_of,
    join_histograms,
)
from calibayes.data.codes import Coder, as_list
from calibayes.errors import InputError
from calibayes.numerics.histograms import Histograms

UNNAMED = ("sample",)


class Tally(NamedTuple):
    """All that is known of some samples. Only the histograms are always there."""

    histograms: Histograms
    samples: tuple[str, ...] = UNNAMED
    is_table: bool = False
    notes: tuple[str, ...] = ()
    cells: Cells | None = None  # samples by symbols
    labels: Any = None  # of the columns of `cells`: a list, an array or a column
    ordered: bool = False  # the columns of `cells` stand in an order fixed before the data
    stretches: tuple[Any, ...] | None = None  # for each sample, its first tokens or their codes
    clusters: tuple[SparseCells | None, ...] | None = None  # for each sample, clusters by symbols
    units: Integers | None = None  # for each sample of incidence data, its sampling units
    block: int = 1
    of_bytes: bool = False  # so the alphabet is known

    def noting(self, *notes: str) -> Tally:
        """The same with more notes."""
        return self._replace(notes=(*self.notes, *notes))


def sample_names(names: Any, where: str) -> tuple[str, ...]:
    """Names as text, each of which must be its own."""
    texts = tuple(map(str, names))
    if len(set(texts)) < len(texts):
        name, times = Counter(texts).most_common(1)[0]
        raise InputError(f"{where}: {times} samples are named {name!r}. Give each its own name.")
    return texts


def take(tally: Tally, rows: Integers) -> Tally:
    """The samples at the given positions."""

    def pick(values: Any) -> Any:
        return None if values is None else tuple(values[row] for row in rows)

    cells = tally.cells
    if cells is not None:
        cells = cells.take(rows) if isinstance(cells, SparseCells) else cells[rows]
    return tally._replace(
        histograms=tally.histograms.take(rows),
        samples=pick(tally.samples),
        cells=cells,
        stretches=pick(tally.stretches),
        clusters=pick(tally.clusters),
        units=None if tally.units is None else tally.units[rows],
    )


def stack(parts: Sequence[Tally]) -> Tally:
    """The samples of all parts side by side, as one table."""

    def chained(field: str) -> tuple[Any, ...] | None:
        values = [getattr(part, field) or (None,) * len(part.samples) for part in parts]
        return tuple(v for some in values for v in some) if any(getattr(p, field) for p in parts) else None

    names = sample_names([name for part in parts for name in part.samples], "The inputs")
    labelled = all(part.cells is not None and part.labels is not None for part in parts)
    cells, labels = _aligned(parts, np.arange(len(names)), len(names)) if labelled else (None, None)
    return Tally(
        join_histograms([part.histograms for part in parts]),
        names,
        is_table=True,
        notes=tuple(note for part in parts for note in part.notes),
        cells=cells,
        labels=labels,
        stretches=chained("stretches"),
        clusters=chained("clusters"),
        units=_all_units(parts),
        block=parts[0].block,
        of_bytes=all(part.of_bytes for part in parts),
    )


def merge(parts: Sequence[Tally], into: str | None = None) -> Tally:
    """Add counts by label: within samples of the same name, or all `into` one sample."""
    if any(part.cells is None for part in parts):
        raise InputError(
            "These counts hold only a histogram, so their symbols cannot be matched. Count the pieces "
            "together: join the frames first, or read the files with pool=True (--pool)."
        )
    if len({part.block for part in parts}) > 1:
        raise InputError("Counts of blocks of different lengths cannot be merged.")
    is_table = into is None and any(part.is_table for part in parts)
    names = [name for part in parts for name in part.samples]
    if not is_table:
        names = [into or names[0]] * len(names)
    samples = Coder()
    targets = samples.encode(names)
    cells, labels = _aligned(parts, targets, len(samples))
    units = _all_units(parts)
    stretches: dict[int, Any] = {}
    for target, stretch in zip(
        targets, (s for p in parts for s in p.stretches or [None] * len(p.samples)), strict=True
    ):
        longest = stretches.get(target)
        if longest is None or (stretch is not None and len(stretch) > len(longest)):
            stretches[target] = stretch
    return Tally(
        histograms_of(cells),
        tuple(samples),
        is_table,
        notes=tuple(note for part in parts for note in part.notes),
        cells=cells,
        labels=labels,
        ordered=all(part.ordered for part in parts),
        stretches=tuple(stretches.values()),
        clusters=_merged_clusters(parts, targets, labels, cells.shape),
        units=None if units is None else np.bincount(targets, units).astype(np.int64),
        block=parts[0].block,
        of_bytes=all(part.of_bytes for part in parts),
    )


def _aligned(parts: Sequence[Tally], targets: NDArray[Any], height: int) -> tuple[SparseCells, Any]:
    """All parts' cells over one set of symbols, each sample added to its target row."""
    blocks = [as_sparse(part.cells) for part in parts if part.cells is not None]
    if all(part.labels is not None for part in parts):
        symbols = Coder()
        columns = [symbols.encode(as_list(p.labels))[b.columns] for p, b in zip(parts, blocks, strict=True)]
        labels, width = list(symbols), len(symbols)
    elif all(p.labels is None and (p.ordered or len(parts) == 1) for p in parts) and (
        len({block.width for block in blocks}) == 1
    ):
        columns, labels, width = [block.columns for block in blocks], None, blocks[0].width
    else:
        raise InputError(
            "These counts cannot be matched symbol by symbol. Give each piece its labels "
            "(a mapping, tokens, or the column of symbols of a file), or give vectors of one length."
        )
    firsts = np.cumsum([0, *(block.shape[0] for block in blocks[:-1])])
    rows = np.concatenate([targets[first + block.rows] for first, block in zip(firsts, blocks, strict=True)])
    values = np.concatenate([block.values for block in blocks], dtype=np.int64)
    return SparseCells.from_entries(rows, np.concatenate(columns), values, (height, width)), labels


def _merged_clusters(
    parts: Sequence[Tally], targets: NDArray[Any], labels: Any, shape: tuple[int, int]
) -> tuple[SparseCells | None, ...] | None:
    """For each merged sample, the clusters of all its pieces, one under another."""
    if not any(part.clusters for part in parts):
        return None
    tables = [(p, table) for p in parts for table in p.clusters or [None] * len(p.samples)]
    if any(table is None for _, table in tables):
        raise InputError("Some of these counts have clusters and some have none, so they cannot be merged.")
    merged = []
    for target in range(shape[0]):
        pieces = [tables[i][0]._replace(cells=tables[i][1]) for i in np.flatnonzero(targets == target)]
        height = sum(piece.cells.shape[0] for piece in pieces if piece.cells is not None)
        # A first piece without rows fixes the order of the symbols.
        columns = pieces[0]._replace(cells=np.zeros((0, shape[1])), labels=labels)
        merged.append(_aligned([columns, *pieces], np.arange(height), height)[0])
    return tuple(merged)


def _all_units(parts: Sequence[Tally]) -> Integers | None:
    units = [part.units for part in parts if part.units is not None]
    if 0 < len(units) < len(parts):
        raise InputError("Incidence data cannot be combined with counts of individuals.")
    return np.concatenate(units) if units else None
