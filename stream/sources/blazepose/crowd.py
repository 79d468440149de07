"""Keeping people apart, for networks that were trained on one person at a time."""

from statistics import median

import cv2
import numpy as np

from stream.core.arrays import Bytes
from stream.sources.blazepose.networks import Body, radius

# Lengths are in body radii.
_SAME_BODY = 0.12
_BESIDE = 0.2, 0.8  # any closer and one hides the other, whom paint would only confuse
_BRUSH = 0.22
_TRUNK = [(0, 1), (0, 4), (1, 4), (1, 7), (4, 10), (1, 10), (4, 7), (7, 10)]
_STROKES = np.array(_TRUNK + [(root + i, root + i + 1) for root in (1, 4, 7, 10) for i in (0, 1)])


def is_among(body: Body, others: list[Body]) -> bool:
    """Whether its joints lie on one of the others, whichever way round the sides are."""
    points = body.points[body.seen, None]
    for other in others:
        nearest = np.fmin.reduce(np.hypot(*(points - other.points).T), axis=0)
        if median(nearest.tolist()) < _SAME_BODY * min(radius(body.axis), radius(other.axis)):
            return True
    return False


def isolated(image: Bytes, body: Body, others: list[Body]) -> Bytes:
    """The picture less any clearer neighbour, with whom the network would blend this body."""
    size = radius(body.axis)
    rivals = [
        other
        for other in others
        if _BESIDE[0] * size < np.hypot(*(other.axis[0] - body.axis[0])) < _BESIDE[1] * size
        and radius(other.axis) > 0.6 * size
        and other.heat.mean() > body.heat.mean()
    ]
    return without(image, rivals, sparing=body)


def without(image: Bytes, bodies: list[Body], sparing: Body | None = None) -> Bytes:
    """The picture with these bodies painted out in grey."""
    if not bodies:
        return image
    mask = np.zeros(image.shape[:2], np.uint8)
    for body in bodies:
        _paint(mask, body, 1)
    if sparing:
        _paint(mask, sparing, 0)
    return np.asarray(cv2.copyTo(np.full_like(image, 128), mask, image.copy()))


def _paint(mask: Bytes, body: Body, value: int) -> None:
    strokes = body.points[_STROKES]
    strokes = strokes[np.isfinite(strokes).all(axis=(1, 2))].astype(np.int32)
    cv2.polylines(mask, list(strokes), False, value, max(round(_BRUSH * radius(body.axis)), 1))
