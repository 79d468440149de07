"""The observer that publishes a run."""

from stream.bus import FeedPublisher
from stream.core.events import Event
from stream.core.health import Health
from stream.live.observers import Observer


class Feed(Observer):
    def __init__(self, publisher: FeedPublisher) -> None:
        self._publisher = publisher

    def on_event(self, event: Event) -> None:
        self._publisher.send(event)

    def on_gap(self, source: str) -> None:
        self._publisher.forget(source)

    def on_health(self, sources: tuple[Health, ...]) -> None:
        self._publisher.beat(sources)

    def close(self, complete: bool) -> None:
        self._publisher.close(complete=complete)
