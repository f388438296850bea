"""Telling incidence data from counts, in a table that has been read."""

from __future__ import annotations

import numpy as np

from calibayes.data.arrays import incidence_of_frequencies, incidence_of_units
from calibayes.data.cells import SparseCells, as_sparse, histograms_of
from calibayes.data.coerce import is_presence_table
from calibayes.data.roles import SAMPLE, UNITS, has_role, named_like
from calibayes.data.tally import Tally, stack
from calibayes.errors import InputError
from calibayes.io.options import PRESENCE, ask


def refuse_incidence(tally: Tally, where: str) -> None:
    """Stop where a table that was taken for counts holds incidence data."""
    if tally.stretches is None and is_presence_table(tally):
        raise ask(f"{where} holds only 0s and 1s: presence and absence, not counts.", PRESENCE)
    labels = tally.labels
    if tally.stretches or not labels or len(labels) < 2:
        return
    named = _starts_with_units(tally)
    if not named and not _starts_with_constant(tally):
        return
    is_alphabet = all(
        len(str(label)) == 1 and not str(label).isdecimal() for label in labels
    )  # T among A, C and G is a symbol
    if _starts_with_largest(tally) and not is_alphabet:
        raise ask(
            f"{where} starts with {labels[0]!r}, which looks like the number of sampling units of incidence "
            f"data: it is {'named so' if named else 'the same in every sample'}, and no count exceeds it.",
            {"--as incidence": PRESENCE["--as incidence"], "--as counts": f"{labels[0]!r} is a species"},
        )


def as_incidence(tally: Tally, where: str, *, is_long: bool) -> Tally:
    """A table of sampling units, or frequencies whose first entry is the number of units."""
    if tally.clusters:
        units = (tally._replace(cells=table, is_table=True, notes=()) for table in tally.clusters)
        parts = [
            incidence_of_units(one)._replace(samples=(name,))
            for one, name in zip(units, tally.samples, strict=True)
        ]
        return stack(parts)._replace(is_table=tally.is_table, notes=tally.notes)
    named = _starts_with_units(tally)
    if tally.is_table and not named and (is_long or tally.histograms.count.max(initial=0) <= 1):
        return incidence_of_units(tally)
    if tally.cells is None or not (named or _starts_with_largest(tally)):
        raise InputError(
            f"{where} is not incidence data. That is a table of 0s and 1s, or else for each sample the "
            "number of sampling units and then, for each species, the number of units that held it."
        )
    cells = as_sparse(tally.cells)
    rows, first = cells.rows, cells.columns == 0
    shape = cells.shape[0], cells.width - 1
    rest = SparseCells.from_entries(
        rows[~first], cells.columns[~first] - 1, cells.values[~first].astype(np.int64), shape
    )
    frequencies = tally._replace(
        histograms=histograms_of(rest), cells=rest, labels=tally.labels and tally.labels[1:]
    )
    tally = incidence_of_frequencies(frequencies, np.bincount(rows[first], cells.values[first], shape[0]))
    return tally.noting("The first entry of each sample is its number of sampling units.")


def _starts_with_units(tally: Tally) -> bool:
    """Whether the first symbol is named like a number of units; in a table, 'plot' or 'sites' will do."""
    return bool(tally.labels) and has_role(tally.labels[0], UNITS, SAMPLE if tally.is_table else UNITS)


def _starts_with_constant(tally: Tally) -> bool:
    """Whether samples that differ have the same first count, under a name that is not one of a series."""
    labels, totals = tally.labels, tally.histograms.total
    if tally.cells is None or len(labels) < 3 or (totals == totals[0]).all() or named_like([str(labels[0])]):
        return False
    cells = as_sparse(tally.cells)
    first = cells.values[cells.columns == 0]
    return len(first) == len(totals) and first.min() == first.max() > 1


def _starts_with_largest(tally: Tally) -> bool:
    if tally.cells is None:
        return False
    cells = as_sparse(tally.cells)
    rows, first = cells.rows, cells.columns == 0
    return bool((cells.values <= np.bincount(rows[first], cells.values[first], cells.shape[0])[rows]).all())
