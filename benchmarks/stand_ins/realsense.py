"""RealSense recordings, made with the SDK's software device."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.stand_ins.mannequins import CENTRE, FOCAL
from stream.sources.cameras.realsense import rs

Lens = Sequence[float]  # the focal lengths and the centre, in pixels
Shot = tuple[int, np.ndarray | None, np.ndarray | None]  # a number, BGR, and depths in metres

LENS = (FOCAL, FOCAL, *CENTRE)

_COLOUR, _DEPTH = 0, 1
_KINDS = (rs.stream.color, rs.format.rgb8, 3), (rs.stream.depth, rs.format.z16, 2)  # bytes a pixel
_STRAIGHT = np.eye(3)


def record(
    path: Path,
    shots: Sequence[Shot],
    lenses: Sequence[Lens] = (LENS, LENS),
    *,
    units: float = 0.001,
    baseline: float = 0.0,
    turn: np.ndarray = _STRAIGHT,
    skew: float = 0.0,
    jump: float = 0.0,
) -> Path:
    """Write the shots at 30 frames/s, with depths in `units` of a metre.

    The depth camera is `baseline` metres to the side, turned by `turn`, and `skew` seconds late.
    The clock is set `jump` seconds on at the tenth shot.
    """
    device, sensors, profiles = rs.software_device(), {}, {}
    for kind, example in enumerate(shots[0][1:]):
        if example is not None:
            sensors[kind] = device.add_sensor(str(_KINDS[kind][0]))
            if kind == _DEPTH:
                sensors[kind].add_read_only_option(rs.option.depth_units, units)
            video = _video_stream(kind, example, lenses[kind])
            profiles[kind] = sensors[kind].add_video_stream(video, True)
    if len(sensors) == 2:
        offset = rs.extrinsics()
        offset.rotation, offset.translation = turn.T.ravel().tolist(), [baseline, 0, 0]
        profiles[_DEPTH].register_extrinsics_to(profiles[_COLOUR], offset)

    recorder, buffers = rs.recorder(str(path), device, False), []
    for kind, sensor in sensors.items():
        sensor.open(profiles[kind])
        sensor.start(lambda frame: None)
    for number, *images in shots:
        for kind, sensor in sensors.items():
            if (image := images[kind]) is not None:
                is_depth = kind == _DEPTH
                data = np.rint(image / units).astype("u2") if is_depth else image[..., ::-1].copy()
                buffers.append(data)  # alive for as long as the SDK may read it
                frame, size = rs.software_video_frame(), _KINDS[kind][2]
                frame.pixels, frame.bpp, frame.stride = data, size, size * data.shape[1]
                frame.frame_number, frame.depth_units = 100 + number, units
                seconds = 5000 + number / 30 + skew * is_depth + jump * (number > 9)
                frame.timestamp, frame.domain = 1000 * seconds, rs.timestamp_domain.hardware_clock
                frame.profile = profiles[kind].as_video_stream_profile()
                sensor.on_video_frame(frame)
        time.sleep(0.004)
    for sensor in sensors.values():
        sensor.stop()
        sensor.close()
    del recorder  # which closes the file
    return path


def _video_stream(kind: int, example: np.ndarray, lens: Lens) -> Any:
    optics, video = rs.intrinsics(), rs.video_stream()
    optics.height, optics.width = video.height, video.width = example.shape[:2]
    optics.fx, optics.fy, optics.ppx, optics.ppy = lens
    video.type, video.fmt, video.bpp = _KINDS[kind]
    video.uid, video.fps, video.intrinsics = kind, 30, optics
    return video
