"""The observer behind the page.

Browsers pull: each asks for the present state when it has drawn the last. So nothing is queued for
a slow one, and nothing is encoded when there is none.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Protocol

from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame, Needs
from stream.core.health import Health
from stream.live import Observer
from stream.viewer.panel import HISTORY, Panel, preview
from stream.viewer.server import Server

_LONGEST_WAIT = 1.0  # seconds: a browser then gets an answer, changed or not
_WATCHED_FOR = 3.0  # seconds after a request
_FAREWELL = 0.3  # seconds for browsers to learn that the run is over


class Desk(Protocol):
    """What `record` adds to the page. It is called from the server's threads."""

    def state(self) -> dict[str, Any]: ...

    def relabel(self, number: int, label: str | None) -> None:
        """An empty label is idle, and None leaves the example out. May raise InputError."""


class Viewer(Observer):
    """Serves the page at `url` until it is closed. Port 0 is any free one.

    Whoever knows `url` can see the pictures. Its `token` is random, unless one is given.
    """

    needs = Needs(poses=False, pictures=True)  # poses are shown if something else wants them

    def __init__(self, port: int = 0, token: str | None = None) -> None:
        self.desk: Desk | None = None
        self._change = threading.Condition()
        self._version = 1
        self._panels: dict[str, Panel] = {}
        self._pictured: dict[str, int] = {}  # the version that brought each source's newest frame
        self._health: dict[str, Health] = {}
        self._labels: list[str] = []  # in order of first appearance, which gives their colours
        self._asked, self._over = -math.inf, False
        self._server = Server(self, port, token)
        self.url = self._server.url

    def is_watched(self) -> bool:
        return time.monotonic() - self._asked < _WATCHED_FOR

    def on_frame(self, source: str, frame: Frame) -> None:
        with self._changing():
            self._panel(source).add_frame(frame)
            self._pictured[source] = self._version

    def on_event(self, event: Event) -> None:
        with self._changing():
            self._panel(event.source).add_event(event)
            if event.label and event.type != "activity" and event.label not in self._labels:
                self._labels.append(event.label)

    def on_gap(self, source: str) -> None:
        with self._changing():
            self._panel(source).break_off()

    def on_health(self, sources: tuple[Health, ...]) -> None:
        with self._changing():
            self._health = {each.source: each for each in sources}
            # Files take turns, and only the one that is playing is kept.
            self._panels = {source: self._panel(source) for source in self._health}
            self._pictured = {source: self._pictured.get(source, 0) for source in self._health}

    def close(self, complete: bool) -> None:
        with self._changing():
            self._over = True
        if self.is_watched():
            time.sleep(_FAREWELL)
        self._server.stop()

    def state(self, after: int) -> dict[str, Any]:
        """The state once it differs from version `after`, less the pictures that that one had."""
        with self._change:
            self._asked = time.monotonic()
            self._change.wait_for(lambda: self._version != after, _LONGEST_WAIT)
            after = after if after <= self._version else 0  # it counts an earlier run's versions
            panels = {source: self._panel(source).state() for source in self._health}
            images = {s: self._panel(s).image for s in panels if self._pictured[s] > after}
            health, labels = self._health, list(self._labels)
            state = {"version": self._version, "over": self._over, "history": HISTORY}
        for source, panel in panels.items():
            panel["health"] = asdict(health[source])
            if (image := images.get(source)) is not None:
                panel["picture"] = preview(image)
        desk = self.desk.state() if self.desk else None
        return state | {"panels": list(panels.values()), "labels": labels, "desk": desk}

    def relabel(self, number: int, label: str | None) -> None:
        if not self.desk:
            raise InputError("this run has no dataset; relabel in `actionstream record`")
        self.desk.relabel(number, label)

    def _panel(self, source: str) -> Panel:
        if source not in self._panels:
            self._panels[source] = Panel(source)
        return self._panels[source]

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._change:
            self._version += 1
            yield
            self._change.notify_all()
