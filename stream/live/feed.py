"""The observer that publishes a run."""

from pathlib import Path

from stream.bus import EventPublisher
from stream.core.events import Event
from stream.live.observers import Observer


class Feed(Observer):
    def __init__(self, address: str, *, key: str | Path | None = None) -> None:
        self._publisher = EventPublisher(address)

    def wait_for_subscriber(self) -> None:
        self._publisher.wait_for_subscriber()

    def on_event(self, event: Event) -> None:
        self._publisher.send(event)

    def close(self, complete: bool) -> None:
        self._publisher.__exit__(None if complete else KeyboardInterrupt)
