"""A long table: a row for each symbol with its count, or for each observation, perhaps with its sample."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibayes.checks import listed, plural
from calibayes.data.codes import codes as number_symbols
from calibayes.data.roles import (
    CLASS,
    COVARIATE,
    NAME,
    SAMPLE,
    SYMBOL,
    TAXONOMY,
    TOTAL,
    VARIANT,
    has_role,
    key,
    with_role,
)
from calibayes.data.tally import Tally
from calibayes.data.tokens import Coded, tally_coded, without_blanks
from calibayes.data.totals import without_totals
from calibayes.errors import InputError
from calibayes.io.count_cells import cell_counts, looks_like_counts
from calibayes.io.described import refuse_nested_ranks
from calibayes.io.options import Reading, ask, option
from calibayes.io.table import Table


@dataclass(frozen=True)
class Roles:
    """Which column is what. Without `symbol` each row is a symbol; without `count`, an observation."""

    symbol: tuple[int, ...] = ()  # several where genus and species stand apart
    count: int | None = None
    sample: int | None = None
    cluster: int | None = None
    cell: int | None = None  # the rows of one cell count once
    spare: tuple[int, ...] = ()  # may turn out to name the samples
    blanks: tuple[str, ...] = ()  # texts that mean no symbol
    count_is_guess: bool = False


def list_roles(table: Table, reading: Reading, count: int | None, *, receptors: bool = False) -> Roles:
    """The roles of the other columns, once the column of counts is known."""
    sample, cluster, symbol = (
        None if name is None else table.find(name) for name in (reading.by, reading.clusters, reading.column)
    )
    taken = {count, sample, cluster, symbol, *map(table.find, reading.ignore)}
    free = [at for at in range(len(table.names)) if at not in taken and any(table.first_cells(at))]

    def named(*roles: Any) -> list[int]:
        return [at for at in free if has_role(table.names[at], *roles)]

    if symbol is None and not receptors:
        symbol = _symbol_column(table, free)
    elif symbol is None:
        clones = (at for at in named(SYMBOL) if "clon" in key(table.names[at]) and not table.is_empty(at))
        symbol = next(clones, None)
    free = [at for at in free if at != symbol]
    if sample is None and (count is not None or reading.column is None):
        # In the AIRR format a repertoire is the unit of analysis.
        samples = [at for at in free if table.names[at] == "repertoire_id"] or named(SAMPLE)
        if len(samples) > 1 and not reading.pool:
            raise _which_samples(table, samples)
        sample = samples[0] if len(samples) == 1 else None
    spare = [
        at
        for at in free
        if sample is None and not receptors and not reading.pool and count is not None and table.names[at]
        if at not in named(TAXONOMY, SYMBOL)
        if not table.is_numeric(at)
        or at in named(COVARIATE)
        or (len(free) == 1 and looks_like_counts(table.first_cells(at)))
    ]
    symbols: tuple[int, ...] = () if symbol is None else (symbol,)
    if reading.column is None and symbol is not None and key(table.names[symbol]) == "species":
        symbols = (*(at for at in free if key(table.names[at]) == "genus"), symbol)
    return Roles(
        symbols, count, sample, cluster, spare=tuple(spare), blanks=("None", "NA") if receptors else ()
    )


def _symbol_column(table: Table, free: list[int]) -> int | None:
    """The column that names the finest kind of symbol, or else the likeliest column of text."""

    def named(*roles: Any) -> list[int]:
        return [at for at in free if has_role(table.names[at], *roles)]

    texts = [at for at in free if not table.is_numeric(at) and at not in named(SAMPLE, COVARIATE)]
    taxa = [at for at in named(TAXONOMY) if at in texts]
    unknown = [at for at in texts if at not in taxa]
    # Beside a name for each row, a type is that of the named thing.
    own = [at for at in unknown if len(set(table.first_cells(at))) == len(table.head)]
    classes = named(CLASS) and ([at for at in named(CLASS) if at in own] or own or named(CLASS))
    lone = free if len(free) == 1 and not named(SAMPLE) else []
    finest = named(VARIANT) or [at for at in named(SYMBOL) if at not in named(CLASS)]
    return next(iter(finest or classes or named(NAME)[-1:] or unknown[-1:] or taxa[-1:] or lone), None)


def read_long(table: Table, roles: Roles, reading: Reading) -> Tally:
    """Add up the rows by sample and symbol."""
    if reading.block > 1 and (roles.count is not None or roles.cell is not None):
        raise InputError(
            f"--block needs one observation a row, but {table.where} holds counts. Add --count rows."
        )
    wanted = [*roles.symbol, roles.count, roles.sample, roles.cluster, roles.cell, *roles.spare]
    columns = list(dict.fromkeys(at for at in wanted if at is not None)) or [0]
    coded = dict(zip(columns, table.coded(columns), strict=True))
    size = len(coded[columns[0]][0])
    weights = None
    if roles.count is not None:
        codes, texts = coded[roles.count]
        blank_is_zero = table.width == 1
        weights = cell_counts(
            table, codes[:, None], texts, [roles.count], reading, blank_is_zero=blank_is_zero
        )
        weights = weights[:, 0].astype(np.int64)

    def labelled(column: int | None, blanks: Sequence[str] = ()) -> Coded | None:
        return None if column is None else without_blanks(coded[column], {"", *reading.missing, *blanks})

    symbol: Coded = (np.arange(size), range(size))
    if roles.symbol:
        symbol = labelled(roles.symbol[-1], roles.blanks) or symbol
        symbol = _paired(coded[roles.symbol[0]], symbol) if len(roles.symbol) > 1 else symbol
    sample = roles.sample
    if sample is None:
        sample = _sample_among_spare(table, roles, symbol, coded)
    elif not roles.symbol and reading.by is None and len(coded[sample][1]) == size:  # as in site,count
        symbol, roles, sample = coded[sample], replace(roles, symbol=(sample,)), None
    if roles.symbol and weights is not None and any("__" in label for label in symbol[1][:100]):
        refuse_nested_ranks(table, symbol[1])
    groups, notes = labelled(sample), [describe(table, replace(roles, sample=sample))]
    if weights is not None and groups and sample is not None:
        _refuse_unnamed_samples(table, groups, symbol, sample)
        last = groups[1][groups[0][-1]] if groups[1] else ""
        if symbol[0][-1] < 0 and has_role(last, TOTAL) and 2 * weights[-1] == weights.sum():
            groups, weights[-1] = labelled(sample, [last]), 0
            notes.append(f"Left out {last!r}, which is the sum of the others.")
    ends_in_total = table.tail and with_role(table.tail[-1], TOTAL) and not roles.symbol and not groups
    if ends_in_total and weights is not None and roles.cluster is None and 2 * weights[-1] == weights.sum():
        symbol, weights = (symbol[0][:-1], symbol[1][:-1]), weights[:-1]
        notes.append("Left out the last row, which is the sum of the others.")
    notes += _near_twins(groups[1], "samples") if groups else []
    if roles.symbol and key(table.names[roles.symbol[-1]]).startswith(("species", "scientific", "taxon")):
        notes += _near_twins(symbol[1], "species")

    repeats = 0
    if weights is not None or roles.cell is not None:
        pairs = symbol[0].astype(np.int64) + (groups[0].astype(np.int64) * len(symbol[1]) if groups else 0)
        repeats = int(np.count_nonzero(symbol[0] >= 0)) - len(number_symbols(pairs[symbol[0] >= 0])[1])
    if roles.cell is not None:
        cells = number_symbols(pairs)[0] * size + coded[roles.cell][0]
        weights, repeats = np.zeros(size, np.int64), 0
        weights[np.unique(cells, return_index=True)[1]] = 1
    if repeats and roles.count_is_guess and roles.count is not None:
        name = table.names[roles.count]
        raise ask(
            f"{table.where} repeats its symbols, and its column {name!r} may or may not hold counts.",
            {option("count", name): "add up that column", "--count rows": "each row is one observation"},
        )
    tally = tally_coded(symbol, groups, labelled(roles.cluster), reading.block, weights)
    if repeats and roles.cluster is None:
        notes.append(f"Added {plural(repeats, 'row')} to an earlier one with the same symbol.")
    tally = tally._replace(notes=(*notes, *tally.notes), labels=tally.labels if roles.symbol else None)
    if roles.count is None or weights is None:
        return tally
    ranked = len(weights) > 3 and bool((np.diff(weights) <= 0).all())
    return without_totals(tally._replace(ordered=groups is None and not ranked))


def describe(table: Table, roles: Roles) -> str:
    """The note that says which column was taken for what."""

    def named(*columns: int) -> str:
        has_name = table.has_header and all(table.names[at] for at in columns)
        return f"column {listed(table.names[at] for at in columns) if has_name else columns[0] + 1}"

    parts = [f"Symbols are in {named(*roles.symbol)}" if roles.symbol else "Each row is a symbol"]
    if roles.cell is not None:
        parts.append(f"each cell in {named(roles.cell)} counts once")
    else:
        parts.append("each row counts once" if roles.count is None else f"counts are in {named(roles.count)}")
    for what, column in (("samples", roles.sample), ("clusters", roles.cluster)):
        parts += [] if column is None else [f"{what} are in {named(column)}"]
    return "; ".join(parts) + "."


def _near_twins(names: list[str], what: str) -> list[str]:
    """A note if two names differ only as a slip in typing would make them."""
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if twin != name:
            return [f"{twin!r} and {name!r} are spelled differently, so they are two {what}."]
    return []


def _paired(first: Coded, second: Coded) -> Coded:
    """Two columns as one label, such as genus and species."""
    span = len(second[1]) + 1
    codes, keys = number_symbols(first[0].astype(np.int64) * span + second[0] + 1)
    seconds = ["", *second[1]]
    pairs = [(first[1][pair // span], seconds[pair % span]) for pair in keys.tolist()]
    texts = [b if b.startswith(f"{a} ") else f"{a} {b}".strip() for a, b in pairs]
    renumbered, labels = number_symbols(texts)
    return without_blanks((renumbered[codes], labels), {""})


def _sample_among_spare(table: Table, roles: Roles, symbol: Coded, coded: dict[int, Coded]) -> int | None:
    """A column of unknown name holds the samples if it is the only one to tell repeated symbols apart."""
    size = len(symbol[0])
    grouping = [at for at in roles.spare if 1 < len(coded[at][1]) < size]
    repeated = len(symbol[1]) < np.count_nonzero(symbol[0] >= 0)
    if not repeated:
        grouping = [
            at for at in grouping if len(table.names) == 3 and roles.symbol and not _is_detail(table, at)
        ]
    else:
        parting = [at for at in roles.spare if _distinct_pairs(symbol, coded[at]) > len(symbol[1])]
        grouping = [at for at in parting if at in grouping] or [
            at for at in parting if not _is_detail(table, at)
        ]
    if not grouping:
        return None
    known = roles.symbol and with_role([table.names[roles.symbol[-1]]], SYMBOL)
    if repeated and len(grouping) == 1 and (known or len(coded[grouping[0]][1]) <= len(symbol[1])):
        is_measure = table.is_numeric(grouping[0]) and _is_detail(table, grouping[0])
        if not is_measure or (np.diff(coded[grouping[0]][0]) >= 0).all():  # numbered samples come in runs
            return grouping[0]
    raise _which_samples(table, [*grouping, *(() if known else roles.symbol)])


def _is_detail(table: Table, column: int) -> bool:
    """Whether a column is more likely a symbol's other name or its measure than its sample."""
    name = table.names[column]
    return has_role(name, NAME) or (table.is_numeric(column) and not has_role(name, COVARIATE))


def _distinct_pairs(symbol: Coded, other: Coded) -> int:
    pairs = symbol[0] + other[0].astype(np.int64) * len(symbol[1])
    return len(number_symbols(pairs[symbol[0] >= 0])[1])


def _which_samples(table: Table, columns: Sequence[int]) -> InputError:
    choices = {
        option("by", table.names[at]): f"samples such as {listed(dict.fromkeys(table.first_cells(at)), 2)}"
        for at in columns
    }
    return ask(
        f"{table.where} does not say which column names its samples.",
        choices | {"--pool": "it is all one sample"},
    )


def _refuse_unnamed_samples(table: Table, groups: Coded, symbol: Coded, column: int) -> None:
    """A sheet may name a sample on its first row only; the other rows must not be lost."""
    unnamed = (groups[0] < 0) & (symbol[0] >= 0)
    if np.count_nonzero(unnamed) > 1:
        raise InputError(
            f"{table.place(int(unnamed.argmax()), column)}: the sample is blank. Name it on every row."
        )
