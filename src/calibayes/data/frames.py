"""Frames and columns of pandas, polars, pyarrow, DuckDB, Dask and Spark, through narwhals.

A lazy frame is counted where it lives, and only the histogram is collected.
"""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from calibayes.checks import listed
from calibayes.data.arrays import labelled_vector, tally_counts, tally_matrix
from calibayes.data.codes import codes
from calibayes.data.roles import (
    ASIDE,
    COUNT,
    COVARIATE,
    NAME,
    SAMPLE,
    SYMBOL,
    TOTAL,
    WEAK_COUNT,
    are_words,
    has_role,
    key,
    named_like,
)
from calibayes.data.tally import Tally, sample_names
from calibayes.data.tokens import (
    STRETCH,
    Coded,
    in_sample_order,
    missing_note,
    one_sample,
    side_codes,
    tally_coded,
    tally_engine_rows,
    tally_tokens,
)
from calibayes.data.totals import without_totals
from calibayes.data.whole import MAX_TOTAL, ROUNDING, not_a_count, numeric, whole
from calibayes.errors import InputError
from calibayes.progress import waiting


def column_codes(column: Any, argument: str) -> Coded:
    """What `codes` gives, for a column of an engine."""
    frame = _as_frame(column, argument)
    if isinstance(frame, nw.LazyFrame) or len(frame.columns) != 1:
        raise InputError(
            f"{argument} must be one column that is in memory. Select it, and collect it if lazy."
        )
    series = frame[:, 0]
    if _is_plain_numbers(series):
        return codes(series.to_numpy())
    if series.implementation.is_pandas_like():
        numbered, found = series.to_native().factorize()
        return numbered, found.tolist()
    if series.dtype in (nw.Categorical, nw.Enum):
        series = series.cast(nw.String)
    if series.dtype != nw.String:
        return codes(series.to_list(), argument)
    labels = series.drop_nulls().unique(maintain_order=True).to_list()
    if not labels:
        return np.full(len(series), -1), labels
    numbered = series.replace_strict(labels, list(range(len(labels))), default=-1, return_dtype=nw.Int64)
    return numbered.fill_null(-1).to_numpy(), labels


def tally_frame_tokens(tokens: Any, by: Any, clusters: Any, block: int) -> Tally:
    """Count a column of tokens. `by` and `clusters` name other columns, or are columns themselves."""
    frame = _as_frame(tokens, "tokens")
    schema = frame.collect_schema()
    sides = {"sample": by, "cluster": clusters}
    named = {role: _known(name, schema) for role, name in sides.items() if isinstance(name, str)}
    others = [name for name in schema if name not in named.values()]
    if len(others) != 1:
        raise InputError(
            f"tokens must hold one column of tokens, besides those named by by= and clusters=; "
            f"it has {listed(others) or 'none'}. Select the columns to use."
        )
    frame = _with_roles(frame, {"token": others[0], **named})
    if isinstance(frame, nw.LazyFrame):
        if block > 1 or any(side is not None and role not in named for role, side in sides.items()):
            raise InputError(
                "The rows of a lazy frame have no order, so block= cannot be used, "
                "and by= and clusters= must name its columns."
            )
        return _tally_lazy(frame.with_columns(times=nw.lit(1, nw.Int64)))  # polars' own count has 32 bits
    column = frame["token"]
    if by is not None or clusters is not None or block > 1:
        groups, members = (
            side_codes(frame[role] if role in named else sides[role], argument)
            for role, argument in (("sample", "by"), ("cluster", "clusters"))
        )
        return tally_coded(codes(column), groups, members, block)
    if _is_plain_numbers(column):
        return tally_tokens(column.to_numpy())
    if len(column) <= STRETCH or column.dtype == nw.Object:
        return tally_coded(codes(column))
    totals = _summed(frame.with_columns(times=nw.lit(1, nw.Int64)), ["token"]).drop_nulls("token")
    counts = totals["times"].to_numpy()
    tally = one_sample(counts, totals["token"].to_list(), codes(column[:STRETCH].drop_nulls())[0])
    return tally.noting(*missing_note(len(column) - int(counts.sum())))


def tally_frame_counts(counts: Any, by: Any = None, *, booleans: bool = False) -> Tally:
    """Take a column of counts, a long frame with a column of counts, or a wide frame."""
    if nw.dependencies.is_pandas_series(counts) or nw.dependencies.is_pandas_dataframe(counts):
        counts = _with_index_as_columns(counts, by)
    if nw.dependencies.is_pandas_dataframe(counts) and counts.size and hasattr(counts, "sparse"):
        names = sample_names(counts.index, "counts")
        return tally_counts(counts.sparse.to_coo())._replace(samples=names, labels=counts.columns.tolist())
    frame = _as_frame(counts, "counts")
    schema = frame.collect_schema()
    index = nw.maybe_get_index(frame)
    is_column = getattr(counts, "ndim", 2) == 1 or len(schema) == 1
    if is_column and by is None and isinstance(frame, nw.DataFrame):
        values = _numbers(frame, list(schema))[:, 0]
        tally = labelled_vector(values, list(range(len(values))) if index is None else index.tolist())
        return tally._replace(ordered=next(iter(schema)) != "count")  # value_counts() ranks them

    by = None if by is None else _known(by, schema)
    holds_numbers = [
        name
        for name, kind in schema.items()
        if name != by and (kind.is_numeric() or (booleans and kind == nw.Boolean))
        if not has_role(name, SAMPLE, SYMBOL) and key(name) not in ("id", "unnamed0", "index")
    ]
    taken = {by, *holds_numbers}
    texts = [name for name in schema if name not in taken]
    named = [name for name in holds_numbers if has_role(name, COUNT)]
    if not holds_numbers:
        raise InputError(
            f"counts has no column of numbers among {listed(schema)}. For observations, use tokens=."
        )
    if len(holds_numbers) == 1 or (len(named) == 1 and (texts or by)):
        return _tally_long(frame, (named or holds_numbers)[0], texts, by)
    weak = [name for name in holds_numbers if has_role(name, WEAK_COUNT)]
    *before, last = holds_numbers
    if len(before) == 1 and not texts and (named or weak) == [last] and not has_role(last, TOTAL):
        return _tally_long(frame, last, before, by)  # value_counts() of numbers
    if len(weak) == 1 and len(texts) + (by is not None) > 1:
        return _tally_long(frame, weak[0], texts, by)
    return _tally_wide(frame, holds_numbers, [by, *texts] if by else texts, index)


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
    symbols = [name for name in texts if has_role(name, SYMBOL)] or [name for name in texts if name != by]
    if len(symbols) > 1 or (by is None and len(texts) > 1):
        raise InputError(
            f"counts has the columns {listed(texts)} beside {count!r}. Name the samples' column with by=, "
            "and select only that, the symbols and the counts."
        )
    roles = {"times": count} | ({"token": symbols[0]} if symbols else {}) | ({"sample": by} if by else {})
    frame = _with_roles(frame, roles)
    if isinstance(frame, nw.LazyFrame):
        return _tally_lazy(_with_whole_counts(frame, count))
    weights = whole(_numbers(frame, ["times"])[:, 0], lambda row: f"counts, row {row}, column {count!r}")
    symbol = codes(frame["token"]) if symbols else (np.arange(len(frame)), range(len(frame)))
    tally = tally_coded(symbol, in_sample_order(*codes(frame["sample"])) if by else None, weights=weights)
    return without_totals(tally) if symbols else tally._replace(labels=None)


def _tally_wide(frame: Any, columns: list[Any], texts: list[Any], index: Any) -> Tally:
    naming = next(
        (name for name in texts if has_role(name, SAMPLE, SYMBOL, NAME)), texts[0] if texts else None
    )
    # Sorting or filtering leaves pandas' row numbers as an index of integers.
    if index is not None and (naming is None or index.name is not None or index.dtype.kind not in "iu"):
        corner, names = index.name, index.tolist()
    elif naming is None or isinstance(frame, nw.LazyFrame):
        corner, names = naming, [] if isinstance(frame, nw.LazyFrame) else list(range(len(frame)))
    else:
        corner, names = naming, frame.get_column(naming).to_list()
    heading = None if index is None else frame.to_native().columns.name
    across = has_role(corner, SYMBOL) or (
        not has_role(corner, SAMPLE)
        and (
            has_role(heading, SAMPLE)
            or named_like(list(map(str, names[:100]))) is SYMBOL
            or named_like(list(map(str, columns[:100]))) is SAMPLE
        )
    )
    others = [name for name in texts if name != corner]
    if not across and not are_words(columns, corner):
        covariates = {
            name for name in columns if has_role(name, COVARIATE if has_role(corner, SAMPLE) else ASIDE)
        }
        others += [name for name in columns if name in covariates]
        columns = [name for name in columns if name not in covariates]
    notes = [f"Left out the columns {listed(others)}."] if others else []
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
        if not has_role(name, SAMPLE, SYMBOL, NAME) and any(
            str(cell).replace(".", "", 1).isdecimal() for cell in cells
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


def _tally_lazy(frame: Any) -> Tally:
    """Both group-bys on the engine. `frame` has `times`, and may have `token`, `sample` and `cluster`."""
    present = frame.collect_schema().names()
    groups = [role for role in ("sample", "cluster") if role in present]
    if "cluster" in present:
        with waiting("Counting"):
            table = _summed(frame, [*groups, "token"]).collect()
        samples = in_sample_order(*codes(table["sample"])) if "sample" in present else None
        weights = table["times"].cast(nw.Int64).to_numpy()
        return tally_coded(codes(table["token"]), samples, codes(table["cluster"]), weights=weights)
    if "token" in present:
        frame = _summed(frame, [*groups, "token"])
    missing = nw.col("token").is_null() if "token" in present else nw.lit(False)
    frame = frame.select(
        *groups, nw.col("times").cast(nw.Int64), missing=missing, symbols=nw.lit(1, nw.Int64)
    )
    with waiting("Counting"):
        rows = _summed(frame, [*groups, "missing", "times"], "symbols").collect()
    columns = (rows[name].cast(nw.Int64).to_numpy() for name in ("missing", "times", "symbols"))
    return tally_engine_rows(rows["sample"].to_list() if groups else None, *columns)


def _summed(frame: Any, keys: list[str], value: str = "times") -> Any:
    if "token" in keys and hasattr(native := frame.to_native(), "npartitions"):
        # Left to itself, Dask would gather every distinct token in one partition, on one worker.
        sums = native.groupby(keys, dropna=False, observed=True)[value].sum(split_out=native.npartitions)
        return nw.from_native(sums.reset_index())
    return frame.group_by(*keys).agg(nw.col(value).sum())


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


def _as_frame(data: Any, argument: str) -> Any:
    """Any engine's frame or column as a narwhals frame."""
    engine, kind = type(data).__module__.partition(".")[0], type(data).__name__
    if engine == "pyarrow" and kind not in ("Table", "ChunkedArray"):
        import pyarrow

        data = pyarrow.table(data if kind.startswith("RecordBatch") else {argument: data})
    elif engine == "pandas" and kind not in ("DataFrame", "Series"):  # an index or an extension array
        import pandas

        data = pandas.Series(data.to_flat_index() if kind == "MultiIndex" else data)
    elif engine.startswith("dask") and kind == "Array" and data.ndim == 1:
        data = data.to_dask_dataframe(columns=[argument])
    elif engine.startswith("dask") and hasattr(data, "to_frame"):
        data = data.to_frame(argument)
    try:
        wrapped = nw.from_native(data, allow_series=True)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        extra = " Dask frames need calibayes' dask extra." if engine.startswith("dask") else ""
        raise InputError(f"{argument} is not a frame or a column that can be read: {error}.{extra}") from None
    return wrapped.alias(wrapped.name or argument).to_frame() if isinstance(wrapped, nw.Series) else wrapped


def _known(name: Any, schema: Any) -> Any:
    if not isinstance(name, str) or name not in schema:
        raise InputError(f"The frame has no column {name!r:.60}. Its columns are {listed(schema, 20)}.")
    return name


def _with_roles(frame: Any, roles: dict[str, Any]) -> Any:
    """Just these columns, under their roles' names, with NaN as null and -0.0 as 0.0 on every engine."""
    schema = frame.collect_schema()
    columns = []
    for role, name in roles.items():
        if schema[name].is_nested():
            raise InputError(f"Column {name!r} holds lists or records. Give one token a row.")
        column = nw.nth(schema.names().index(name))
        if schema[name].is_float():
            column = nw.when(column != 0).then(column.fill_nan(None)).otherwise(column.abs())
        columns.append(column.alias(role))
    return frame.select(columns)


def _is_plain_numbers(series: Any) -> bool:
    return bool(series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()))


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
