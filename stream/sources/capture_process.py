"""A camera in a process of its own, so that neither its driver nor its poses stall the engine.

The parent writes the job to the child's stdin, and the child ends when that pipe does, however
the parent died. The child answers in lines of JSON: its endpoint once it has a picture, or its
error.
"""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import Any

from stream.bus import FrameSubscriber
from stream.bus.address import Address, private_address
from stream.bus.keys import Key
from stream.bus.publisher import FramePublisher
from stream.core.errors import InputError
from stream.core.frame import Needs
from stream.core.names import public_name
from stream.core.pace import Pace
from stream.core.source import EVERYTHING, Flow, Mark
from stream.sources.local import Camera

log = logging.getLogger(__name__)

_GRACE = 1.0  # seconds for the child to release its device
_RETRY_EVERY = 1.0


class CameraProcess(FrameSubscriber):
    """Returns once the camera has given a picture. A process that dies later is started again."""

    live = True

    def __init__(self, source: str, needs: Needs = EVERYTHING, *, mirrored: bool = False) -> None:
        self._folder = tempfile.mkdtemp(prefix="actionstream-")  # which only this user may enter
        super().__init__(private_address(self._folder), needs, patience=float("inf"))
        self.name = public_name(source)
        self._job = {"source": source, "mirrored": mirrored, "folder": self._folder}
        with ExitStack() as undo:
            undo.callback(shutil.rmtree, self._folder, ignore_errors=True)
            self._start(patient=False)
            undo.callback(self._stop)
            if "endpoint" not in json.loads((answer := self._answers.readline()) or "{}"):
                raise self._failure(answer)
            self._address = self._address._replace(**json.loads(answer))
            undo.pop_all()

    def flow(self) -> Flow:
        has_worked = False
        with closing(super().flow()) as flow:
            for item in flow:
                has_worked |= not isinstance(item, Mark)
                if item is Mark.IDLE and self._child.poll() not in (None, 0):
                    if (answer := self._answers.read()) or not has_worked:
                        raise self._failure(answer)
                    log.warning("%s: its process died; starting another", self.name)
                    self._stop()
                    self._start(patient=True)
                yield item

    def close(self) -> None:
        self._stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, *, patient: bool) -> None:
        """A `patient` child waits for its camera without a word."""
        # In a session of its own, Ctrl-C reaches only the parent, which ends it in good order.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self._lifeline, self._answers = self._child.stdin, self._child.stdout
        # Any user can read a command line, and the source may hold a password.
        _tell(self._lifeline.fileno(), self._job | {"address": self._address, "patient": patient})

    def _stop(self) -> None:
        self._lifeline.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_GRACE)
        self._child.kill()
        self._child.wait()
        self._answers.close()

    def _failure(self, answer: str) -> InputError:
        if answer:
            return InputError(json.loads(answer)["error"])
        return InputError(
            f"{self.name}: its process died with status {self._child.wait()} before it gave a "
            "frame; check the camera and its driver with `actionstream doctor`"
        )


class _Child(Camera):
    def __init__(self, job: dict[str, Any], answers: int) -> None:
        super().__init__(job["source"], mirrored=job["mirrored"])
        self._job, self._answers = job, answers
        self._has_worked = self._orphaned = False
        self._endpoint = ""

    def serve(self) -> int:
        threading.Thread(target=self._outlive_nobody, daemon=True).start()
        endpoint, key = self._job["address"]
        while not self._orphaned:
            try:
                publisher = FramePublisher(Address(endpoint, key and Key(*key)), live=True)
                self._endpoint = publisher.endpoint
                publisher.serve(self, Pace(None))
                break
            except InputError as error:
                if self._has_worked or not self._job["patient"]:
                    _tell(self._answers, {"error": str(error)})
                    return 1
                time.sleep(_RETRY_EVERY)
        return 0

    def flow(self) -> Flow:
        with closing(super().flow()) as flow:
            for item in flow:
                if self._orphaned:
                    return
                if not (self._has_worked or self._job["patient"]):
                    _tell(self._answers, {"endpoint": self._endpoint})
                self._has_worked = True
                yield item

    def _outlive_nobody(self) -> None:
        os.read(0, 1)
        shutil.rmtree(self._job["folder"], ignore_errors=True)
        self._orphaned = True
        time.sleep(_GRACE)
        os._exit(0)


def _tell(pipe: int, record: dict[str, Any]) -> None:
    """Unbuffered, so that a reader who has died leaves nothing to fail again on closing."""
    with suppress(OSError):
        os.write(pipe, f"{json.dumps(record)}\n".encode())


def _main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl-C comes here too
    logging.basicConfig(format="warning: %(message)s")
    answers = os.dup(1)
    os.dup2(2, 1)  # whatever a driver prints is no answer
    job = sys.stdin.readline()
    return _Child(json.loads(job), answers).serve() if job else 0


if __name__ == "__main__":
    sys.exit(_main())
