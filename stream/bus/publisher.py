"""The sending end: it binds, numbers its messages and marks the end of the stream."""

import logging
import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import zmq

from stream.bus import wire
from stream.bus.address import endpoint
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame

log = logging.getLogger(__name__)

_TICK_MS = 100  # the longest that any call into ZeroMQ blocks
_PATIENCE = 5.0  # seconds of waiting for a subscriber before saying so
_GRACE = 2.0  # seconds that the end mark may take, unless delivery is promised


def publish(
    frames: Iterable[Frame], address: str, *, speed: float | None = 1.0, live: bool = False
) -> None:
    """Send `frames` to the subscribers of `address`, then mark the end of the stream.

    A replay waits for a subscriber, loses nothing, and returns once the end mark has been read.
    A `live` stream waits for nobody, and a subscriber that falls behind skips to its newest frame.
    `speed` is seconds of frame time a second. None does no pacing, which suits a camera.
    """
    if speed is not None and not speed > 0:
        raise InputError(f"the speed must be above 0, not {speed}; 1 is real time")
    with _Publisher(address, lossless=not live) as publisher:
        origin = None  # the wall clock's reading at frame time 0
        for frame in frames:
            if not live and not publisher.has_subscriber():
                publisher.wait_for_subscriber()
                origin = None
            if speed is not None:
                if origin is None:
                    origin = time.monotonic() - frame.time / speed
                time.sleep(max(0.0, origin + frame.time / speed - time.monotonic()))
            publisher.post(wire.FRAME, wire.encode_frame(frame, live=live))


class _Publisher:
    """An XPUB socket: unlike PUB, it hears subscribers come and go, and can wait when full."""

    def __init__(self, address: str, *, lossless: bool) -> None:
        self._address = endpoint(address)
        self._lossless = lossless
        self._stream = os.urandom(8).hex()
        self._seq = 0
        self._subscriptions: set[bytes] = set()
        self._socket = zmq.Context().socket(zmq.XPUB)
        self._socket.set(zmq.XPUB_NODROP, lossless)
        self._socket.set(zmq.SNDTIMEO, _TICK_MS)
        try:
            self._socket.bind(self._address)
        except zmq.ZMQError as error:
            self._socket.context.destroy(linger=0)
            raise InputError(
                f"cannot publish on {address}: {zmq.strerror(error.errno or 0)}; "
                "choose another port, or stop the program that holds this one"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(complete=error is None)

    def has_subscriber(self) -> bool:
        # XPUB reports the first subscriber to a topic (1) and the last one to leave it (0).
        while self._socket.poll(0):
            notice = self._socket.recv()
            if notice.startswith(b"\x01"):
                self._subscriptions.add(notice[1:])
            else:
                self._subscriptions.discard(notice[1:])
        return bool(self._subscriptions)

    def wait_for_subscriber(self) -> None:
        """Block until someone is subscribed. Whatever is sent before that is lost."""
        warn_at = time.monotonic() + _PATIENCE
        while not self.has_subscriber():
            self._socket.poll(_TICK_MS)
            if time.monotonic() >= warn_at:
                log.warning("%s: waiting for a subscriber", self._address)
                warn_at = math.inf

    def post(self, topic: str, body: dict[str, Any]) -> None:
        while not self._offer(topic, body):
            pass
        self._seq += 1

    def close(self, *, complete: bool = True) -> None:
        """Mark the end of the stream and free the port."""
        if self._socket.closed:
            return
        try:
            deadline = time.monotonic() + _GRACE
            if self._lossless and complete:
                self.wait_for_subscriber()
                deadline = math.inf
            # Subscribers acknowledge the mark by leaving. It is repeated, since a full queue
            # drops it and a latecomer has missed it.
            while self.has_subscriber() and time.monotonic() < deadline:
                self._offer(wire.END, {"complete": complete})
                self._socket.poll(_TICK_MS)
        finally:
            self._socket.context.destroy(linger=0)

    def _offer(self, topic: str, body: dict[str, Any]) -> bool:
        """False when a lossless socket has had no room for a tick. Any other never waits."""
        with suppress(zmq.Again):
            self._socket.send(wire.pack(wire.Message(topic, self._stream, self._seq, body)))
            return True
        return False


class EventPublisher(_Publisher):
    """Sends events to whoever is subscribed to `address`, and marks the end when closed."""

    def __init__(self, address: str) -> None:
        super().__init__(address, lossless=False)

    def send(self, event: Event) -> None:
        """Never blocks: a subscriber whose queues are full misses the event."""
        self.post(wire.EVENT + event.type, event.to_dict())
