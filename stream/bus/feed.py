"""The feed's sending end: events as they happen, and a heartbeat that sums them up."""

import time
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

from stream.bus.address import resolve
from stream.bus.outlet import Outlet
from stream.core.events import Activity, Detection, End, Event, Start, Tube
from stream.core.health import Health
from stream.core.source import TICK

QUEUE = 1000  # messages


@dataclass(frozen=True, slots=True, kw_only=True)
class Heartbeat:
    """All that holds at the Unix time `sent`, for whoever has missed the events before it."""

    type: ClassVar[str] = "heartbeat"
    sent: float
    active: tuple[Start | Tube, ...]
    activities: tuple[Activity, ...]
    sources: tuple[Health, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "type": self.type,
            "sent": self.sent,
            "active": [event.to_dict() for event in self.active],
            "activities": [event.to_dict() for event in self.activities],
            "sources": [asdict(source) for source in self.sources],
        }


TOPICS = {kind: f"event.{kind.type}" for kind in get_args(Event)} | {Heartbeat: Heartbeat.type}


def identity(event: Start | End | Tube | Detection) -> tuple[str, int, bool]:
    """What a start shares with its end, and a tube with its detection."""
    return event.source, event.id, isinstance(event, Start | End)


class Underway(dict[tuple[str, int, bool], Start | Tube]):
    """The actions and tubes that have begun and not ended, by `identity`."""

    def follow(self, event: Event) -> None:
        if isinstance(event, Start | Tube):
            self[identity(event)] = event
        elif isinstance(event, End | Detection):
            self.pop(identity(event), None)


class FeedPublisher:
    """Never blocks: a subscriber whose queues are full misses messages. Use it from one thread."""

    def __init__(self, address: str, *, key: str | Path | None = None) -> None:
        self._outlet = Outlet(resolve(address, key), queue=QUEUE, lossless=False)
        self._active = Underway()
        self._activities: dict[tuple[str, str, int], Activity] = {}

    def wait_for_subscriber(self) -> None:
        self._outlet.wait_for(TOPICS.values())
        time.sleep(TICK)  # its other topics may still be on their way

    def send(self, event: Event) -> None:
        self._active.follow(event)
        if isinstance(event, Activity):
            who = event.source, event.model, event.person
            if event.label is None:
                self._activities.pop(who, None)
            else:
                self._activities[who] = event
        self._outlet.post(TOPICS[type(event)], event.to_dict())

    def forget(self, source: str) -> None:
        """The stream of `source` broke off, and its people's activities with it."""
        self._activities = {who: e for who, e in self._activities.items() if e.source != source}

    def beat(self, sources: tuple[Health, ...]) -> None:
        active, activities = tuple(self._active.values()), tuple(self._activities.values())
        beat = Heartbeat(sent=time.time(), active=active, activities=activities, sources=sources)
        # Asking also reads the socket's notices of who came and went, which would pile up.
        for topic in self._outlet.wanted([TOPICS[Heartbeat]]):
            self._outlet.post(topic, beat.to_dict())

    def close(self, *, complete: bool = True) -> None:
        with closing(self._outlet):
            self._outlet.mark_end(complete=complete)
