"""What every ZeroMQ socket of ours has in common."""

from typing import cast

import zmq

from stream.bus.flow import TICK

TICK_MS = round(1000 * TICK)

_OPTIONS = {
    zmq.LINGER: 0,
    zmq.SNDTIMEO: TICK_MS,
    zmq.RCVTIMEO: TICK_MS,
    # Left alone, the kernel may queue tens of megabytes.
    zmq.SNDBUF: 1 << 20,
    zmq.RCVBUF: 1 << 20,
    # No MAXMSGSIZE: it cuts the connection for good, without a word.
}

Socket = zmq.Socket[bytes]


def open_socket(kind: int) -> Socket:
    """A socket in a context of its own. Destroying that frees its port and its threads."""
    socket = zmq.Context().socket(kind)
    for option, value in _OPTIONS.items():
        socket.set(option, value)
    return socket


def has_input(socket: Socket) -> bool:
    return bool(cast(int, socket.get(zmq.EVENTS)) & zmq.POLLIN.value)
