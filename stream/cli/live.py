"""The commands that work on streams."""

import sys
from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

import stream
from stream.cli.display import plain, show_event
from stream.cli.options import Json, Lag, MinScore, Models
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError


def run(
    sources: Annotated[list[str], Argument(help="Pose files, or a publisher's tcp:// address.")],
    models: Models,
    lag: Lag = LAG,
    window: Annotated[
        float | None,
        Option(help="Seconds over which an activity is judged.  [default: its length]"),
    ] = None,
    min_score: MinScore = MIN_SCORE,
    as_json: Json = False,
    address: Annotated[
        str | None, Option("--publish", help="Also send the events to subscribers of this address.")
    ] = None,
) -> None:
    """Recognise actions as they happen. Each file is a stream of its own."""
    from stream.bus import EventPublisher
    from stream.cli.interrupts import held_interrupts
    from stream.live import Runner
    from stream.sources.opening import is_address

    if len(sources) > 1 and any(map(is_address, sources)):
        raise InputError("an address must be the only source; start one `run` for each publisher")
    with EventPublisher(address) if address else nullcontext() as publisher:
        loaded = map(stream.load_model, models)
        engine = stream.Engine(*loaded, lag=lag, window=window, min_score=min_score)
        if publisher and not is_address(sources[0]):
            print(f"Waiting for a subscriber on {address}.", file=sys.stderr)
            publisher.wait_for_subscriber()  # a file would be over before anyone could join
        with held_interrupts() as interrupted, Runner() as runner:
            for source in sources:
                if len(sources) > 1 and not as_json:
                    print(plain(source))
                if interrupted():
                    break
                opened = stream.open_source(source, engine.needs)
                for event in runner.run([(opened, engine)], until=interrupted):
                    if publisher:
                        publisher.send(event)
                    show_event(event, as_json=as_json)


def publish(
    source: Annotated[str, Argument(help="A pose file.")],
    to: Annotated[str, Option(help="The address to serve, such as tcp://127.0.0.1:5601.")],
    speed: Annotated[str, Option(help="Times real time, or max.")] = "1",
) -> None:
    """Replay a pose file on the bus, once an engine has subscribed."""
    try:
        pace = None if speed.lower() == "max" else float(speed)
    except ValueError:
        raise InputError(f"--speed {speed}: give a number, such as 2, or max") from None
    stream.publish(stream.open_source(source), to, speed=pace)
