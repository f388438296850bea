"""Counting tokens that are in memory or arrive from an iterator."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, compress, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.checks import check_whole, plural
from calibayes.data.cells import (
    Integers,
    SparseCells,
    histograms_from_entries,
    histograms_of,
    vector_histogram,
)
from calibayes.data.codes import (
    MAX_SPAN,
    Coder,
    as_column,
    as_integers,
    as_list,
    codes,
    hashable_symbols,
    is_frame,
    missing_among,
)
from calibayes.data.tally import UNNAMED, Tally, sample_names
from calibayes.data.whole import whole
from calibayes.errors import InputError
from calibayes.numerics.histograms import STRETCH
from calibayes.progress import progress

MAX_BLOCK = 1000
_PIECE = 1 << 17
_FEW_VALUES = 16  # up to which one comparison for each value beats indexing
Coded = tuple[NDArray[Any], Any]  # codes, with -1 for a missing value, and their labels


def missing_note(number: int, what: str = "missing value") -> tuple[str, ...]:
    """The note that says how many values were left out, if any were."""
    return (f"Left out {plural(number, what)}.",) if number else ()


def checked_block(block: Any) -> int:
    """The length of a block; 1 where none is given."""
    return 1 if block is None else check_whole(block, "block", at_most=MAX_BLOCK)


def tally_tokens(tokens: Any, by: Any = None, clusters: Any = None, block: int | None = None) -> Tally:
    """Count any iterable, column or frame of tokens."""
    block = checked_block(block)
    if is_frame(tokens):
        from calibayes.data.frames import tally_frame_tokens

        return tally_frame_tokens(tokens, by, clusters, block)
    of_bytes = isinstance(tokens, (bytes, bytearray))
    if by is not None or clusters is not None or block > 1:
        tally = tally_coded(codes(tokens), side_codes(by, "by"), side_codes(clusters, "clusters"), block)
        return tally._replace(of_bytes=of_bytes)
    column = as_column(tokens, "tokens")
    tally = _tally_array(column) if isinstance(column, np.ndarray) else tally_stream(column)
    if isinstance(tokens, str):
        return tally.noting("Each character of the text is a token. For words, use text.split().")
    return tally._replace(of_bytes=of_bytes)


def side_codes(column: Any, argument: str) -> Coded | None:
    """The codes of the column that gives each token's group or cluster."""
    if isinstance(column, str):
        raise InputError(
            f"{argument}={column!r} names a column, but the tokens are not a frame. "
            "Give one label for each token."
        )
    return None if column is None else codes(column, argument)


def tally_stream(tokens: Iterable[Any]) -> Tally:
    """Count one sample in a single pass, without holding its tokens."""
    stream, coder = iter(tokens), Coder()
    stretch = coder.encode(islice(stream, STRETCH))
    labels, counts = list(coder), np.bincount(stretch)
    if len(stretch) == STRETCH:
        counter = Counter(dict(zip(labels, counts.tolist(), strict=True)))
        with progress("Counting", None, "tokens") as advance, hashable_symbols():
            for token in stream:
                counter.update(chain([token], islice(stream, STRETCH - 1)))
                advance(STRETCH)
        labels, counts = list(counter), np.fromiter(counter.values(), np.int64, len(counter))
    missing = missing_among(labels)
    left_out = int(counts[missing].sum())
    if left_out:
        labels = list(compress(labels, ~missing))
        counts, stretch = counts[~missing], stretch[~missing[stretch]]
    return one_sample(counts, labels, stretch).noting(*missing_note(left_out))


def tally_coded(
    tokens: Coded,
    groups: Coded | None = None,
    clusters: Coded | None = None,
    block: int = 1,
    weights: Integers | None = None,
) -> Tally:
    """Count coded tokens in each group and cluster, alone or as overlapping blocks.

    With `weights`, each row stands for that many observations, and the groups keep their own order.
    """
    symbol, labels = tokens
    known = np.ones(len(symbol), bool)
    for argument, side in (("by", groups), ("clusters", clusters)):
        if side is not None:
            if len(side[0]) != len(symbol):
                raise InputError(f"{argument} has {len(side[0]):,} labels for {len(symbol):,} tokens.")
            known &= side[0] >= 0
    usable = known & (symbol >= 0)
    notes = missing_note(int(np.count_nonzero(~usable) if weights is None else weights[~usable].sum()))
    nothing = np.broadcast_to(np.intp(0), len(symbol))
    group, names = groups or (nothing, UNNAMED)
    if groups and weights is None:
        group, names = in_sample_order(group, names)
    cluster = nothing if clusters is None else clusters[0]

    rows: Any = slice(None) if usable.all() else usable
    if block > 1:
        run = group.astype(np.int64) * (len(clusters[1]) if clusters else 1) + cluster
        rows = np.flatnonzero(known)
        if groups is not None or clusters is not None:
            rows = rows[np.argsort(run[rows], kind="stable")]
        starts, symbol, labels = _blocks(symbol[rows], labels, run[rows], block)
        rows = rows[starts]
        notes += (f"Each symbol is a block of {block} consecutive tokens; the blocks overlap.",)
    else:
        symbol = symbol[rows]
    group, cluster, weights = group[rows], cluster[rows], None if weights is None else weights[rows]

    def cluster_table(own: Any) -> SparseCells:
        numbered, present = codes(cluster[own])
        shape = len(present), len(labels)
        return SparseCells.from_entries(
            numbered, symbol[own], None if weights is None else weights[own], shape
        )

    cells = SparseCells.from_entries(group, symbol, weights, (len(names), len(labels)))
    members = [slice(None)] if groups is None else positions_by_group(group, len(names))
    return Tally(
        histograms_of(cells),
        sample_names(as_list(names), "by"),
        is_table=groups is not None,
        notes=notes,
        cells=cells,
        labels=labels,
        stretches=tuple(symbol[own][:STRETCH].copy() for own in members) if weights is None else None,
        clusters=tuple(map(cluster_table, members)) if clusters else None,
        block=block,
    )


def tally_engine_rows(
    groups: Any, missing: NDArray[Any], count: NDArray[Any], symbols: NDArray[Any]
) -> Tally:
    """Samples from what an engine sends back: in a group, so many symbols were seen so many times.

    `groups` is None for one sample. `missing` marks the rows that count missing values.
    """
    count, symbols = whole(count, lambda _: "counts"), symbols.astype(np.int64)
    group, names = (np.zeros_like(count), UNNAMED) if groups is None else in_sample_order(*codes(groups))
    kept = ~missing.astype(bool) & (group >= 0)
    histograms = histograms_from_entries(group[kept], count[kept], symbols[kept], len(names))
    notes = missing_note(int((count * symbols)[~kept].sum()))
    return Tally(histograms, sample_names(names, "by"), groups is not None, notes)


def in_sample_order(group: NDArray[Any], labels: Any) -> tuple[NDArray[Any], list[Any]]:
    """Groups renumbered in sorted order, which is the one order that every engine can give."""
    names = as_list(labels)
    if all(isinstance(name, int | float) for name in names):
        keys: list[Any] = names
    else:  # plot2 comes before plot10
        keys = [(re.sub(r"\d+", lambda run: run[0].zfill(20), str(name)), str(name)) for name in names]
    order = sorted(range(len(names)), key=keys.__getitem__)
    return np.append(np.argsort(order), -1)[group], [names[index] for index in order]


def without_blanks(column: Coded, blanks: set[str]) -> Coded:
    """A coded column with -1 for each of the texts that mean a missing value."""
    numbered, texts = column
    if blanks.isdisjoint(texts):
        return column
    kept = np.array([text not in blanks for text in texts], bool)
    return np.where(kept, np.cumsum(kept) - 1, -1)[numbered], [text for text in texts if text not in blanks]


def positions_by_group(group: NDArray[Any], size: int) -> list[Any]:
    """For each group, the positions of its members, in order."""
    # Keys of 16 bits or fewer get a radix sort.
    order = np.argsort(group.astype(np.min_scalar_type(size)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(group, minlength=size))[:-1])[:size]


def one_sample(counts: Integers, labels: Any, stretch: Any) -> Tally:
    """The tally of one sample of tokens."""
    return Tally(vector_histogram(counts), cells=counts[None], labels=labels, stretches=(stretch,))


def _tally_array(tokens: NDArray[Any]) -> Tally:
    stretch = tokens[:STRETCH].copy()
    integers = as_integers(tokens)
    if integers is not None and (found := _count_close_integers(integers)):
        low, counts = found
        seen = np.flatnonzero(counts)
        return one_sample(counts[seen], (seen + low).astype(integers.dtype).view(tokens.dtype), stretch)
    if tokens.dtype.kind not in "iufmM":
        pieces = (tokens[at : at + STRETCH].tolist() for at in range(0, len(tokens), STRETCH))
        return tally_stream(chain.from_iterable(pieces))
    labels, counts = np.unique(tokens, return_counts=True)
    known = labels == labels
    return one_sample(counts[known], labels[known], stretch).noting(*missing_note(int(counts[~known].sum())))


def _count_close_integers(tokens: NDArray[Any]) -> tuple[int, Integers] | None:
    """The least value and the counts from it up, in cache-sized pieces; None if the range is wide."""
    limit = min(MAX_SPAN, 16 * len(tokens) + 4096)
    low, counts = int(tokens[0]) if len(tokens) else 0, np.zeros(1, np.int64)
    pairs = None
    for start in range(0, len(tokens), _PIECE):
        piece = tokens[start : start + _PIECE]
        least, most = min(low, int(piece.min())), max(low + len(counts) - 1, int(piece.max()))
        if most - least >= limit or most >= 2**63:
            return None
        if most - least >= len(counts):
            counts, low = np.pad(counts, (low - least, most + 1 - low - len(counts))), least
        if len(counts) > 256 or len(piece) < _PIECE:
            np.add.at(counts, np.subtract(piece, low, dtype=np.intp, casting="unsafe") if low else piece, 1)
            continue
        narrow = piece.astype(np.uint8)  # so few values stay apart in their last byte
        if len(counts) <= _FEW_VALUES:
            counts += [np.count_nonzero(narrow == (low + value) % 256) for value in range(len(counts))]
        else:  # two tokens at a step
            pairs = np.zeros(1 << 16, np.int64) if pairs is None else pairs
            np.add.at(pairs, narrow.view(np.uint16), 1)
            paired = np.arange(low, low + len(counts))
    if pairs is not None:
        square = pairs.reshape(256, 256)
        counts[paired - low] += (square.sum(axis=0) + square.sum(axis=1))[paired % 256]
    return low, counts


def _blocks(symbol: NDArray[Any], labels: Any, run: NDArray[Any], block: int) -> tuple[Any, Any, Any]:
    """The starts, codes and labels of the blocks that lie within one run and hold no missing token."""
    size = max(len(symbol) - block + 1, 0)
    gaps = np.concatenate([[0], np.cumsum(symbol < 0)])
    starts = np.flatnonzero((run[:size] == run[block - 1 :][:size]) & (gaps[:size] == gaps[block:][:size]))
    word, span, alphabet = np.zeros(size, np.int64), 1, max(len(labels), 1)
    for offset in range(block):
        if span * alphabet >= 2**62:
            word, seen = codes(word)
            span = len(seen)
        word *= alphabet
        word += symbol[offset : offset + size]
        span *= alphabet
    word, seen = codes(word[starts])
    example = np.zeros(len(seen), np.intp)
    example[word] = starts
    if not isinstance(labels, np.ndarray):
        labels = np.fromiter(labels, object, len(labels))
    return starts, word, _BlockLabels(symbol.astype(np.min_scalar_type(-alphabet)), labels, example, block)


class _BlockLabels:
    """The labels of blocks as tuples, spelled out only when asked for."""

    def __init__(self, symbol: NDArray[Any], labels: NDArray[Any], starts: NDArray[Any], block: int) -> None:
        self._symbol, self._labels, self._starts, self._block = symbol, labels, starts, block

    def __len__(self) -> int:
        return len(self._starts)

    def to_list(self) -> list[Any]:
        return as_list(self._labels[self._symbol[self._starts[:, None] + np.arange(self._block)]])
