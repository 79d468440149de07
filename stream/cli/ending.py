"""However a command ends, it cleans up, says at most one thing, and has a fitting exit status."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stream.cli.stdio import guard_stdio
from stream.core.errors import InputError

ECHO = 1.0  # seconds: programs such as `timeout` deliver one signal twice

_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_SIGNALLED = 128  # plus the signal's number, as shells report it
_SIGPIPE = 13
_RETRY = 0.05  # seconds


@contextmanager
def orderly_end() -> Iterator[None]:
    stop, stdout = _Stop(), guard_stdio()
    try:
        try:
            yield
        finally:
            stop.is_over = True
            stdout.is_vital = False
            stdout.flush()
    except InputError as error:
        sys.exit(f"error: {error}")
    except BaseException as error:
        succeeded = isinstance(error, SystemExit) and not error.code
        if stop.number and not succeeded:  # libraries turn an interrupt into errors of any kind
            sys.exit(_SIGNALLED + stop.number)
        if isinstance(stdout.error, BrokenPipeError):
            sys.exit(_SIGNALLED + _SIGPIPE)
        if stdout.error:
            sys.exit(f"error: the results were not all printed ({stdout.error.strerror})")
        if isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            sys.exit(f"error: {place}{error.strerror or error}")
        if isinstance(error, MemoryError):
            sys.exit("error: out of memory; close other programs, or give less at a time")
        raise


def die_if_repeated(number: int, first_at: float) -> None:
    """A signal kills at once, unless it is an echo of the one that came at `first_at`."""
    if time.monotonic() - first_at > ECHO:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


class _Stopped(KeyboardInterrupt):
    """If a plain one has passed through an `exec`, Python ends by SIGINT, whatever the signal."""


class _Stop:
    """The first signal raises KeyboardInterrupt. A later one kills at once."""

    def __init__(self) -> None:
        self.number, self.is_over = 0, False
        self._since: float | None = None
        for number in _STOPS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under `nohup`
                signal.signal(number, self._handle)
        sys.unraisablehook = self._retry

    def _handle(self, number: int, _: object) -> None:
        if self._since is None:
            self.number, self._since = number, time.monotonic()
            threading.excepthook = lambda _: None  # a pool's thread may fail as it is cancelled
            if not self.is_over:
                raise _Stopped
        else:
            die_if_repeated(number, self._since)

    def _retry(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what is raised in a finaliser or a callback, and the compiler has many."""
        if self.number and isinstance(lost.exc_value, KeyboardInterrupt):
            threading.Timer(_RETRY, _thread.interrupt_main, [self.number]).start()
            self._since = None
        elif not self.number:  # after an interrupt, half-made objects fail to finalise
            sys.__unraisablehook__(lost)
