"""Sources through engines, to the caller and to observers."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stream.core.events import Event
from stream.core.health import Health
from stream.core.source import Source
from stream.live.backlog import SMALL, Backlog
from stream.live.observers import Observer, Seat
from stream.live.pipeline import Pipeline
from stream.live.worker import Worker, join_all
from stream.sources.opening import open_source

if TYPE_CHECKING:  # a run without a model never loads numba
    from stream.online.engine import Engine

_UNREAD_EVENTS = 10_000  # past this, the recognisers wait for the caller


def run(source: str | Path | Source, engine: "Engine", *observers: Observer) -> Iterator[Event]:
    """The events of one source. If it fails or is interrupted, open actions still end.

    Each model's events are in order, but one model may run ahead of another.
    """
    with Runner(*observers) as runner:
        opened = source if isinstance(source, Source) else open_source(source, engine.needs)
        yield from runner.run([(opened, engine)])


class Runner:
    """Runs sources before an audience of observers, whom it closes on leaving its `with`."""

    def __init__(self, *observers: Observer) -> None:
        self._pipelines: list[Pipeline] = []
        self._seats: list[Seat] = []
        for observer in observers:
            self.attach(observer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(complete=error is None)

    def close(self, *, complete: bool) -> None:
        """Let the observers catch up, and close them."""
        seats, self._seats = self._seats, []
        for seat in seats:
            seat.leave(complete)
        join_all([seat.worker for seat in seats])

    def attach(self, observer: Observer) -> None:
        """Add an observer, between calls of `run`."""
        self._seats.append(Seat(observer, self.health))

    def health(self) -> tuple[Health, ...]:
        return tuple(pipeline.health() for pipeline in self._pipelines)

    def run(
        self,
        streams: Sequence[tuple[Source, "Engine | None"]],
        until: Callable[[], bool] = lambda: False,
    ) -> Generator[Event, None, None]:
        """The events of `streams`, side by side, each with an engine of its own, or none.

        When `until()` turns true or one stream fails, all of them end as if their sources had.
        """
        stop = threading.Event()
        self._pipelines = pipelines = [
            Pipeline(source, engine, self._seats, lambda: stop.is_set() or until())
            for source, engine in streams
        ]
        if len(pipelines) == 1:
            with ExitStack() as stack:
                only = stack.enter_context(closing(pipelines[0]))
                if not only.needs_threads():
                    yield from only.run_here()
                    return
                stack.pop_all()
        yield from _side_by_side(pipelines, stop)


def _side_by_side(pipelines: list[Pipeline], stop: threading.Event) -> Iterator[Event]:
    unread: Backlog[Event] = Backlog()

    def emit(events: list[Event]) -> None:
        for event in events:
            unread.put(event, SMALL, _UNREAD_EVENTS * SMALL)

    def read(pipeline: Pipeline) -> None:
        try:
            pipeline.run_threads(emit)
        except Exception:
            stop.set()
            raise

    readers = [Worker(partial(read, each), then=each.close) for each in pipelines]
    foreman = Worker(partial(join_all, readers), then=unread.close)
    try:
        yield from filter(None, unread)
    except KeyboardInterrupt:
        stop.set()
        yield from filter(None, unread)
        raise
    finally:
        stop.set()
        unread.close()
        join_all([foreman])
