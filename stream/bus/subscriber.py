"""Frames off the bus, through whatever befalls their publisher."""

import logging
import math
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from stream.bus import wire
from stream.bus.address import Address, resolve
from stream.bus.frames import GAP, TOPICS, decode_frame
from stream.bus.inlet import Inlet
from stream.core.frame import Frame, Needs
from stream.core.source import EVERYTHING, Flow, Mark, Source

log = logging.getLogger(__name__)

SILENCE = 1.0  # seconds without a frame that make a gap in a live stream

# How many messages are queued, and from what size one cuts the connection. For pictures that is
# above the wire's limit, so that one which is only a little too large is skipped alone.
_WITH_PICTURES, _POSES_ALONE = (4, 64 << 20), (256, wire.MAX_PLAIN_BYTES)
_MAX_DRAIN = 1000  # so that a source faster than we can read still gets frames through


class FrameSubscriber(Source):
    """The frames published at `address`, up to the end mark. The publisher may start later.

    A silence of `patience` seconds is logged and waited out. A publisher that dies, restarts,
    turns its clock back or, if live, falls silent makes a gap, and the stream goes on.
    """

    def __init__(
        self,
        address: str | Address,
        needs: Needs = EVERYTHING,
        *,
        key: str | Path | None = None,
        patience: float = 5.0,
    ) -> None:
        self._address, self._patience = resolve(address, key), patience
        super().__init__(address if isinstance(address, str) else address.endpoint, needs)
        self._stale = 0

    def flow(self) -> Flow:
        topic = TOPICS[Needs(self.needs.poses or not self.needs.pictures, self.needs.pictures)]
        queue, largest = _WITH_PICTURES if self.needs.pictures else _POSES_ALONE
        inlet = Inlet(
            self._address, (GAP, topic), _decode, queue=queue, largest=largest, name=self.name
        )
        with closing(inlet):
            held = None  # a live frame, while we look whether a newer one is waiting
            for item in self._arrivals(inlet):
                if held and isinstance(item, Frame):
                    self._stale += 1
                elif held:
                    yield held
                self.dropped, self.skipped = self._stale + inlet.lost, inlet.skipped
                is_overdue = held is not None and self._stale % _MAX_DRAIN == 0
                if self.live and isinstance(item, Frame) and not is_overdue and inlet.has_more():
                    held = item
                else:
                    held = None
                    yield item

    def _arrivals(self, inlet: Inlet[Frame | Mark]) -> Flow:
        newest = -math.inf  # the time of the last frame since a gap
        heard, warned = time.monotonic(), False
        while True:
            if (arrival := inlet.receive()) is None:
                silence = time.monotonic() - heard
                is_gone = not inlet.is_connected() and not inlet.has_more()
                if newest > -math.inf and (is_gone or (self.live and silence > SILENCE)):
                    newest = -math.inf
                    yield Mark.GAP
                if silence >= self._patience and not warned:
                    keys = ", with the key that ours was made for" if self._address.key else ""
                    log.warning("%s: no frames; is the publisher running%s?", self.name, keys)
                    warned = True
                yield Mark.IDLE
                continue

            message, item, restarted = arrival
            if item is None:  # the end mark
                if not message.body.get("complete"):
                    log.warning("%s: the publisher was stopped before it finished", self.name)
                yield Mark.IDLE  # which lets a held frame go
                return
            if isinstance(item, Mark):
                newest = -math.inf
            else:
                if restarted or item.time < newest:
                    cause = "was restarted" if restarted else "turned its clock back"
                    log.warning("%s: the publisher %s; beginning afresh", self.name, cause)
                    yield Mark.GAP
                newest, self.live = item.time, message.body.get("live") is True
                if self.live and item.number is None:  # dropped frames have to count
                    item = replace(item, number=message.seq)
            yield item
            heard, warned = time.monotonic(), False


def _decode(message: wire.Message) -> Frame | Mark:
    if message.topic == GAP:
        return Mark.GAP
    if message.topic not in TOPICS.values():
        raise wire.WireError(f"has the unknown topic {message.topic!r}")
    return decode_frame(message.body)
