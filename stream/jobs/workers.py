"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker

_LOOK_EVERY = 0.1  # seconds


@contextmanager
def deaf_children() -> Iterator[None]:
    """Processes started in this block never get Ctrl-C, not even while Python starts in them."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it lifts the mask
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def die_with(parent: int) -> None:
    """After `kill -9` of its parent, a worker would finish its job and then idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_LOOK_EVERY)
        os._exit(1)

    if sys.platform != "win32":  # where the parent is a launcher, whose number is never updated
        threading.Thread(target=watch, daemon=True).start()
