"""Where jobs run. Wherever that is, their results, warnings and errors are the same."""

import logging
import math
import os
import pickle
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from stream.core.errors import InputError
from stream.jobs.clusters import current
from stream.jobs.workers import die_with, starting_workers

Item = TypeVar("Item")
Result = TypeVar("Result")

# Seconds of work from which two processes repay their start, which takes up to 1.5 s.
WORTH_PROCESSES = 3.0

_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    tick: Callable[[float], None] = lambda share: None,
    *,
    seconds: float = math.inf,
    threads: bool = False,
    shared: Sequence[Path] = (),
) -> Generator[Result, None, None]:
    """`work(item)` for each item, in order. Both must be fit for `pickle`.

    Inside `cluster`, jobs run there, and every worker must see the absolute paths in `shared`.
    Otherwise they run on `threads`, if they release the interpreter's lock; or on processes,
    unless all together are expected to take so few `seconds` that this one is quicker alone.
    """
    results: Generator[Any, None, None]
    if remote := current.get():
        remote.check_paths(shared)
        results = _unpacked(remote.map(_run, pickle.dumps(work), [*map(pickle.dumps, items)]))
    elif len(items) < 2 or (not threads and (seconds < WORTH_PROCESSES or _in_worker.get())):
        results = (work(item) for item in items)
    elif threads:
        results = _pooled(_attempt, work, items, backend="threading")
    else:
        results = _unpacked(_on_processes(pickle.dumps(work), map(pickle.dumps, items)))
    # A library's own threads would make sums depend on the machine.
    with threadpool_limits(1), closing(results):
        for result in results:
            if isinstance(result, InputError):
                raise result
            tick(1 / len(items))
            yield result


def _on_processes(work: bytes, items: Iterable[bytes]) -> Generator[bytes, None, None]:
    try:
        yield from _pooled(
            _run, work, items, backend="loky", initializer=die_with, initargs=(os.getpid(),)
        )
    except BrokenExecutor:
        raise InputError(
            "a worker process was killed, most likely for lack of memory; run this again on fewer "
            "cores, as with LOKY_MAX_CPU_COUNT=2"
        ) from None


def _pooled(
    run: Callable[[Any, Any], Result], work: object, items: Any, **options: Any
) -> Generator[Result, None, None]:
    from joblib import Parallel, delayed

    pool, results = Parallel(-1, return_as="generator", **options), None
    try:
        with starting_workers() if options["backend"] == "loky" else nullcontext():
            results = pool(delayed(run)(work, item) for item in items)
        for result in results:  # noqa: UP028, since `yield from` would close it unguarded
            yield result
    finally:
        if results is not None:
            with warnings.catch_warnings(action="ignore"):  # that the other jobs are cancelled
                results.close()


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | InputError:
    """A refusal waits its turn, so that the results before it are delivered."""
    try:
        return work(item)
    except InputError as error:
        return error


def _run(work: bytes, item: bytes) -> bytes:
    """One job in another process.

    It travels as plain pickles, since both joblib and Dask would deliver large arrays read-only,
    and numba would then compile every kernel again.
    """
    job, log, token = pickle.loads(work), _Log(), _in_worker.set(True)
    _keep_libraries_to_one_thread()
    logging.root.addHandler(log)
    try:
        return pickle.dumps((_attempt(job, pickle.loads(item)), log.lines))
    finally:
        logging.root.removeHandler(log)
        _in_worker.reset(token)


def _unpacked(replies: Generator[bytes, None, None]) -> Generator[Any, None, None]:
    with closing(replies):
        for result, lines in map(pickle.loads, replies):
            for name, level, message in lines:
                logging.getLogger(name).log(level, "%s", message)
            yield result


@cache
def _keep_libraries_to_one_thread() -> None:
    threadpool_limits(1)  # for good: a worker's jobs overlap, so none may lift the limit


class _Log(logging.Handler):
    """Keeps one job's warnings for the process that the user is watching."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[tuple[str, int, str]] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.lines.append((record.name, record.levelno, record.getMessage()))
