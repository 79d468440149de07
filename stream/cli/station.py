"""A set-up brought to life: its sources opened, its models loaded and its outputs attached."""

import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Self

import stream
from stream.bus import FeedPublisher
from stream.cli.page import announce, new_viewer
from stream.cli.setup import Setup, SourceSetup
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Needs
from stream.core.names import public_name
from stream.core.source import Source
from stream.live import Runner
from stream.live.feed import Feed
from stream.live.recorder import Recorder
from stream.sources.opening import is_file, open_source
from stream.sources.video_file import is_video


class Station:
    """Files take turns, but if any source never ends, all run side by side."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        names = [public_name(each.source) for each in setup.sources]
        together = setup.loop or not all(is_file(each.source) for each in setup.sources)
        _check(setup, names, together=together)

        with ExitStack() as stack:
            self._runner = stack.enter_context(Runner())
            if viewer := new_viewer(setup.port) if setup.view else None:
                self._runner.attach(viewer)
            # Before the models, which are slow to load, so that a missing camera is named at once.
            now = setup.sources if together else setup.sources[:1]
            sources = [stack.enter_context(self._open(each)) for each in now]
            self._later = setup.sources[len(now) :]
            self._models = [stream.load_model(model) for model in setup.models]
            self._streams = [(source, self._new_engine()) for source in sources]
            if setup.record:
                self._runner.attach(self._recorder(setup.record, names))
            feed = FeedPublisher(setup.publish, key=setup.publish_key) if setup.publish else None
            try:
                if viewer:
                    announce(viewer)
                if feed and not together:  # a file would be over before anyone could join
                    print(f"Waiting for a subscriber on {setup.publish}.", file=sys.stderr)
                    feed.wait_for_subscriber()
            finally:
                if feed:  # only now, since the observer's thread takes the socket over
                    self._runner.attach(Feed(feed))
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, trace)

    def events(self, until: Callable[[], bool]) -> Generator[Event, None, None]:
        """To the very end: the outputs are closed too, while the caller still holds signals."""
        yield from self._runner.run(self._streams, until)
        engine = self._streams[0][1]
        for each in self._later:
            if until():
                break
            if self._setup.record:  # so that its ids are those of a replay of this file alone
                engine = self._new_engine()
            yield from self._runner.run([(self._open(each), engine)], until)
        self._runner.close(complete=not until())

    def _open(self, each: SourceSetup) -> Source:
        setup, speed = self._setup, self._setup.speed
        if speed is None and setup.view and is_file(each.source):
            speed = 1.0  # flat out, it would be over before anyone saw it
        return open_source(
            each.source,
            mirrored=each.mirrored,
            key=each.key,
            speed=None if speed == "max" else speed,
            start=setup.start,
            loop=setup.loop,
        )

    def _new_engine(self) -> "stream.Engine":
        lag, window, min_score = self._setup.lag, self._setup.window, self._setup.min_score
        return stream.Engine(*self._models, lag=lag, window=window, min_score=min_score)

    def _recorder(self, path: Path, names: list[str]) -> Recorder:
        """Several sources get a file each, numbered from 1."""
        setup, (poses, pictures) = self._setup, self._streams[0][1].needs
        path = Path(str(path).replace("{time}", time.strftime("%Y%m%d-%H%M%S")))
        paths = {
            name: path.parent / f"{path.stem}.{number}{path.suffix}" if len(names) > 1 else path
            for number, name in enumerate(names, 1)
        }
        notes = {name: str(getattr(setup, name)) for name in ("lag", "window", "min_score")}
        notes["models"] = ", ".join(model.name for model in self._models)
        return Recorder(paths, Needs(poses, pictures or setup.pictures), notes)


def _check(setup: Setup, names: list[str], *, together: bool) -> None:
    if not names:
        raise InputError("give a SOURCE, such as webcam:0 or a file")
    if (together or setup.record) and len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)}: is given twice; give it once")
    if setup.pictures and not setup.record:
        raise InputError("--pictures says what to record; give --record FILE too")
    if setup.record and (is_video(setup.record) or setup.record.suffix.lower() == ".csv"):
        raise InputError(
            f"{setup.record}: --record writes MCAP; end the name in .mcap, and then make a "
            "video or a table of it with `annotate -o`"
        )
    if setup.port and not setup.view:
        raise InputError("--port says where the page is served; give --view too")
