"""A live device, drained on a thread of its own so that lag never builds, and reopened if lost."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from stream.core.errors import InputError
from stream.sources.cameras.shot import Shot, Shots

STALL = 3.0  # seconds of silence after which a device gives up its connection

_BLANK_EVERY = 1.0
_RETRY_EVERY = 0.5
_HELD_UP = 0.5  # seconds by which a shot can be late; beyond that, its device's clock has jumped
_CATCH_UP = 0.05  # the share of that which is put down to a slow clock

log = logging.getLogger(__name__)


def newest_shots(name: str, connect: Callable[[], Shots]) -> Shots:
    """Always the newest shot of `connect()`, which ends or raises InputError when it is lost.

    A device that never gave a picture is an error. One that is lost later is tried again for
    ever, and meanwhile a blank shot each second lets time pass, so that open actions end.
    """
    drain = _Drain(name, connect)
    try:
        drain.start()  # Ctrl-C may land here, and a thread left in a driver aborts Python's exit
        while True:
            yield drain.take()
    finally:
        drain.stopping.set()
        if drain.is_alive():
            drain.join(STALL + 1)


class _Drain(threading.Thread):
    def __init__(self, name: str, connect: Callable[[], Shots]) -> None:
        super().__init__(name=name, daemon=True)
        self.stopping = threading.Event()
        self._connect = connect
        self._news = threading.Condition()
        self._newest: Shot | None = None
        self._failure: Exception | None = None
        self._count = self._taken = 0
        self._origin = self._stamp = 0.0

    def take(self) -> Shot:
        with self._news:
            while not self._news.wait_for(self._has_news, _BLANK_EVERY):
                if self._newest:
                    self._put(Shot(np.zeros_like(self._newest.image), blank=True))
            if self._failure:
                raise self._failure
            assert self._newest
            self._taken = self._count
            return self._newest

    def run(self) -> None:
        try:
            self._drain()
        except Exception as error:
            with self._news:
                self._failure = error
                self._news.notify()

    def _drain(self) -> None:
        lost = None
        while not self.stopping.is_set():
            try:
                with closing(self._connect()) as shots:
                    for shot in shots:
                        if self.stopping.is_set():
                            return
                        if lost:
                            log.warning("%s: back after %.1f s", self.name, time.monotonic() - lost)
                            lost = None
                        self._put(shot)
            except InputError:
                if not self._count:
                    raise
            if not self._count:
                raise InputError(
                    f"{self.name}: opens but gives no pictures; close any program that is using it"
                )
            if not lost and not self.stopping.is_set():
                log.warning("%s: the camera is lost; trying again until it is back", self.name)
                lost = time.monotonic()
            self.stopping.wait(_RETRY_EVERY)

    def _has_news(self) -> bool:
        return self._count > self._taken or self._failure is not None

    def _put(self, shot: Shot) -> None:
        with self._news:
            now = time.perf_counter()  # monotonic() ticks only every 16 ms on Windows
            self._origin = self._origin if self._count else now
            taken = round(self._when(shot, now - self._origin), 6)
            self._newest = shot._replace(time=taken, number=self._count, captured=time.time())
            self._stamp = shot.time
            self._count += 1
            self._news.notify()

    def _when(self, shot: Shot, arrival: float) -> float:
        """Arrivals bunch up on a network, so the device's own steps are kept where they fit."""
        if self._newest and (step := shot.time - self._stamp) > 0.001:
            late = arrival - (self._newest.time + step)
            if 0 < late < _HELD_UP:
                return arrival - (1 - _CATCH_UP) * late
        return arrival
