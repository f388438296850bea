"""Progress on standard error, for work that turns out to be slow."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

QUIET_SECONDS = 1.0


@contextmanager
def progress(what: str, total: float | None, unit: str) -> Iterator[Callable[[float], None]]:
    """Give a function to call with each amount of work done.

    Nothing is shown, and tqdm is not even imported, until the work has taken `QUIET_SECONDS`.
    """
    start = time.monotonic()
    done: float = 0
    bar: Any = None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif time.monotonic() - start > QUIET_SECONDS:
            from tqdm import tqdm

            bar = tqdm(
                desc=what,
                total=total,
                initial=done,
                unit=f" {unit}",
                unit_scale=total is None or total >= 10_000,
                leave=False,
                mininterval=0.1 if sys.stderr.isatty() else 5,  # a log file keeps every redraw
            )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


@contextmanager
def waiting(what: str) -> Iterator[None]:
    """Show the seconds pass during a call that cannot report its own progress."""
    from threading import Event, Thread

    finished = Event()

    def tick() -> None:
        with progress(what, None, "s") as advance:
            while not finished.wait(1):
                advance(1)

    ticker = Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        finished.set()
        ticker.join()


def blocks(what: str, total: int, size: int, unit: str) -> Iterator[tuple[int, int]]:
    """Cut `range(total)` into (start, stop) blocks, and show progress through them."""
    if total <= size:
        yield 0, total
        return
    with progress(what, total, unit) as advance:
        for start in range(0, total, size):
            stop = min(start + size, total)
            yield start, stop
            advance(stop - start)
