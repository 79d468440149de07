"""The receiving end of the bus: it connects, and accounts for every message."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

import zmq

from stream.bus import wire
from stream.bus.address import Address
from stream.bus.link import Link
from stream.bus.sockets import has_input, introduce, open_socket

log = logging.getLogger(__name__)

T = TypeVar("T")

_BURST = 64  # messages decoded in one go, which halves their cost by keeping the caches warm
_NOBLOCK = zmq.NOBLOCK.value


class Arrival(NamedTuple, Generic[T]):
    message: wire.Message
    content: T | None  # the end mark has none
    restarted: bool  # whether it is the first from a publisher that took another's place


class Inlet(Generic[T]):
    """A SUB socket for the end mark and `prefixes`, which holds up to `queue` messages.

    `skipped` counts the messages that could not be read, and `lost` those that never came. One
    that is over `largest` bytes is never stored, and takes those queued behind it along.
    """

    def __init__(
        self,
        address: Address,
        prefixes: Iterable[str],
        decode: Callable[[wire.Message], T],
        *,
        queue: int,
        largest: int,
        name: str,
    ) -> None:
        self.lost = self.skipped = 0
        self._decode, self._name = decode, name
        self._stream: str | None = None
        self._seq: dict[str, int] = {}
        self._just_skipped = 0  # since the last good message; their numbers are not lost ones
        self._ready: deque[Arrival[T]] = deque()
        self._burst, self._largest = min(queue, _BURST), largest
        self.socket = open_socket(zmq.SUB, largest=largest)
        self.socket.set(zmq.RCVHWM, queue)
        for prefix in (wire.END, *prefixes):
            self.socket.subscribe(prefix)
        if address.key:
            introduce(self.socket, address.key)
        self._link = Link(self.socket, address.endpoint, name, on_cut=self._skip_giant)

    def has_more(self) -> bool:
        return bool(self._ready) or has_input(self.socket)

    def receive(self) -> Arrival[T] | None:
        """The next message. None if it is unreadable, or if none comes within a tick."""
        if not self._ready:
            with suppress(zmq.Again):
                self._read(self.socket.recv())
                for _ in range(self._burst - 1):
                    self._read(self.socket.recv(_NOBLOCK))
        return self._ready.popleft() if self._ready else None

    def is_connected(self) -> bool:
        """Call it whenever nothing comes. Raises InputError if the publisher turns us away."""
        return self._link.is_up()

    def close(self) -> None:
        self._link.close()

    def _read(self, data: bytes) -> None:
        try:
            message = wire.unpack(data)
            content = None if message.topic == wire.END else self._decode(message)
        except wire.WireError as error:
            while self.socket.get(zmq.RCVMORE):
                self.socket.recv(copy=False)
            self._skip(str(error))
        else:
            self._ready.append(Arrival(message, content, self._follow(message)))

    def _skip_giant(self) -> None:
        self._skip(f"is over {self._largest >> 20} MiB or garbled, and cut the connection")

    def _skip(self, cause: str) -> None:
        if not self.skipped:
            log.warning("%s: skipped a message that %s", self._name, cause)
        self.skipped += 1
        self._just_skipped += 1

    def _follow(self, message: wire.Message) -> bool:
        """Count what was lost before `message`, and tell whether it begins another stream."""
        if restarted := self._stream not in (None, message.stream):
            self._seq.clear()
        lost = message.seq - self._seq.get(message.topic, message.seq) - 1 - self._just_skipped
        if lost > 0:
            if not self.lost:
                log.warning("%s: lost %d messages from the publisher", self._name, lost)
            self.lost += lost
        self._stream, self._seq[message.topic] = message.stream, message.seq
        self._just_skipped = 0
        return restarted
