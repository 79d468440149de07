"""RealSense `.bag` and `.db3` recordings.

They are read sensor by sensor. The SDK's pipeline pairs new frames with stale ones, drops the last
few, and waits for ever if one stream pauses.
"""

import atexit
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from stream.core.errors import InputError
from stream.sources.cameras.realsense import CONVERSIONS, JUMP, Pair, lead, rs, shots
from stream.sources.cameras.shot import Shots

_LOOK_AHEAD = 30  # frames by which one stream may run ahead of the other in a file
_BUFFERED, _POLL = 16, 0.01  # frames, seconds


def recorded_shots(path: str | Path) -> Shots:
    """Every colour frame of a recording, with the depth that is nearest to it in time."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        device = rs.context().load_device(str(path))
        streams = {
            profile.stream_type(): (sensor, profile)
            for sensor in device.query_sensors()
            for profile in sensor.get_stream_profiles()
            if profile.stream_type() == rs.stream.depth
            or (profile.stream_type() == rs.stream.color and profile.format() in CONVERSIONS)
        }
        if rs.stream.color not in streams:
            raise InputError(f"{path}: has no colour stream that can be used; record one as RGB8")
        depth_sensor = device.first_depth_sensor() if rs.stream.depth in streams else None
        with closing(_Player(device.as_playback(), list(streams.values()))) as frames:
            yield from shots(_paired(frames), depth_sensor)
    except RuntimeError as error:
        raise InputError(
            f"{path}: is damaged or no RealSense recording ({error}); copy or record it again"
        ) from None


class _Player:
    """Plays these (sensor, stream) pairs as fast as their frames are taken, and no faster."""

    def __init__(self, playback: Any, streams: list[tuple[Any, Any]]) -> None:
        self._playback, self._throttled = playback, False
        self._frames: SimpleQueue[Any] = SimpleQueue()
        self._sensors = list({id(each): each for each, _ in streams}.values())  # one may give both
        # Both before the start, or the first frames are played in real time and lost.
        playback.set_real_time(False)
        playback.pause()
        for sensor in self._sensors:
            sensor.open([profile for owner, profile in streams if owner is sensor])
        for sensor in self._sensors:
            sensor.start(self._receive)
        atexit.register(self.close)  # the SDK's threads would abort an interpreter that is ending
        playback.resume()
        self._throttled = True  # only now, since resume() waits for the reader

    def __iter__(self) -> Iterator[Any]:
        while self._playback.current_status() != rs.playback_status.stopped or self._frames.qsize():
            with suppress(Empty):
                yield self._frames.get(timeout=_POLL)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._throttled = False
        for sensor in self._sensors:
            with suppress(RuntimeError):  # the end of the file stops it too
                sensor.stop()
            sensor.close()
        self._sensors.clear()

    def _receive(self, frame: Any) -> None:
        frame.keep()
        self._frames.put(frame)
        while self._throttled and self._frames.qsize() > _BUFFERED:
            time.sleep(_POLL)


def _paired(frames: Iterable[Any]) -> Iterator[Pair]:
    colours: deque[Any] = deque()
    depths: deque[Any] = deque(maxlen=2 * _LOOK_AHEAD)

    def oldest() -> Pair:
        colour = colours.popleft()
        gaps = [abs(lead(colour, depth)) for depth in depths]  # not in order, if the clock jumped
        for _ in range(gaps.index(min(gaps)) if gaps else 0):
            depths.popleft()
        return colour, depths[0] if depths else None

    for frame in frames:
        if frame.is_depth_frame():
            depths.append(frame.as_depth_frame())
        else:
            colours.append(frame.as_video_frame())
        while len(colours) > _LOOK_AHEAD or (
            colours and any(-JUMP < lead(colours[0], depth) <= 0 for depth in depths)
        ):
            yield oldest()
    while colours:
        yield oldest()
