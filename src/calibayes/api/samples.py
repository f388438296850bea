"""What every call on counts does first: set empty samples aside, and find filtering and dependence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import Floats, check_whole, listed
from calibayes.data.counts import Counts
from calibayes.data.tally import UNNAMED
from calibayes.errors import InputError
from calibayes.numerics import dependence, filtered, renyi
from calibayes.numerics.depth import observed_coverage
from calibayes.numerics.tail import Sample
from calibayes.progress import blocks

Rows = NDArray[np.intp]

BLOCK = 128


class Samples:
    """The samples of a `Counts` that can be estimated, with what the tail model must allow for in them.

    `rows` are their places in `data`. Without `modelled`, nothing is allowed for.
    """

    def __init__(self, data: Counts, min_count: Any = None, *, modelled: bool = True) -> None:
        self.data = data
        self.notes: list[str] = []
        self._floor_notes: list[str] = []
        histograms = data.histograms
        self.rows = histograms.total.nonzero()[0]
        if not len(self.rows):
            raise InputError(
                "There are no observations: every count is zero. An estimate needs at least one."
            )
        self.whole = len(self.rows) == len(histograms)
        if not self.whole:
            self.notes.append(f"No estimate for {self.named(histograms.total == 0)}: no observations.")
            histograms = histograms.take(self.rows)
        self.dependence = self._dependence() if modelled else {}
        inflation: Floats | float = 1.0
        if self.dependence:
            inflation = np.ones(len(data))
            inflation[list(self.dependence)] = [found.inflation for found in self.dependence.values()]
            inflation = inflation[self.rows]
        units = None if data.units is None else data.units[self.rows].astype(float)
        self.sample = Sample(histograms, units, self._floor(min_count) if modelled else 1, inflation)
        self.notes += [*self._floor_notes, self._assumption()]

    def only(self, rows: int | Rows) -> Samples:
        """One sample or several, with the floor that the whole table showed."""
        picked = Samples(self.data.sel(rows if isinstance(rows, int) else rows.tolist()), self.sample.floor)
        picked.notes = [*self._floor_notes, picked.notes[-1]]
        return picked

    def named(self, chosen: Any) -> str:
        """Some of the data's samples, for a message."""
        names = [name for name, wanted in zip(self.data.samples, chosen, strict=True) if wanted]
        return f"sample{'s' * (len(names) > 1)} {listed(names)}" if self.data.is_table else "this sample"

    def tables(self, compute: Callable[[Sample, Rows], Floats], cost: int = 1) -> Floats:
        """`compute(sample, rows)` in blocks, for all the data's samples: NaN for an empty one.

        It returns tables with samples first. `cost` is about how many it makes for each sample.
        """
        parts = []
        for start, stop in blocks("Estimating", len(self.rows), max(BLOCK // cost, 1), "samples"):
            rows, part = self.rows[start:stop], self._part(start, stop)
            if part.floor == 1:
                parts.append(compute(part, rows))
            else:
                parts.append(
                    filtered.across_restorations([compute(each, rows) for each in filtered.restore(part)])
                )
        tables = self.spread(parts[0] if len(parts) == 1 else np.concatenate(parts))
        for row, found in self.dependence.items():
            tables[row] = found.widen(tables[row])
        return tables

    def values(self, compute: Callable[[Sample, Rows], Floats], cost: int = 1) -> Floats:
        """The same for plain values, taken at the likeliest restoration of any removed counts."""
        parts = []
        for start, stop in blocks("Estimating", len(self.rows), max(BLOCK // cost, 1), "samples"):
            part = self._part(start, stop)
            part = part if part.floor == 1 else filtered.likeliest(filtered.restore(part))
            parts.append(compute(part, self.rows[start:stop]))
        return self.spread(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def spread(self, values: Floats) -> Floats:
        """Values for the samples in `rows`, among NaN for the others."""
        if self.whole:
            return values
        every = np.full((len(self.data), *values.shape[1:]), np.nan)
        every[self.rows] = values
        return every

    def details(self) -> dict[str, NDArray[Any]]:
        """What each result reports about each sample."""
        histograms = self.data.histograms
        found: dict[str, NDArray[Any]] = {"n": histograms.total, "distinct": histograms.distinct}
        if self.data.units is not None:
            found["units"] = self.data.units
        elif self.dependence:
            found["effective_n"] = self.spread(np.rint(self.sample.total / self.sample.inflation))
        return found

    def observed(self, orders: Floats) -> Floats:
        """The plug-in entropies, in nats."""
        return self.spread(
            np.array([renyi.plugin(self.sample.histograms, order) for order in orders.tolist()]).T
        )

    def coverage(self) -> Floats:
        if self.sample.floor == 1:
            return self.spread(observed_coverage(self.sample))
        return self.values(lambda sample, _: observed_coverage(sample))

    def labels(self, orders: Floats) -> dict[str, Any]:
        """The fields of a result that name its samples and orders."""
        names = {"samples": self.data.samples} if self.data.is_table else {"sample": self._name()}
        return names | ({"orders": tuple(orders.tolist())} if orders.ndim else {"order": float(orders)})

    def index(self, orders: Floats) -> tuple[Any, ...]:
        """Drops the axis of a single sample, and that of a single order."""
        return slice(None) if self.data.is_table else 0, slice(None) if orders.ndim else 0

    def _name(self) -> str | None:
        return None if self.data.samples == UNNAMED else self.data.samples[0]

    def _part(self, start: int, stop: int) -> Sample:
        return self.sample if stop - start == len(self.rows) else self.sample.part(np.arange(start, stop))

    def _floor(self, min_count: Any) -> int:
        histograms = self.data.histograms
        if min_count is None:
            if self.data.units is not None or self.data.from_observations:
                return 1
            floor = filtered.detect_floor(histograms)
        else:
            floor = check_whole(min_count, "min_count")
            if self.data.units is not None and floor > 1:
                raise InputError("min_count is for counts of observations; incidence data have no floor.")
            if (least := histograms.count.min()) < floor:
                raise InputError(
                    f"min_count is {floor}, but the data hold a count of {least}. It states the least count "
                    "that a filter has already kept, and removes nothing."
                )
        if floor == 1:
            return 1
        why = (
            f"Counts under {floor} were removed"
            if min_count
            else f"No count is under {floor}, so the data look filtered"
        )
        undo = "" if min_count else " If nothing was removed, set min_count to 1."
        if floor > filtered.HIGHEST_FLOOR:
            self._floor_notes.append(
                f"{why}. Too little is left to restore: the answer is for the symbols kept.{undo}"
            )
            return 1
        self._floor_notes.append(
            f"{why}. The estimates and limits allow for the symbols and reads removed.{undo}"
        )
        return floor

    def _dependence(self) -> dict[int, dependence.Dependence]:
        data, found = self.data, {}
        if not data.from_observations and data.units is None:
            return {}
        for row in self.rows.tolist():
            table, total = data.cluster_table(row), data.histograms.total[row]
            if table is None:
                screened = (data.stretch(row, part) for part in dependence.screens(total))
                if any(tokens is not None and dependence.shows_dependence(tokens) for tokens in screened):
                    found[row] = dependence.of_order(data.stretch(row), total)  # type: ignore[arg-type]
            elif data.units is not None:
                found[row] = dependence.of_units(table)
            elif np.count_nonzero(np.diff(table.indptr)) > 1:
                found[row] = dependence.of_clusters(table)
            else:
                raise InputError(
                    f"All tokens of {self.named(np.arange(len(data)) == row)} lie "
                    "in one cluster, so the spread "
                    "between clusters is unknown. Give two or more, or leave clusters out."
                )
        return found

    def _assumption(self) -> str:
        if self.data.units is not None:
            return "The intervals assume independent sampling units."
        if not self.dependence:
            return "The intervals assume independent draws."
        if self.data.cluster_table(int(self.rows[0])) is not None:
            return "The intervals allow for the spread between clusters, which they take as independent."
        where = self.named(np.isin(np.arange(len(self.data)), list(self.dependence)))
        return (
            f"The order of the tokens shows dependence in {where}. The estimate and limits allow for it; "
            "effective n is the number of independent draws that would say as much."
        )
