"""Frames onto the bus, with no more in them than the subscribers want."""

import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from stream.bus.address import Address, resolve
from stream.bus.frames import GAP, TOPICS, encode_frame
from stream.bus.outlet import Outlet
from stream.core.frame import Frame
from stream.core.pace import Pace
from stream.core.source import Given, Mark, Source, union

_QUEUE = 4  # ZeroMQ counts messages, so a queue that may hold pictures has to be short
_NEEDS = {topic: needs for needs, topic in TOPICS.items()}


def publish(
    frames: Iterable[Frame],
    address: str | Address,
    *,
    speed: float | None = 1.0,
    live: bool = False,
    key: str | Path | None = None,
) -> None:
    """Send `frames` to the subscribers of `address`, then mark the end of the stream.

    A replay waits for a subscriber, loses nothing, and returns once the end mark has been read.
    A `live` stream waits for nobody, and a subscriber that falls behind skips to its newest frame.
    `speed` is seconds of frame time a second. None does no pacing, which suits a camera.
    What `open_source` gave is live if it is a camera, and makes only what subscribers want.
    `key` is the publisher's key file, without which the bus stays on loopback.
    """
    source = frames if isinstance(frames, Source) else Given(frames)
    pace, live = Pace(None if source.live else speed), live or source.live
    with source, closing(Outlet(resolve(address, key), queue=_QUEUE, lossless=not live)) as outlet:
        try:
            _send(source, outlet, pace, live)
        except BaseException:
            if not live:  # a camera's subscribers wait for it to come back
                outlet.mark_end(complete=False)
            raise
        outlet.mark_end(complete=True)


def _send(source: Source, outlet: Outlet, pace: Pace, live: bool) -> None:
    with closing(source.flow()) as flow:
        while True:
            # Asked before the frame is made, so that a newcomer gets no frame that lacks a part.
            topics = outlet.wanted(_NEEDS) if live else outlet.wait_for(_NEEDS)
            source.needs = union(_NEEDS[topic] for topic in topics)
            if (item := next(flow, None)) is None:
                return
            if delay := pace.delay(item):
                time.sleep(delay)
            if item is Mark.GAP:
                outlet.post(GAP, {})
            elif isinstance(item, Frame):
                if live and item.captured is None:
                    item = replace(item, captured=time.time())
                for topic in topics:
                    outlet.post(topic, encode_frame(item, _NEEDS[topic]) | {"live": live})
