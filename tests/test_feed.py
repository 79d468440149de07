"""The feed of events, as a robot gets it."""

import asyncio
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import msgpack
import numpy as np
import pytest
import zmq
from live_tools import TIMEOUT, background, half_a_wave, in_step, output, require, wait_until

import stream
from stream import Activity, Detection, End, Stale, Start, Tube
from stream.bus import FeedPublisher, outlet, subscription
from stream.core.health import Health, RecogniserHealth
from stream.core.source import Given
from stream.live.feed import Feed
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import write_pose_file

ROOT = Path(__file__).parents[1]

COMMON = {"source": "a.csv", "model": "pose", "time": 2.0, "score": np.float32(0.5)}
ACTION = COMMON | {"id": 7, "person": 1, "label": "clap", "parts": ("left_arm", "right_arm")}
TUBE = COMMON | {"id": 8, "label": "dive", "start": 1.0, "end": 2.0, "boxes": ((3, 1, 2, 9, 9),)}
START = Start(**ACTION, start=1.1, captured=1.7e9, positions=(None, (0.1, 0.2, 2.0)))
END = End(**ACTION, start=1.1, end=1.9, reason="finished")
EVENTS = [
    START,
    Tube(**TUBE, part_boxes=((1, 2, 3, 3),)),
    END,
    Detection(**TUBE),
    Activity(**COMMON, person=1, label="greeting"),
    Activity(**COMMON, person=1, label=None),
]
POSE = RecogniserHealth(name="pose", rate=30.0, lag=0.01, dropped=0)
RUNNING = Health(
    source="a.csv", state="running", rate=30, dropped=0, skipped=0, recognisers=(POSE,)
)


@pytest.fixture
def publisher(address, monkeypatch):
    monkeypatch.setattr(outlet, "_GRACE", 0)
    publisher = FeedPublisher(address)
    yield publisher
    with suppress(zmq.ZMQError):
        publisher.close()


@pytest.fixture
def patient(monkeypatch):
    """Subscriptions never find the feed silent, however busy the machine is."""
    monkeypatch.setattr(subscription, "STALE_AFTER", TIMEOUT)


@pytest.fixture
def feed(address, publisher, patient):
    with stream.subscribe(address) as feed:
        publisher.wait_for_subscriber()
        yield feed


def gather(feed, enough):
    """Messages until `enough(messages)`."""
    messages = []
    wait_until(lambda: messages.extend(feed.poll()) or enough(messages))
    return messages


def take(feed, count):
    return gather(feed, lambda messages: len(messages) >= count)


async def listed(feed):
    return [message async for message in feed]


@pytest.mark.parametrize("read", [list, lambda feed: asyncio.run(listed(feed))])
def test_events_arrive_equal_and_in_order_until_the_end(address, read, patient):
    received = background(read, stream.subscribe(address.replace("127.0.0.1", "")))
    with closing(FeedPublisher(address)) as publisher:
        publisher.wait_for_subscriber()
        for event in EVENTS:
            publisher.send(event)
    assert received.result(TIMEOUT) == [*EVENTS, Stale("ended")]


def test_asyncio_waits_without_blocking_the_loop_and_can_be_cancelled(address, publisher):
    async def main():
        with stream.subscribe(address) as feed:
            reading = asyncio.create_task(listed(feed))
            await asyncio.sleep(0.1)
            reading.cancel()
            await asyncio.wait([reading])
            return reading.cancelled()

    assert background(asyncio.run, main()).result(TIMEOUT)


def test_topics_filter_but_the_state_stays_whole(address, publisher, patient):
    with stream.subscribe(address, ["end", "event.activity"]) as feed:
        publisher.wait_for_subscriber()
        for event in EVENTS[:3] + EVENTS[4:]:
            publisher.send(event)
        publisher.beat((RUNNING,))
        assert take(feed, 4) == [END, *EVENTS[4:], feed.heartbeat]
        assert feed.active == (EVENTS[1],)
    with pytest.raises(stream.InputError, match="no topic 'wave'"):
        stream.subscribe(address, "wave")


def test_a_latecomer_learns_from_one_heartbeat_what_is_under_way(address, publisher, patient):
    publisher.send(START)
    publisher.send(EVENTS[4])
    with stream.subscribe(address) as feed:
        assert feed.stale and feed.active is None
        publisher.wait_for_subscriber()
        publisher.beat((RUNNING,))
        start, beat = take(feed, 2)
        assert feed.active == (start,) == (START,) and not feed.stale
    assert (beat.activities, beat.sources) == ((EVENTS[4],), (RUNNING,))


def test_a_stalled_subscriber_blocks_nothing_and_still_gets_one_end_for_each_start(publisher, feed):
    label = "x" * 5000
    for number in range(2000):
        publisher.send(replace(START, id=number, label=label))
        publisher.send(replace(END, id=number, label=label))
    publisher.send(replace(START, id=5000))
    messages = gather(feed, lambda _: publisher.beat((RUNNING,)) or not feed.stale)
    publisher.send(replace(END, id=5000))
    messages += take(feed, 1)
    starts, ends = ([m.id for m in messages if m.type == kind] for kind in ("start", "end"))
    assert sorted(starts) == sorted(ends) == sorted(set(starts)) and 5000 in starts
    assert feed.lost > 0 and feed.active == ()


def test_a_start_whose_end_was_missed_is_ended_by_the_next_heartbeat(publisher, feed):
    publisher.send(START)
    with patch.object(outlet.Outlet, "_offer"):  # as when the queues are full
        publisher.send(END)
    publisher.beat((RUNNING,))
    start, end, _ = take(feed, 3)
    assert (start, end.id, end.reason, feed.active) == (START, START.id, "feed_lost", ())


def test_an_end_whose_start_was_missed_brings_its_own(publisher, feed):
    publisher.send(END)
    assert take(feed, 2) == [Start(**ACTION, start=1.1), END]


def test_silence_is_stale_and_never_stillness(publisher, feed, monkeypatch):
    publisher.beat((RUNNING,))
    take(feed, 1)
    assert feed.active == ()
    monkeypatch.setattr(subscription, "STALE_AFTER", 0.2)
    assert take(feed, 1) == [Stale("silent")] and feed.active is None
    monkeypatch.setattr(subscription, "STALE_AFTER", TIMEOUT)
    assert feed.stale
    publisher.beat((RUNNING,))
    assert take(feed, 1) == [feed.heartbeat] and feed.active == ()


@pytest.mark.parametrize("states", [(), ("running", "silent"), ("stuck",), ("ended",)])
def test_a_beating_engine_without_sound_sources_is_stale_too(publisher, feed, states):
    publisher.beat(tuple(replace(RUNNING, state=state) for state in states))
    assert take(feed, 1) == [Stale("source")] and feed.active is None


def test_a_restarted_engine_is_announced_and_its_old_actions_end(address, publisher, feed):
    publisher.send(START)
    take(feed, 1)
    publisher.close()
    with closing(FeedPublisher(address)) as successor:
        end, stale, start, *_ = gather(feed, lambda got: successor.send(START) or len(got) >= 3)
    assert (end.id, end.reason, stale, start) == (7, "feed_lost", Stale("restarted"), START)


def test_a_run_beats_with_its_actions_and_tells_of_a_silent_source(address, model):
    done, engine = threading.Event(), stream.Engine(model)

    def camera():
        frames = half_a_wave()
        yield from in_step(frames, engine)
        while not stalled.wait(0.01):
            yield frames[-1]
        done.wait(TIMEOUT)

    stalled, source = threading.Event(), Given(camera(), "door", live=True)
    events = background(list, stream.run(source, engine, Feed(FeedPublisher(address))))
    with stream.subscribe(address, "heartbeat") as feed:
        gather(feed, lambda _: feed.active and feed.heartbeat.active)
        [door] = feed.heartbeat.sources
        assert [action.label for action in feed.heartbeat.active] == ["wave"]
        assert door.source == "door" and door.rate > 0 and door.recognisers[0].rate > 0
        stalled.set()
        gather(feed, lambda _: feed.heartbeat.sources[0].state == "silent")
        assert feed.active is None
    done.set()
    events.result(TIMEOUT)


def test_any_zeromq_client_can_filter_and_count_events(address, publisher):
    with zmq.Context() as context, context.socket(zmq.SUB) as sub:
        sub.subscribe(b"event.end")
        sub.connect(address)
        publisher.wait_for_subscriber()
        for event in 2 * EVENTS:
            publisher.send(event)
        for seq in range(2):
            assert sub.poll(TIMEOUT * 1000)
            topic, _, tail = sub.recv().partition(b" ")
            message = msgpack.unpackb(tail, use_list=False)
            assert (topic, message["version"], message["seq"]) == (b"event.end", 1, seq)
            assert message["body"] == END.to_dict()


def test_heartbeats_that_waited_in_a_queue_do_not_vouch_for_the_present(
    publisher, feed, monkeypatch
):
    def beat(sent):
        clock.sent = sent
        publisher.beat((RUNNING,))
        return gather(feed, lambda _: feed.heartbeat and feed.heartbeat.sent == sent)

    clock = SimpleNamespace(now=time.monotonic(), monotonic=lambda: clock.now)
    clock.time = lambda: clock.sent
    monkeypatch.setattr(subscription, "time", clock)
    monkeypatch.setattr("stream.bus.feed.time", clock)
    monkeypatch.setattr(subscription, "STALE_AFTER", 0.4)
    assert beat(100.0) == [feed.heartbeat]
    clock.now += 10  # the reader was away
    assert beat(100.1) == [Stale("silent")] and feed.active is None
    assert beat(110.0) == [feed.heartbeat] and feed.active == ()
    for sent in (-3600.0, 1e9, 1e9 + 1e-3):  # the engine's wall clock jumps, and stands still
        clock.now += 0.3
        assert beat(sent) == [] and not feed.stale


def test_subscribing_loads_nothing_heavy():
    heavy = {"numba", "cv2", "scipy", "sklearn", "pydantic", "mcap"}
    code = f"import sys, stream; stream.subscribe; sys.exit(str({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b"set()\n"


@pytest.fixture
def waving(start, model_file, address, tmp_path):
    """An engine that watches someone wave again and again."""
    track = perform([Cue("wave", ("left_arm",), 0.5, 2.7)], seed=1)
    write_pose_file(tmp_path / "wave.csv", [track])
    options = "--model", model_file, "--loop", "--speed", 3, "--publish", address
    return start("run", tmp_path / "wave.csv", *options)


def until(process, text):
    lines = (line for line in process.stdout if text in line)
    return background(next, lines).result(TIMEOUT)


def test_the_example_greets_a_wave_and_holds_when_the_engine_pauses(start, waving, address):
    robot = start.python(ROOT / "examples/greet.py", address)
    assert "at (" in until(robot, "greet person 0")
    waving.send_signal(signal.SIGSTOP)
    until(robot, "hold (silent)")
    waving.send_signal(signal.SIGCONT)
    until(robot, "go on")
    waving.terminate()
    until(robot, "hold (ended)")
    output(robot)


def test_the_node_subscriber_of_the_manual_works(start, waving, address, tmp_path):
    modules = ROOT / "tests/node/node_modules"
    require(shutil.which("node") and modules.is_dir(), "needs `npm ci --prefix tests/node`")
    [code] = re.findall(r"```js\n(.*?)```", (ROOT / "docs/bus.md").read_text(), re.DOTALL)
    (tmp_path / "subscriber.mjs").write_text(code)
    (tmp_path / "node_modules").symlink_to(modules)
    node = start.program("node", tmp_path / "subscriber.mjs", address)
    assert json.loads(until(node, "wave")) == ["wave"]
    waving.send_signal(signal.SIGSTOP)
    until(node, "stale")
    waving.send_signal(signal.SIGCONT)
    until(node, "[")
    waving.terminate()
    output(node)
