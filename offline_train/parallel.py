"""Work that is spread over the cores."""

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
    pool = Parallel(-1, prefer="threads", return_as="generator")
    for result in pool(map(delayed(work), items)):
        tick(share / len(items))
        yield result
