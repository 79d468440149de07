"""RealSense cameras, through the maker's SDK."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from stream.core.arrays import Bytes
from stream.core.errors import InputError
from stream.core.extras import require
from stream.sources.cameras.depth import DepthMap
from stream.sources.cameras.live import STALL
from stream.sources.cameras.shot import Shot, Shots

os.environ["RS2_RUM_CLOUD_ENABLED"] = "0"  # the SDK's usage reports stay on this machine
rs = require("pyrealsense2", extra="realsense")

CONVERSIONS = {  # by pixel format: the bytes of a pixel, and the way to BGR
    rs.format.bgr8: (3, None),
    rs.format.rgb8: (3, cv2.COLOR_RGB2BGR),
    rs.format.bgra8: (4, cv2.COLOR_BGRA2BGR),
    rs.format.rgba8: (4, cv2.COLOR_RGBA2BGR),
    rs.format.yuyv: (2, cv2.COLOR_YUV2BGR_YUYV),
    rs.format.uyvy: (2, cv2.COLOR_YUV2BGR_UYVY),
    rs.format.y8: (1, cv2.COLOR_GRAY2BGR),
}
JUMP = 1.0  # seconds that the frames do not account for, from which a clock must have been set
_STALE = 0.2  # seconds; the slowest depth streams give 6 frames a second

Pair = tuple[Any, Any]  # a colour frame, and a depth frame or None


class _Clock(NamedTuple):
    time: float
    number: int
    domain: Any


def camera_shots(source: str) -> Shots:
    """The shots of `realsense:[SERIAL]`, until it is unplugged."""
    serial = source.partition(":")[2].strip()
    try:
        context = rs.context()
        # Asked first, since a pipeline waits 15 s for a camera that is not there.
        field = rs.camera_info.serial_number  # which one that is updating its firmware lacks
        serials = [each.get_info(field) for each in context.devices if each.supports(field)]
        if not serials or (serial and serial not in serials):
            others = "".join(f", or try realsense:{each}" for each in serials)
            raise InputError(
                f"{source}: no such RealSense camera; plug it into a USB 3 port{others}"
            )
        pipeline, config = rs.pipeline(context), rs.config()
        config.enable_device(serial or serials[0])
        config.enable_stream(rs.stream.color, 640, 480, rs.format.bgr8, 30)
        config.enable_stream(rs.stream.depth, rs.format.z16, 30)
        if not config.can_resolve(rs.pipeline_wrapper(pipeline)):  # USB 2, or another model
            config.disable_all_streams()
            config.enable_stream(rs.stream.color)
            config.enable_stream(rs.stream.depth)
        if not config.can_resolve(rs.pipeline_wrapper(pipeline)):
            raise InputError(
                f"{source}: does not give both colour and depth; use a model with a colour camera, "
                "on a USB 3 port"
            )
        device = pipeline.start(config).get_device()
        try:
            _keep_pace(device)
            yield from shots(_live_pairs(pipeline), device.first_depth_sensor())
        finally:
            with suppress(RuntimeError):  # an unplugged camera has stopped already
                pipeline.stop()
    except RuntimeError as error:
        raise InputError(
            f"{source}: the camera fails ({error}); close any program that is using it, and on "
            "Linux install the SDK's udev rules"
        ) from None


def _keep_pace(device: Any) -> None:
    """By default the colour camera gives fewer frames, and blurs them, in dim light."""
    for sensor in device.query_sensors():
        with suppress(RuntimeError):  # not every sensor has the option
            sensor.set_option(rs.option.auto_exposure_priority, 0)


def _live_pairs(pipeline: Any) -> Iterator[Pair]:
    """Until either stream stalls. The SDK goes on pairing its last frame with the other's."""
    numbers, heard = [None, None], [monotonic()] * 2
    while monotonic() - min(heard) < STALL:
        arrived, frames = pipeline.try_wait_for_frames(int(STALL * 1000))
        if not arrived:
            return
        pair, shown = (frames.get_color_frame(), frames.get_depth_frame()), numbers[0]
        for index, frame in enumerate(pair):
            if frame and frame.frame_number != numbers[index]:
                numbers[index], heard[index] = frame.frame_number, monotonic()
        if numbers[0] != shown:
            yield pair[0], pair[1] or None


def shots(pairs: Iterable[Pair], depth_sensor: Any) -> Shots:
    """A shot for each pair, timed and numbered from 0. Without a sensor, none has depth."""
    scale = None if depth_sensor is None else depth_sensor.get_depth_scale()
    last, time, number = None, 0.0, 0
    for colour, depth in pairs:
        clock = _Clock(colour.timestamp / 1000, colour.frame_number, colour.frame_timestamp_domain)
        if last:  # a camera changes clocks as it warms up, and its count can start again
            frames, step = max(clock.number - last.number, 1), clock.time - last.time
            nominal = frames / (colour.profile.fps() or 30)
            steady = clock.domain == last.domain and 0 < step < nominal + JUMP
            time, number = time + (step if steady else nominal), number + frames
        last = clock
        depths = None if scale is None else _depth_map(colour, depth, scale)
        yield Shot(_picture(colour), depths, round(time, 6), number)


def lead(colour: Any, depth: Any) -> float:
    """Seconds by which a colour frame is later than a depth frame, if their clocks can tell."""
    comparable = colour.frame_timestamp_domain == depth.frame_timestamp_domain
    return float(colour.timestamp - depth.timestamp) / 1000 if comparable else 0.0


def _picture(colour: Any) -> Bytes:
    """A copy, since a view would pin one of the SDK's few buffers."""
    channels, conversion = CONVERSIONS[colour.profile.format()]
    image = np.array(colour.get_data()).view(np.uint8).reshape(colour.height, -1, channels)
    return image if conversion is None else cast(Bytes, cv2.cvtColor(image, conversion))


def _depth_map(colour: Any, depth: Any, scale: float) -> DepthMap:
    """All holes, if the depth stream has stalled."""
    lens = colour.profile.as_video_stream_profile().intrinsics
    values, projection = np.zeros((0, 0), np.uint16), np.eye(3, 4)
    if depth is not None and abs(lead(colour, depth)) < _STALE:
        own = depth.profile.as_video_stream_profile().intrinsics
        move = colour.profile.get_extrinsics_to(depth.profile)
        turn = np.reshape(move.rotation, (3, 3), order="F")
        pinhole = np.array([(own.fx, 0, own.ppx), (0, own.fy, own.ppy), (0, 0, 1)])
        projection = pinhole @ np.column_stack((turn, move.translation))
        values, scale = np.array(depth.get_data()), depth.get_units() or scale
    return DepthMap(values, scale, (lens.fx, lens.fy), (lens.ppx, lens.ppy), projection)
