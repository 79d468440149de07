"""The feed's receiving end, which knows what is under way or else says that it does not."""

import time
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from stream.bus import wire
from stream.bus.address import resolve
from stream.bus.feed import QUEUE, TOPICS, Heartbeat, Underway, identity
from stream.bus.inlet import Arrival, Inlet
from stream.core.errors import InputError
from stream.core.events import End, Event, Start, Tube
from stream.core.source import TICK

STALE_AFTER = 0.4  # seconds without a heartbeat, which is four of them

_WAIT_MS = 50
_DRIFT = 1.02  # more than two clocks can differ in rate
_MAX_UNREAD = 10_000
_KINDS = {topic: kind for kind, topic in TOPICS.items()}

Cause = Literal["silent", "source", "restarted", "ended"]


@dataclass(frozen=True, slots=True)
class Stale:
    """What people are doing is unknown, from now until a `Heartbeat` finds every source running."""

    type: ClassVar[str] = "stale"
    reason: Cause

    def to_dict(self) -> dict[str, Any]:
        return {"type": self.type, "reason": self.reason}


Message = Event | Heartbeat | Stale


def subscribe(
    address: str, topics: Iterable[str] = ("event",), *, key: str | Path | None = None
) -> "Subscription":
    """Follow the feed of `run --publish ADDRESS`, with `for` or `async for`, until the run ends.

    `topics` are types of event, "event" for all of them, or "heartbeat". Whatever they are, a
    `Stale` comes when the feed cannot be trusted, and a `Heartbeat` when it can again. `key` is a
    subscriber's key file, which is needed off loopback.
    """
    return Subscription(address, [topics] if isinstance(topics, str) else topics, key)


class Subscription:
    """Each `Start` is followed by exactly one `End`, even if messages are lost."""

    def __init__(self, address: str, topics: Iterable[str], key: str | Path | None) -> None:
        self._kinds = {kind for topic in topics for kind in _kinds_of(topic)}
        prefixes = "event.", TOPICS[Heartbeat]  # all of it, to keep `active` right
        where, largest = resolve(address, key), wire.MAX_PLAIN_BYTES
        self._inlet = Inlet(where, prefixes, _decode, queue=QUEUE, largest=largest, name=address)
        self.heartbeat: Heartbeat | None = None  # the newest
        self._active = Underway()
        self._unread: deque[Message] = deque()
        # When the newest heartbeat came in, and when we got round to reading it.
        self._heard = self._read_at = time.monotonic()
        self._trusted = False
        self._cause: Cause | None = None  # of the last `Stale`, while it holds

    @property
    def stale(self) -> bool:
        return not self._trusted or time.monotonic() - self._heard > STALE_AFTER

    @property
    def active(self) -> tuple[Start | Tube, ...] | None:
        """What is under way. None, and never an empty tuple, while the feed is stale."""
        return None if self.stale else tuple(self._active.values())

    @property
    def lost(self) -> int:
        """How many messages never came or could not be read."""
        return self._inlet.lost + self._inlet.skipped

    def poll(self) -> list[Message]:
        """What has come, without waiting: for a program that has a loop of its own."""
        self._catch_up()
        messages, self._unread = list(self._unread), deque()
        return messages

    def __iter__(self) -> Iterator[Message]:
        with self:
            while self._catch_up():
                if self._unread:
                    yield self._unread.popleft()
                else:
                    self._inlet.socket.poll(_WAIT_MS)

    async def __aiter__(self) -> AsyncIterator[Message]:
        import zmq.asyncio

        poller = zmq.asyncio.Poller()
        poller.register(self._inlet.socket, zmq.POLLIN)
        with self:
            while self._catch_up():
                if self._unread:
                    yield self._unread.popleft()
                else:
                    await poller.poll(_WAIT_MS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._trusted = False
        self._inlet.close()

    def _catch_up(self) -> bool:
        """Take all that has come, so that a slow reader's `active` is not old. False at the end."""
        inlet = self._inlet
        for _ in range(_MAX_UNREAD - len(self._unread)):
            if inlet.socket.closed or not inlet.has_more():
                break
            if arrival := inlet.receive():
                self._take(arrival)
        if not inlet.socket.closed and time.monotonic() - self._heard > STALE_AFTER:
            inlet.is_connected()  # raises if our key was refused
            self._distrust("silent")
        return bool(self._unread) or not inlet.socket.closed

    def _take(self, arrival: Arrival[Event | Heartbeat]) -> None:
        content = arrival.content
        if arrival.restarted or content is None:
            self._settle(())
            self._distrust("ended" if content is None else "restarted")
        if content is None:
            self.close()
        elif isinstance(content, Heartbeat):
            self._take_heartbeat(content)
        else:
            self._take_event(content)

    def _take_event(self, event: Event) -> None:
        if isinstance(event, Start) and identity(event) in self._active:
            return  # it is known already
        if isinstance(event, End) and identity(event) not in self._active:  # its start was missed
            self._deliver(Start(**{f.name: getattr(event, f.name) for f in fields(Start)}))
        self._deliver(event)

    def _take_heartbeat(self, beat: Heartbeat) -> None:
        self._settle(beat.active)
        self._date(beat)
        self.heartbeat = beat
        if self._read_at - self._heard > STALE_AFTER:
            return  # it waited too long in a queue to vouch for the present
        states = {source.state for source in beat.sources}
        is_sound = states - {"ended"} == {"running"}
        if not is_sound:
            self._distrust("source")
        if Heartbeat in self._kinds or (is_sound and not self._trusted):
            if self._unread and isinstance(self._unread[-1], Heartbeat):
                self._unread.pop()
            self._unread.append(beat)
        if is_sound:
            self._trusted, self._cause = True, None

    def _date(self, beat: Heartbeat) -> None:
        """One that waited in a queue is as old as its distance from the one before makes it.

        Heartbeats that are read one by one have not waited, whatever the publisher's clock says.
        """
        now = time.monotonic()
        step = beat.sent - self.heartbeat.sent if self.heartbeat else -1
        is_prompt = step < 0 or TICK / 2 < now - self._read_at < STALE_AFTER
        self._heard = now if is_prompt else min(now, self._heard + _DRIFT * step)
        self._read_at = now

    def _settle(self, active: tuple[Start | Tube, ...]) -> None:
        """Make up for lost messages, given what is truly under way."""
        truth = {identity(event): event for event in active}
        for key in [key for key in self._active if key not in truth]:
            if isinstance(begun := self._active.pop(key), Start):
                self._deliver(End(**asdict(begun), end=begun.time, reason="feed_lost"))
        for key, event in truth.items():
            if key not in self._active:
                self._deliver(event)

    def _deliver(self, event: Event) -> None:
        self._active.follow(event)
        if type(event) in self._kinds:
            self._unread.append(event)

    def _distrust(self, cause: Cause) -> None:
        if cause != self._cause:
            self._unread.append(Stale(cause))
        self._trusted, self._cause = False, cause


def _kinds_of(topic: str) -> list[type]:
    kinds = [kind for kind, name in TOPICS.items() if topic in (name, *name.split("."))]
    if not kinds:
        names = ", ".join(kind.type for kind in TOPICS)
        raise InputError(f"there is no topic {topic!r}; choose from event, {names}")
    return kinds


def _decode(message: wire.Message) -> Event | Heartbeat:
    if message.topic not in _KINDS:
        raise wire.WireError(f"has the unknown topic {message.topic!r}")
    content: Event | Heartbeat = wire.build(_KINDS[message.topic], message.body)
    return content
