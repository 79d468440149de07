"""What every ZeroMQ socket of ours has in common."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, cast

import zmq

from stream.bus.keys import Key
from stream.core.source import TICK

if TYPE_CHECKING:
    from zmq.auth.base import Authenticator

TICK_MS = round(1000 * TICK)

_DOMAIN = "actionstream"
_OPTIONS = {
    zmq.LINGER: 0,
    zmq.SNDTIMEO: TICK_MS,
    zmq.RCVTIMEO: TICK_MS,
    # Left alone, the kernel may queue tens of megabytes.
    zmq.SNDBUF: 1 << 20,
    zmq.RCVBUF: 1 << 20,
    # A cut link is given up within 3 s and dialled afresh, where TCP would back off for minutes.
    # ZeroMQ's own heartbeats would also cut off a subscriber who is merely slow.
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 1,
    zmq.TCP_KEEPALIVE_INTVL: 1,
    zmq.TCP_KEEPALIVE_CNT: 2,
    zmq.CONNECT_TIMEOUT: 1000,
}

Socket = zmq.Socket[bytes]


def open_socket(kind: int, *, largest: int) -> Socket:
    """A socket in a context of its own. Destroying that frees its port and its threads.

    A peer that announces a message over `largest` bytes is cut off before any of it is stored.
    """
    socket = zmq.Context().socket(kind)
    socket.set(zmq.MAXMSGSIZE, largest)
    for option, value in _OPTIONS.items():
        socket.set(option, value)
    return socket


def has_input(socket: Socket) -> bool:
    return bool(cast(int, socket.get(zmq.EVENTS)) & zmq.POLLIN.value)


def guard(socket: Socket, key: Key) -> "Authenticator":
    """Encrypt a publisher's socket, and admit only the subscribers that `key` allows."""
    from zmq.auth.thread import ThreadAuthenticator

    allowed = {each.encode() for each in (key.public, *(key.allowed or ()))}
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.configure_curve_callback(
        _DOMAIN, SimpleNamespace(callback=lambda _, client: client in allowed)
    )
    authenticator.start()
    socket.set(zmq.ZAP_DOMAIN, _DOMAIN.encode())
    socket.set(zmq.ZAP_ENFORCE_DOMAIN, True)  # or all are let in once the authenticator stops
    socket.set(zmq.CURVE_SECRETKEY, key.secret.encode())
    socket.set(zmq.CURVE_SERVER, True)
    return authenticator


def introduce(socket: Socket, key: Key) -> None:
    """Encrypt a subscriber's socket, for the one publisher that `key` names."""
    socket.set(zmq.CURVE_PUBLICKEY, key.public.encode())
    socket.set(zmq.CURVE_SECRETKEY, key.secret.encode())
    socket.set(zmq.CURVE_SERVERKEY, key.publisher.encode())
