import itertools
import math
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from stream.bus import EventPublisher, FrameSubscriber, publish, publisher, subscribe, wire
from stream.bus.address import endpoint
from stream.core.errors import InputError
from stream.core.events import Activity, End, Start
from stream.core.frame import Frame
from stream.core.skeleton import Skeleton

TIMEOUT = 60  # only ever reached by a hang

COMMON = {"source": "a.csv", "model": "pose", "time": 2.0, "person": 1, "score": np.float32(0.5)}
ACTION = COMMON | {"id": 7, "label": "clap", "parts": ("left_arm", "right_arm"), "start": 1.1}
EVENTS = [
    Start(**ACTION),
    End(**ACTION, end=1.9, reason="finished"),
    Activity(**COMMON, label="greeting"),
    Activity(**COMMON, label=None),
]

# A crowd makes a 6 kB frame, so that 6000 of them overflow every queue and kernel buffer.
CROWD = tuple(Skeleton(np.zeros((16, 3)), person) for person in range(30))


@pytest.fixture
def start_publisher(address):
    """Starts a process that replays empty frames without end."""
    code = (
        "import itertools, signal, sys, stream.bus, stream.core.frame as f;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "stream.bus.publish(map(f.Frame, itertools.count()), sys.argv[1], speed=200)"
    )
    processes = []

    def start():
        processes.append(subprocess.Popen([sys.executable, "-c", code, address]))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def background(function, *args, **kwargs):
    """Like an executor's `submit`, but a call that hangs cannot keep pytest from exiting."""
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def bits(frames):
    return [
        (f.time.hex(), [(s.person, s.joints.shape, s.joints.tobytes()) for s in f.skeletons])
        for f in frames
    ]


def raw(topic="frame", seq=0, version=1, **body):
    """A message as docs/bus.md describes it, made without our encoder."""
    envelope = {"version": version, "stream": "test", "seq": seq, "body": body}
    return topic.encode() + b" " + msgpack.packb(envelope)


def feed(address, messages, subscriber):
    """Everything that `subscriber` makes of `messages`."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as sender:
        sender.bind(address)
        assert sender.poll(TIMEOUT * 1000)
        for message in messages:
            sender.send(message)
        return background(list, subscriber).result(TIMEOUT)


@pytest.mark.parametrize("first", ["publisher", "subscriber"])
def test_replay_arrives_bit_for_bit_whoever_starts_first(address, first, caplog, monkeypatch):
    rng = np.random.default_rng(0)
    poses = rng.normal(size=(200, 16, 3))
    poses[rng.random((200, 16)) < 0.1] = np.nan
    frames = [
        Frame(1.7e9 + i / 30, (Skeleton(pose, 3), Skeleton(pose[:, :2], 8))[: i % 3])
        for i, pose in enumerate(poses)
    ]
    monkeypatch.setattr(publisher, "_PATIENCE", 0)
    starts = [
        lambda: background(publish, frames, address, speed=None),
        lambda: background(list, FrameSubscriber(address, patience=0)),
    ]
    order = 1 if first == "publisher" else -1
    early, late = starts[::order]
    waiting = early()
    wait_until(lambda: caplog.records)  # either end says that it is alone
    sent, received = [waiting, late()][::order]
    assert bits(received.result(TIMEOUT)) == bits(frames)
    sent.result(TIMEOUT)


def test_an_empty_replay_still_ends(address):
    sent = background(publish, [], address)
    assert background(list, FrameSubscriber(address)).result(TIMEOUT) == []
    sent.result(TIMEOUT)


def test_replay_holds_its_source_back_for_a_stalled_subscriber(address):
    taken = []
    source = (taken.append(i) or Frame(float(i), CROWD) for i in range(6000))
    subscriber = FrameSubscriber(address)
    sent = background(publish, source, address, speed=None)
    wait_until(lambda: taken)
    seen = 0
    while seen < len(taken):
        seen = len(taken)
        time.sleep(0.3)
    assert seen < 6000
    assert [frame.time for frame in subscriber] == list(range(6000))
    assert subscriber.dropped == subscriber.skipped == 0
    sent.result(TIMEOUT)


def test_replay_returns_only_once_the_end_has_been_read(address, monkeypatch):
    monkeypatch.setattr(publisher, "_GRACE", 0)
    frames = iter(FrameSubscriber(address))
    sent = background(publish, [Frame(0.0), Frame(1.0)], address, speed=None)
    assert next(frames).time == 0
    with pytest.raises(TimeoutError):
        sent.result(0.3)
    assert list(frames) == [Frame(1.0)]
    sent.result(TIMEOUT)


def test_frames_are_paced_by_their_own_times(address, monkeypatch):
    class Clock:
        now = 50.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    def source():
        for t in (100.0, 101.0, 105.0):
            clock.now += 0.25  # the time that reading takes must not add up
            yield Frame(t)
            sent_at.append(clock.now)

    clock, sent_at = Clock(), []
    monkeypatch.setattr(publisher, "time", clock)
    publish(source(), address, speed=2, live=True)
    assert sent_at == [50.25, 50.75, 52.75]


def test_a_live_source_outruns_a_stalled_subscriber_who_then_catches_up(address, monkeypatch):
    monkeypatch.setattr(publisher, "_GRACE", TIMEOUT)
    joined, flooded, caught_up = (threading.Event() for _ in range(3))
    clock = itertools.count()

    def tick_until(event):
        while not event.wait(0.005):
            yield Frame(next(clock))

    def camera():
        yield from tick_until(joined)
        yield from (Frame(next(clock), CROWD) for _ in range(6000))
        flooded.set()
        yield from tick_until(caught_up)

    subscriber = FrameSubscriber(address)
    frames = iter(subscriber)
    sent = background(publish, camera(), address, speed=None, live=True)
    first = next(frames)
    before = subscriber.dropped
    joined.set()
    assert flooded.wait(TIMEOUT)
    times = [first.time]
    for frame in frames:
        times.append(frame.time)
        if frame.time > first.time + 6000:
            caught_up.set()
    sent.result(TIMEOUT)
    assert times == sorted(set(times))
    assert subscriber.dropped > 5000
    assert len(times) + subscriber.dropped - before == next(clock) - first.time


def test_ctrl_c_still_marks_the_end(address, start_publisher, caplog):
    process = start_publisher()
    frames = iter(FrameSubscriber(address))
    assert next(frames).time == 0
    process.send_signal(signal.SIGINT)
    times = [frame.time for frame in background(list, frames).result(TIMEOUT)]
    assert times == list(range(1, len(times) + 1))
    assert "stopped before it finished" in caplog.text
    assert process.wait(TIMEOUT) != 0


def test_a_dead_publisher_is_reported_and_its_restart_is_an_error(address, start_publisher, caplog):
    process = start_publisher()
    frames = iter(FrameSubscriber(address, patience=0.2))
    times = [next(frames).time]
    process.kill()
    process.wait()
    caplog.clear()
    reading = background(times.extend, (frame.time for frame in frames))
    wait_until(lambda: "is the publisher running?" in caplog.text)
    start_publisher()
    with pytest.raises(InputError, match="restarted"):
        reading.result(TIMEOUT)
    assert times == list(range(len(times)))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"", "not a topic"),
        (raw(time=1, skeletons=[])[:-3], "not a topic"),
        (b"frame " + msgpack.packb([1, 2]), "'version'"),
        (raw(version=2), "wire version 2"),
        (raw(time=1, skeletons=[], padding=bytes(wire.MAX_BYTES)), "over the limit"),
        (raw(time=math.nan, skeletons=[]), "'time'"),
        (raw(time=1, skeletons=[{"person": 0, "joints": bytes(100)}]), "100 bytes of joints"),
        (raw("event.start"), "check the port"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_messages_are_counted_and_skipped_with_one_warning(address, bad, cause, caplog):
    good = [raw(seq=2 * i + 1, time=i, skeletons=[], added_later=True) for i in range(2)]
    subscriber = FrameSubscriber(address, patience=TIMEOUT)
    messages = [bad, good[0], bad, good[1], raw("eos", 4, complete=True)]
    assert feed(address, messages, subscriber) == [Frame(0.0), Frame(1.0)]
    assert (subscriber.skipped, subscriber.dropped) == (2, 0)
    (warning,) = caplog.messages
    assert cause in warning


@given(st.data())
def test_a_damaged_message_is_read_or_refused_but_never_crashes(data):
    samples = [
        (raw(f"event.{e.type}", **e.to_dict() | {"score": 1}), wire.decode_event) for e in EVENTS
    ]
    samples.append((raw(**wire.encode_frame(Frame(1.0, CROWD[:1]), live=False)), wire.decode_frame))
    message, decode = data.draw(st.sampled_from(samples))
    at = data.draw(st.integers(0, len(message)))
    patch = data.draw(st.binary(min_size=1, max_size=3))
    with suppress(wire.WireError):
        decode(wire.unpack(message[:at] + patch + message[at + len(patch) :]))


def test_events_arrive_equal_and_in_order(address):
    received = background(list, subscribe(address.replace("127.0.0.1", "")))
    with EventPublisher(address) as events:
        events.wait_for_subscriber()
        for event in EVENTS:
            events.send(event)
    assert received.result(TIMEOUT) == EVENTS


def test_any_zeromq_client_can_filter_and_read_events(address):
    with (
        zmq.Context() as context,
        EventPublisher(address) as events,
        context.socket(zmq.SUB) as sub,
    ):
        sub.subscribe(b"event.end")
        sub.connect(address)
        events.wait_for_subscriber()
        for event in EVENTS:
            events.send(event)
        assert sub.poll(TIMEOUT * 1000)
        topic, _, tail = sub.recv().partition(b" ")
    message = msgpack.unpackb(tail, use_list=False)
    assert (topic, message["version"], message["seq"]) == (b"event.end", 1, 1)
    assert message["body"] == EVENTS[1].to_dict()


def test_a_stalled_event_subscriber_blocks_nothing_and_hears_of_its_loss(
    address, caplog, monkeypatch
):
    monkeypatch.setattr(publisher, "_GRACE", TIMEOUT)
    stalled = subscribe(address)
    long = Activity(**COMMON, label="x" * 10_000)
    with EventPublisher(address) as events:
        events.wait_for_subscriber()
        for _ in range(6000):
            events.send(long)
        received = background(sum, (1 for _ in stalled))
    assert 0 < received.result(TIMEOUT) < 6000
    assert "lost" in caplog.text


@pytest.mark.parametrize(
    "bad", ["5601", "tcp://127.0.0.1", "tcp://:0", "tcp://:70000", "udp://127.0.0.1:5601"]
)
def test_a_malformed_address_is_refused_with_an_example(bad):
    with pytest.raises(InputError, match=r"like tcp://127\.0\.0\.1:5601"):
        endpoint(bad)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "192.0.2.1", "robot.invalid", "[::]"])
def test_hosts_off_loopback_are_refused(host):
    with pytest.raises(InputError, match="not encrypted"):
        endpoint(f"tcp://{host}:5601")


def test_a_port_in_use_is_refused_until_it_is_closed(address):
    with EventPublisher(address), pytest.raises(InputError, match="choose another port"):
        publish([], address)
    EventPublisher(address).close()


@pytest.mark.parametrize("speed", [0, -1, math.nan])
def test_a_speed_that_goes_nowhere_is_refused(address, speed):
    with pytest.raises(InputError, match="above 0"):
        publish([], address, speed=speed)


def test_the_bus_imports_without_numba():
    code = "import sys, stream.bus; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
