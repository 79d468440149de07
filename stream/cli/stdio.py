"""A closed pipe or a full disk behind stdout or stderr never costs a file."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO


class Guarded:
    """A text stream that keeps its first `error`, raises it if it `is_vital`, and then is mute."""

    def __init__(self, stream: TextIO | None, *, is_vital: bool) -> None:
        # If it was closed from the start, the next file opened must not get its descriptor.
        self._stream = stream or Path(os.devnull).open("w")  # noqa: SIM115
        if isinstance(self._stream, io.TextIOWrapper) and self._stream.errors == "strict":
            self._stream.reconfigure(errors="backslashreplace")
        self.is_vital = is_vital
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, method: Callable[..., object], *args: str) -> None:
        try:
            method(*args)
        except OSError as error:
            self.error = error
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self.is_vital:
                raise


def guard_stdio() -> Guarded:
    """Gives stdout, whose failure ends the command. That of stderr ends nothing."""
    sys.stdout = stdout = Guarded(sys.stdout, is_vital=True)
    sys.stderr = Guarded(sys.stderr, is_vital=False)
    return stdout


def outlive_stdout() -> None:
    """For a command that has files to finish. Its exit status still tells of the failure."""
    if isinstance(sys.stdout, Guarded):
        sys.stdout.is_vital = False
