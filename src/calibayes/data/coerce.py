"""From a call's `counts=` or `tokens=` to a `Counts`."""

from __future__ import annotations

from typing import Any

from calibayes.data.arrays import tally_counts
from calibayes.data.counts import Counts
from calibayes.data.tally import Tally
from calibayes.data.tokens import tally_tokens
from calibayes.errors import InputError

_BOTH_SPELLINGS = (
    "Say what the data are: counts=[3, 1] for how often each symbol was seen, "
    "or tokens=[2, 2, 2, 7] for the observations themselves."
)


def as_counts(
    data: Any = None,
    *,
    counts: Any = None,
    tokens: Any = None,
    by: Any = None,
    clusters: Any = None,
    block: int | None = None,
) -> Counts:
    """The one input that a call was given, as a `Counts`. Only a `Counts` may come by position."""
    if data is not None and not isinstance(data, Counts):
        way_out = (
            " For a file, pass read_counts(path)."
            if isinstance(data, str) or hasattr(data, "__fspath__")
            else ""
        )
        raise TypeError(_BOTH_SPELLINGS + way_out)
    given = (data is not None) + (counts is not None) + (tokens is not None)
    if given != 1:
        raise TypeError("Give only one of a Counts, counts= and tokens=." if given else _BOTH_SPELLINGS)
    if isinstance(tokens, Counts):
        raise InputError("tokens is already a Counts. Pass it by position.")
    if tokens is not None:
        result = Counts(tally_tokens(tokens, by, clusters, block))
    elif clusters is not None or block not in (None, 1):
        raise InputError("clusters= and block= need the observations themselves, as tokens=.")
    elif data is not None or isinstance(counts, Counts):
        if by is not None:
            raise InputError("by= cannot split a Counts. Give it to read_counts or Counts.from_tokens.")
        result = counts if data is None else data
    else:
        tally = tally_counts(counts, by)
        if is_presence_table(tally):
            raise InputError(
                "counts holds only 0s and 1s, which is presence and absence and not counts. Use "
                "Counts.from_incidence(table); or Counts(table) if every symbol really was seen once."
            )
        result = Counts(tally)
    if not result.samples:
        raise InputError("The input holds no sample.")
    return result


def is_presence_table(tally: Tally) -> bool:
    """Whether several samples hold only 0s and 1s, and some of each."""
    if len(tally.samples) < 2 or tally.cells is None:
        return False
    histograms, (height, width) = tally.histograms, tally.cells.shape
    return bool(histograms.count.max(initial=0) == 1 and histograms.symbols.sum() < height * width)
