"""The wire format: a topic, a space and a msgpack map, in one ZeroMQ part. Opens no socket.

With one part, an interrupt can never leave half a message in a socket.
"""

import math
from dataclasses import fields
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgpack
import numpy as np

from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.skeleton import JOINTS, Skeleton

VERSION = 1
MAX_BYTES = 1 << 20

FRAME, EVENT, END = "frame", "event.", "eos"

_EVENTS = {EVENT + kind.type: kind for kind in get_args(Event)}
_JOINT_BYTES = (4 * 2 * len(JOINTS), 4 * 3 * len(JOINTS))


class WireError(ValueError):
    """A message that cannot be read. The text completes "skipped a message that ..."."""


class Message(NamedTuple):
    topic: str
    stream: str  # drawn afresh by each publisher, which gives a restart away
    seq: int  # how many messages the publisher sent before this one
    body: dict[str, Any]


def pack(message: Message) -> bytes:
    topic, stream, seq, body = message
    envelope = {"version": VERSION, "stream": stream, "seq": seq, "body": body}
    return b"%b %b" % (topic.encode(), msgpack.packb(envelope, default=np.generic.item))


def unpack(data: bytes) -> Message:
    if len(data) > MAX_BYTES:
        raise WireError(f"has {len(data)} bytes, over the limit of {MAX_BYTES}")
    head, _, tail = data.partition(b" ")
    try:
        topic, envelope = head.decode(), msgpack.unpackb(tail, use_list=False)
    except ValueError:
        raise WireError("is not a topic, a space and msgpack") from None
    if (version := _field(envelope, "version", int)) != VERSION:
        raise WireError(f"has wire version {version}, not {VERSION}; run one release at both ends")
    stream, seq = _field(envelope, "stream", str), _field(envelope, "seq", int)
    return Message(topic, stream, seq, _field(envelope, "body", dict))


def encode_frame(frame: Frame, *, live: bool) -> dict[str, Any]:
    skeletons = [
        {"person": skeleton.person, "joints": skeleton.joints.astype("<f4", copy=False).tobytes()}
        for skeleton in frame.skeletons
    ]
    return {"time": float(frame.time), "live": live, "skeletons": skeletons}


def decode_frame(message: Message) -> Frame:
    if message.topic != FRAME:
        raise WireError(f"is no frame but {message.topic[:40]!r}; check the port")
    skeletons = _field(message.body, "skeletons", tuple)
    return Frame(float(_field(message.body, "time", float)), tuple(map(_skeleton, skeletons)))


def decode_event(message: Message) -> Event:
    if (kind := _EVENTS.get(message.topic)) is None:
        raise WireError(f"is no event but {message.topic[:40]!r}; check the port")
    event: Event = kind(**{f.name: _field(message.body, f.name, f.type) for f in fields(kind)})
    return event


def _skeleton(record: object) -> Skeleton:
    data = _field(record, "joints", bytes)
    if len(data) not in _JOINT_BYTES:
        raise WireError(f"has {len(data)} bytes of joints, not one of {_JOINT_BYTES}")
    joints = np.frombuffer(data, "<f4").reshape(len(JOINTS), -1)
    return Skeleton(joints, _field(record, "person", int))


def _field(record: object, name: str, kind: Any) -> Any:
    """Fields are picked by name, so that a later release can add to them."""
    if not (isinstance(record, dict) and name in record and _fits(record[name], kind)):
        raise WireError(f"has no valid {name!r}")
    return record[name]


def _fits(value: object, kind: Any) -> bool:
    if kind is float:  # some encoders send 2.0 as the integer 2
        return isinstance(value, (int, float)) and math.isfinite(value)
    if isinstance(kind, type):
        return isinstance(value, kind)
    origin, options = get_origin(kind), get_args(kind)
    if origin is Literal:
        return value in options
    if origin is tuple:
        return isinstance(value, tuple) and all(_fits(item, options[0]) for item in value)
    return any(_fits(value, option) for option in options)
