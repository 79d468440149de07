"""Events over the bus."""

from collections.abc import Iterator
from contextlib import closing
from typing import Self, get_args

from stream.bus import wire
from stream.bus.address import resolve
from stream.bus.inlet import Inlet
from stream.bus.outlet import Outlet
from stream.core.errors import InputError
from stream.core.events import Event

_KINDS = {f"event.{kind.type}": kind for kind in get_args(Event)}
_QUEUE = 1000


class EventPublisher:
    """Sends events to whoever is subscribed to `address`, and marks the end when closed."""

    def __init__(self, address: str) -> None:
        self._outlet = Outlet(resolve(address), queue=_QUEUE, lossless=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with closing(self._outlet):
            self._outlet.mark_end(complete=error is None)

    def wait_for_subscriber(self) -> None:
        self._outlet.wait_for(_KINDS)

    def send(self, event: Event) -> None:
        """Never blocks: a subscriber whose queues are full misses the event."""
        self._outlet.post(f"event.{event.type}", event.to_dict())


def subscribe(address: str) -> Iterator[Event]:
    """The events published at `address`, up to the end mark."""
    with closing(Inlet(resolve(address), ["event."], _decode, queue=_QUEUE, name=address)) as inlet:
        while True:
            if arrival := inlet.receive():
                if arrival.restarted:
                    raise InputError(f"{address}: the publisher was restarted; subscribe again")
                if arrival.content is None:
                    return
                yield arrival.content


def _decode(message: wire.Message) -> Event:
    if message.topic not in _KINDS:
        raise wire.WireError(f"has the unknown topic {message.topic!r}")
    event: Event = wire.build(_KINDS[message.topic], message.body)
    return event
