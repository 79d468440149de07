"""One source on its way through the recognisers of one engine."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from stream.bus import FrameSubscriber
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.health import Health, State
from stream.core.source import NOTHING, Mark, Replayed, Source, union
from stream.live.lane import Lane
from stream.live.meter import Meter
from stream.live.observers import Seat
from stream.live.worker import Worker, join_all

if TYPE_CHECKING:
    from stream.online.engine import Engine

log = logging.getLogger(__name__)

SILENT_AFTER = 0.5  # seconds without a frame
STUCK_AFTER = 2.0  # seconds of one recogniser on one frame
MOST_REFUSED = 30  # frames in a row from the bus: more are no slip, but the wrong kind of stream


class Pipeline:
    """Reads `source` until it ends or `until()` holds, by `run_here` or by `run_threads`."""

    def __init__(
        self,
        source: Source,
        engine: "Engine | None",
        seats: Sequence[Seat],
        until: Callable[[], bool],
    ) -> None:
        self._source, self._engine, self._until = source, engine, until
        self._seats = seats
        self._watchers = [seat for seat in seats if seat.observer.needs != NOTHING]
        source.needs = union(seat.observer.needs for seat in seats)
        self._lanes: list[Lane] = []
        if engine:  # without one, the frames only pass before the observers
            engine.source, source.needs = source.name, union([engine.needs, source.needs])
            self._lanes += _lanes(engine)
        self._workers: list[Worker] = []
        self._meter, self._ended = Meter(), False
        self._refused = 0
        self._refusals_left = 0  # none before a frame has been taken
        self._flow = source.flow()
        self._items = self._read()

    def needs_threads(self) -> bool:
        """Waits for the first frame, since only that tells whether a publisher is live."""
        if len(self._lanes) != 1:
            return True
        self._items = chain(list(islice(self._items, 1)), self._items)
        return self._source.live

    def run_here(self) -> Iterator[Event]:
        """Run the only recogniser in the caller's thread, which spares each frame a hand-over."""
        [lane] = self._lanes
        try:
            for item in self._items:
                if isinstance(item, Mark):
                    yield from self._finish_here(lane)
                elif self._accepts(item):
                    born = self._show(item)
                    if _takes(lane, item) and (events := lane.push(item, born)):
                        yield from self._announce(events)
        except (InputError, KeyboardInterrupt):
            yield from self._finish_here(lane)
            raise
        except BaseException:  # the caller may have left, but the observers are still there
            self._finish_here(lane)
            raise
        yield from self._finish_here(lane)

    def run_threads(self, emit: Callable[[list[Event]], None]) -> None:
        """Give each recogniser a worker. They call `emit` with their events."""
        gap = True
        while gap:
            self._workers = [lane.start(lambda e: emit(self._announce(e))) for lane in self._lanes]
            try:
                gap = self._deal()
            finally:
                for lane in self._lanes:
                    lane.stop()
                for worker in self._workers:
                    worker.join()
                self._begin_afresh()
            join_all(self._workers)

    def close(self) -> None:
        self._ended, source = True, self._source
        with source:
            self._flow.close()
        losses = [
            (source.dropped, "frames were dropped"),
            (source.skipped + self._refused, "messages were bad"),
            *((e.dropped, f"frames came too fast for the {e.name} model") for e in self._lanes),
        ]
        if text := ", ".join(f"{count} {what}" for count, what in losses if count):
            log.warning("%s: %s", source.name, text)

    def health(self) -> Health:
        source = self._source
        return Health(
            source=source.name,
            state=self._state(),
            rate=self._meter.rate(),
            dropped=source.dropped,
            skipped=source.skipped + self._refused,
            recognisers=tuple(lane.health() for lane in self._lanes),
        )

    def _state(self) -> State:
        if self._ended:
            return "ended"
        if (silence := self._meter.silence()) is None:
            return "starting"
        if any(lane.busy_for() > STUCK_AFTER for lane in self._lanes):
            return "stuck"
        return "silent" if silence > SILENT_AFTER else "running"

    def _read(self) -> Iterator[Frame | Mark]:
        """Frames and gaps, until the source ends or there is cause to stop."""
        for item in self._flow:
            if item is not Mark.IDLE:
                yield item
            if self._until() or (self._workers and any(w.error for w in self._workers)):
                return

    def _deal(self) -> bool:
        """Hand out frames up to the next gap (True) or the end (False)."""
        for item in self._items:
            if isinstance(item, Mark):
                return True
            if not self._accepts(item):
                continue
            if self._source.live:
                self._drop_waiting_frames()
            born = self._show(item)
            for lane in self._lanes:
                if _takes(lane, item):
                    lane.queue(item, born)
        return False

    def _drop_waiting_frames(self) -> None:
        for lane in self._lanes:
            if lane.skip():
                for seat in self._watchers:
                    if seat.observer.every_frame:
                        seat.tell(seat.observer.on_skip, self._source.name, lane.name)

    def _accepts(self, frame: Frame) -> bool:
        """A frame that the engine refuses ends the run, unless it is a stray one on the bus."""
        if self._engine:
            try:
                self._engine.admit(frame)
            except InputError as error:
                if not (self._refusals_left and isinstance(self._source, FrameSubscriber)):
                    raise
                if not self._refused:
                    log.warning("skipped a frame: %s", error)
                self._refused, self._refusals_left = self._refused + 1, self._refusals_left - 1
                return False
        self._refusals_left = MOST_REFUSED
        return True

    def _show(self, frame: Frame) -> float:
        """Pass `frame` to the observers, and give the monotonic time from which its lag counts."""
        live = self._source.live
        self._meter.tick(now := time.monotonic())
        for seat in self._watchers:
            seat.show(self._source.name, frame, live=live)
        return now - max(time.time() - frame.captured, 0) if live and frame.captured else now

    def _announce(self, events: list[Event]) -> list[Event]:
        for event in events:
            for seat in self._seats:
                seat.tell(seat.observer.on_event, event)
        return events

    def _finish_here(self, lane: Lane) -> list[Event]:
        events = self._announce(lane.finish())
        self._begin_afresh()
        return events

    def _begin_afresh(self) -> None:
        if self._engine:
            self._engine.finish()  # its recognisers have finished, so this only resets its clock
        for seat in self._seats:
            seat.tell(seat.observer.on_gap, self._source.name)


def _lanes(engine: "Engine") -> Iterator[Lane]:
    """Lanes are named by kind, so that a recording still replays once a model is renamed."""
    seen: Counter[str] = Counter()
    for recogniser in engine.recognisers:
        kind = "pose" if recogniser.needs.poses else "video"
        seen[kind] += 1
        yield Lane(kind if seen[kind] == 1 else f"{kind}{seen[kind]}", recogniser, engine.source)


def _takes(lane: Lane, frame: Frame) -> bool:
    return not (isinstance(frame, Replayed) and lane.name in frame.missed_by)
