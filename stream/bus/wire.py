"""The wire format: a topic, a space and a msgpack map, in one ZeroMQ part. Opens no socket.

With one part, an interrupt can never leave half a message in a socket.
"""

import math
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgpack
import numpy as np

VERSION = 1
MAX_BYTES = 49 << 20  # a colour picture of 4096 x 4096, and the people in it
MAX_PLAIN_BYTES = 4 << 20  # for a subscriber who wants no pictures

END = "eos"

_MAX_TOPIC = 64
_MAX_COUNT = 1 << 53
# One byte of msgpack can become a Python object of 70, so their number is limited too.
_MAX_LENGTH, _MAX_VALUES = 10_000, 500_000  # in one array or map, and in one message

_fields, _is_record = cache(fields), cache(is_dataclass)
_origin: Callable[[Any], Any] = cache(get_origin)
_args = cache(get_args)


class WireError(ValueError):
    """A message that cannot be read. The text completes "skipped a message that ..."."""


class Message(NamedTuple):
    topic: str
    stream: str  # drawn afresh by each publisher, which gives a restart away
    seq: int  # how many messages of this topic the publisher sent before
    body: dict[str, Any]


def pack(message: Message) -> bytes:
    topic, stream, seq, body = message
    envelope = {"version": VERSION, "stream": stream, "seq": seq, "body": body}
    return b"%b %b" % (topic.encode(), dumps(envelope))


def unpack(data: bytes) -> Message:
    if len(data) > MAX_BYTES:
        raise WireError(f"has {len(data)} bytes, over the limit of {MAX_BYTES}")
    topic, space, _ = data[:_MAX_TOPIC].partition(b" ")
    if not (space and topic.isascii()):
        raise WireError("is not a topic, a space and msgpack")
    envelope = loads(memoryview(data)[len(topic) + 1 :])
    if (version := field(envelope, "version", int)) != VERSION:
        raise WireError(f"has wire version {version}, not {VERSION}; run one release at both ends")
    stream, seq = field(envelope, "stream", str), field(envelope, "seq", int)
    if not 0 <= seq < _MAX_COUNT:
        raise WireError("has no valid 'seq'")
    return Message(topic.decode(), stream, seq, field(envelope, "body", dict))


def dumps(record: dict[str, Any]) -> bytes:
    data: bytes = msgpack.packb(record, default=np.generic.item)
    return data


def loads(data: bytes | memoryview) -> object:
    tally = _new_tally() if len(data) > _MAX_VALUES else None
    try:
        return msgpack.unpackb(
            data,
            use_list=False,
            max_array_len=_MAX_LENGTH,
            max_map_len=_MAX_LENGTH,
            list_hook=tally,
            object_hook=tally,
        )
    except (ValueError, OverflowError):
        raise WireError("is not valid msgpack, or holds too many values") from None


def field(record: object, name: str, kind: Any, default: Any = MISSING) -> Any:
    """Fields are picked by name, so that a later release can add to them."""
    value: Any = record.get(name) if isinstance(record, dict) else MISSING
    if type(value) is kind and (kind is not float or math.isfinite(value)):
        return value
    if value is None and default is not MISSING:
        return default
    try:
        return _read(value, kind)
    except TypeError:
        raise WireError(f"has no valid {name!r}") from None


def build(kind: Any, record: object) -> Any:
    """A dataclass, with each field checked against its annotation."""
    return kind(**{f.name: field(record, f.name, f.type, f.default) for f in _fields(kind)})


def _read(value: Any, kind: Any) -> Any:
    if kind is float:
        if math.isfinite(value):
            return float(value)  # some encoders send 2.0 as the integer 2
    elif type(value) is kind:
        return value
    elif (origin := _origin(kind)) is tuple:
        if isinstance(value, tuple):
            return tuple([_read(item, _args(kind)[0]) for item in value])
    elif origin is Literal:
        if value in _args(kind):
            return value
    elif _is_record(kind):
        if isinstance(value, dict) and value.get("type") == getattr(kind, "type", None):
            return build(kind, value)
    else:
        for option in _args(kind):
            with suppress(TypeError):
                return _read(value, option)
    raise TypeError


def _new_tally() -> Callable[[Sized], Sized]:
    """A hook that sees each array and map, and raises once they hold too much."""
    total = 0

    def tally(container: Sized) -> Sized:
        nonlocal total
        if (total := total + 1 + len(container)) > _MAX_VALUES:
            raise OverflowError
        return container

    return tally
