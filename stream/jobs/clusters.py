"""A Dask cluster, and the checks that it will give this machine's results."""

import hashlib
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stream.core.errors import InputError
from stream.core.extras import require
from stream.core.files import folder_of
from stream.core.names import public_name

_PATIENCE = 5  # seconds, for the scheduler and then for its first worker
_PACKAGES = "actionstream", "numba", "numpy", "opencv-python-headless", "scikit-learn", "scipy"
_OURS = "stream", "offline_train"
_EXAMPLE = "tcp://127.0.0.1:8786"
_SAMPLE_BYTES = 1 << 16

current: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within this block, jobs go to the Dask scheduler at that address. None keeps them here."""
    if scheduler is None:
        yield
        return
    name = public_name(scheduler)
    if not scheduler.rpartition(":")[2].isdecimal() or ":" not in scheduler:
        raise InputError(f"--scheduler {name}: needs a host and a port, as in {_EXAMPLE}")
    distributed = require("distributed", extra="cluster")
    try:
        client = distributed.Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"--scheduler {name}: no Dask scheduler answers there; start one with `dask "
            f"scheduler`, and give the address that it prints, such as {_EXAMPLE}"
        ) from None
    with client:
        connected = Cluster(name, client)
        connected.check_workers()
        token = current.set(connected)
        try:
            yield
        finally:
            current.reset(token)


@dataclass(frozen=True, slots=True)
class Cluster:
    name: str
    client: Any

    def check_workers(self) -> None:
        from importlib.metadata import version

        try:
            self.client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise InputError(
                f"--scheduler {self.name}: has no workers; start some with `dask worker "
                f"{self.name}`"
            ) from None
        python = sys.version_info[:2]
        for worker, found in self.client.get_versions()["workers"].items():
            if not found["host"]["python"].startswith("{}.{}.".format(*python)):
                raise _unlike(worker, "Python", found["host"]["python"], "{}.{}".format(*python))
        for package in _PACKAGES:
            for worker, found in self.client.run(version, package, on_error="return").items():
                if found != version(package):
                    theirs = found if isinstance(found, str) else "missing"
                    raise _unlike(worker, package, theirs, version(package))
        ours = _code_digest()  # checkouts of different days have one version number
        for worker, found in self.client.run(_code_digest).items():
            if found != ours:
                raise _unlike(worker, "digest of actionstream's code", found, ours)

    def check_paths(self, paths: Sequence[Path]) -> None:
        """Refuse a file or folder of this machine's that some worker does not see."""
        ours = _glimpse(paths)
        for worker, theirs in self.client.run(_glimpse, paths).items():
            for path, here, there in zip(paths, ours, theirs, strict=True):
                if here and here != there:
                    named = path if path.is_file() else folder_of(path)
                    raise InputError(
                        f"{named}: the worker {worker} sees "
                        f"{'something else' if there else 'nothing like it'} at this path; share "
                        "the folder under one path on every machine, or leave out --scheduler"
                    )

    def map(
        self, run: Callable[[bytes, bytes], bytes], work: bytes, items: Sequence[bytes]
    ) -> Generator[bytes, None, None]:
        """`run(work, item)` for each item, in order. `work` travels to each worker once."""
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        try:
            [sent] = self.client.scatter([work], broadcast=True, hash=False)
            waiting = self.client.map(run, [sent] * len(items), items, pure=False)[::-1]
            while waiting:  # Dask cancels a future that is dropped, and frees its result
                yield waiting.pop().result()
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise InputError(
                f"--scheduler {self.name}: the cluster lost a job ({type(error).__name__}); see "
                "its logs for a worker that ran out of memory or stopped, then run this again"
            ) from None


def _unlike(worker: str, what: str, theirs: str, ours: str) -> InputError:
    return InputError(
        f"the worker {worker}: its {what} is {theirs}, but this machine's is {ours}; install the "
        "same code and packages everywhere, with `uv sync --locked --extra cluster`"
    )


def _code_digest() -> str:
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    files = (file for package in _OURS for file in (root / package).rglob("*.py"))
    for file in sorted(files, key=Path.as_posix):
        digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()[:12]


def _glimpse(paths: Sequence[Path]) -> list[str | None]:
    """Enough of each path to tell it from a namesake; None where it cannot be read."""

    def one(path: Path) -> str | None:
        try:
            if path.is_dir():
                return "folder"
            with path.open("rb") as file:
                start = hashlib.sha256(file.read(_SAMPLE_BYTES)).hexdigest()
            return f"{path.stat().st_size} {start}"
        except OSError:
            return None

    return list(map(one, paths))
