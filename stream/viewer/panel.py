"""What the page shows of one source. Taking note is cheap: the work waits until a browser asks."""

import base64
import math
from collections import deque
from typing import Any

import numpy as np

from stream.core.arrays import Bytes, Floats
from stream.core.events import Activity, Detection, End, Event, Start, Tube
from stream.core.frame import Frame

HISTORY = 15.0  # seconds that the timeline spans

_MOST_ENDED = 500
_LONGEST_SIDE = 960  # pixels of the preview
_FACING = "webcam:", "realsense:"  # cameras that people use as a mirror


class Panel:
    def __init__(self, source: str) -> None:
        self._source = source
        self._frame: Frame | None = None
        self._now, self._broken = -math.inf, False
        self._open: dict[int, Start | Tube] = {}
        self._ended: deque[End | Detection] = deque(maxlen=_MOST_ENDED)
        self._activities: dict[int, str] = {}

    def add_frame(self, frame: Frame) -> None:
        self._advance(frame.time)
        self._frame = frame

    def add_event(self, event: Event) -> None:
        self._advance(event.time)
        if isinstance(event, Activity):
            self._activities.pop(event.person, None)
            if event.label:
                self._activities[event.person] = event.label
        elif isinstance(event, Start | Tube):
            self._open[event.id] = event
        else:
            self._open.pop(event.id, None)
            if isinstance(event, Detection) or event.reason != "cancelled":
                self._ended.append(event)

    def break_off(self) -> None:
        self._open.clear()
        self._activities.clear()
        self._broken = True

    @property
    def image(self) -> Bytes | None:
        return self._frame.image if self._frame else None

    def state(self) -> dict[str, Any]:
        """Everything but the picture. It is whole each time, so a browser may miss any number."""
        skeletons = self._frame.skeletons if self._frame else ()
        events = [*(e for e in self._ended if e.end > self._now - HISTORY), *self._open.values()]
        return {
            "source": self._source,
            "mirror": self._source.lower().startswith(_FACING),
            "now": self._now if math.isfinite(self._now) else None,
            "size": None if self.image is None else self.image.shape[1::-1],
            "people": [
                {"person": s.person, "joints": _points(s.joints), "pixels": _points(s.pixels)}
                for s in skeletons
            ],
            "activities": dict(self._activities),
            "spans": list(map(_span, events)),
        }

    def _advance(self, time: float) -> None:
        if self._broken and time <= self._now:  # the clock has begun again
            self._ended.clear()
            self._now = time
        self._now, self._broken = max(self._now, time), False


def preview(image: Bytes) -> str:
    """A JPEG of modest size, in base 64."""
    import cv2

    if (scale := _LONGEST_SIDE / max(image.shape)) < 1:
        size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
        image = np.asarray(cv2.resize(image, size), np.uint8)
    jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 80))[1]
    return base64.b64encode(jpeg.tobytes()).decode()


def _points(joints: Floats | None) -> list[list[float] | None] | None:
    if joints is None:
        return None
    return [row[:2] if math.isfinite(sum(row)) else None for row in joints.tolist()]


def _span(event: Start | End | Tube | Detection) -> dict[str, Any]:
    span = {name: getattr(event, name) for name in ("id", "label", "score", "start")}
    span["end"] = event.end if isinstance(event, End | Detection) else None
    if isinstance(event, Start | End):
        return span | {"person": event.person, "parts": event.parts}
    if isinstance(event, Tube):
        return span | {"box": event.boxes[-1][1:], "part_boxes": event.part_boxes}
    return span
