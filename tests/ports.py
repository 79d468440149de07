"""Loopback addresses for tests."""

import itertools
import os
import socket
from contextlib import suppress

# Below the ports that the system hands out, so that nothing takes one before its test binds it.
# Each of pytest's workers has every fourth one.
_PORTS = range(10_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]), 32_000, 4)
_unused = itertools.islice(itertools.cycle(_PORTS), os.getpid() * 997 % len(_PORTS), None)


def free_address():
    """An address that nothing holds, and that no earlier test of this run was given."""
    while True:
        port = next(_unused)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"tcp://127.0.0.1:{port}"
