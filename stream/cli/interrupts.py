"""Ctrl-C and SIGTERM as a request to stop, so that no event is half made or half printed."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ECHO = 1.0  # seconds: programs such as `timeout` deliver one signal twice


@contextmanager
def held_interrupts() -> Iterator[Callable[[], bool]]:
    """Gives a test for a signal, which is raised only on leaving. A second one kills at once."""
    times: list[float] = []

    def handle(number: int, _: object) -> None:
        times.append(time.monotonic())
        if times[-1] - times[0] > _ECHO:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    usual = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(times)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if times:
        raise KeyboardInterrupt
