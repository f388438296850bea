"""Counting large files of tokens with DuckDB, which spills to disk and sends back only the histogram."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from calibayes.data.codes import Coder, codes
from calibayes.data.tally import Tally
from calibayes.data.tokens import missing_note, tally_coded, tally_engine_rows, without_blanks
from calibayes.io import packed
from calibayes.io.delimited import TextTable
from calibayes.io.duck import OutOfMemory, database, fetch, file_literal, literal
from calibayes.io.layout import SINGLE, SPACES, UNQUOTED, with_stray_quotes_quoted
from calibayes.io.long import Roles, describe
from calibayes.io.options import Reading
from calibayes.io.parquet import ParquetTable
from calibayes.io.source import CHUNK, Source, chunks_of
from calibayes.io.table import Table
from calibayes.io.text import batches, token_lines, token_note
from calibayes.numerics.histograms import STRETCH

LARGE = 16 << 20  # bytes, from which DuckDB makes up for the time it takes to start
MANY_TOKENS = 2e7  # from which the distinct ones may outgrow memory
_PLAIN = "header = false, auto_detect = false, compression = 'none', hive_partitioning = false"
_LONG_LINES = f"max_line_size = {4 * CHUNK}, buffer_size = {8 * CHUNK}"
_MOST_PARTS = 256
_SPACES = "".join(character for character in map(chr, range(0x3001)) if character.isspace())


class Scan(NamedTuple):
    """A file's tokens, not yet counted."""

    source: Source
    select: str  # gives `token` and, if `grouped`, `sample`; NULL stands for a blank
    grouped: bool
    note: str
    stretches: dict[str, Any]  # the first tokens of each sample
    blank: str | None  # what a blank is called in the notes; None if it is not worth a note
    lines: Path | None = None  # for text, the file with one token a line
    sizes: Any = None  # and the bytes in each of its first tokens
    is_whole: bool = False  # the tokens are whole numbers, which are counted far faster than their text


def scan_text(source: Source, reading: Reading) -> Scan:
    """Lines or words. DuckDB reads the file itself if it is already one token a line, and else a copy."""
    path = source.utf8
    if reading.kind == "words" or reading.fold or not _has_plain_lines(path):
        path = source.save(text.encode() for text in token_lines(source, reading))
    first: list[str] = []
    for batch in batches(source, reading, []):
        first += [token for token in batch if token not in reading.missing]
        if len(first) >= STRETCH:
            break
    blank = None if reading.kind == "words" else "empty line"
    stretches = {"sample": Coder().encode(first[:STRETCH])}
    sizes = np.array([len(token.encode()) for token in first[:STRETCH:16]] or [0])
    return Scan(source, _select_lines(path), False, token_note(reading), stretches, blank, path, sizes)


def scan_column(table: Table, roles: Roles, reading: Reading) -> Scan | None:
    """A column of tokens, and perhaps one of samples; None for a layout that DuckDB does not read."""
    is_tokens = len(roles.symbol) == 1 and roles == Roles(roles.symbol, sample=roles.sample)
    if not is_tokens or not isinstance(table, TextTable | ParquetTable) or table.separator == SPACES:
        return None
    columns = {"token": roles.symbol[0]} | ({} if roles.sample is None else {"sample": roles.sample})
    if isinstance(table, ParquetTable):
        scan, cells = table.scan, {role: table.text_of(at) for role, at in columns.items()}
    else:
        scan, cells = _csv_scan(table), {role: f"c{table.first + at}" for role, at in columns.items()}
    values = {role: _stripped(cell) for role, cell in cells.items()}
    is_whole = isinstance(table, ParquetTable) and table.is_whole(columns["token"])
    if is_whole := is_whole and not (reading.missing or reading.pool):
        values["token"] = f"#{columns['token'] + 1}"
    select = f"SELECT {', '.join(f'{value} AS {role}' for role, value in values.items())} FROM {scan}"
    stretches = _first_tokens(table, list(columns.values()), reading)
    note = describe(table, roles)
    return Scan(table.source, select, len(columns) > 1, note, stretches, "missing value", is_whole=is_whole)


def count_scans(scans: Sequence[Scan], reading: Reading) -> Tally:
    """Count the tokens of all the files together."""
    if not reading.missing:
        scans = [_as_lines(scan) if _has_many_symbols(scan) else scan for scan in scans]
    first, words = scans[0], None if reading.missing else _words_to_pack(scans)
    rows = _queried(scans, reading) if words is None else _sorted(scans, words, reading)
    apart = rows["blank"] & (first.blank != "missing value")
    blanks = int((rows["times"] * rows["symbols"])[apart].sum())
    groups = None
    if "sample" in rows:
        groups = [None if name in reading.missing else name for name in rows["sample"].tolist()]
    symbols = np.where(apart, 0, rows["symbols"])
    tally = tally_engine_rows(groups, rows["blank"] | rows["coded"], rows["times"], symbols)
    notes = (first.note, *tally.notes, *(missing_note(blanks, first.blank) if first.blank else ()))
    return tally._replace(notes=notes, stretches=tuple(map(first.stretches.get, tally.samples)))


def _has_many_symbols(scan: Scan) -> bool:
    """Whether a column's distinct tokens may outgrow memory, by its size and its first tokens."""
    first = next(iter(scan.stretches.values()), None)
    is_large = not (scan.lines or scan.grouped or scan.is_whole) and scan.source.size > 4 * MANY_TOKENS
    return is_large and first is not None and first.max(initial=0) > len(first) / 4


def _as_lines(scan: Scan) -> Scan:
    """A column written out with one token a line, so that it can be sorted as text is."""
    path = scan.source.scratch / "column"
    # A token that a line cannot hold is spelled in hexadecimal, after a character that no other then has.
    awkward = " OR ".join(f"contains(token, chr({ord(character)}))" for character in "\1\0\n\r\ufeff")
    query = f"""
        COPY (SELECT CASE WHEN {awkward} THEN chr(1) || hex(token) ELSE token END FROM ({scan.select}))
        TO {literal(str(path))} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')"""
    with database(scan.source) as connection:
        connection.execute("SET preserve_insertion_order = false")
        fetch(connection, query, f"Reading {scan.source.name}")
    with path.open("rb") as file:
        sizes = np.array([len(line) - 1 for line in islice(file, 0, STRETCH, 16)] or [0])
    return scan._replace(select=_select_lines(path), lines=path, sizes=sizes)


def _words_to_pack(scans: Sequence[Scan]) -> int | None:
    """How many 64-bit words hold nearly every token, for text of very many short tokens; else None."""
    paths = [scan.lines for scan in scans if scan.lines]
    if len(paths) < len(scans):
        return None
    sizes = np.concatenate([scan.sizes for scan in scans])
    tokens = sum(path.stat().st_size for path in paths) / (sizes.mean() + 1)
    words = int(np.quantile(sizes, 0.98) + 7) // 8 or 1
    return words if MANY_TOKENS < tokens < packed.MAX_ROWS / words and words <= packed.MAX_WORDS else None


def _sorted(scans: Sequence[Scan], words: int, reading: Reading) -> dict[str, Any]:
    """What `_queried` gives, with only the long tokens left to DuckDB."""
    folder = scans[0].source.scratch
    paths, long_lines = [scan.lines for scan in scans if scan.lines], folder / "long"
    times, symbols, empty = packed.count_lines(paths, words, folder, long_lines)
    blank = np.arange(len(times) + 1) == len(times)
    rows = {
        "times": np.append(times, empty),
        "symbols": np.append(symbols, 1),
        "blank": blank,
        "coded": blank,
    }
    if not long_lines.stat().st_size:
        return rows
    rest = _queried([scans[0]._replace(select=_select_lines(long_lines))], reading)
    return {name: np.concatenate([rows[name], rest[name]]) for name in rows}


def _queried(scans: Sequence[Scan], reading: Reading) -> dict[str, Any]:
    """Both group-bys in DuckDB: for each sample, how many symbols were seen how many times."""
    first = scans[0]
    sample = "sample, " if all(scan.grouped for scan in scans) else ""
    missing = ", ".join(map(literal, reading.missing))
    coded = f"coalesce(token IN ({missing}), false)" if missing else "false"
    tokens = " UNION ALL ".join(f"SELECT {sample}token FROM ({scan.select})" for scan in scans)

    def histogram(part: int, parts: int) -> list[dict[str, Any]]:
        """The rows for one part of the tokens. Parts share no token, so their histograms add up."""
        chosen = f"WHERE hash(token) % {parts} = {part}" if parts > 1 else ""
        query = f"""
            SELECT {sample}token IS NULL AS blank, {coded} AS coded, times, count(*) AS symbols
            FROM (SELECT {sample}token, count(*) AS times FROM ({tokens}) {chosen} GROUP BY ALL)
            GROUP BY ALL"""
        try:
            with database(first.source) as connection:
                connection.execute("SET preserve_insertion_order = false")
                return [fetch(connection, query, f"Counting {first.source.name}")]
        except OutOfMemory:  # not all of DuckDB's memory can spill
            if parts >= _MOST_PARTS:
                raise
        return [rows for at in range(4) for rows in histogram(part + at * parts, 4 * parts)]

    found = histogram(0, 1)
    rows = {name: np.ma.concatenate([piece[name] for piece in found]) for name in found[0]}
    return {name: column if name == "sample" else column.data for name, column in rows.items()}


def _select_lines(path: Path) -> str:
    columns = "delim = chr(0), quote = '', escape = '', new_line = '\\n', columns = {'token': 'VARCHAR'}"
    return f"SELECT token FROM read_csv({file_literal(path)}, {columns}, {_PLAIN}, {_LONG_LINES})"


def _has_plain_lines(path: Path, unwanted: bytes = b"\r\0") -> bool:
    """Whether the file has no unwanted byte, byte-order mark or overlong line."""
    last = b""
    with path.open("rb") as file:
        for chunk in chunks_of(file):
            has_mark = not chunk.isascii() and codecs.BOM_UTF8 in last + chunk
            is_overlong = b"\n" not in chunk and len(chunk) == CHUNK
            if has_mark or is_overlong or any(byte in chunk for byte in unwanted):
                return False
            last = chunk[-2:]
    return True


def _csv_scan(table: TextTable) -> str:
    source, skip = table.source, table.start - 1
    path = source.utf8
    unwanted = b'\r\0"' if table.separator in UNQUOTED else b"\r\0"

    def mended(file: IO[str]) -> Iterator[bytes]:
        while text := file.read(CHUNK) + file.readline():
            if table.separator in UNQUOTED and '"' in text:
                text = "\n".join(with_stray_quotes_quoted(line, table.separator) for line in text.split("\n"))
            yield text.encode()

    if skip > 1 or not _has_plain_lines(path, unwanted):
        with source.text() as file:
            for _ in range(skip):
                file.readline()
            path, skip = source.save(mended(file)), 0
    separator = "chr(0)" if table.separator == SINGLE else literal(table.separator)
    columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(table.width))
    dialect = f"""delim = {separator}, quote = '"', escape = '"', new_line = '\\n', skip = {skip}"""
    return f"read_csv({file_literal(path)}, {dialect}, columns = {{{columns}}}, {_PLAIN}, {_LONG_LINES})"


def _stripped(cell: str) -> str:
    """SQL for str.strip, with NULL for a blank. Trimming is slow, so it is kept from cells that need none."""
    bare = f"ascii({cell}) BETWEEN 33 AND 126 AND ascii({cell}[-1]) BETWEEN 33 AND 126"
    return f"CASE WHEN {bare} THEN {cell} ELSE nullif(trim({cell}, {literal(_SPACES)}), '') END"


def _first_tokens(table: Table, columns: list[int], reading: Reading) -> dict[str, Any]:
    first: list[list[str]] = [[] for _ in columns]
    for block in table.columns(columns):
        for cells, more in zip(first, block, strict=True):
            cells += more
        if len(first[0]) >= STRETCH * len(columns):
            break
    tokens, *groups = (without_blanks(codes(map(str.strip, c)), {"", *reading.missing}) for c in first)
    tally = tally_coded(tokens, groups[0] if groups else None)
    return dict(zip(tally.samples, tally.stretches or (), strict=True))
