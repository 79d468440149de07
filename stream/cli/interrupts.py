"""Ctrl-C and SIGTERM as a request to stop, so that no event is half made or half printed."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stream.cli.ending import ECHO


@contextmanager
def held_interrupts() -> Iterator[Callable[[], bool]]:
    """Gives a test for a signal, which is raised only on leaving. A second one kills at once."""
    caught: list[tuple[int, float]] = []

    def handle(number: int, _: object) -> None:
        caught.append((number, time.monotonic()))
        if caught[-1][1] - caught[0][1] > ECHO:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    usual = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0][0])  # the usual handler notes it for the exit status
        raise KeyboardInterrupt
