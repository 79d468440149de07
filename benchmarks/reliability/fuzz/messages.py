"""Damaged bus messages, for the fault matrix and the tests."""

import math
import random
from typing import Any

import msgpack
import numpy as np

from stream import Activity, Detection, End, Heartbeat, Skeleton, Start, Tube
from stream.bus import wire
from stream.bus.feed import TOPICS
from stream.bus.frames import encode_frame
from stream.core.health import Health, RecogniserHealth
from stream.core.source import EVERYTHING, Replayed

ODD_VALUES = (
    None, True, 0, -1, 2, 2**31, 2**53, 2**64 - 1, -(2**63), 0.5, 1e308, -1e308, math.inf, math.nan,
    "", "start", "\x1b[2J", "é" * 999, b"", b"\xff" * 128, b"\x7f" * 192, (), (None,), ((),),
    (1, 2, 3), ("a",), {}, {"type": "start"}, msgpack.ExtType(5, b"x"), msgpack.Timestamp(0),
)  # fmt: skip

_COMMON: dict[str, Any] = {"source": "door", "model": "pose", "time": 2.0, "score": 0.5}
_ACTION = _COMMON | {"id": 7, "person": 1, "label": "clap", "parts": ("left_arm",), "start": 1.0}
_TUBE = _COMMON | {"id": 8, "label": "dive", "start": 1.0, "end": 2.0, "boxes": ((3, 1, 2, 9, 9),)}
_START = Start(**_ACTION, captured=1.7e9, positions=(None, (0.1, 0.2, 2.0)))
_GROWING = Tube(**_TUBE, part_boxes=((1, 2, 3, 3),))
_ACTIVITY = Activity(**_COMMON, person=1, label="greeting")
_POSE = RecogniserHealth(name="pose", rate=30.0, lag=0.01, dropped=0)
_DOOR = Health(
    source="door", state="running", rate=30.0, dropped=0, skipped=0, recognisers=(_POSE,)
)
FEED = (
    _START,
    _GROWING,
    End(**_ACTION, end=1.9, reason="finished"),
    Detection(**_TUBE),
    _ACTIVITY,
    Heartbeat(sent=1.0, active=(_START, _GROWING), activities=(_ACTIVITY,), sources=(_DOOR,)),
)


def damaged_frame(topic: str, rng: random.Random) -> bytes:
    joints = np.random.default_rng(rng.getrandbits(32)).normal(size=(16, 3))
    people = Skeleton(joints, 1, joints[:, :2]), Skeleton(joints, 2)
    frame = Replayed(1.0, people, np.zeros((2, 2, 3), np.uint8), 3, 4.0, ("video",))
    return _damaged(topic, encode_frame(frame, EVERYTHING) | {"live": False}, rng)


def damaged_event(rng: random.Random) -> bytes:
    sample = rng.choice(FEED)
    return _damaged(TOPICS[type(sample)], sample.to_dict(), rng)


def _damaged(topic: str, body: dict[str, Any], rng: random.Random) -> bytes:
    """Half have an odd value in sound msgpack, and half have bytes changed, added or cut."""
    envelope = {"version": wire.VERSION, "stream": "fuzz", "seq": 0, "body": body}
    if rng.random() < 0.5:
        data = wire.dumps(_with_odd_value(envelope, rng))
    else:
        data = wire.dumps(envelope)
        start = rng.randrange(len(data))
        stop = rng.choice([start, start + 1, start + 3, len(data)])
        data = data[:start] + rng.randbytes(rng.randrange(4)) + data[stop:]
    return f"{topic} ".encode() + data


def _with_odd_value(value: Any, rng: random.Random) -> Any:
    if isinstance(value, dict) and rng.random() < 0.95:
        key = "body" if "body" in value and rng.random() < 0.8 else rng.choice(list(value))
        rest = {name: each for name, each in value.items() if name != key}
        return rest if rng.random() < 0.05 else rest | {key: _with_odd_value(value[key], rng)}
    if isinstance(value, tuple | list) and value and rng.random() < 0.8:
        at = rng.randrange(len(value))
        return (*value[:at], _with_odd_value(value[at], rng), *value[at + 1 :])
    return rng.choice(ODD_VALUES)
