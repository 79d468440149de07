"""CURVE keys. A publisher's key lists the subscribers it allows, and each of theirs names it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import zmq

from stream.core.errors import InputError
from stream.core.files import locked, replacing, writing

PUBLISHER = "publisher"

_Z85_KEY = re.compile(r"[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}")
_MAX_BYTES = 1 << 20


class Key(NamedTuple):
    """Keys in Z85 text. `allowed` is None unless this is the publisher's own."""

    public: str
    secret: str
    publisher: str
    allowed: Sequence[str] | None

    def __repr__(self) -> str:
        return f"Key({self.public!r})"


def throwaway_key() -> Key:
    """A publisher's key that admits only those who hold it too."""
    pair = _new_pair()
    return Key(pair["public"], pair["secret"], pair["public"], ())


def read_key(path: str | Path) -> Key:
    record = _read_record(Path(path))
    allowed = tuple(record["allowed"].values()) if "allowed" in record else None
    return Key(record["public"], record["secret"], record["publisher"], allowed)


def make_keys(folder: Path, names: Sequence[str]) -> list[Path]:
    """Make a key for each named subscriber, and the publisher's unless `folder` has it already."""
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with locked(folder):  # or one of two commands would undo the other's list
            return _add_keys(folder, names)


def _add_keys(folder: Path, names: Sequence[str]) -> list[Path]:
    own, paths = folder / f"{PUBLISHER}.key", [folder / f"{name}.key" for name in names]
    taken = {PUBLISHER}
    for name, path in zip(names, paths, strict=True):
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"{name!r} cannot name a key; use letters, digits and dashes")
        if name.lower() in taken or path.exists():
            raise InputError(f"{path}: that name is taken, and a key is never overwritten")
        taken.add(name.lower())
    if own.exists():
        publisher = _read_record(own)
    else:
        publisher = _new_pair()
        publisher["publisher"] = publisher["public"]
    pairs = {name: _new_pair() | {"publisher": publisher["public"]} for name in names}
    allowed = publisher.get("allowed", {}) | {name: pair["public"] for name, pair in pairs.items()}
    _write_record(own, publisher | {"allowed": allowed})
    for path, pair in zip(paths, pairs.values(), strict=True):
        _write_record(path, pair)
    return [own, *paths]


def _new_pair() -> dict[str, Any]:
    public, secret = zmq.curve_keypair()
    return {"public": public.decode(), "secret": secret.decode()}


def _read_record(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            record: dict[str, Any] = json.loads(file.read(_MAX_BYTES))
        keys = record["public"], record["secret"], record["publisher"]
        if all(map(_Z85_KEY.fullmatch, (*keys, *record.get("allowed", {}).values()))) and (
            zmq.curve_public(record["secret"].encode()).decode() == record["public"]
        ):
            return record
        problem = "a key in it is damaged"
    except OSError as error:
        problem = str(error.strerror)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON at line {error.lineno}"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, zmq.ZMQError):
        problem = "not a key file"
    raise InputError(f"{path}: {problem}; give a file that `actionstream keys` made")


def _write_record(path: Path, record: dict[str, Any]) -> None:
    with replacing(path, private=True) as file:
        file.write(f"{json.dumps(record, indent=1)}\n".encode())
