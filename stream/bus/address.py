"""Where publishers and subscribers meet."""

import re
from contextlib import suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import NamedTuple

import zmq

from stream.bus.keys import Key, read_key, throwaway_key
from stream.core.errors import InputError
from stream.core.names import public_name

_LOOPBACK = "127.0.0.1"
ANY_PORT = f"tcp://{_LOOPBACK}:*"  # the system chooses one as the publisher binds


class Address(NamedTuple):
    """A ZeroMQ endpoint, and the key that guards it."""

    endpoint: str
    key: Key | None = None


def resolve(address: str | Address, key: str | Path | None = None) -> Address:
    """Check `tcp://HOST:PORT`, where no host means loopback. Any other needs the file `key`."""
    if isinstance(address, Address):
        return address
    match = re.fullmatch(r"tcp://(\*|[a-zA-Z0-9][a-zA-Z0-9_.-]*|):([0-9]{1,5})", address)
    if not match or not 0 < int(match[2]) < 2**16:
        raise InputError(
            f"{public_name(address)!r} is not a bus address; write it like tcp://{_LOOPBACK}:5601, "
            "with a port from 1 to 65535"
        )
    host = _LOOPBACK if match[1] in ("", "localhost") else match[1]
    endpoint = f"tcp://{host}:{int(match[2])}"
    if key is not None:
        return Address(endpoint, read_key(key))
    with suppress(ValueError):
        if IPv4Address(host).is_loopback:
            return Address(endpoint)
    raise InputError(
        f"{address}: is off loopback, where the bus must be encrypted; make keys with "
        "`actionstream keys` and give one (--key, or --publish-key for `run --publish`)"
    )


def private_address(folder: str) -> Address:
    """An address that is closed to whoever cannot enter `folder` and was not handed it."""
    path = Path(folder, "bus")
    if zmq.has("ipc") and len(bytes(path)) < zmq.IPC_PATH_MAX_LEN:
        return Address(f"ipc://{path}")
    return Address(ANY_PORT, throwaway_key())  # on Windows; it costs 3 ms a picture
