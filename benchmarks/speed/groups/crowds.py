"""How many people the bundled model keeps up with, from skeleton sources at 30 frames/s.

The sources play flat out, and the figure is the people's seconds that are done in one second.
"""

import time
from collections.abc import Iterator

import stream
from benchmarks.speed.bench import Bench
from benchmarks.speed.commands import command, publish_from_a_thread
from benchmarks.speed.groups.pose import pushing
from benchmarks.speed.inputs import RATE, crowd, frames_of, performance
from benchmarks.speed.table import BUS, PYTHON, Comparison, Figure, Row, speed
from benchmarks.speed.timing import best
from stream.core.source import Given
from stream.live import Runner
from tests.ports import free_address

_PEOPLE_SECONDS = 1000


def one_source(bench: Bench) -> Iterator[Row]:
    yield from _compare(bench, sources=1, people=10)
    yield from _compare(bench, sources=1, people=200)


def several_sources(bench: Bench) -> Iterator[Row]:
    yield from _compare(bench, sources=4, people=50)
    yield from _compare(bench, sources=20, people=2)


def _compare(bench: Bench, *, sources: int, people: int) -> Iterator[Row]:
    model, work = stream.load_model("pose"), bench.scaled(_PEOPLE_SECONDS)
    frames = frames_of(*crowd(people, work / (sources * people)))

    def kept_up(seconds: float) -> Figure:
        return speed(sources * people * len(frames) / RATE / seconds, "people")

    def side_by_side() -> Iterator[object]:
        with Runner() as runner:
            yield from runner.run(
                [(Given(frames, str(n)), stream.Engine(model)) for n in range(sources)]
            )

    alone = speed(work / 10 / pushing(model, frames_of(performance(work / 10))), "people")
    name = f"{people} people in " + ("one source" if sources == 1 else f"each of {sources} sources")
    against = Comparison("people at 30 frames/s", name, "`Engine.push` on one person", alone)
    yield against.row(PYTHON, kept_up(best(side_by_side)))
    yield against.row(BUS, kept_up(_over_the_bus(frames, sources)))


def _over_the_bus(frames: list[stream.Frame], sources: int) -> float:
    """The seconds from when `run` first asks for a frame until it has ended."""
    asked: list[float] = []

    def replay() -> Iterator[stream.Frame]:
        asked.append(time.perf_counter())
        yield from frames

    addresses = [free_address() for _ in range(sources)]
    for address in addresses:
        publish_from_a_thread(replay(), address)
    command("run", *addresses, "--json")
    return time.perf_counter() - min(asked)
