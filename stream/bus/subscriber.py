"""The receiving end: it connects, accounts for every message and stops at the end mark."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from typing import Generic, Self, TypeVar

import zmq

from stream.bus import wire
from stream.bus.address import endpoint
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame

log = logging.getLogger(__name__)

T = TypeVar("T")

_TICK_MS = 100  # the longest that any call into ZeroMQ blocks
_MAX_DRAIN = 10_000  # so that a source faster than we can read still gets frames through


class _Subscriber(Generic[T]):
    def __init__(self, address: str, decode: Callable[[wire.Message], T], patience: float) -> None:
        self.dropped = 0
        self.skipped = 0
        self._address = endpoint(address)
        self._decode = decode
        self._patience = patience
        self._last: wire.Message | None = None
        self._read_since_last = 0
        # No MAXMSGSIZE: it cuts the connection for good, without a word.
        self._socket = zmq.Context().socket(zmq.SUB)
        self._socket.set(zmq.RCVTIMEO, _TICK_MS)
        self._socket.set(zmq.RCVBUF, 1 << 20)  # or the kernel may queue tens of megabytes
        self._socket.subscribe(b"")
        self._socket.connect(self._address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[T]:
        with self:
            while not self._socket.closed:
                if (item := self._newest()) is not None:
                    yield item

    def close(self) -> None:
        self._socket.context.destroy(linger=0)

    def _newest(self) -> T | None:
        """The next item or, of a live stream, the newest that has arrived."""
        item = self._read()
        for _ in range(_MAX_DRAIN):
            live = self._last is not None and self._last.body.get("live")
            if not live or self._socket.closed or not self._socket.poll(0):
                break
            if (newer := self._read()) is not None:
                self.dropped += item is not None
                item = newer
        return item

    def _read(self) -> T | None:
        """Take one message. It gives None if it is unreadable, or is the end mark."""
        self._read_since_last += 1
        try:
            message = wire.unpack(self._receive())
            item = None if message.topic == wire.END else self._decode(message)
        except wire.WireError as error:
            if not self.skipped:
                log.warning("%s: skipped a message that %s", self._address, error)
            self.skipped += 1
            return None
        self._follow(message)
        if message.topic == wire.END:
            if not message.body.get("complete"):
                log.warning("%s: the publisher was stopped before it finished", self._address)
            self.close()
        return item

    def _follow(self, message: wire.Message) -> None:
        """Check that `message` goes on from the last one."""
        last, self._last = self._last, message
        read, self._read_since_last = self._read_since_last, 0
        if last is None:
            return
        if message.stream != last.stream:
            raise InputError(
                f"{self._address}: the publisher was restarted in mid-stream, so its clock "
                "begins again; subscribe again to follow the new stream"
            )
        if (lost := message.seq - last.seq - read) > 0:
            if not self.dropped:
                log.warning("%s: lost %d messages from the publisher", self._address, lost)
            self.dropped += lost

    def _receive(self) -> bytes:
        warn_at = time.monotonic() + self._patience
        while True:
            try:
                return self._socket.recv()
            except zmq.Again:
                if time.monotonic() >= warn_at:
                    log.warning("%s: nothing is arriving; is the publisher running?", self._address)
                    warn_at = math.inf


class FrameSubscriber(_Subscriber[Frame]):
    """The frames published at `address`, up to the end mark. The publisher may start later.

    `dropped` counts the frames since the first that were stale or lost, and `skipped` the
    messages that could not be read. A silence of `patience` seconds is logged and waited out.
    A restarted publisher raises InputError. The socket closes when iteration stops.
    """

    def __init__(self, address: str, *, patience: float = 5.0) -> None:
        super().__init__(address, wire.decode_frame, patience)


def subscribe(address: str) -> Iterator[Event]:
    """The events published at `address` from now on, up to the end mark.

    A restarted publisher raises InputError, since the actions that it left open will never end.
    """
    # Silence is no fault here: a still person causes no events.
    return iter(_Subscriber(address, wire.decode_event, patience=math.inf))
