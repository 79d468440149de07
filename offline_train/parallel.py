"""Fine-grained work on this process's threads. `stream.jobs` spreads whole files and folds."""

from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from joblib import cpu_count

from offline_train.progress import Tick

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    tick: Tick = lambda share: None,
    share: float = 1.0,
) -> Iterator[Result]:
    """The results in order. Together they are `share` of the stage that `tick` belongs to.

    The work begins at once, so the caller can do something else before asking for them.
    """
    # Threads, since the kernels and OpenCV release the interpreter's lock. Ctrl-C does not wait
    # for this pool's, as it would for an executor's.
    pool = ThreadPool(max(min(cpu_count(), len(items)), 1))
    results = pool.imap(work, items)

    def collect() -> Iterator[Result]:
        with pool:
            for result in results:
                tick(share / len(items))
                yield result

    return collect()
