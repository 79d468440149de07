"""The `actionstream` command, in processes of its own."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import stream
from tests.ports import free_address

Word = str | Path

_PROGRAM = sys.executable, "-m", "stream.cli"
# A child's peak memory starts at its parent's, so a small process has to stand in between.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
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
    _finish([*_PROGRAM, *args])


def python(program: str) -> None:
    _finish([sys.executable, "-c", program])


def metered(*args: Word, **environment: Word) -> Usage:
    *_, seconds, peak = _finish([sys.executable, "-c", _METER, *_PROGRAM, *args], **environment)
    return Usage(float(seconds), int(peak))


def metered_after(rehearsal: Sequence[Word], args: Sequence[Word]) -> Usage:
    """A command without its start-up, which a `rehearsal` in the same process has paid."""
    program = sys.executable, "-c", _SECOND_RUN, json.dumps([rehearsal, args], default=str)
    *_, seconds, _, peak = _finish([sys.executable, "-c", _METER, *program])
    return Usage(float(seconds), int(peak))


def first_output(*args: Word, **environment: Word) -> float:
    """The seconds until a command prints a line, or else ends. Its failure is an error."""
    began, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started(*args, env=os.environ | environment, **pipes) as process:
        process.stdout.readline()
        seconds, (_, complaint) = time.perf_counter() - began, process.communicate()
    _check(args, process.returncode, complaint)
    return seconds


@contextmanager
def started(*args: Word, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """A command that runs alongside, and no longer than the block."""
    options.setdefault("stdout", subprocess.DEVNULL)
    with subprocess.Popen([*_PROGRAM, *args], text=True, **options) as process:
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
    options = {"speed": None}
    threading.Thread(
        None, stream.publish, args=(frames, address), kwargs=options, daemon=True
    ).start()


def run_over_the_bus(file: Path, *options: Word) -> None:
    with published(file) as address:
        command("run", address, *options)


def _finish(words: Sequence[Word], **environment: Word) -> list[str]:
    """The words that a program prints."""
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    _check(words, done.returncode, done.stderr)
    return done.stdout.split()


def _check(words: Sequence[Word], status: int, complaint: str) -> None:
    if status:
        raise RuntimeError(f"{' '.join(map(str, words))} ended with status {status}:\n{complaint}")
