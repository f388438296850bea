"""Plain ways to get a count of counts, to check the fast ones against."""

from collections import Counter
from itertools import pairwise


def histograms(counts):
    """For each sample of a `Counts`, how many symbols were seen how often."""
    found = counts.histograms
    entries = list(zip(found.count.tolist(), found.symbols.tolist(), strict=True))
    return [dict(entries[start:stop]) for start, stop in pairwise(found.offsets)]


def of_counts(counts):
    return dict(Counter(int(count) for count in counts if count))


def of_tokens(tokens):
    return of_counts(Counter(tokens).values())
