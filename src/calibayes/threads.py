"""One BLAS thread for calls made of many small matrix products.

More threads gain nothing on them, and wait for each other whenever another process has a core.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import scipy.special  # noqa: F401  (loads numpy's BLAS and scipy's, so that the controller finds both)
from threadpoolctl import ThreadpoolController

_blas = ThreadpoolController().select(user_api="blas")
_lock, _limit, _calls = Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so of calls that overlap, the first sets it and the last lifts it."""
    global _calls
    with _lock:
        if not _calls:
            _limit.enter_context(_blas.limit(limits=1))
        _calls += 1
    try:
        yield
    finally:
        with _lock:
            _calls -= 1
            if not _calls:
                _limit.close()
