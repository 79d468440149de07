"""Where publishers and subscribers meet."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address

from stream.core.errors import InputError

_LOOPBACK = "127.0.0.1"


def endpoint(address: str) -> str:
    """The ZeroMQ endpoint for `tcp://HOST:PORT`, where no host means loopback."""
    match = re.fullmatch(r"tcp://([^/@\s]*):([0-9]{1,5})", address)
    if not match or not 0 < int(match[2]) < 2**16:
        address = re.sub(r"//.*@", "//", address)  # a camera's URL may hold a password
        raise InputError(
            f"{address!r} is not a bus address; write it like tcp://{_LOOPBACK}:5601, "
            "with a port from 1 to 65535"
        )
    host, port = match[1], int(match[2])
    with suppress(ValueError):
        ip = IPv4Address(_LOOPBACK if host in ("", "localhost") else host)
        if ip.is_loopback:
            return f"tcp://{ip}:{port}"
    raise InputError(
        f"{address}: the bus is not encrypted, so it stays on IPv4 loopback; "
        f"use tcp://{_LOOPBACK}:{port}, through an SSH tunnel to reach another machine"
    )


def free_address() -> str:
    """A loopback address that nothing holds at the moment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"
