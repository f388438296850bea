"""`Counts`: how often each symbol was seen in each of one or more samples."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import listed, plural
from calibayes.data import arrays
from calibayes.data.cells import SparseCells, as_sparse
from calibayes.data.codes import as_list, codes
from calibayes.data.tally import Tally, merge, take
from calibayes.data.tokens import tally_tokens
from calibayes.data.whole import whole
from calibayes.errors import InputError
from calibayes.numerics.histograms import Histograms

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Counts:
    """How often each symbol (species, clonotype, word) was seen in each of one or more samples.

    Parameters
    ----------
    counts
        One sample: a vector, or a mapping from symbols to counts. Several: a samples-by-symbols
        matrix (dense or `scipy.sparse`), a mapping from sample names to vectors or mappings, or a
        frame, either wide or with a column of counts. A matrix is not copied.
    by
        The column of a frame that names the samples.

    Examples
    --------
    >>> counts = Counts({"oak": 3, "ash": 1}) + Counts.from_tokens(["ash", "elm"])
    >>> counts.total, counts.distinct
    (6, 3)
    >>> Counts({"north": [3, 1, 0], "south": [2, 2, 5]})
    Counts of 2 samples
      sample  observations  distinct
      north              4         2
      south              9         3
    """

    __slots__ = ("_tally",)
    _tally: Tally

    def __init__(self, counts: Any, *, by: str | None = None) -> None:
        if isinstance(counts, Counts):
            counts = counts._tally
        self._tally = counts if isinstance(counts, Tally) else arrays.tally_counts(counts, by)

    @classmethod
    def from_tokens(
        cls, tokens: Any, *, by: Any = None, clusters: Any = None, block: int | None = None
    ) -> Counts:
        """Count observations. Missing values (None, NaN, null) are left out, and `notes` says so.

        Parameters
        ----------
        tokens
            Any iterable of hashable values, an array, or a column or frame of pandas, polars,
            pyarrow, DuckDB, Dask or Spark. A frame holds the tokens and the columns named below.
        by
            Each token's group, or the name of that column. Each group is a sample, in sorted order.
        clusters
            Each token's document, trial or subject, or the name of that column.
        block
            Count overlapping blocks of this many consecutive tokens, within a group and a cluster.

        Examples
        --------
        >>> Counts.from_tokens([2, 2, 2, 7], by=["a", "a", "b", "b"]).distinct
        array([1, 2])
        """
        return cls(tally_tokens(tokens, by, clusters, block))

    @classmethod
    def from_histogram(cls, count: Any, symbols: Any) -> Counts:
        """One sample in which ``symbols[k]`` symbols were each seen ``count[k]`` times.

        Examples
        --------
        >>> Counts.from_histogram([1, 2, 10], [40, 7, 1]).total
        64
        """
        return cls(arrays.tally_histogram(count, symbols))

    @classmethod
    def from_incidence(cls, matrix: Any = None, *, frequencies: Any = None, units: Any = None) -> Counts:
        """Which species were found in which sampling units (plots, traps, visits).

        Parameters
        ----------
        matrix
            One sample as a units-by-species matrix or frame of 0 and 1, or a mapping from sample
            names to such matrices.
        frequencies
            Instead: the number of units that held each species, in any form that `Counts` takes.
        units
            With `frequencies`: the number of units, as one number, one for each sample, or a mapping.

        Examples
        --------
        >>> found = Counts.from_incidence([[1, 0, 1], [1, 0, 0], [1, 1, 0]])
        >>> found.vector(), found.units
        (array([3, 1, 1]), array([3]))
        """
        if matrix is not None and frequencies is None and units is None:
            return cls(arrays.tally_incidence(matrix))
        if matrix is None and frequencies is not None and units is not None:
            return cls(arrays.incidence_of_frequencies(cls(frequencies)._tally, units))
        raise TypeError("Give from_incidence either a matrix, or both frequencies= and units=.")

    @property
    def histograms(self) -> Histograms:
        """How many symbols were seen once, twice, ... in each sample."""
        return self._tally.histograms

    @property
    def samples(self) -> tuple[str, ...]:
        """The samples' names. The rows of a bare matrix are '0', '1', ..."""
        return self._tally.samples

    @property
    def is_table(self) -> bool:
        """False for a single sample, whose results are numbers and not arrays."""
        return self._tally.is_table

    @property
    def total(self) -> Any:
        """The number of observations: an int for a single sample, an array for a table."""
        return self.histograms.total.copy() if self.is_table else int(self.histograms.total[0])

    @property
    def distinct(self) -> Any:
        """The number of symbols seen: an int for a single sample, an array for a table."""
        return self.histograms.distinct.copy() if self.is_table else int(self.histograms.distinct[0])

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read, and what was left out."""
        return self._tally.notes

    @property
    def labels(self) -> list[Any] | None:
        """The symbols, as the columns of `matrix`; None where they have no names."""
        return None if self._tally.labels is None else as_list(self._tally.labels)

    @property
    def units(self) -> NDArray[np.int64] | None:
        """Each sample's number of sampling units for incidence data; otherwise None."""
        return self._tally.units

    @property
    def block(self) -> int:
        """How many consecutive tokens make one symbol."""
        return self._tally.block

    @property
    def alphabet_size(self) -> int | None:
        """How many symbols are possible, where the input settles it: 256 for bytes. Otherwise None."""
        return 256**self.block if self._tally.of_bytes and self.block < 100 else None

    def vector(self, sample: int | str = 0) -> NDArray[np.int64] | None:
        """A sample's counts in the input's own order, with its zeros.

        None where the symbols have no order that was fixed before the data, as for tokens.
        """
        cells, row = self._tally.cells, self._position(sample)
        if cells is None or not self._tally.ordered:
            return None
        return cells.row(row) if isinstance(cells, SparseCells) else whole(cells[row], str).copy()

    def matrix(self) -> csr_array:
        """The counts as a sparse samples-by-symbols matrix."""
        if self._tally.cells is None:
            raise InputError("These counts do not say which symbol is which, so they make no matrix.")
        return as_sparse(self._tally.cells).to_scipy()

    @property
    def from_observations(self) -> bool:
        """Whether the tokens were counted here, so that their order or their clusters are known."""
        tally = self._tally
        return tally.units is None and (tally.stretches is not None or tally.clusters is not None)

    def stretch(self, sample: int | str = 0, part: slice = slice(None)) -> NDArray[np.intp] | None:
        """A sample's first tokens (up to 131,072) as codes from 0; None if their order is unknown."""
        stretches = self._tally.stretches
        tokens = None if stretches is None else stretches[self._position(sample)]
        if tokens is None:
            return None
        numbered = codes(tokens[part])[0]
        return numbered[numbered >= 0]

    def cluster_table(self, sample: int | str = 0) -> csr_array | None:
        """A sample's counts as clusters (or sampling units) by symbols; None if it has no clusters."""
        tables = self._tally.clusters
        table = None if tables is None else tables[self._position(sample)]
        return None if table is None else table.to_scipy()

    def sel(self, sample: int | str | Iterable[int | str]) -> Counts:
        """One sample, or a table of several, by name or position. ``counts[sample]`` is the same."""
        if isinstance(sample, str) or not isinstance(sample, Iterable):
            return Counts(take(self._tally, np.array([self._position(sample)]))._replace(is_table=False))
        named: dict[Any, int] = {name: position for position, name in enumerate(self.samples)}
        rows = [named[one] if one in named else self._position(one) for one in sample]
        return Counts(take(self._tally, np.array(rows, np.int64))._replace(is_table=True))

    __getitem__ = sel

    def merge(self, *others: Counts) -> Counts:
        """Add counts label by label, within samples of the same name. ``a + b`` is the same."""
        return Counts(merge([self._tally, *(Counts(other)._tally for other in others)]))

    def pool(self, name: str = "pooled") -> Counts:
        """All samples added into one."""
        return Counts(merge([self._tally], into=name))

    def __add__(self, other: Counts) -> Counts:
        return self.merge(other) if isinstance(other, Counts) else NotImplemented

    def __radd__(self, other: int) -> Counts:
        return self if other == 0 else NotImplemented  # so that sum() works

    def __iter__(self) -> Any:
        return (self.sel(row) for row in range(len(self)))

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        noun = "observation" if self.units is None else "incidence"
        if not self.is_table:
            units = "" if self.units is None else f" in {plural(self.units[0], 'unit')}"
            return f"Counts of {plural(self.total, noun)} of {plural(self.distinct, 'symbol')}{units}"
        shown = list(zip(self.samples[:10], self.total, self.distinct, strict=False))
        rows = [("sample", f"{noun}s", "distinct"), *((a, f"{n:,}", f"{k:,}") for a, n, k in shown)]
        first, second, third = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [f"  {a:<{first}}  {n:>{second}}  {k:>{third}}" for a, n, k in rows]
        more = [f"  and {len(self) - len(shown):,} more"] if len(self) > len(shown) else []
        return "\n".join([f"Counts of {plural(len(self), 'sample')}", *lines, *more])

    def _position(self, sample: int | str) -> int:
        if isinstance(sample, int | np.integer) and -len(self) <= sample < len(self):
            return int(sample) % len(self)
        if isinstance(sample, str) and sample in self.samples:
            return self.samples.index(sample)
        raise InputError(f"There is no sample {sample!r}. The samples are {listed(self.samples)}.")
