"""The demo. It needs no camera, download or dataset."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from threading import Thread

import stream
from stream.cli.display import show_event
from stream.cli.interrupts import held_interrupts
from stream.cli.options import Json
from stream.cli.page import Port, announce, new_viewer


def demo(as_json: Json = False, port: Port = 0) -> None:
    """Watch a synthetic performer in a browser. The bundled model names its actions."""
    from stream.live import Runner

    viewer = None if as_json else new_viewer(port)
    with Runner(*filter(None, [viewer])) as runner:
        print("Loading the bundled model. The first run also compiles.", file=sys.stderr)
        engine = stream.Engine(stream.load_model("pose"))
        print("A synthetic performer begins. The model was not trained on it.", file=sys.stderr)
        if viewer:
            announce(viewer)
            print("The show repeats for as long as the page is open.", file=sys.stderr)
        address = perform_on_bus(1.0, viewer.is_watched) if viewer else perform_on_bus(None)
        source = stream.open_source(address)
        source.name = "synthetic performer"
        streams = [(source, engine)]
        with held_interrupts() as interrupted, closing(runner.run(streams, interrupted)) as events:
            for event in events:
                show_event(event, as_json=as_json)


def perform_on_bus(speed: float | None, encore: Callable[[], bool] = lambda: False) -> str:
    """Start publishing the performer's show, and return the address."""
    from stream.bus.address import ANY_PORT, Address
    from stream.bus.publisher import FramePublisher
    from stream.core.pace import Pace
    from stream.core.source import Given, Mark
    from stream.sources.performer import SHOW, perform
    from stream.sources.pose_file import PoseFile

    track = perform(SHOW, seed=0, turn=0.5)  # at an angle, so that a viewer sees the blows
    show = PoseFile(track.times, (track,))

    def shows() -> Iterator["stream.Frame | Mark"]:
        yield from show.frames()
        while encore():
            yield Mark.GAP
            yield from show.frames()

    publisher = FramePublisher(Address(ANY_PORT), live=False)
    Thread(target=publisher.serve, args=(Given(shows()), Pace(speed)), daemon=True).start()
    return publisher.endpoint
