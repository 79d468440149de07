"""The demo. It needs no camera, download or dataset."""

import sys
from threading import Thread

import stream
from stream.cli.display import show_event
from stream.cli.options import Json


def demo(as_json: Json = False) -> None:
    """Watch the bundled model recognise a synthetic stick figure, over the bus."""
    print("Loading the bundled model. The first run also compiles.", file=sys.stderr)
    engine = stream.Engine(stream.load_model("pose"))
    print("A synthetic performer begins. The model was not trained on it.", file=sys.stderr)
    for event in stream.run(perform_on_bus(speed=None if as_json else 1.0), engine):
        show_event(event, as_json=as_json)


def perform_on_bus(speed: float | None) -> str:
    """Start publishing the performer's show, and return the address."""
    from stream.bus.address import free_address
    from stream.sources.performer import SHOW, perform
    from stream.sources.pose_file import PoseFile

    track = perform(SHOW, seed=0, turn=0.5)  # at an angle, so that a viewer sees the blows
    frames, address = PoseFile(track.times, (track,)).frames(), free_address()
    Thread(target=lambda: stream.publish(frames, address, speed=speed), daemon=True).start()
    return address
