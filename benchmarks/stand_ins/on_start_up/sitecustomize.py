"""A webcam and a wall clock for the trials. Python imports this at start-up, from PYTHONPATH.

STAND_IN_VIDEO makes `webcam:0` play the start of that video to and fro, at 30 frames/s.
STAND_IN_CLOCK names a file, and the wall clock is off by the seconds that it holds.
"""

import itertools
import os
import time
from pathlib import Path

_HELD_FRAMES, _RATE = 150, 30

if clock := os.environ.get("STAND_IN_CLOCK"):
    true_time = time.time
    time.time = lambda: true_time() + float(Path(clock).read_text() or 0)

if video := os.environ.get("STAND_IN_VIDEO"):
    import cv2

    open_video = cv2.VideoCapture

    class Webcam:
        def __init__(self, index: int) -> None:
            file = open_video(video)
            pictures = [
                picture for found, picture in (file.read() for _ in range(_HELD_FRAMES)) if found
            ]
            self._pictures, self._due = itertools.cycle(pictures + pictures[::-1]), 0.0

        def read(self) -> tuple[bool, object]:
            self._due = max(self._due + 1 / _RATE, now := time.monotonic())
            time.sleep(self._due - now)
            return True, next(self._pictures).copy()

        def isOpened(self) -> bool:
            return True

        def get(self, *_: object) -> float:
            return 0.0

        set = release = get

    cv2.VideoCapture = Webcam
