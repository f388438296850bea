"""What one column of symbols tells about another."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from calibayes.api import sources
from calibayes.checks import Floats, check_base, check_level, plural
from calibayes.data.codes import as_list, codes
from calibayes.data.counts import Counts
from calibayes.errors import InputError
from calibayes.numerics import dependence, information
from calibayes.numerics.histograms import STRETCH
from calibayes.numerics.information import Integers, Joint
from calibayes.numerics.scores import LIMITS, MIDDLE, Tabulated
from calibayes.results.estimate import Estimate

MOST_FRACTIONS = 20  # a column with more distinct numbers than this, not all whole, is a measurement


def mutual_information(
    x: Any = None, y: Any = None, *, counts: Any = None, base: float = math.e, level: float = 0.95
) -> Estimate:
    """How much one column of symbols tells about another: H(X) + H(Y) - H(X, Y).

    The interval reaches zero where the columns may be independent. Rows in order are checked for
    dependence, as in `entropy`.

    Parameters
    ----------
    x, y
        Two columns of the same length. Rows with a missing value are left out.
    counts
        Instead, their contingency table: a matrix, a frame or a `Counts`, with a row for each value of x.
    base, level
        The base of the logarithm (e for nats, 2 for bits), and the level of the interval.

    Returns
    -------
    Estimate
        It also has `observed` (the plug-in value), `n` and `distinct` (the number of pairs seen).

    Examples
    --------
    >>> import calibayes as cb
    >>> cb.mutual_information(counts=[[50, 50], [50, 50]]).low
    0.0
    >>> cb.mutual_information(counts=[[90, 10], [10, 90]], base=2).low > 0.3
    True
    """
    return Pairs(x, y, counts, ("x", "y")).estimate(information.MUTUAL, "Mutual information", base, level)


def conditional_entropy(
    x: Any = None, given: Any = None, *, counts: Any = None, base: float = math.e, level: float = 0.95
) -> Estimate:
    """What is left unknown about `x` once `given` is known: H(X, Y) - H(Y).

    The parameters are those of `mutual_information`. In `counts`, the columns are the values of `given`.

    Examples
    --------
    >>> import calibayes as cb
    >>> cb.conditional_entropy("abba" * 50, given="xyyx" * 50).estimate
    0.0
    """
    return Pairs(x, given, counts, ("x", "given")).estimate(
        information.CONDITIONAL, "Conditional entropy", base, level
    )


class Pairs:
    """Two columns of symbols, or their table, counted once for any number of estimates."""

    def __init__(self, x: Any, y: Any, counts: Any, names: tuple[str, str]) -> None:
        self.notes: tuple[str, ...] = ()
        self.source: tuple[Any, ...] = ()
        self.dependence: list[dependence.Dependence] = []
        if counts is not None and x is None and y is None:
            self._from_table(counts)
        elif counts is None and x is not None and y is not None:
            self._from_columns(x, y, names)
        else:
            raise TypeError(f"Give two columns, as x and {names[1]}, or their contingency table, as counts=.")

    def _from_table(self, counts: Any) -> None:
        data = Counts(counts)
        if not data.is_table:
            raise InputError(
                "counts must be a contingency table, with a row for each value of x; got one row."
            )
        cells = data.matrix().tocoo()
        kept = cells.data > 0
        if not kept.any():
            raise InputError("There are no observations: every count is zero.")
        self.joint = Joint(*(part[kept].astype(np.intp) for part in (cells.row, cells.col, cells.data)))
        self.notes, self.source = data.notes, sources.of_counts(counts, data)

    def _from_columns(self, x: Any, y: Any, names: tuple[str, str]) -> None:
        first, second = _symbols(x, names[0]), _symbols(y, names[1])
        if len(first) != len(second):
            raise InputError(
                f"The columns must have the same length; {names[0]} has "
                f"{len(first):,}, {names[1]} has {len(second):,}."
            )
        if len(first) and min(first.min(), second.min()) < 0:
            kept = (first >= 0) & (second >= 0)
            self.notes = (f"Left out {plural(len(kept) - int(kept.sum()), 'row')} with a missing value.",)
            first, second = first[kept], second[kept]
        if not len(first):
            raise InputError(f"There are no observations: {names[0]} and {names[1]} have no complete row.")
        self.joint = Joint.of_pairs(first, second)
        self.source = (*sources.of_sequence(first, len(first)), *sources.of_sequence(second, len(first)))

        def columns(part: slice) -> list[Integers]:
            a, b = first[part], second[part]
            return [codes(column)[0] for column in (a, b, a * (b.max() + 1) + b)]

        # Rows that were sorted by either column say nothing by their order.
        screened = [columns(part) for part in dependence.screens(len(first))]
        if any(map(dependence.is_sorted, screened[-1])):
            return
        if any(dependence.shows_dependence(column) for some in screened for column in some):
            stretches = columns(slice(STRETCH))
            self.dependence = [dependence.of_order(column, len(first)) for column in stretches]

    def estimate(
        self, weights: Floats, quantity: str, base: float, level: float, swapped: bool = False
    ) -> Estimate:
        level, (log_base, unit) = check_level(level), check_base(base)
        joint = Joint(self.joint.y, self.joint.x, self.joint.count) if swapped else self.joint
        total, notes = int(joint.count.sum()), self.notes
        details = {
            "observed": information.plugin(joint, weights) / log_base,
            "n": total,
            "distinct": len(joint.count),
        }
        if self.dependence:
            found = [self.dependence[place] for place in (int(swapped), int(not swapped), 2)]
            inflation = max(each.inflation for each in found)
            shifts = np.concatenate([each.shifts(np.ones(1)) for each in found])
            table = np.maximum(found[2].widen(information.table(joint, weights, inflation, shifts)), 0)
            details["effective_n"] = round(total / inflation)
            notes += ("The order of the rows shows dependence. The estimate and limits allow for it.",)
        else:
            table = information.table(joint, weights)
            notes += ("The interval assumes independent rows.",)
        if np.isinf(table[LIMITS[1]]):
            notes += ("Too few values repeat to bound the answer above.",)
        table = table / log_base
        return Estimate.from_law(
            table[MIDDLE],
            Tabulated(table),
            level=level,
            quantity=quantity,
            unit=unit,
            method="tail",
            details=details,
            notes=notes,
            source=self.source,
        )


def _symbols(column: Any, name: str) -> Integers:
    numbered, labels = codes(column, name)
    refuse_measurements(labels, name, len(numbered))
    return numbered


def refuse_measurements(labels: Any, name: str, rows: int) -> None:
    """Every continuous value is a symbol of its own, so the answer would describe the rounding."""
    if len(labels) <= min(MOST_FRACTIONS, max(0.75 * rows, 7)):
        return
    first = as_list(labels[:1000])
    fractions = [label for label in first if isinstance(label, (float, np.floating)) and label % 1]
    if fractions:
        raise InputError(
            f"{name} holds continuous values, such as {fractions[0]:g} "
            f"({len(labels):,} different ones). As symbols "
            "they would measure only the rounding. Put them in bins first, or pass "
            "them as text if they are labels."
        )
