"""Bad messages to an engine and to a subscriber, each under a cap on its memory."""

import random
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from signal import SIGTERM

import msgpack
import zmq

import stream
from benchmarks.processes import mebibytes
from benchmarks.reliability import rig
from benchmarks.reliability.faults.stage import Stage, Trials
from benchmarks.reliability.fuzz.messages import FEED, damaged_event, damaged_frame
from stream.bus import wire
from stream.bus.frames import encode_frame
from stream.core.source import EVERYTHING

DAMAGED = 50_000  # messages to each
HEADROOM = 400  # MiB that a process may take on top of what it has

_MIB = 1 << 20
Messages = Iterator[list[bytes]]


def trials(stage: Stage) -> Trials:
    for topic, who in (("poses", "engine"), ("frame", "engine --view"), ("event.", "subscriber")):
        damage = damaged_event if who == "subscriber" else partial(damaged_frame, topic)
        head = f"{topic} ".encode()
        cases: dict[str, Callable[[], Messages]] = {
            f"{DAMAGED:,} damaged messages": partial(_damaged, damage),
            "wire version 2": partial(_once, head, msgpack.packb({"version": 2})),
            "3 MiB of empty maps": partial(_empty_maps, head, 300),
            "45 MiB of empty maps": partial(_empty_maps, head, 4700),
            "arrays nested 100,000 deep": partial(_once, head, b"\x91", 100_000),
            "arrays that promise 2**32 items": partial(_once, head, b"\xdd\xff\xff\xff\xff", 999),
            "a message of 50 MiB": partial(_once, head, bytes(_MIB), 50),
            "a message of 1 GiB": partial(_once, head, bytes(_MIB), 1024),
            "a message of 100,000 parts": partial(_parts, head, 10, 100_000),
            "a message of 1,024 parts of 1 MiB": partial(_parts, head, _MIB, 1024),
        }
        for name, messages in cases.items():
            yield f"{who}: {name}", partial(_survive, stage, topic, messages)


def _damaged(damage: Callable[[random.Random], bytes]) -> Messages:
    rng = random.Random(1)
    return ([damage(rng)] for _ in range(DAMAGED))


def _once(head: bytes, piece: bytes, times: int = 1) -> Messages:
    yield [b"".join([head, *times * [piece]])]


def _empty_maps(head: bytes, rows: int) -> Messages:
    yield [head + msgpack.packb(rows * [10_000 * [{}]])]


def _parts(head: bytes, size: int, count: int) -> Messages:
    yield [head, *count * [bytes(size)]]


def _survive(stage: Stage, topic: str, messages: Callable[[], Messages]) -> str:
    if topic == "event.":
        address, process = stage.feed, stage.subscriber()
        good = [("event.end", FEED[2].to_dict())]
    else:
        address, process = stage.frames, stage.engine(*["--view"] * (topic == "frame"))
        good = [(topic, encode_frame(f, EVERYTHING)) for f in stream.open_source(stage.poses)]

    with zmq.Context() as context, context.socket(zmq.XPUB) as sender:
        sender.linger, sender.sndtimeo = 0, round(1000 * rig.PATIENCE)
        sender.set(zmq.XPUB_NODROP, True)
        sender.bind(address)

        def is_heard(mark: float) -> bool:
            """Sends the good messages, whose capture time comes back in the events."""
            rig.expect(process.popen.poll() is None, f"ended early: {process.errors[-3:]}")
            for seq, (subject, body) in enumerate(good):
                sender.send(
                    wire.pack(wire.Message(subject, "good", seq, body | {"captured": mark}))
                )
            time.sleep(0.2)
            return any(each.get("captured") == mark for each in process.records)

        rig.wait_until(partial(is_heard, 111.0), "good messages to come through")
        before = mebibytes(process.pid, "VmHWM")
        cap = round(_MIB * (mebibytes(process.pid, "VmData") + HEADROOM))
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))
        for parts in messages():
            sender.send_multipart(parts, copy=False)
        rig.wait_until(partial(is_heard, 222.0), "the stream to go on")
        growth = mebibytes(process.pid, "VmHWM") - before
    rig.expect("skipped a" in "".join(process.errors), "nothing was said")
    process.end(SIGTERM)
    rig.balance(process, finished=topic != "event.")
    stage.clear()
    return f"(peak memory +{growth:.0f} MiB)"
