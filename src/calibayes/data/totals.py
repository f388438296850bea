"""The rows and columns of totals that people add to a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import listed
from calibayes.data.cells import Integers, SparseCells, as_sparse, histograms_of
from calibayes.data.roles import ASIDE, COUNT, TOTAL, has_role
from calibayes.data.tally import Tally
from calibayes.errors import InputError

_MOST_SUMMARIES = 5
_NEARLY = 0.1  # a total this close to the sum was added up wrongly, or before a count was corrected


def without_totals(tally: Tally) -> Tally:
    """Leave out a sample or a symbol that is labelled as a total and is the sum of the others."""
    if tally.cells is None or tally.clusters:
        return tally
    samples, labels, notes = list(tally.samples), tally.labels, list(tally.notes)
    if isinstance(labels, np.ndarray):  # numbers, so none is named like a total
        labels = labels.tolist()
    height, width = tally.cells.shape
    if isinstance(tally.cells, SparseCells):
        by_symbol = np.bincount(tally.cells.columns, tally.cells.values, width)
    else:
        by_symbol = tally.cells.sum(axis=0, dtype=float)
    by_sample = tally.histograms.total
    rows = _named_totals(samples, by_sample) or _last_if_half(by_sample, by_symbol)
    columns = _named_totals(labels, by_symbol) or (_last_if_half(by_symbol, by_sample) if labels else [])
    if not rows and not columns:
        if height == 1 and width > 5 and 2 * by_symbol[-1] == by_symbol.sum() > 0:
            return tally.noting("The last count is the sum of the others. If it is a total, remove it.")
        return tally

    cells = as_sparse(tally.cells)
    row, column, values = cells.rows, cells.columns, cells.values.astype(np.int64)
    last = range(max(width - _MOST_SUMMARIES, 0), width if columns else 0)
    summaries = [at for at in last if labels[at] == "S" or has_role(labels[at], ASIDE)]
    # The cell where two totals meet is often blank, so each is checked outside the other.
    total_rows = _sums_of_others(rows, row, column, values * ~np.isin(column, columns), height)
    counted = values * ~np.isin(row, rows)
    total_columns = _sums_of_others(columns, column, row, counted, width)
    if summaries and not total_columns:  # such as the number of species, next to the total
        total_columns = _sums_of_others(columns, column, row, counted * ~np.isin(column, summaries), width)
        if total_columns:
            total_columns += summaries
            notes.append(f"Left out {listed(labels[at] for at in summaries)}, beside the total.")
    for names, named, totals, sums in (
        (samples, rows, total_rows, by_sample),
        (labels, columns, total_columns, by_symbol),
    ):
        for at in named:
            if at in totals:
                notes.append(f"Left out {names[at]!r}, which is the sum of the others.")
            elif has_role(names[at], TOTAL) and str(names[at]).casefold() != "all":
                if abs(sums.sum(dtype=float) - 2.0 * sums[at]) <= _NEARLY * sums[at]:
                    raise InputError(
                        f"{names[at]!r} is named like a total, and is nearly the sum of the others, but not "
                        "exactly. Check the counts, then correct or remove it; rename it if it is no total."
                    )
                notes.append(
                    f"Kept {names[at]!r}: it is named like a total, but is not the sum of the others."
                )
    kept_rows, kept_columns = ~np.isin(range(height), total_rows), ~np.isin(np.arange(width), total_columns)
    kept = kept_rows[row] & kept_columns[column]
    cells = SparseCells.from_entries(
        (np.cumsum(kept_rows) - 1)[row[kept]],
        (np.cumsum(kept_columns) - 1)[column[kept]],
        values[kept],
        (int(kept_rows.sum()), int(kept_columns.sum())),
    )
    return tally._replace(
        histograms=histograms_of(cells),
        samples=tuple(samples[at] for at in np.flatnonzero(kept_rows)),
        cells=cells,
        labels=labels and [labels[at] for at in np.flatnonzero(kept_columns)],
        notes=tuple(notes),
    )


def _named_totals(names: Sequence[Any] | None, sums: NDArray[Any]) -> list[int]:
    """Those of the largest rows or columns that are named like a total."""
    largest = np.flatnonzero(sums >= sums.max(initial=0) / 2)[-1000:].tolist()
    if not names or len(names) < 2:
        return []
    named = [at for at in largest if has_role(names[at], TOTAL, COUNT)]
    return named or [at for at in largest if at > 2 and names[at] == "N"]  # not the N of Y and N


def _last_if_half(sums: NDArray[Any], across: NDArray[Any]) -> list[int]:
    """The last line, whatever its name, where too many cells would have to add up for it to be chance."""
    is_large = np.count_nonzero(sums) > 3 and np.count_nonzero(across > 10) > 2
    return [len(sums) - 1] if is_large and 2.0 * sums[-1] == sums.sum(dtype=float) else []


def _sums_of_others(named: list[int], own: Any, across: Any, values: Integers, size: int) -> list[int]:
    """Those of the `named` lines that equal the sum of the lines that are not named."""

    def summed(lines: NDArray[np.bool_]) -> Integers:
        sums = np.zeros(int(across.max(initial=0)) + 1, np.int64)
        np.add.at(sums, across[lines], values[lines])
        return sums

    others = summed(~np.isin(own, named))
    return [line for line in named if len(named) < size and (summed(own == line) == others).all()]
