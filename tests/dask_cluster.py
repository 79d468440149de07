"""A real Dask cluster on loopback."""

import os

from ports import free_address

LOOPBACK_ONLY = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def start_cluster(start, folder, workers):
    """Its workers keep trajectories in `cache`, which is within their own `folder`."""
    address, env = free_address(), os.environ | {"ACTIONSTREAM_CACHE": "cache"}
    with (folder / "log").open("w") as log:
        options = {"cwd": folder, "env": env, "stdout": log, "stderr": log}
        port = address.rpartition(":")[2]
        start.python("-m", "dask", "scheduler", "--port", port, *LOOPBACK_ONLY, **options)
        alone = "--no-nanny", "--nthreads", 1, "--local-directory", folder
        for _ in range(workers):
            start.python("-m", "dask", "worker", address, *alone, *LOOPBACK_ONLY, **options)
    from distributed import Client

    with Client(address, timeout=90, set_as_default=False) as client:
        client.wait_for_workers(workers, timeout=90)
    return address
