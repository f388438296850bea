"""A frame of counts, long or wide: which of its columns is what."""

from __future__ import annotations

import re
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from calibayes.checks import listed
from calibayes.data.arrays import labelled_vector, tally_counts, tally_matrix
from calibayes.data.codes import codes
from calibayes.data.frames import as_frame, known_column, tally_lazy, with_roles
from calibayes.data.roles import (
    ASIDE,
    CLASS,
    COUNT,
    COVARIATE,
    NAME,
    OCCASION,
    RECEPTOR,
    ROW_NUMBER,
    SAMPLE,
    SYMBOL,
    TOTAL,
    WEAK_COUNT,
    are_binomials,
    are_words,
    has_role,
    names_shares,
    votes_for_rows,
    with_role,
)
from calibayes.data.tally import Tally, sample_names
from calibayes.data.tokens import (
    in_sample_order,
    tally_coded,
)
from calibayes.data.totals import without_totals
from calibayes.data.whole import MAX_TOTAL, ROUNDING, not_a_count, numeric, whole
from calibayes.errors import InputError
from calibayes.progress import waiting

_TAXON_NUMBER = re.compile(r"(?:ncbi)?tax(?:onomy)?id")


def tally_frame_counts(counts: Any, by: Any = None, *, booleans: bool = False) -> Tally:
    """Take a column of counts, a long frame with a column of counts, or a wide frame."""
    if nw.dependencies.is_pandas_series(counts) or nw.dependencies.is_pandas_dataframe(counts):
        counts = _with_index_as_columns(counts, by)
    if nw.dependencies.is_pandas_dataframe(counts) and counts.size and hasattr(counts, "sparse"):
        names = sample_names(counts.index, "counts")
        return tally_counts(counts.sparse.to_coo())._replace(samples=names, labels=counts.columns.tolist())
    frame = as_frame(counts, "counts")
    schema = frame.collect_schema()
    index = nw.maybe_get_index(frame)
    is_column = getattr(counts, "ndim", 2) == 1 or len(schema) == 1
    if is_column and by is None and isinstance(frame, nw.DataFrame):
        values = _numbers(frame, list(schema))[:, 0]
        tally = labelled_vector(values, list(range(len(values))) if index is None else index.tolist())
        return tally._replace(ordered=next(iter(schema)) != "count")  # value_counts() ranks them

    by = None if by is None else known_column(by, schema)
    holds_numbers = [
        name
        for name, kind in schema.items()
        if name != by and (kind.is_numeric() or (booleans and kind == nw.Boolean))
        if not has_role(name, SAMPLE, SYMBOL) and not _is_number_of_row(name)
    ]
    shares = set(filter(names_shares, holds_numbers))
    if 2 * len(shares) > len(holds_numbers):
        shares = set()
    holds_numbers = [name for name in holds_numbers if name not in shares]
    taken = {by, *holds_numbers, *shares}
    texts = [name for name in schema if name not in taken]
    named = [name for name in holds_numbers if has_role(name, COUNT)]
    if not holds_numbers:
        raise InputError(
            f"counts has no column of numbers among {listed(schema)}. For observations, use tokens=."
        )
    if len(holds_numbers) == 1 or (len(named) == 1 and (texts or by)):
        count = (named or holds_numbers)[0]
        _refuse_doubtful_counts(schema, count, holds_numbers, by)
        occasions = [name for name in holds_numbers if name != count and has_role(name, OCCASION)]
        return _tally_long(frame, count, texts + occasions, by)
    weak = [name for name in holds_numbers if has_role(name, WEAK_COUNT)]
    *before, last = holds_numbers
    if len(before) == 1 and not texts and (named or weak) == [last] and not has_role(last, TOTAL):
        return _tally_long(frame, last, before, by)  # value_counts() of numbers
    if len(weak) == 1 and len(texts) + (by is not None) > 1:
        return _tally_long(frame, weak[0], texts, by)
    return _tally_wide(frame, holds_numbers, [by, *texts] if by else texts, index)


def _refuse_doubtful_counts(schema: Any, count: Any, numbers: list[Any], by: Any) -> None:
    """Stop where the one column that would be added up is a covariate, or a summary beside a wide table."""
    if has_role(count, ASIDE) and with_role(list(schema), SYMBOL):
        raise InputError(f"counts: column {count!r} does not hold counts. For observations, use tokens=.")
    others = [name for name in numbers if schema[name].is_integer() and not has_role(name, COUNT, COVARIATE)]
    if len(others) > 1 and by is None and not with_role(list(schema), SAMPLE, RECEPTOR):
        raise InputError(
            f"counts has the column {count!r}, but {listed(others)} could hold counts too. "
            "Select the columns to use."
        )


def _with_index_as_columns(data: Any, by: Any) -> Any:
    """A pandas object whose index holds the samples or symbols of a long table, as groupby() leaves it."""
    index = data.index
    has_samples = any(level is not None and (level == by or has_role(level, SAMPLE)) for level in index.names)
    if data.ndim == 1 or data.shape[1] == 1:
        repeats = index.nlevels == 1 and index.dtype.kind == "O" and index.has_duplicates
        if (index.nlevels == 2 and has_samples) or (repeats and not has_samples):
            return (data if data.ndim == 1 else data.iloc[:, 0]).rename("count").reset_index()
    elif has_samples and index.has_duplicates and not set(index.names) & set(data.columns):
        return data.reset_index()
    return data


def _tally_long(frame: Any, count: str, texts: list[str], by: str | None) -> Tally:
    samples = [name for name in texts if has_role(name, SAMPLE)]
    if by is None and len(samples) == 1:
        by = samples[0]
    if len(texts) > 1 + (by is not None):
        texts = [name for name in texts if not _is_number_of_row(name)] or texts
    rest = [name for name in texts if name != by and not has_role(name, OCCASION)]
    symbols = [name for name in texts if has_role(name, SYMBOL)] or rest or [n for n in texts if n != by]
    if len(symbols) > 1 or (by is None and len(texts) > 1):
        raise InputError(
            f"counts has the columns {listed(texts)} beside {count!r}. Name the samples' column with by=, "
            "and select only that, the symbols and the counts."
        )
    roles = {"times": count} | ({"token": symbols[0]} if symbols else {}) | ({"sample": by} if by else {})
    frame = with_roles(frame, roles)
    if isinstance(frame, nw.LazyFrame):
        return tally_lazy(_with_whole_counts(frame, count))
    weights = whole(_numbers(frame, ["times"])[:, 0], lambda row: f"counts, row {row}, column {count!r}")
    symbol = codes(frame["token"]) if symbols else (np.arange(len(frame)), range(len(frame)))
    tally = tally_coded(symbol, in_sample_order(*codes(frame["sample"])) if by else None, weights=weights)
    return without_totals(tally) if symbols else tally._replace(labels=None)


def _tally_wide(frame: Any, columns: list[Any], texts: list[Any], index: Any) -> Tally:
    naming = min(texts, key=_rank_as_names, default=None)
    # Sorting or filtering leaves pandas' row numbers as an index of integers.
    if index is not None and (naming is None or index.name is not None or index.dtype.kind not in "iu"):
        corner, names = index.name, index.tolist()
    elif naming is None or isinstance(frame, nw.LazyFrame):
        corner, names = naming, [] if isinstance(frame, nw.LazyFrame) else list(range(len(frame)))
    else:
        corner, names = naming, frame.get_column(naming).to_list()
    heading = None if index is None else frame.to_native().columns.name
    others = [name for name in texts if name != corner]
    rows = list(map(str, names[:100]))
    votes = votes_for_rows(corner, rows, list(map(str, columns[:100])), [])
    across = votes - has_role(heading, SAMPLE) - has_role(corner, _TAXON_NUMBER) < 0
    if not across and not are_words(columns, corner):
        covariates = {
            name for name in columns if has_role(name, COVARIATE if has_role(corner, SAMPLE) else ASIDE)
        }
        others += [name for name in columns if name in covariates]
        columns = [name for name in columns if name not in covariates]
    notes = [f"Left out the columns {listed(others)}."] if others else []
    if not across and are_binomials(rows):
        notes.append("Each row is a sample, though the rows are named like species. If they are, transpose.")
    if not columns:
        raise InputError(f"counts has no column of counts among {listed(others)}.")
    if isinstance(frame, nw.LazyFrame):
        if totals := [name for name in columns if has_role(name, TOTAL) and name != "all"]:
            raise InputError(f"counts: column {totals[0]!r} is named like a total. Drop it, or rename it.")
        if naming is None:
            raise InputError("A wide lazy frame has no row order, so it needs a column that names its rows.")
        long = frame.unpivot(columns, index=[naming], variable_name="_column", value_name="_count")
        symbol, sample = (naming, "_column") if across else ("_column", naming)
        return _tally_long(long, "_count", [symbol], sample).noting(*notes)
    for name in texts:  # numbers that were read as text are counts all the same, and must not be dropped
        cells = frame.get_column(name).drop_nulls().head(100).to_list()
        if (
            not has_role(name, SAMPLE, SYMBOL, NAME)
            and not _is_number_of_row(name)
            and any(str(cell).replace(".", "", 1).isdecimal() for cell in cells)
        ):
            raise InputError(
                f"counts: column {name!r} holds numbers as text or objects. Convert it, or drop it."
            )
    values = _numbers(frame, columns)
    if across:
        tally = tally_matrix(values.T, columns, names).noting("By their names, each column is a sample.")
    else:
        tally = tally_matrix(values, names, columns)
    return without_totals(tally.noting(*notes))


def _rank_as_names(name: Any) -> tuple[bool, ...]:
    """Lowest for the column that is most likely to name the rows."""
    is_named = has_role(name, SAMPLE, SYMBOL) and not has_role(name, CLASS)
    return not is_named, _is_number_of_row(name), not has_role(name, NAME)


def _is_number_of_row(name: Any) -> bool:
    """Whether a column only numbers its rows, as a saved index or a taxon's number does."""
    return has_role(name, ROW_NUMBER, _TAXON_NUMBER) or name == "...1"


def _with_whole_counts(frame: Any, name: str) -> Any:
    times = nw.col("times")
    if not frame.collect_schema()["times"].is_numeric():
        raise InputError(f"counts: column {name!r} does not hold numbers.")
    wrong = (times < -ROUNDING) | (times > MAX_TOTAL) | ((times - times.round()).abs() > ROUNDING)
    with waiting("Checking the counts"):
        bad = frame.filter(times.is_null() | wrong).select("times").head(1).collect()
    if len(bad):
        raise not_a_count(f"counts, column {name!r}", _numbers(bad, ["times"])[0, 0])
    return frame.with_columns(times.round().cast(nw.Int64))


def _numbers(frame: Any, columns: list[Any]) -> NDArray[Any]:
    wanted = set(columns)
    positions = [at for at, name in enumerate(frame.columns) if name in wanted]
    chosen = frame if len(positions) == frame.shape[1] else frame[:, positions]
    values = chosen.to_numpy()
    if values.dtype == object:  # nullable columns
        values = np.where(
            np.column_stack([chosen[:, at].is_null() for at in range(len(columns))]), None, values
        )
    return numeric(values.astype(np.uint8) if values.dtype == bool and len(columns) > 1 else values, "counts")
