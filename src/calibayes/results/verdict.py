"""The outcome of a test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from calibayes.results.result import MOST_ROWS_PRINTED, Result, plain
from calibayes.results.text import Report, cells


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verdict(Result):
    """The outcome of a test. Each test's subclass adds what it found, and its plot.

    Attributes
    ----------
    reject
        Whether the hypothesis is rejected at significance 1 - `level`.
    pvalue
        The p-value.
    sentence
        The verdict in plain words.
    bayes_factor, probability
        The Bayes factor for the alternative and its posterior probability, where the method has them.
    """

    reject: bool
    pvalue: float
    sentence: str
    bayes_factor: float | None = None
    probability: float | None = None

    def _figures(self) -> dict[str, Any]:
        names = ("reject", "pvalue", "bayes_factor", "probability", *self.details)
        return {name: plain(getattr(self, name)) for name in names if getattr(self, name) is not None}

    def columns(self) -> dict[str, list[Any]]:
        row = {**self._figures(), "level": self.level, "method": self.method, "sentence": self.sentence}
        return {name: [value] for name, value in row.items()}

    def to_dict(self) -> dict[str, Any]:
        return self._dict_of("reject", "pvalue", "bayes_factor", "probability", "sentence")

    def report(self, most_rows: int | None = MOST_ROWS_PRINTED) -> Report:
        figures = {**self._figures(), "method": self.method}
        return Report(self.sentence, cells({name: [value] for name, value in figures.items()}), self.notes)
