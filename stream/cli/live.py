"""The commands that work on streams."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import stream
from stream.cli.display import news, show_event
from stream.cli.interrupts import held_interrupts
from stream.cli.options import Json, Lag, MinScore, Mirrored, Models, parse_speed
from stream.cli.page import Port
from stream.cli.setup import Setup, SourceSetup, read_setup
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.core.names import public_name
from stream.core.printable import plain

_KINDS = "A pose file, video, recording, webcam:0, rtsp://... or realsense:"

Speed = Annotated[str, Option(help="Play a file at so many times real time, or max.")]
Start = Annotated[float, Option(help="Begin so many seconds into a file.")]
Loop = Annotated[bool, Option("--loop", help="Play a file again and again.")]


def run(
    context: Context,
    sources: Annotated[
        list[str],
        Argument(default_factory=list, help=f"{_KINDS}, or a publisher's tcp:// address."),
    ],
    models: Models,
    lag: Lag = LAG,
    window: Annotated[
        float | None,
        Option(help="Seconds over which an activity is judged.  [default: its length]"),
    ] = None,
    min_score: MinScore = MIN_SCORE,
    as_json: Json = False,
    mirrored: Mirrored = False,
    speed: Speed = "max",
    start: Start = 0.0,
    loop: Loop = False,
    view: Annotated[
        bool, Option("--view", help="Show the run in a browser. Files then play in real time.")
    ] = False,
    port: Port = 0,
    record: Annotated[
        Path | None, Option(help="Record the frames and events in this new MCAP file.")
    ] = None,
    pictures: Annotated[
        bool, Option("--pictures", help="Record the pictures too, even if no model needs them.")
    ] = False,
    publish: Annotated[
        str | None, Option(help="Also send the events to subscribers of this address.")
    ] = None,
    publish_key: Annotated[
        Path | None, Option(help="The publisher.key for --publish, needed off loopback.")
    ] = None,
    key: Annotated[
        Path | None, Option(help="The subscriber's key for tcp:// sources, needed off loopback.")
    ] = None,
    config: Annotated[
        Path | None, Option(help="A TOML file of sources and options. Those typed here win.")
    ] = None,
) -> None:
    """Recognise actions as they happen. Each source is a stream of its own."""
    from stream.cli.station import Station

    setup = read_setup(config) if config else Setup()
    given = tuple(SourceSetup(source=each) for each in sources) or setup.sources
    pace = parse_speed(speed)
    options = {
        "models": tuple(models), "lag": lag, "window": window, "min_score": min_score,
        "speed": "max" if pace is None else pace, "start": start, "loop": loop, "view": view,
        "port": port, "record": record, "pictures": pictures, "publish": publish,
        "publish_key": publish_key,
    }  # fmt: skip
    setup = replace(
        setup,
        sources=tuple(replace(s, mirrored=s.mirrored or mirrored, key=key or s.key) for s in given),
        **_typed(context, options),
    )
    heading = None
    with (
        Station(setup) as station,
        held_interrupts() as interrupted,
        closing(station.events(interrupted)) as events,
    ):
        for event in events if as_json else news(events):
            if len(setup.sources) > 1 and not as_json and event.source != heading:
                print(plain(heading := event.source))
            show_event(event, as_json=as_json)


def publish(
    context: Context,
    source: Annotated[str, Argument(help=f"{_KINDS}.")],
    to: Annotated[str, Option(help="The address to serve, such as tcp://127.0.0.1:5601.")],
    speed: Speed = "1",
    start: Start = 0.0,
    loop: Loop = False,
    mirrored: Mirrored = False,
    key: Annotated[Path | None, Option(help="The publisher.key, needed off loopback.")] = None,
) -> None:
    """Put a camera or a file on the bus. A file waits until an engine has subscribed."""
    from stream.bus import FrameSubscriber
    from stream.sources.vision import is_camera

    if _typed(context, {"speed": speed}) and is_camera(source):
        raise InputError(f"{public_name(source)}: keeps its own time; --speed is for files")
    opened = stream.open_source(source, mirrored=mirrored, start=start, loop=loop, isolate=False)
    if isinstance(opened, FrameSubscriber):
        raise InputError(f"{opened.name}: is on the bus already; give it to `run` as it is")
    stream.publish(opened, to, speed=parse_speed(speed), key=key)


def _typed(context: Context, options: dict[str, Any]) -> dict[str, Any]:
    """Those of `options` that were on the command line."""
    origins = {name: context.get_parameter_source(name) for name in options}
    return {name: options[name] for name, how in origins.items() if how and how.name != "DEFAULT"}
