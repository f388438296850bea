"""Counting very many short lines by sorting them as integers, a part at a time.

With millions of distinct tokens and little memory, DuckDB spends most of its time spilling. Here each
token is padded to a few 64-bit words and sent by its hash to one of some files, each small enough to
sort. Tokens are always compared in full, so the counts are exact.
"""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.cells import Integers, count_keys
from calibayes.progress import progress

Rows = NDArray[np.uint64]  # a token's words, then its count
MAX_WORDS = 8
MAX_ROWS = 2e9  # beyond this a part would no longer fit in memory
_PIECE = 2 << 20  # bytes of text that a thread takes at once
_PARTS = 192  # below the usual limits on open files
_THREADS = min(os.cpu_count() or 1, 4)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_KEPT_BYTES = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)


def count_lines(
    paths: Sequence[Path], words: int, folder: Path, long_lines: Path
) -> tuple[Integers, Integers, int]:
    """The histogram of the lines that fit in `words` words, and the number of empty lines.

    Longer lines are copied to `long_lines`. The files are UTF-8, with no NUL and no carriage return.
    """
    # Once it has freed a large block, glibc reuses memory of up to that size. Until then it maps and
    # unmaps each temporary array, which doubles the time taken.
    np.empty(30 << 20, np.uint8)
    parts = [folder / f"hashed{number}" for number in range(_PARTS)]
    with ExitStack() as files:
        outputs = [files.enter_context(path.open("wb")) for path in (*parts, long_lines)]

        def scatter(piece: tuple[Path, int]) -> int:
            rows, long, empty = _packed(_lines_from(*piece), words)
            rows, hashes = _merged(rows, exact=False)
            cuts = np.searchsorted((hashes >> 48) * _PARTS >> 16, np.arange(1, _PARTS, dtype=np.uint64))
            contents: list[Any] = [*np.split(rows, cuts), long]
            for output, content in zip(outputs, contents, strict=True):
                output.write(content)
            return empty

        pieces = [(path, start) for path in paths for start in range(0, path.stat().st_size, _PIECE)]
        empty = sum(_in_threads(scatter, pieces, "Splitting", "pieces"))

    def histogram(part: Path) -> tuple[Integers, Integers]:
        rows = np.fromfile(part, np.uint64).reshape(-1, words + 1)
        part.unlink()
        counts = _merged(rows, exact=True)[0][:, -1].astype(np.int64)
        return count_keys(counts, int(counts.max(initial=0)) + 1)

    count, symbols = map(
        np.concatenate, zip(*_in_threads(histogram, parts, "Counting", "parts"), strict=True)
    )
    return count, symbols, empty


def _in_threads(work: Callable[[Any], Any], items: Sequence[Any], what: str, unit: str) -> Iterator[Any]:
    pool = ThreadPoolExecutor(_THREADS)
    try:
        with progress(what, len(items), unit) as advance:
            for result in pool.map(work, items):
                yield result
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)


def _lines_from(path: Path, start: int) -> bytes:
    """The whole lines that begin within one piece of the file."""
    with path.open("rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()
        text = file.read(max(start + _PIECE - file.tell(), 0))
        if text and not text.endswith(b"\n"):
            text += file.readline().removesuffix(b"\n") + b"\n"
    if not text.isascii():
        codecs.decode(text)  # a file that changes its encoding is an error, as it is for every reader
    return text


def _packed(text: bytes, words: int) -> tuple[Rows, bytes, int]:
    """The short lines as rows, the long lines as text, and the number of empty ones."""
    padded = np.frombuffer(text + bytes(8 * words), np.uint8)
    ends = np.flatnonzero(padded == ord("\n"))
    sizes = np.diff(ends, prepend=-1) - 1
    starts = ends - sizes
    is_long, empty = sizes > 8 * words, len(sizes) - int(np.count_nonzero(sizes))
    spans = zip(starts[is_long].tolist(), ends[is_long].tolist(), strict=True)
    long = b"".join([text[start : end + 1] for start, end in spans])
    if long or empty:
        short = (sizes > 0) & ~is_long
        starts, sizes = starts[short], sizes[short]
    word_at: Rows = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    rows = np.ones((len(starts), words + 1), np.uint64)
    for word in range(words):
        rows[:, word] = word_at[starts + 8 * word] & _KEPT_BYTES.take(sizes - 8 * word, mode="clip")
    return rows, long, empty


def _merged(rows: Rows, *, exact: bool) -> tuple[Rows, Rows]:
    """Rows in order of their hashes, with equal tokens added up; and those hashes.

    Without `exact`, a token may stay on several rows where another has the same hash.
    """
    hashes = _hashes(rows)
    # Each row's position rides in the low bits of its hash, as sorting is far faster than argsort.
    bits = len(rows).bit_length()
    hashes = np.sort(hashes >> bits << bits | np.arange(len(rows), dtype=np.uint64))
    rows = rows.take((hashes & (2**bits - 1)).view(np.int64), axis=0)
    is_new = _differs_from_previous(rows)
    if exact:
        prefixes = hashes >> bits
        shared = prefixes[1:][is_new[1:] & (prefixes[1:] == prefixes[:-1])]
        for prefix in np.unique(shared):
            run = rows[prefixes.searchsorted(prefix) : prefixes.searchsorted(prefix, "right")]
            run[:] = run[np.lexsort(run.T[:-1])]
        is_new = _differs_from_previous(rows) if len(shared) else is_new
    starts = np.flatnonzero(is_new)
    running = np.concatenate([np.zeros(1, np.uint64), rows[:, -1].cumsum()])
    merged = rows.take(starts, axis=0)
    merged[:, -1] = np.diff(running[starts], append=running[-1])
    return merged, hashes[starts]


def _hashes(rows: Rows) -> Rows:
    hashes = np.zeros(len(rows), np.uint64)
    for word in rows.T[:-1]:
        hashes ^= word
        hashes *= _MIXER
        hashes ^= hashes >> 32
    return hashes * _MIXER


def _differs_from_previous(rows: Rows) -> NDArray[np.bool_]:
    differs = np.zeros(len(rows), bool)
    differs[:1] = True
    for word in rows.T[:-1]:
        differs[1:] |= word[1:] != word[:-1]
    return differs
