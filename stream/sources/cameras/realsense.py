"""RealSense cameras, through the maker's SDK."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from stream.core.arrays import Bytes
from stream.core.errors import InputError
from stream.sources.cameras.depth import DepthMap
from stream.sources.cameras.live import STALL
from stream.sources.cameras.shot import Shot, Shots
from stream.sources.extras import require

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
        serials = [each.get_info(rs.camera_info.serial_number) for each in context.devices]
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
        device = pipeline.start(config).get_device()
        try:
            yield from shots(_live_pairs(pipeline), device.first_depth_sensor())
        finally:
            with suppress(RuntimeError):  # an unplugged camera has stopped already
                pipeline.stop()
    except RuntimeError as error:
        raise InputError(
            f"{source}: the camera fails ({error}); close any program that is using it, and on "
            "Linux install the SDK's udev rules"
        ) from None


def _live_pairs(pipeline: Any) -> Iterator[Pair]:
    repeated = None  # a frameset may be new in its depth alone
    while (arrival := pipeline.try_wait_for_frames(int(STALL * 1000)))[0]:
        colour = arrival[1].get_color_frame()
        if colour and colour.frame_number != repeated:
            repeated = colour.frame_number
            yield colour, arrival[1].get_depth_frame() or None


def shots(pairs: Iterable[Pair], depth_sensor: Any) -> Shots:
    """A shot for each pair, timed and numbered from 0. Without a sensor, none has depth."""
    align = None if depth_sensor is None else _Aligner(depth_sensor.get_depth_scale())
    last, time, number = None, 0.0, 0
    for colour, depth in pairs:
        clock = _Clock(colour.timestamp / 1000, colour.frame_number, colour.frame_timestamp_domain)
        if last:  # a camera changes clocks as it warms up, and its count can start again
            steady = clock.domain == last.domain and clock.time > last.time
            time += clock.time - last.time if steady else 1 / (colour.profile.fps() or 30)
            number += max(clock.number - last.number, 1)
        last = clock
        aligned = None if align is None else partial(align, colour, depth)
        yield Shot(_picture(colour), aligned, round(time, 6), number)


def lead(colour: Any, depth: Any) -> float:
    """Seconds by which a colour frame is later than a depth frame, if their clocks can tell."""
    comparable = colour.frame_timestamp_domain == depth.frame_timestamp_domain
    return float(colour.timestamp - depth.timestamp) / 1000 if comparable else 0.0


def _picture(colour: Any) -> Bytes:
    """A copy, since a view would pin one of the SDK's few buffers."""
    channels, conversion = CONVERSIONS[colour.profile.format()]
    image = np.array(colour.get_data()).view(np.uint8).reshape(colour.height, -1, channels)
    return image if conversion is None else cast(Bytes, cv2.cvtColor(image, conversion))


class _Aligner:
    """Gives depth as the colour camera sees it: all holes, if the depth stream has stalled."""

    def __init__(self, scale: float) -> None:
        self._align, self._scale = rs.align(rs.stream.color), scale

    def __call__(self, colour: Any, depth: Any) -> DepthMap:
        lens, scale = colour.profile.as_video_stream_profile().intrinsics, self._scale
        values = np.zeros((lens.height, lens.width), np.uint16)
        if depth is not None and abs(lead(colour, depth)) < _STALE:
            values[:] = self._align.process(_frameset(colour, depth)).get_depth_frame().get_data()
            scale = depth.get_units() or scale
        return DepthMap(values, scale, (lens.fx, lens.fy), (lens.ppx, lens.ppy))


def _frameset(*frames: Any) -> Any:
    """The SDK aligns only framesets, and makes them only within a processing block."""
    made: list[Any] = []
    block = rs.processing_block(lambda _, out: made.append(out.allocate_composite_frame(frames)))
    block.invoke(frames[0])
    return made[0].as_frameset()
