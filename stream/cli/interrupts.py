"""Ctrl-C and SIGTERM as a request to stop, so that no event is half made or half printed."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from stream.cli.ending import die_if_repeated

_PATIENCE = 1.0  # seconds for which a stalled reader of our output may hold up a stop


@contextmanager
def held_interrupts() -> Iterator[Callable[[], bool]]:
    """Gives a test for a signal, which is raised only on leaving. A second one kills at once."""
    caught: list[tuple[int, float]] = []  # each signal's number and time

    def handle(number: int, _: object) -> None:
        caught.append((number, time.monotonic()))
        die_if_repeated(number, first_at=caught[0][1])
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, _PATIENCE, 3 * _PATIENCE)

    with ExitStack() as restore:

        def catch(number: int, handler: Callable[[int, object], None]) -> None:
            restore.callback(signal.signal, number, signal.signal(number, handler))

        if sys.platform != "win32":
            catch(signal.SIGALRM, lambda *_: _abandon_stalled_output() if caught else None)
            # A signal that comes just before a blocking write is handled only once another does.
            signal.setitimer(signal.ITIMER_REAL, _PATIENCE, _PATIENCE)
            restore.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under `nohup`
                catch(signal.SIGHUP, handle)
        catch(signal.SIGINT, handle)
        catch(signal.SIGTERM, handle)
        yield lambda: bool(caught)
    if caught:
        signal.raise_signal(caught[0][0])  # the usual handler notes it for the exit status
        raise KeyboardInterrupt


def _abandon_stalled_output() -> None:
    """The write that the alarm broke into is tried again, and then goes nowhere."""
    for descriptor in (sys.stdout.fileno(), sys.stderr.fileno()):
        if not any(select.select([], [descriptor], [], _PATIENCE)):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
