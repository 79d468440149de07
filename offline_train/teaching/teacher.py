"""What the two ways of teaching share."""

from collections import deque

from offline_train.teaching.notebook import Notebook
from stream.core.frame import Frame, Needs
from stream.core.skeleton import Track
from stream.live import Observer
from stream.sources.tracks import collect_poses

MEMORY = 60.0  # seconds of poses


class Teacher(Observer):
    """Remembers the latest poses of one source, and cuts examples from them for a notebook."""

    needs = Needs(poses=True, pictures=False)
    every_frame = True

    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._frames: deque[Frame] = deque()
        self._closed = False

    def is_done(self) -> bool:
        return self._closed

    def on_frame(self, source: str, frame: Frame) -> None:
        self._frames.append(Frame(frame.time, frame.skeletons))
        while self._frames[0].time < frame.time - MEMORY:
            self._frames.popleft()

    def on_gap(self, source: str) -> None:
        self._frames.clear()

    def close(self, complete: bool) -> None:
        self._closed = True
        self._notebook.close()

    def _tracks(self, start: float, end: float) -> dict[int, Track]:
        """Each person's poses from `start` to `end`."""
        poses = collect_poses(frame for frame in self._frames if start <= frame.time <= end)
        return {track.person: track for track in poses.tracks if len(track.times) > 1}
