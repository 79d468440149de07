"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

_LOOK_EVERY = 0.1  # seconds


@contextmanager
def starting_workers() -> Iterator[None]:
    """Processes started in this block never get Ctrl-C, not even while Python starts in them.

    Our own signals wait for its end, since a worker that is half started prints a traceback.
    """
    if sys.platform == "win32":
        yield
        return
    caught: list[int] = []
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if callable(usual := signal.getsignal(number)):
                    restore.callback(signal.signal, number, usual)
                    signal.signal(number, lambda number, _: caught.append(number))
        resource_tracker.ensure_running()  # starting it lifts the mask
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if caught:
        signal.raise_signal(caught[0])


def die_with(parent: int) -> None:
    """After `kill -9` of its parent, a worker would finish its job and then idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_LOOK_EVERY)
        os._exit(1)

    if sys.platform != "win32":  # where the parent is a launcher, whose number is never updated
        threading.Thread(target=watch, daemon=True).start()
