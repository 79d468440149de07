"""Real processes on loopback, for the fault matrix and the soak. Linux only."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from benchmarks.processes import ACTIONSTREAM, start_python

PATIENCE = 60.0  # seconds, after which a wait counts as a hang

Record = dict[str, Any]

_ROOT = Path(__file__).parents[2]
_ON_START_UP = _ROOT / "benchmarks/stand_ins/on_start_up"
_SUBSCRIBER = """
import json, sys, stream
for message in stream.subscribe(sys.argv[1], sys.argv[2:]):
    print(json.dumps(message.to_dict()), flush=True)
"""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise AssertionError(otherwise)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        expect(time.monotonic() < deadline, f"waited in vain for {what}")
        time.sleep(0.005)


class Process:
    """Python in a process group of its own. `take` gets each line of JSON that it prints, by
    default into `records`. `stdout` is a descriptor to print to instead. `stand_ins` are a `video`
    for its webcam, and a `clock` file for its wall clock.
    """

    def __init__(
        self,
        *args: object,
        take: Callable[[Record], None] | None = None,
        stdout: int = subprocess.PIPE,
        **stand_ins: object,
    ) -> None:
        variables = {f"STAND_IN_{name.upper()}": value for name, value in stand_ins.items()}
        if stand_ins:
            variables["PYTHONPATH"] = os.pathsep.join(map(str, (_ON_START_UP, _ROOT)))
        self.records: list[Record] = []
        self.errors: list[str] = []
        self.popen = start_python(
            *args,
            variables=variables,
            stdout=stdout,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.pid = self.popen.pid
        self._take = take or self.records.append
        jobs = self._read_records, self._read_errors
        self._readers = [threading.Thread(target=job, daemon=True) for job in jobs]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.popen.kill()
        self.popen.wait()

    def send(self, number: signal.Signals) -> None:
        """Ctrl-C goes to the whole group, as from a terminal."""
        if self.popen.poll() is None:
            (os.killpg if number == signal.SIGINT else os.kill)(self.pid, number)

    def await_record(self, **fields: object) -> Record:
        """The next record with these fields."""
        since, wanted = len(self.records), fields.items()

        def found() -> Record | None:
            expect(self.popen.poll() is None, f"ended early: {self.errors[-3:]}")
            return next((each for each in self.records[since:] if wanted <= each.items()), None)

        wait_until(found, str(fields))
        return found() or {}

    def page(self) -> str:
        """The address of the page, once it has been printed."""
        wait_until(lambda: "The page is at" in "".join(self.errors), "the page")
        return re.findall(r"http://\S+", "".join(self.errors))[0]

    def end(self, number: signal.Signals | None = None) -> int:
        """The exit status. Children share the pipe behind stderr, so an orphan keeps it open."""
        if number:
            self.send(number)
        wait_until(lambda: self.popen.poll() is not None, "the process to end")
        wait_until(lambda: not any(each.is_alive() for each in self._readers), "an orphan to end")
        errors = "".join(self.errors)
        expect(not re.search("Traceback|Exception|Fatal|Assertion", errors), errors)
        return self.popen.returncode

    def children(self) -> list[int]:
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        return [int(pid) for each in lists for pid in each.read_text().split()]

    def _read_records(self) -> None:
        for line in self.popen.stdout or ():
            self._take(json.loads(line))

    def _read_errors(self) -> None:
        self.errors.extend(self.popen.stderr or ())


def command(*args: object, **options: Any) -> Process:
    return Process(*ACTIONSTREAM, *args, **options)


def subscriber(address: str, *topics: str, **options: Any) -> Process:
    return Process("-c", _SUBSCRIBER, address, "event", *topics, **options)


class Ledger:
    """Checks that no action starts twice or ends unstarted, and that none outlives its engine."""

    def __init__(self) -> None:
        self.under_way: set[tuple[str, int]] = set()
        self.faults: list[Record] = []

    def take(self, record: Record) -> None:
        if record["type"] in ("start", "end"):
            key = record["source"], record["id"]
            if (key in self.under_way) != (record["type"] == "end"):
                self.faults.append(record)
            self.under_way ^= {key}
        elif record.get("reason") in ("restarted", "ended") and self.under_way:
            self.faults.append(record)


def balance(process: Process, *, finished: bool = True) -> None:
    ledger = Ledger()
    for record in process.records:
        ledger.take(record)
    expect(not ledger.faults, f"out of turn: {ledger.faults[:1]}")
    expect(not (finished and ledger.under_way), f"never ended: {ledger.under_way}")
