"""Text as lines, words, characters or bytes. Files of every size get their tokens from here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibayes.data.codes import Coder
from calibayes.data.tally import Tally
from calibayes.data.tokens import (
    STRETCH,
    missing_note,
    one_sample,
    tally_coded,
    tally_stream,
    tally_tokens,
    without_blanks,
)
from calibayes.errors import InputError
from calibayes.io.options import Reading
from calibayes.io.source import CHUNK, Source, chunks_of, not_text
from calibayes.progress import progress

MAX_TOKEN = CHUNK  # characters
MAX_BLOCKED = 200_000_000  # tokens, all of which blocks need in memory
_SPACES_TO_LINES = str.maketrans({code: "\n" for code in range(128) if chr(code).isspace()})
NOTES = {
    "lines": "Each line is a token.",
    "words": "Each word is a token; white space separates words.",
    "chars": "Each character is a token, spaces and line ends too.",
    "bytes": "Each byte is a token.",
}


def token_note(reading: Reading) -> str:
    """The note that says what a token is."""
    note = NOTES[reading.kind or "lines"]
    if reading.kind == "words":
        return note + (
            " Case and outer punctuation are dropped." if reading.fold else " Case and punctuation count."
        )
    return note + (" Case is dropped." if reading.fold else "")


def token_lines(source: Source, reading: Reading) -> Iterator[str]:
    """The file's lines or words, in pieces of text that have each on a line of its own."""
    rest = ""
    for text in _pieces(source, reading):
        if reading.kind == "words":
            text = (
                text.translate(_SPACES_TO_LINES) if text.isascii() else "\n".join(f"|{text}|".split())[1:-1]
            )
        whole, end, rest = (rest + text).rpartition("\n")
        if len(rest) > MAX_TOKEN:
            raise InputError(f"{source.name} has a token longer than the limit of {MAX_TOKEN:,} characters.")
        if end:
            yield _folded(whole, reading) + end
    if rest:
        yield _folded(rest, reading) + "\n"


def read_text(source: Source, reading: Reading) -> Tally:
    """Count the tokens in this process, a piece at a time."""
    if reading.kind in ("chars", "bytes"):
        tally = _read_characters(source, reading)
    elif reading.block > 1:
        coder = Coder()
        codes = _joined(source, map(coder.encode, batches(source, reading, [])), np.intp)
        tally = tally_coded(without_blanks((codes, list(coder)), set(reading.missing)), block=reading.block)
    else:
        empty: list[int] = []
        tally = tally_stream(
            chain.from_iterable(_known(one, reading) for one in batches(source, reading, empty))
        )
        tally = tally.noting(*missing_note(sum(empty), "empty line"))
    return tally._replace(notes=(token_note(reading), *tally.notes), of_bytes=reading.kind == "bytes")


def batches(source: Source, reading: Reading, empty: list[int]) -> Iterator[list[str]]:
    """Lists of tokens. The number of empty lines among each is added to `empty`."""
    for text in token_lines(source, reading):
        lines = text[:-1].split("\n")
        tokens = list(filter(None, lines)) if "\n\n" in text or text[0] == "\n" else lines
        empty.append(0 if reading.kind == "words" else len(lines) - len(tokens))
        yield tokens


def _known(tokens: list[str], reading: Reading) -> list[Any]:
    return [None if token in reading.missing else token for token in tokens] if reading.missing else tokens


def _pieces(source: Source, reading: Reading) -> Iterator[str]:
    with source.text() as file, progress(f"Reading {source.name}", source.size, "bytes") as advance:
        while text := file.read(CHUNK):
            if "\0" in text:
                raise not_text(source.name)
            yield text.replace("\ufeff", "")  # files that were joined keep their byte-order marks
            advance(len(text))


def _folded(lines: str, reading: Reading) -> str:
    if not reading.fold:
        return lines
    if reading.kind == "words":
        # Marks such as Devanagari's vowel signs belong to a word, though they are not alphanumeric.
        from unicodedata import category

        outer = "".join(character for character in set(lines) if category(character)[0] in "PS")
        lines = "\n".join([word.strip(outer) for word in lines.split("\n")])
    return lines.lower()


def _read_characters(source: Source, reading: Reading) -> Tally:
    kind = np.dtype(np.uint8 if reading.kind == "bytes" else "<u4")
    shown = kind if reading.kind == "bytes" else np.dtype("<U1")
    pieces = (np.frombuffer(piece, kind) for piece in _encoded(source, reading))
    if reading.block > 1:
        return tally_tokens(_joined(source, pieces, kind).view(shown), block=reading.block)
    stretch: NDArray[Any]
    counts, stretch = np.zeros(256 if reading.kind == "bytes" else 0x110000, np.int64), np.zeros(0, kind)
    for piece in pieces:
        times = np.bincount(piece)
        counts[: len(times)] += times
        stretch = np.concatenate([stretch, piece[: STRETCH - len(stretch)]])
    seen = np.flatnonzero(counts)
    return one_sample(counts[seen], seen.astype(kind).view(shown), stretch)


def _encoded(source: Source, reading: Reading) -> Iterator[bytes]:
    if reading.kind == "chars":
        for text in _pieces(source, reading):
            yield (text.lower() if reading.fold else text).encode("utf-32-le")
        return
    with source.path.open("rb") as file, progress(f"Reading {source.name}", source.size, "bytes") as advance:
        for chunk in chunks_of(file):
            yield chunk
            advance(len(chunk))


def _joined(source: Source, pieces: Iterable[NDArray[Any]], kind: Any) -> NDArray[Any]:
    kept, size = [np.zeros(0, kind)], 0
    for piece in pieces:
        kept.append(piece)
        size += len(piece)
        if size > MAX_BLOCKED:
            raise InputError(f"{source.name} has more than the limit of {MAX_BLOCKED:,} tokens for --block.")
    return np.concatenate(kept)
