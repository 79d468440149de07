"""Fine-grained work on this process's threads. `stream.jobs` spreads whole files and folds."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from offline_train.progress import Tick

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(
    work: Callable[[Item], Result], items: Sequence[Item], tick: Tick, share: float = 1.0
) -> Iterator[Result]:
    """The results in order. Together they are `share` of the stage that `tick` belongs to."""
    # Threads, since the kernels and OpenCV release the interpreter's lock.
    pool = Parallel(-1, backend="threading", return_as="generator")
    for result in pool(map(delayed(work), items)):
        tick(share / len(items))
        yield result
