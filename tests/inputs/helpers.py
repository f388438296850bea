"""A small table, and plain ways to get a count of counts, to check the fast ones against."""

from collections import Counter
from itertools import pairwise

from calibayes import read_counts

WIDE = "species,A,B\noak,1200,0\nash,1,2\nelm,0,2\n"
TWO = {"A": {1: 1, 1200: 1}, "B": {2: 2}}
ONE = {"data": {1: 1, 3: 1, 12: 1}}


def read(path, **options):
    counts = read_counts(path, **options)
    return dict(zip(counts.samples, histograms(counts), strict=True))


def histograms(counts):
    """For each sample of a `Counts`, how many symbols were seen how often."""
    found = counts.histograms
    entries = list(zip(found.count.tolist(), found.symbols.tolist(), strict=True))
    return [dict(entries[start:stop]) for start, stop in pairwise(found.offsets)]


def of_counts(counts):
    return dict(Counter(int(count) for count in counts if count))


def of_tokens(tokens):
    return of_counts(Counter(tokens).values())
