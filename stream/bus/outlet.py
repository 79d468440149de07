"""The sending end of the bus: it binds, numbers its messages and marks the end of the stream."""

import logging
import math
import os
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import zmq

from stream.bus import wire
from stream.bus.address import Address
from stream.bus.sockets import TICK_MS, guard, has_input, open_socket
from stream.core.errors import InputError

log = logging.getLogger(__name__)

_PATIENCE = 5.0  # seconds of waiting for a subscriber before saying so
_GRACE = 2.0  # seconds that the end mark may take, unless delivery is promised
_LARGEST_NOTICE = 1024  # bytes: subscribers send only handshakes and topics


class Outlet:
    """An XPUB socket: unlike PUB, it hears subscribers come and go, and can wait when full.

    It holds `queue` messages for each subscriber. Past that, a `lossless` one waits.
    """

    def __init__(self, address: Address, *, queue: int, lossless: bool) -> None:
        self._address, self._lossless, key = address.endpoint, lossless, address.key
        if key and key.allowed is None:
            raise InputError(
                f"cannot publish on {self._address} with a subscriber's key; give publisher.key"
            )
        self._stream = os.urandom(8).hex()
        self._sent: Counter[str] = Counter()
        self._prefixes: set[bytes] = set()
        self._socket = open_socket(zmq.XPUB, largest=_LARGEST_NOTICE)
        self._socket.set(zmq.SNDHWM, queue)
        self._socket.set(zmq.XPUB_NODROP, lossless)
        self._guard = guard(self._socket, key) if key else None
        try:
            self._socket.bind(self._address)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(
                f"cannot publish on {self._address}: {zmq.strerror(error.errno or 0)}; choose "
                "another port, on an IP address of this machine or on * for all of them"
            ) from None
        self.endpoint = self._socket.get_string(zmq.LAST_ENDPOINT)  # with any * for a port resolved

    def wanted(self, topics: Iterable[str]) -> list[str]:
        """Those of `topics` that have a subscriber."""
        prefixes = tuple(self._subscriptions())
        return [topic for topic in topics if f"{topic} ".encode().startswith(prefixes)]

    def wait_for(self, topics: Iterable[str]) -> list[str]:
        """Block until one of `topics` is wanted. Whatever is sent before that is lost."""
        warn_at = time.monotonic() + _PATIENCE
        while not (wanted := self.wanted(topics)):
            self._socket.poll(TICK_MS)
            if time.monotonic() >= warn_at:
                log.warning("%s: waiting for a subscriber", self._address)
                warn_at = math.inf
        return wanted

    def post(self, topic: str, body: dict[str, Any]) -> None:
        data = wire.pack(wire.Message(topic, self._stream, self._sent[topic], body))
        while not self._offer(data):
            pass
        self._sent[topic] += 1

    def mark_end(self, *, complete: bool) -> None:
        """Subscribers acknowledge the mark by leaving. It is repeated until they have, since a
        full queue drops it and a latecomer has missed it."""
        data = wire.pack(wire.Message(wire.END, self._stream, 0, {"complete": complete}))
        deadline = math.inf if self._lossless and complete else time.monotonic() + _GRACE
        while self.wanted([wire.END]) and time.monotonic() < deadline:
            self._offer(data)
            self._socket.poll(TICK_MS)

    def close(self) -> None:
        self._socket.close()
        if self._guard:
            self._guard.stop()
        self._socket.context.term()

    def _subscriptions(self) -> set[bytes]:
        # XPUB reports the first subscriber to a prefix (1) and the last one to leave it (0).
        while has_input(self._socket):
            notice = self._socket.recv()
            if notice.startswith(b"\x01"):
                self._prefixes.add(notice[1:])
            elif notice.startswith(b"\x00"):
                self._prefixes.discard(notice[1:])
        return self._prefixes

    def _offer(self, data: bytes) -> bool:
        """False when a lossless socket has had no room for a tick. Any other never waits."""
        try:
            self._socket.send(data)
        except zmq.Again:
            return False
        return True
