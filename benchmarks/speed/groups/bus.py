"""The bus by itself: frames from a publisher, and events to a subscriber."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import stream
from benchmarks.speed.baselines import bare_socket
from benchmarks.speed.bench import LONG, Bench
from benchmarks.speed.commands import command, publish_from_a_thread, started
from benchmarks.speed.groups.reading import PICTURES, read
from benchmarks.speed.inputs import frames_of, performance
from benchmarks.speed.table import BUS, Comparison, Row, duration, speed
from benchmarks.speed.timing import best
from stream.core.frame import Needs
from tests.ports import free_address


def frames(bench: Bench) -> Iterator[Row]:
    poses = frames_of(performance(bench.scaled(LONG)))
    pictures = list(read(bench.mannequins(1).path))
    cases = (
        ("one skeleton a frame", poses, Needs(pictures=False), poses[0].skeletons[0].joints),
        ("640x480 pictures", pictures, PICTURES, pictures[0].image),
    )
    for name, sent, needs, payload in cases:
        bare = speed(len(sent) / bare_socket(payload.tobytes(), len(sent)))
        against = Comparison("`publish` to `open_source`", name, "a bare ZeroMQ socket", bare)
        yield against.row(BUS, speed(len(sent) / best(_exchange, sent, needs)))


def feed(bench: Bench) -> Iterator[Row]:
    for name, path, _ in bench.pose_files():
        plain = duration(best(command, "run", path))
        against = Comparison("`run --publish` to `subscribe`", name, "`run`", plain)
        yield against.row(BUS, duration(best(_follow, path)))


def _exchange(sent: list[stream.Frame], needs: Needs) -> Iterator[stream.Frame]:
    address = free_address()
    publish_from_a_thread(sent, address)
    yield from stream.open_source(address, needs)


def _follow(file: Path) -> None:
    address = free_address()
    with (
        started("run", file, "--publish", address, stderr=subprocess.DEVNULL) as run,
        stream.subscribe(address) as subscription,
    ):
        for message in subscription:
            if isinstance(message, stream.Stale) and run.poll():
                raise RuntimeError(f"`run --publish` ended with status {run.returncode}")
