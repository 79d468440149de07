"""The `actionstream` command, in processes of its own."""

import json
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import stream
from benchmarks.processes import ACTIONSTREAM, start_python
from tests.ports import free_address

Word = str | Path

_PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
# A child's peak memory starts at its parent's, so a small process has to stand in between.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
"""
_SECOND_RUN = """
import json, sys, time
from stream.cli.commands import app
for args in json.loads(sys.argv[1]):
    began = time.perf_counter()
    app(args, standalone_mode=False)
print(time.perf_counter() - began)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: int


def command(*args: Word) -> None:
    _finish(*ACTIONSTREAM, *args)


def python(program: str) -> None:
    _finish("-c", program)


def metered(*args: Word, **environment: Word) -> Usage:
    *_, seconds, peak = _finish("-c", _METER, *ACTIONSTREAM, *args, **environment)
    return Usage(float(seconds), int(peak))


def metered_after(rehearsal: Sequence[Word], args: Sequence[Word]) -> Usage:
    """A command without its start-up, which a `rehearsal` in the same process has paid."""
    program = "-c", _SECOND_RUN, json.dumps([rehearsal, args], default=str)
    *_, seconds, _, peak = _finish("-c", _METER, *program)
    return Usage(float(seconds), int(peak))


def first_output(*args: Word, **environment: Word) -> float:
    """The seconds until a command prints a line, or else ends. Its failure is an error."""
    began = time.perf_counter()
    with started(*args, variables=environment, **_PIPES) as process:
        process.stdout.readline()
        seconds, (_, complaint) = time.perf_counter() - began, process.communicate()
    _check(args, process.returncode, complaint)
    return seconds


@contextmanager
def started(*args: Word, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """A command that runs alongside, and no longer than the block."""
    options.setdefault("stdout", subprocess.DEVNULL)
    with start_python(*ACTIONSTREAM, *args, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def published(file: Path) -> Iterator[str]:
    """The address at which `publish` replays a file, flat out."""
    with started("publish", file, "--to", (address := free_address()), "--speed", "max"):
        yield address


def publish_from_a_thread(frames: Iterable[stream.Frame], address: str) -> None:
    publish = partial(stream.publish, frames, address, speed=None)
    threading.Thread(target=publish, daemon=True).start()


def run_over_the_bus(file: Path, *options: Word) -> None:
    with published(file) as address:
        command("run", address, *options)


def _finish(*args: Word, **environment: Word) -> list[str]:
    """The words that Python prints."""
    process = start_python(*args, variables=environment, **_PIPES)
    printed, complaint = process.communicate()
    _check(args, process.returncode, complaint)
    return printed.split()


def _check(words: Sequence[Word], status: int, complaint: str) -> None:
    if status:
        raise RuntimeError(f"{' '.join(map(str, words))} ended with status {status}:\n{complaint}")
