"""Frames and columns of pandas, polars, pyarrow, DuckDB, Dask and Spark, through narwhals.

A lazy frame is counted where it lives, and only the histogram is collected.
"""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np

from calibayes.checks import listed
from calibayes.data.codes import codes
from calibayes.data.tally import Tally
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
from calibayes.errors import InputError
from calibayes.progress import waiting


def column_codes(column: Any, argument: str) -> Coded:
    """What `codes` gives, for a column of an engine."""
    frame = as_frame(column, argument)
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
    frame = as_frame(tokens, "tokens")
    schema = frame.collect_schema()
    sides = {"sample": by, "cluster": clusters}
    named = {role: known_column(name, schema) for role, name in sides.items() if isinstance(name, str)}
    others = [name for name in schema if name not in named.values()]
    if len(others) != 1:
        raise InputError(
            f"tokens must hold one column of tokens, besides those named by by= and clusters=; "
            f"it has {listed(others) or 'none'}. Select the columns to use."
        )
    frame = with_roles(frame, {"token": others[0], **named})
    if isinstance(frame, nw.LazyFrame):
        if block > 1 or any(side is not None and role not in named for role, side in sides.items()):
            raise InputError(
                "The rows of a lazy frame have no order, so block= cannot be used, "
                "and by= and clusters= must name its columns."
            )
        return tally_lazy(frame.with_columns(times=nw.lit(1, nw.Int64)))  # polars' own count has 32 bits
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


def tally_lazy(frame: Any) -> Tally:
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


def as_frame(data: Any, argument: str) -> Any:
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


def known_column(name: Any, schema: Any) -> Any:
    """The name, if the frame has such a column."""
    if not isinstance(name, str) or name not in schema:
        raise InputError(f"The frame has no column {name!r:.60}. Its columns are {listed(schema, 20)}.")
    return name


def with_roles(frame: Any, roles: dict[str, Any]) -> Any:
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
