"""An embedded DuckDB that keeps to a memory limit, shows progress and never uses the network."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from calibayes.errors import InputError
from calibayes.io.source import Source
from calibayes.progress import progress

MEMORY_VARIABLE, DEFAULT_MEMORY = "CALIBAYES_MEMORY", "600MB"
_THREAD_MEMORY = 125e6  # the least that is left to each thread


class OutOfMemory(InputError):
    """A query did not fit in the memory limit."""


@contextmanager
def database(source: Source) -> Iterator[Any]:
    """A connection that spills into the source's temporary folder."""
    import duckdb

    memory = _memory_limit()
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "memory_limit": f"{memory:.0f}B",
        "threads": max(1, min(os.cpu_count() or 1, int(memory / _THREAD_MEMORY))),
        "async_threads": 0,  # each reserves 70 MB of address space, and local files gain nothing
        "temp_directory": str(source.scratch / "spill"),
    }
    try:
        with duckdb.connect(config=settings) as connection:
            # Hash tables overshoot their share before they spill, so they are given only half.
            connection.execute(f"SET operator_memory_limit = '{memory / 2:.0f}B'")
            connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            yield connection
    except duckdb.Error as error:
        reason = re.split(r"\n\s*\n|\nPossible", str(error))[0].replace("\n", "; ")[:400].rstrip(".")
        message = f"Cannot read {source.name}: {reason}."
        if re.search("offload|No space|quota|Could not write", reason):
            raise InputError(f"{message} Set TMPDIR to a folder with more room.") from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise OutOfMemory(f"{message} Raise {MEMORY_VARIABLE}, which is {memory / 1e6:g}MB.") from None
        raise InputError(message) from None


def fetch(connection: Any, query: str, what: str) -> dict[str, Any]:
    """A query's columns as arrays. It runs in a thread, so that this one can show progress and stop it."""
    with ThreadPoolExecutor(1) as pool, progress(what, 100, "%") as advance:
        try:
            job, shown = pool.submit(lambda: connection.execute(query).fetchnumpy()), 0
            while wait([job], 0.1).not_done:
                done = max(shown, int(connection.query_progress()))
                advance(done - shown)
                shown = done
            return job.result()
        except (KeyboardInterrupt, SystemExit):
            connection.interrupt()
            raise


def literal(text: str) -> str:
    """Text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """A path as an SQL string that DuckDB takes for neither a pattern nor an address."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path.resolve())))


def _memory_limit() -> float:
    text = os.environ.get(MEMORY_VARIABLE, DEFAULT_MEMORY)
    amount = re.fullmatch(r"(\d+\.?\d*) *([MGT])B?", text.strip().upper())
    if not amount:
        raise InputError(f"{MEMORY_VARIABLE} must be an amount such as 500MB or 8GB; got {text!r}.")
    return float(amount[1]) * {"M": 1e6, "G": 1e9, "T": 1e12}[amount[2]]
