"""A subscriber's connection to its publisher, kept up where ZeroMQ would give up."""

import math
import sys
import time
from collections.abc import Callable

import zmq

from stream.bus.sockets import Socket, has_input
from stream.core.errors import InputError

_REFUSALS: dict[int, str] = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "the publisher does not allow this key; make one for it with "
    "`actionstream keys`, and restart the publisher",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "only one end has a key, or the other is not a publisher; "
    "check the port, and give both ends their keys",
}
_NEWS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
_GIVEN_UP = 0.3  # seconds after a disconnection with no retry, which ZeroMQ announces at once


class Link:
    """ZeroMQ dials again after a broken connection, but never after a breach of its protocol,
    such as an oversized message or a peer that is no publisher. Nor does it say so.

    `on_cut` is called when that has ended a connection that was working.
    """

    def __init__(
        self, socket: Socket, endpoint: str, name: str, on_cut: Callable[[], None]
    ) -> None:
        self._socket, self._endpoint, self._name, self._on_cut = socket, endpoint, name, on_cut
        self._is_up = self._was_up = False
        self._redial_at = math.inf
        socket.context.setsockopt(zmq.RCVHWM, 0)  # a full monitor would stall ZeroMQ's thread
        self._monitor = socket.get_monitor_socket(_NEWS | sum(_REFUSALS))
        try:
            socket.connect(endpoint)
        except zmq.ZMQError:
            self.close()
            raise InputError(f"{name}: name the publisher's host in the address") from None

    def is_up(self) -> bool:
        while has_input(self._monitor):
            # zmq.utils.monitor would read these two bytes too, but it imports asyncio.
            event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
            if event in _REFUSALS:
                raise InputError(f"{self._name}: {_REFUSALS[event]}")
            self._was_up, self._is_up = self._is_up, event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            is_down = event == zmq.EVENT_DISCONNECTED
            self._redial_at = time.monotonic() + _GIVEN_UP if is_down else math.inf
        if time.monotonic() > self._redial_at and not has_input(self._socket):
            self._redial_at = math.inf
            if self._was_up:
                self._on_cut()
            self._socket.disconnect(self._endpoint)  # or `connect` would do nothing
            self._socket.connect(self._endpoint)
        return self._is_up

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()  # or ZeroMQ may wait for ever to report to it
            self._socket.context.destroy(linger=0)
