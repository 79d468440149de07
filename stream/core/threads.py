"""Keeping BLAS to the calling thread.

A step's matrices are too small to share out, and BLAS's idle threads spin for a while after each
product, which at a camera's pace means always.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limit, _holders = Lock(), ExitStack(), set[object]()
_libraries = cache(ThreadpoolController)


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted when the last thread leaves."""
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders.add(holder := object())
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            if not _holders:
                _limit.close()
