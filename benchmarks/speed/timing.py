"""Stopwatches."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from stream.core.arrays import Doubles

Item = TypeVar("Item")

RUNS, PATIENCE = 3, 2.0  # a job is repeated only while that fits into so many seconds


def once(job: Callable[..., object], *args: object, **options: object) -> float:
    """The seconds that a call takes. An iterator that it returns is run to its end."""
    began = time.perf_counter()
    if isinstance(result := job(*args, **options), Iterator):
        deque(result, maxlen=0)
    return time.perf_counter() - began


def best(job: Callable[..., object], *args: object, **options: object) -> float:
    return least(partial(once, job, *args, **options))


def least(measure: Callable[..., float], *args: object) -> float:
    """The least of a few measurements, in seconds."""
    spans = [measure(*args)]
    while len(spans) < RUNS and sum(spans) + min(spans) < PATIENCE:
        spans.append(measure(*args))
    return min(spans)


def each(job: Callable[[Item], object], items: Iterable[Item]) -> Doubles:
    """The seconds that `job` takes on each item, without those of making it."""
    spans = []
    for item in items:
        began = time.perf_counter()
        job(item)
        spans.append(time.perf_counter() - began)
    return np.array(spans)


@contextmanager
def one_core() -> Iterator[None]:
    """Commands that are started meanwhile share the same core."""
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {max(cores)})
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(threads)
