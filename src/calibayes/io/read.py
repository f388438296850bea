"""`read_counts`: from files of any kind to `Counts`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from calibayes.checks import check_choice, plural
from calibayes.data.counts import Counts
from calibayes.data.roles import key
from calibayes.data.tally import Tally, merge, stack
from calibayes.data.tokens import checked_block
from calibayes.data.whole import NEEDS_OBSERVATIONS
from calibayes.errors import InputError
from calibayes.io import biom, large
from calibayes.io.count_tables import long_roles
from calibayes.io.delimited import first_lines
from calibayes.io.histogram import is_histogram, read_histogram
from calibayes.io.incidence import as_incidence, refuse_incidence
from calibayes.io.kraken import read_report
from calibayes.io.long import Roles, read_long
from calibayes.io.mothur import mothur_table, read_compressed
from calibayes.io.options import KINDS, TOKEN_KINDS, Reading
from calibayes.io.prose import is_list_of_tokens
from calibayes.io.source import Source, opened
from calibayes.io.spaced import read_spaced_list
from calibayes.io.table import Table
from calibayes.io.tables import open_table
from calibayes.io.text import read_text
from calibayes.io.wide import read_wide
from calibayes.progress import progress

_COUNTED = re.compile(r"count|reads|individuals|templates|umis|^n$")
_OPTION = re.compile(
    r"--(?:(as|samples|column|count|by|label|sheet|ignore|missing|decimal) ('[^']*'|[\w/+:@%=-]+(?:\.\w+)*)"
    r"|(no-header|header|pool|block|column|ignore))"
)


def read_counts(
    path: Any,
    *,
    kind: str | None = None,
    samples: str | None = None,
    column: str | None = None,
    count: str | None = None,
    by: str | None = None,
    clusters: str | None = None,
    block: int | None = None,
    label: str | None = None,
    sheet: str | int | None = None,
    ignore: str | Iterable[str] = (),
    missing: str | Iterable[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    fold: bool = False,
    pool: bool = False,
) -> Counts:
    """Read count tables, lists, histograms or text as the counts of named samples.

    No option is needed where the file tells what it holds. Where it could be read in two ways, the
    error names the options that settle it. The result's `notes` say what was read and left out.

    Parameters
    ----------
    path
        A path, '-' for standard input, an open file, or several of these. Files may be compressed.
        A file that holds one sample gives it its own name.
    kind : {'table', 'counts', 'histogram', 'incidence', 'lines', 'words', 'chars', 'bytes'}
        What the file holds; ``--as`` on the command line.
    samples : {'rows', 'columns'}
        Which way a wide table runs.
    column, count, by, clusters
        The columns that hold the symbols, their counts, their samples, and their documents, trials or
        subjects. `count` may also be 'rows', or 'cells' for a single-cell receptor table.
    block
        Count overlapping blocks of this many consecutive tokens.
    label
        Which label of a mothur file, or which rank of a Kraken report, such as 'G'.
    sheet
        Which sheet of a workbook, by name or by number from 1.
    ignore
        Columns to leave out.
    missing
        Cells to take as blank: a zero among counts, and left out among symbols.
    decimal : {'.', ','}
        The decimal mark, where 1.234 could mean two things.
    header
        Whether the first row names the columns, where that is in doubt.
    fold
        Drop case from text, and outer punctuation from words.
    pool
        Add all samples of all files into one.

    Examples
    --------
    >>> from io import StringIO
    >>> counts = read_counts(StringIO("species,north,south\\noak,3,2\\nash,1,0\\n"))
    >>> counts.samples, counts.total
    (('north', 'south'), array([4, 2]))
    """
    for value, name, choices in (
        (kind, "kind", KINDS),
        (samples, "samples", ("rows", "columns")),
        (decimal, "decimal", (".", ",")),
    ):
        if value is not None:
            check_choice(value, name, choices)
    reading = Reading(
        kind=kind,
        samples=samples,
        column=column,
        count=count,
        by=by,
        clusters=clusters,
        block=checked_block(block),
        label=None if label is None else str(label),
        sheet=sheet,
        ignore=_texts(ignore),
        missing=_texts(missing),
        decimal=decimal,
        header=header,
        fold=fold,
        pool=pool,
    )
    is_one = isinstance(path, str | bytes) or hasattr(path, "read") or not isinstance(path, Iterable)
    try:
        return read_files([path] if is_one else list(path), reading)
    except InputError as error:
        raise InputError(re.sub(r"(?<=\S)  +", ": ", _OPTION.sub(_as_argument, str(error)))) from None


def read_files(files: Sequence[Any], reading: Reading) -> Counts:
    """Read each file, and put the samples of all side by side or, with `pool`, add them up."""
    if not files:
        raise InputError("No file was given.")
    if reading.pool:
        return Counts(_read_pooled(files, reading))
    parts, names = [], []
    with progress("Reading", len(files), "files") as advance:
        for file in files:
            with opened(file, raw=reading.kind == "bytes") as source:
                parts.append(_summarised(_counted(source, reading), source.name, source.stem))
                names.append(source.name)
            if len(files) > 1:
                advance(1)
    return Counts(parts[0] if len(parts) == 1 else stack(_with_distinct_names(parts, names)))


def _read_pooled(files: Sequence[Any], reading: Reading) -> Tally:
    with ExitStack() as cleanup:
        sources = [cleanup.enter_context(opened(file, raw=reading.kind == "bytes")) for file in files]
        is_large = sum(source.size for source in sources) > large.LARGE
        found = [_read(source, reading, is_large) for source in sources]
        scans = [part._replace(grouped=False) for part in found if isinstance(part, large.Scan)]
        parts = [part for part in found if isinstance(part, Tally)]
        parts += [large.count_scans(scans, reading)] if scans else []
    tally = parts[0] if len(parts) == 1 and not parts[0].is_table else merge(parts, into="pooled")
    name, stem = (
        (sources[0].name, sources[0].stem) if len(files) == 1 else (plural(len(files), "file"), "pooled")
    )
    return _summarised(tally._replace(notes=tuple(dict.fromkeys(tally.notes))), name, stem)


def _counted(source: Source, reading: Reading) -> Tally:
    found = _read(source, reading, source.size > large.LARGE // (8 if source.format == "parquet" else 1))
    if isinstance(found, Tally):
        return found
    try:
        return large.count_scans([found], reading)
    except InputError as error:
        if "CSV Error" not in str(error):
            raise
    # DuckDB takes only regular rows. Our own reader skips comments and footers, or names the bad line.
    found = _read(source, reading, is_large=False)
    assert isinstance(found, Tally)
    return found


def _read(source: Source, reading: Reading, is_large: bool) -> Tally | large.Scan:
    """Pick the reader for one file. A large file of tokens is only prepared for counting."""
    is_large = is_large and reading.block == 1
    names_columns = any(
        name is not None for name in (reading.column, reading.count, reading.by, reading.clusters)
    )
    if (
        reading.kind in TOKEN_KINDS
        and not names_columns
        and (source.format == "text" or reading.kind != "lines")
    ):
        is_large = is_large and reading.kind in ("lines", "words")
        return large.scan_text(source, reading) if is_large else read_text(source, reading)
    if reading.kind in TOKEN_KINDS[1:]:
        raise InputError(f"--as {reading.kind} reads {source.name} as text, which has no columns to name.")

    found: Table | Tally | None = None
    is_tools = False  # a tool's own format, which is known to hold counts
    if source.format == "hdf5" or (source.format == "text" and biom.is_json(source)):
        if names_columns:
            raise InputError(f"{source.name} is a BIOM table, which has no columns to name.")
        found = biom.read_hdf5(source) if source.format == "hdf5" else biom.read_json(source)
    elif source.format == "text" and not names_columns:
        lines = first_lines(source)
        found = read_report(source, lines, reading.label) or mothur_table(source, lines, reading.label)
        if found is not None:
            is_tools, reading = True, replace(reading, label=None, samples="rows")
        found = found or read_compressed(source, lines) or read_spaced_list(source, lines, reading)
        if found is None and reading.kind is None and is_list_of_tokens(source, lines, reading):
            return _read(source, replace(reading, kind="lines"), is_large)
    if reading.label is not None:
        raise InputError(f"{source.name} is not from mothur or Kraken, so it has no label {reading.label!r}.")
    found = found or open_table(source, reading.sheet, reading.header)

    roles = None
    if isinstance(found, Tally):
        tally = found
    elif is_histogram(found, reading):
        tally = read_histogram(found, reading).noting(*found.notes)
    elif roles := long_roles(found, reading):
        found.literal = roles.count is None
        if is_large and reading.kind != "incidence" and (scan := large.scan_column(found, roles, reading)):
            return scan
        tally = read_long(found, roles, reading).noting(*found.notes)
    else:
        tally = read_wide(found, reading).noting(*found.notes)
    if reading.block != tally.block or reading.fold:
        name = "--fold" if reading.fold else "--block"
        raise InputError(f"{name} is for text, but {source.name} was read as a table.")
    if reading.kind == "incidence":
        return as_incidence(tally, source.name, is_long=roles is not None and bool(roles.symbol))
    if reading.kind != "counts" and not reading.contingency:
        refuse_incidence(tally, source.name)
        if isinstance(found, Table) and not is_tools:
            _refuse_percentages(tally, found, roles)
    return tally


def _refuse_percentages(tally: Tally, table: Table, roles: Roles | None) -> None:
    """Whole percentages show only in that each of several samples adds up to 100, or nearly when rounded."""
    if roles is None:
        is_counted = key(table.names[0]) == "otuid"
    else:
        is_counted = roles.count is None or bool(_COUNTED.search(key(table.names[roles.count])))
    if is_counted or len(tally.samples) < 2 or tally.cells is None:
        return
    if (abs(tally.histograms.total - 100) <= min(2, tally.cells.shape[1] / 2)).all():
        raise InputError(
            f"Every sample of {table.where} adds up to about 100, as percentages do. {NEEDS_OBSERVATIONS} "
            "If these are counts, give --as counts."
        )


def _summarised(tally: Tally, name: str, stem: str) -> Tally:
    """Name a lone sample after its file, and put first the note that says what was read."""
    if not tally.histograms.count.size:
        raise InputError(f"{name} holds no observation." + "".join(f" {note}" for note in tally.notes))
    total = sum(tally.histograms.total.tolist())
    parts = [plural(len(tally.samples), "sample")]
    if tally.units is not None:
        parts.append(plural(int(tally.units.sum()), "sampling unit"))
    if not tally.is_table:
        parts.append(plural(int(tally.histograms.distinct[0]), "distinct symbol"))
    elif tally.cells is not None and tally.stretches is None:
        parts.append(plural(tally.cells.shape[1], "symbol"))
    parts.append(plural(total, "observation" if tally.units is None else "incidence"))
    notes = (f"Read {name}: {', '.join(parts)}.", *tally.notes)
    return tally._replace(notes=notes, samples=tally.samples if tally.is_table else (stem,))


def _with_distinct_names(parts: list[Tally], files: list[str]) -> list[Tally]:
    """Where two files have a sample of the same name, put the file's path before each name."""
    names = [name for part in parts for name in part.samples]
    if len(set(names)) == len(names):
        return parts
    paths = [Path(file).parts for file in files]
    levels = zip(*(path[:-1] for path in paths), strict=False)
    common = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    renamed = []
    for part, path in zip(parts, paths, strict=True):
        file = "/".join(path[common:])
        samples = tuple(f"{file}:{name}" for name in part.samples) if part.is_table else (file,)
        renamed.append(part._replace(samples=samples))
    return renamed


def _texts(values: Any) -> tuple[str, ...]:
    return (
        (str(values),)
        if isinstance(values, str) or not isinstance(values, Iterable)
        else tuple(map(str, values))
    )


def _as_argument(found: re.Match[str]) -> str:
    """A command-line option in a message, as Python spells it."""
    if found[3]:
        flags = {"header": "header=True", "no-header": "header=False", "pool": "pool=True"}
        return flags.get(found[3], f"{found[3]}=")
    return f"{'kind' if found[1] == 'as' else found[1]}={shlex.split(found[2])[0]!r}"
