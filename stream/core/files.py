"""Files that appear whole or not at all, and that then outlast a power cut."""

import atexit
import errno
import glob
import os
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from stream.core.errors import InputError

_LOCK, _DRAFTS = ".lock", "drafts"
_LOCK_WAIT = 30  # seconds


@contextmanager
def replacing(destination: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A new file that takes the place of `destination`, unless the block fails."""
    draft = destination.with_name(f".{secrets.token_hex(8)}.partial")

    @atexit.register  # a pool's thread does not unwind when the program ends
    def discard() -> None:
        with suppress(OSError):
            draft.unlink()

    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            yield file
        sync(draft)
        _replace(draft, destination, keep_mode=not private)
    finally:
        discard()
        atexit.unregister(discard)


def put_in_place(draft: Path, destination: Path, *, overwrite: bool) -> None:
    """Give a file or a folder its name. Without `overwrite`, one of two rivals is refused."""
    with writing(destination):
        for path in (*draft.rglob("*"), draft):
            sync(path)
        if overwrite:
            _replace(draft, destination, keep_mode=True)
            return
        try:
            os.link(draft, destination)  # which, unlike a rename, replaces nothing
        except OSError:  # a folder cannot be linked, nor can anything on a FAT disk
            if os.path.lexists(destination):
                raise InputError(
                    f"{destination}: was made meanwhile, and is left as it is; choose another name"
                ) from None
            draft.rename(destination)
        sync(destination.parent)


def sync(path: Path) -> None:
    """Return once a file's content, or the names in a folder, are on the disk."""
    if not path.is_dir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError), ExitStack() as stack:  # not every file system syncs folders
        stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
        os.fsync(descriptor)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty place within `folder` for drafts, which other processes may write.

    Leftovers go, also those of a command that was killed.
    """
    prefix = f".{socket.gethostname()}."  # a lock may not reach other machines
    with ExitStack() as stack:
        try:
            _sweep(folder, prefix)
            own = TemporaryDirectory(
                ".partial", prefix, folder.absolute(), ignore_cleanup_errors=True
            )
            place = Path(stack.enter_context(own))
            (place / "room").write_bytes(b".")  # a full disk may still take names
            with suppress(OSError):  # where there are no locks, nothing is swept either
                stack.enter_context(locked(place))
            (place / _DRAFTS).mkdir()
        except OSError as error:
            cure = "make the folder" if error.errno == errno.ENOENT else _cure(error)
            raise InputError(
                f"{folder}: cannot be written in ({error.strerror}); {cure}, or choose another"
            ) from None
        yield place / _DRAFTS


def folder_of(drafts: Path) -> Path:
    """The folder for which `staging` gave this place."""
    return drafts.parents[1]


def check_writable(folder: Path) -> None:
    """Refuse a missing, protected or full folder before the work that would go into it."""
    with staging(folder):
        pass


@contextmanager
def locked(folder: Path, wait: float = _LOCK_WAIT) -> Iterator[None]:
    """One block at a time, across processes. The lock dies with its holder."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(folder / _LOCK).acquire(wait)
    except Timeout:
        raise OSError(errno.EBUSY, "another command is changing it") from None
    with held:
        yield


@contextmanager
def writing(destination: Path) -> Iterator[None]:
    """Report a failure under the name that the user gave, not the draft's."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{destination}: was not written ({error.strerror}); {_cure(error)}, or choose "
            "another name"
        ) from None


def _cure(error: OSError) -> str:
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
    return "make room" if is_full else "check the path and its permissions"


def _replace(draft: Path, destination: Path, *, keep_mode: bool) -> None:
    if keep_mode and not destination.is_symlink():
        with suppress(OSError):  # there may be no earlier file
            shutil.copymode(destination, draft)
    draft.replace(destination)
    sync(destination.parent)


def _sweep(folder: Path, prefix: str) -> None:
    """A place gets its drafts only once it is locked, so one that can be locked is abandoned."""
    for drafts in folder.glob(f"{glob.escape(prefix)}*.partial/{_DRAFTS}"):
        if not drafts.parent.is_symlink():
            with suppress(OSError), locked(drafts.parent, wait=0):
                shutil.rmtree(drafts.parent)
