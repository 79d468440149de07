"""The receiving end of the bus: it connects, and accounts for every message."""

import logging
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

import zmq
from zmq.utils.monitor import recv_monitor_message

from stream.bus import wire
from stream.bus.address import Address
from stream.bus.sockets import has_input, introduce, open_socket
from stream.core.errors import InputError

log = logging.getLogger(__name__)

T = TypeVar("T")

# After these, ZeroMQ does not try again.
_REFUSALS: dict[int, str] = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "the publisher does not allow this key; make one for it with "
    "`actionstream keys`, and restart the publisher",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "only one end has a key, or the other is not a publisher; "
    "check the port, and give both ends their keys",
}


class Arrival(NamedTuple, Generic[T]):
    message: wire.Message
    content: T | None  # the end mark has none
    restarted: bool  # whether it is the first from a publisher that took another's place


class Inlet(Generic[T]):
    """A SUB socket for the end mark and `prefixes`, which holds up to `queue` messages.

    `skipped` counts the messages that could not be read, and `lost` those that never came.
    """

    def __init__(
        self,
        address: Address,
        prefixes: Iterable[str],
        decode: Callable[[wire.Message], T],
        *,
        queue: int,
        name: str,
    ) -> None:
        self.lost = self.skipped = 0
        self._decode, self._name = decode, name
        self._stream: str | None = None
        self._seq: dict[str, int] = {}
        self._unread = 0
        self._connected = False
        self.socket = open_socket(zmq.SUB)
        self.socket.set(zmq.RCVHWM, queue)
        for prefix in (wire.END, *prefixes):
            self.socket.subscribe(prefix)
        if address.key:
            introduce(self.socket, address.key)
        news = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | sum(_REFUSALS)
        self._monitor = self.socket.get_monitor_socket(news)
        try:
            self.socket.connect(address.endpoint)
        except zmq.ZMQError:
            self.close()
            raise InputError(f"{name}: name the publisher's host in the address") from None

    def has_more(self) -> bool:
        return has_input(self.socket)

    def receive(self) -> Arrival[T] | None:
        """The next message. None if it is unreadable, or if none comes within a tick."""
        try:
            message = wire.unpack(self.socket.recv())
            content = None if message.topic == wire.END else self._decode(message)
        except zmq.Again:
            return None
        except wire.WireError as error:
            if not self.skipped:
                log.warning("%s: skipped a message that %s", self._name, error)
            self.skipped += 1
            self._unread += 1
            return None
        return Arrival(message, content, self._follow(message))

    def is_connected(self) -> bool:
        """Raises InputError if the publisher has turned us away."""
        while has_input(self._monitor):
            event = recv_monitor_message(self._monitor)["event"]
            if event in _REFUSALS:
                raise InputError(f"{self._name}: {_REFUSALS[event]}")
            self._connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
        return self._connected

    def close(self) -> None:
        if not self.socket.closed:
            self.socket.disable_monitor()  # or ZeroMQ may wait for ever to report to it
            self.socket.context.destroy(linger=0)

    def _follow(self, message: wire.Message) -> bool:
        """Count what was lost before `message`, and tell whether it begins another stream."""
        if restarted := self._stream not in (None, message.stream):
            self._seq.clear()
        lost = message.seq - self._seq.get(message.topic, message.seq) - 1 - self._unread
        if lost > 0:
            if not self.lost:
                log.warning("%s: lost %d messages from the publisher", self._name, lost)
            self.lost += lost
        self._stream, self._seq[message.topic], self._unread = message.stream, message.seq, 0
        return restarted
