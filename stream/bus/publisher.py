"""Frames onto the bus, with no more in them than the subscribers want."""

import math
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

from stream.bus.address import Address, resolve
from stream.bus.frames import GAP, TOPICS, encode_frame
from stream.bus.outlet import Outlet
from stream.core.frame import Frame
from stream.core.pace import Pace
from stream.core.source import Given, Mark, Source, union

_QUEUE = 4  # ZeroMQ counts messages, so a queue that may hold pictures has to be short
_ASK_EVERY = 0.002  # seconds between looks at who is subscribed, each of which is a system call
_NEEDS = {topic: needs for needs, topic in TOPICS.items()}


def publish(
    frames: Iterable[Frame],
    address: str | Address,
    *,
    speed: float | Literal["auto"] | None = "auto",
    live: bool = False,
    key: str | Path | None = None,
) -> None:
    """Send `frames` to the subscribers of `address`, then mark the end of the stream.

    A replay waits for a subscriber, loses nothing, and returns once the end mark has been read.
    A `live` stream waits for nobody, and a subscriber that falls behind skips to its newest frame.
    `speed` is seconds of frame time a second, and None sends each frame as it comes. By default a
    replay plays in real time, and a live stream is never held back.
    What `open_source` gave is live if it is a camera, and makes only what subscribers want.
    `key` is the publisher's key file, without which the bus stays on loopback.
    """
    source = frames if isinstance(frames, Source) else Given(frames)
    live = live or source.live
    if speed == "auto" or source.live:
        speed = None if live else 1.0
    with source:
        pace = Pace(speed)
        FramePublisher(resolve(address, key), live=live).serve(source, pace)


class FramePublisher:
    """Binds at once, so that its `endpoint` is known before anything is sent."""

    def __init__(self, address: Address, *, live: bool) -> None:
        self._outlet, self._live = Outlet(address, queue=_QUEUE, lossless=not live), live
        self.endpoint = self._outlet.endpoint

    def serve(self, source: Source, pace: Pace) -> None:
        """Send all of `source`, mark the end and close."""
        with closing(self._outlet) as outlet:
            try:
                self._send(source, pace)
            except BaseException:
                if not self._live:  # a camera's subscribers wait for it to come back
                    outlet.mark_end(complete=False)
                raise
            outlet.mark_end(complete=True)

    def _send(self, source: Source, pace: Pace) -> None:
        outlet, live, asked = self._outlet, self._live, -math.inf
        with closing(source.flow()) as flow:
            while True:
                # Before the frame is made, so that a newcomer gets no frame that lacks a part.
                if (now := time.monotonic()) >= asked + _ASK_EVERY:
                    topics = outlet.wanted(_NEEDS) if live else outlet.wait_for(_NEEDS)
                    source.needs, asked = union(_NEEDS[topic] for topic in topics), now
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
