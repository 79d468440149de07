"""A frame as a msgpack map, without loss. The bus and recordings both carry this."""

import math
from typing import Any

import numpy as np

from stream.bus.wire import WireError, field
from stream.core.arrays import Bytes, Floats
from stream.core.errors import InputError
from stream.core.frame import MAX_PEOPLE, MAX_PIXELS, Frame, Needs
from stream.core.skeleton import JOINTS, Skeleton
from stream.core.source import Replayed

GAP = "gap"
TOPICS = {
    Needs(poses=True, pictures=False): "poses",
    Needs(poses=False, pictures=True): "pictures",
    Needs(poses=True, pictures=True): "frame",
}

_NAMES = tuple[str, ...]
_FLOAT = np.dtype("<f4")
_FLAT = {len(JOINTS) * 2 * _FLOAT.itemsize: (len(JOINTS), 2)}  # shapes by their size in bytes
_FLAT_OR_SOLID = _FLAT | {len(JOINTS) * 3 * _FLOAT.itemsize: (len(JOINTS), 3)}


def encode_frame(frame: Frame, needs: Needs) -> dict[str, Any]:
    """As much of `frame` as `needs` asks for."""
    if len(frame.skeletons) > MAX_PEOPLE:
        raise InputError(
            f"the frame at {frame.time} s has {len(frame.skeletons)} people, over the limit of "
            f"{MAX_PEOPLE}; leave some out"
        )
    body: dict[str, Any] = {
        "time": float(frame.time),
        "number": frame.number,
        "captured": frame.captured,
        "skeletons": [*map(_encode_skeleton, frame.skeletons)] if needs.poses else [],
    }
    if needs.pictures and (image := frame.image) is not None:
        if image.dtype != np.uint8 or not _is_picture(image.shape):
            raise InputError(
                f"the picture at {frame.time} s is {image.dtype} of shape {image.shape}; give "
                f"uint8 of shape (height, width) or (height, width, 3), up to {MAX_PIXELS:,} pixels"
            )
        body["image"] = {"shape": image.shape, "data": np.ascontiguousarray(image).data}
    if isinstance(frame, Replayed):
        body["missed_by"] = frame.missed_by
    return body


def decode_frame(body: object) -> Frame:
    people = field(body, "skeletons", tuple)
    if len(people) > MAX_PEOPLE:
        raise WireError(f"has {len(people)} people, over the limit of {MAX_PEOPLE}")
    skeletons = tuple(map(_decode_skeleton, people))
    if len(people) > 1 and len({skeleton.person for skeleton in skeletons}) < len(people):
        raise WireError("has two skeletons with the same 'person'")
    image = field(body, "image", dict, None)
    parts = (
        field(body, "time", float),
        skeletons,
        None if image is None else _decode_image(image),
        field(body, "number", int, None),
        field(body, "captured", float, None),
    )
    missed_by = field(body, "missed_by", _NAMES, ())
    return Replayed(*parts, missed_by) if missed_by else Frame(*parts)


def _encode_skeleton(skeleton: Skeleton) -> dict[str, Any]:
    record = {"person": skeleton.person, "joints": np.asarray(skeleton.joints, _FLOAT).tobytes()}
    if skeleton.pixels is not None:
        record["pixels"] = np.asarray(skeleton.pixels, _FLOAT).tobytes()
    return record


def _decode_skeleton(record: object) -> Skeleton:
    joints, pixels = field(record, "joints", bytes), field(record, "pixels", bytes, None)
    return Skeleton.unchecked(
        _decode_points(joints, "joints", _FLAT_OR_SOLID),
        field(record, "person", int),
        None if pixels is None else _decode_points(pixels, "pixels", _FLAT),
    )


def _decode_points(data: bytes, name: str, shapes: dict[int, tuple[int, int]]) -> Floats:
    if not (shape := shapes.get(len(data))):
        raise WireError(f"has {len(data)} bytes of {name}, which fit no {len(JOINTS)} points")
    return np.ndarray(shape, _FLOAT, data)


def _decode_image(record: object) -> Bytes:
    shape, data = field(record, "shape", tuple[int, ...]), field(record, "data", bytes)
    if not _is_picture(shape) or math.prod(shape) != len(data):
        raise WireError(f"has a picture of {len(data)} bytes and shape {shape[:4]}")
    # A copy is writable like a file's picture, so numba needs no second version of a kernel.
    return np.frombuffer(data, np.uint8).reshape(shape).copy()


def _is_picture(shape: tuple[int, ...]) -> bool:
    is_grey_or_colour = len(shape) >= 2 and shape[2:] in ((), (3,))
    return is_grey_or_colour and min(shape) > 0 and shape[0] * shape[1] <= MAX_PIXELS
