import itertools
import math
import signal
import threading
import time

import msgpack
import numpy as np
import pytest
import zmq
from live_tools import TIMEOUT, background, wait_until, wait_until_steady

from stream.bus import FrameSubscriber, outlet, publish, publisher, wire
from stream.bus.address import resolve
from stream.bus.frames import encode_frame
from stream.core import pace
from stream.core.errors import InputError
from stream.core.frame import Frame, Needs
from stream.core.skeleton import Skeleton
from stream.core.source import EVERYTHING, Mark, Replayed, Source

POSES, PICTURES = Needs(poses=True, pictures=False), Needs(poses=False, pictures=True)
PERSON = Skeleton(np.zeros((16, 3)), 0, np.ones((16, 2), np.float32))
VGA = np.zeros((480, 640, 3), np.uint8)

# A crowd makes a 6 kB frame, so that 1500 of them overflow every queue and kernel buffer.
CROWD = tuple(Skeleton(np.zeros((16, 3)), person) for person in range(30))


@pytest.fixture
def start_publisher(start, address):
    """Starts a process that replays empty frames without end."""
    code = (
        "import itertools, signal, sys, stream;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "stream.publish(map(stream.Frame, itertools.count()), sys.argv[1], speed=200, live={})"
    )
    return lambda live=False: start.python("-c", code.format(live), address)


def bits(frames):
    def array(values):
        return None if values is None else (values.shape, values.tobytes())

    def people(frame):
        return [(s.person, array(s.joints), array(s.pixels)) for s in frame.skeletons]

    return [
        (type(f), f.time.hex(), f.number, f.captured, array(f.image), people(f)) for f in frames
    ]


def raw(topic="frame", seq=0, version=1, **body):
    """A message as docs/bus.md describes it, made without our encoder."""
    envelope = {"version": version, "stream": "test", "seq": seq, "body": body}
    return topic.encode() + b" " + msgpack.packb(envelope)


def feed(address, messages, items):
    """Everything that the iterable `items` makes of `messages`."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as sender:
        sender.bind(address)
        received = background(list, items)
        while sender.recv() != b"\x01frame":
            pass
        for message in messages:
            sender.send_multipart(message if isinstance(message, list) else [message])
        return received.result(TIMEOUT)


def up_to_gap(items):
    before = itertools.takewhile(lambda item: item is not Mark.GAP, items)
    return background(list, (item for item in before if item is not Mark.IDLE)).result(TIMEOUT)


def next_frame(items):
    return background(next, (item for item in items if isinstance(item, Frame))).result(TIMEOUT)


@pytest.mark.parametrize("first", ["publisher", "subscriber"])
def test_replay_arrives_bit_for_bit_whoever_starts_first(address, first, caplog, monkeypatch):
    rng = np.random.default_rng(0)
    poses = rng.normal(size=(200, 16, 3)).astype(np.float32)
    poses[rng.random((200, 16)) < 0.1] = np.nan
    noise = rng.integers(0, 256, (48, 64, 3), np.uint8)
    pictures = None, noise, noise[..., 0], noise[::2, ::-1]  # colour, grey, and not contiguous
    frames = [
        Frame(
            1.7e9 + i / 30,
            (Skeleton(pose, 3, pose[:, 1:]), Skeleton(pose[:, :2], 8))[: i % 3],
            pictures[i % 4],
            *(2 * i, 1.8e9 + i)[: i % 5],
        )
        for i, pose in enumerate(poses)
    ]
    frames.append(Replayed(1.8e9, missed_by=("video",)))
    monkeypatch.setattr(outlet, "_PATIENCE", 0)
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
    assert received.result()[-1].missed_by == ("video",)
    sent.result(TIMEOUT)


def test_an_empty_replay_still_ends(address):
    sent = background(publish, [], address)
    assert background(list, FrameSubscriber(address)).result(TIMEOUT) == []
    sent.result(TIMEOUT)


def test_a_source_makes_what_is_wanted_and_each_subscriber_gets_only_its_own(address):
    class Obliging(Source):
        def flow(self):
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                poses, pictures = self.needs
                yield Frame(number / 200, (PERSON,) * poses, VGA[:9] if pictures else None)

    def parts(frames):
        return {(bool(f.skeletons), f.image is not None) for f in itertools.islice(frames, 5)}

    source, done = Obliging("test"), threading.Event()
    sent = background(publish, source, address, live=True)
    wait_until(lambda: source.needs == (False, False))
    poses, pictures = (iter(FrameSubscriber(address, needs)) for needs in (POSES, PICTURES))
    assert parts(poses) == {POSES} == {source.needs}
    assert parts(pictures) == {PICTURES}
    assert parts(poses) == {POSES} and source.needs == EVERYTHING
    poses.close()
    wait_until(lambda: source.needs == PICTURES)
    pictures.close()
    done.set()
    sent.result(TIMEOUT)


@pytest.mark.parametrize(
    ("frame", "count", "most"), [((CROWD, None), 1500, 1000), (((), VGA), 100, 20)]
)
def test_a_stalled_subscriber_holds_a_replay_back_within_megabytes(address, frame, count, most):
    taken = []
    source = (taken.append(i) or Frame(float(i), *frame) for i in range(count))
    subscriber = FrameSubscriber(address)
    sent = background(publish, source, address, speed=None)
    frames = iter(subscriber)
    assert next(frames).time == 0
    assert wait_until_steady(lambda: len(taken)) < most
    assert [frame.time for frame in frames] == list(range(1, count))
    assert subscriber.dropped == subscriber.skipped == 0
    sent.result(TIMEOUT)


def test_replay_returns_only_once_the_end_has_been_read(address, monkeypatch):
    monkeypatch.setattr(outlet, "_GRACE", 0)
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

        time = monotonic

    def source():
        # The time that reading takes must not add up, and a long stall is not made up for.
        # A clock that leaps is waited for only briefly, and one that turns back not at all.
        times = 100.0, 101.0, 105.0, 106.0, 107.0, 1e9, 1e9 + 1, 3.0, 4.0
        for t, reading in itertools.zip_longest(times, (0.25, 0.25, 0.25, 10), fillvalue=0):
            clock.now += reading
            yield Frame(t)
            sent_at.append(clock.now)

    clock, sent_at = Clock(), []
    monkeypatch.setattr(publisher, "time", clock)
    monkeypatch.setattr(pace, "time", clock)
    publish(source(), address, speed=2, live=True)
    assert sent_at == [50.25, 50.75, 52.75, 62.75, 63.25, 65.75, 66.25, 66.25, 66.75]
    publish(source(), address, live=True)  # by default, a live stream is never held back
    assert sent_at[-1] == 66.75 + 10.75


def test_a_live_source_outruns_a_stalled_subscriber_who_then_catches_up(address, monkeypatch):
    monkeypatch.setattr(outlet, "_GRACE", TIMEOUT)
    joined, flooded, caught_up = (threading.Event() for _ in range(3))
    clock = itertools.count()

    def tick_until(event):
        while not event.wait(0.005):
            yield Frame(next(clock))

    def camera():
        yield from tick_until(joined)
        yield from (Frame(next(clock), (), VGA) for _ in range(300))
        flooded.set()
        yield from tick_until(caught_up)

    subscriber = FrameSubscriber(address)
    frames = iter(subscriber)
    sent = background(publish, camera(), address, speed=None, live=True)
    first = next(frames)
    before = subscriber.dropped
    joined.set()
    assert flooded.wait(TIMEOUT)
    seen = [first]
    for frame in frames:
        seen.append(frame)
        if frame.time > first.time + 330:
            caught_up.set()
    sent.result(TIMEOUT)
    times = [frame.time for frame in seen]
    assert times == sorted(set(times))
    assert subscriber.dropped > 280
    assert len(times) + subscriber.dropped - before == times[-1] - times[0] + 1
    assert len({frame.time - frame.number for frame in seen}) == 1  # dropped frames count
    assert all(0 <= time.time() - frame.captured < TIMEOUT for frame in seen)


def test_ctrl_c_still_marks_the_end_of_a_replay(address, start_publisher, caplog):
    process = start_publisher()
    frames = iter(FrameSubscriber(address))
    assert next(frames).time == 0
    process.send_signal(signal.SIGINT)
    times = [frame.time for frame in background(list, frames).result(TIMEOUT)]
    assert times == list(range(1, len(times) + 1))
    assert "stopped before it finished" in caplog.text
    assert process.wait(TIMEOUT) != 0


@pytest.mark.parametrize(("live", "death"), [(False, signal.SIGKILL), (True, signal.SIGINT)])
def test_a_dead_publisher_makes_a_gap_and_its_successor_is_followed(
    address, start_publisher, caplog, live, death
):
    process, items = start_publisher(live), FrameSubscriber(address, patience=0.2).flow()
    next_frame(items)
    caplog.clear()
    process.send_signal(death)
    up_to_gap(items)
    process.wait(TIMEOUT)
    while "is the publisher running?" not in caplog.text:
        assert next(items) is Mark.IDLE
    start_publisher(live)
    assert next_frame(items).time < next_frame(items).time
    assert "restarted" in caplog.text


def test_a_paused_live_publisher_makes_a_gap(address, start_publisher):
    process, items = start_publisher(live=True), FrameSubscriber(address).flow()
    before = next_frame(items)
    process.send_signal(signal.SIGSTOP)
    up_to_gap(items)
    process.send_signal(signal.SIGCONT)
    assert next_frame(items).time > before.time


def test_a_clock_turned_back_is_carried_on_for_callers_who_own_the_loop(address):
    messages = [raw(seq=i, time=t, skeletons=[]) for i, t in enumerate((50, 51, 3, 4))]
    frames = feed(address, [*messages, raw("eos", complete=True)], FrameSubscriber(address))
    assert [frame.time for frame in frames] == [50, 51, 53, 54]


BODY = {"person": 0, "joints": bytes(128)}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda: b"frame", "not a topic"),
        (lambda: raw(time=1, skeletons=[])[:-3], "not valid msgpack"),
        (lambda: b"frame " + msgpack.packb([1, 2]), "'version'"),
        (lambda: raw(version=2), "wire version 2"),
        (lambda: raw(time=1, skeletons=[], padding=bytes(wire.MAX_BYTES)), "over the limit"),
        (lambda: raw(time=math.nan, skeletons=[]), "'time'"),
        (lambda: raw(time=1, skeletons=[BODY | {"joints": bytes(100)}]), "100 bytes of joints"),
        (lambda: raw(time=1, skeletons=[BODY, BODY]), "same 'person'"),
        (lambda: raw(time=1, skeletons=[BODY] * 1001), "1001 people"),
        (lambda: raw(time=1, skeletons=[], image={"shape": [-2, -2], "data": b"1234"}), "shape"),
        (lambda: raw(time=1, skeletons=[], image={"shape": [2, 2, 3], "data": b"1"}), "shape"),
        (lambda: raw(time=1, skeletons=[], more=1000 * [1000 * [{}]]), "too many values"),
        (lambda: raw(seq=-1), "'seq'"),
        (lambda: raw("frames"), "unknown topic"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_messages_are_counted_and_skipped_with_one_warning(address, bad, cause, caplog):
    good = [raw(seq=2 * i + 1, time=i, skeletons=[], added_later=True) for i in range(2)]
    subscriber = FrameSubscriber(address, patience=TIMEOUT)
    messages = [bad(), good[0], bad(), good[1], raw("eos", complete=True)]
    assert feed(address, messages, subscriber) == [Frame(0.0), Frame(1.0)]
    assert (subscriber.skipped, subscriber.dropped) == (2, 0)
    (warning,) = caplog.messages
    assert cause in warning


def test_a_message_of_many_parts_counts_once(address):
    subscriber = FrameSubscriber(address)
    messages = [[b"frame", *1000 * [b"part"]], raw(time=1, skeletons=[]), raw("eos", complete=True)]
    assert feed(address, messages, subscriber) == [Frame(1.0)] and subscriber.skipped == 1


def test_a_giant_message_cuts_the_connection_and_the_subscriber_dials_again(address, caplog):
    subscriber = FrameSubscriber(address, POSES, patience=TIMEOUT)
    before, after = (raw("poses", seq, time=seq, skeletons=[]) for seq in (0, 2))
    with zmq.Context() as context, context.socket(zmq.XPUB) as sender:
        sender.rcvtimeo, sender.linger = TIMEOUT * 1000, 0
        sender.bind(address)
        received = background(list, subscriber)
        for messages in [before, b"poses " + bytes(wire.MAX_PLAIN_BYTES)], [after, raw("eos")]:
            while sender.recv() != b"\x01poses":
                pass
            for message in messages:
                sender.send(message)
        assert received.result(TIMEOUT) == [Frame(0.0), Frame(2.0)]
    assert (subscriber.skipped, subscriber.dropped) == (1, 0) and "over 4 MiB" in caplog.text


def test_a_publisher_is_found_after_another_kind_of_socket_had_its_port(address):
    subscriber = FrameSubscriber(address)
    with zmq.Context() as context, context.socket(zmq.PULL) as stranger:
        visits = stranger.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        stranger.bind(address)
        received = background(list, subscriber)
        assert visits.poll(TIMEOUT * 1000)
        stranger.disable_monitor()
        visits.close()
    background(publish, [Frame(0.0)], address).result(TIMEOUT)
    assert received.result(TIMEOUT) == [Frame(0.0)] and subscriber.skipped == 0


@pytest.mark.parametrize("image", [VGA.astype(float), VGA[..., :2], np.zeros((4097, 4096), "u1")])
def test_a_picture_that_cannot_travel_is_refused_by_its_sender(image):
    with pytest.raises(InputError, match="give uint8"):
        encode_frame(Frame(0.0, image=image), EVERYTHING)


@pytest.mark.parametrize(
    "bad", ["5601", "tcp://127.0.0.1", "tcp://:0", "tcp://:70000", "udp://127.0.0.1:5601"]
)
def test_a_malformed_address_is_refused_with_an_example(bad):
    with pytest.raises(InputError, match=r"like tcp://127\.0\.0\.1:5601"):
        resolve(bad)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "192.0.2.1", "robot.invalid"])
def test_hosts_off_loopback_are_refused_without_a_key(host):
    with pytest.raises(InputError, match="must be encrypted"):
        resolve(f"tcp://{host}:5601")


def test_a_port_in_use_is_refused_until_it_is_closed(address):
    holder = outlet.Outlet(resolve(address), queue=1, lossless=False)
    with pytest.raises(InputError, match="choose another port"):
        publish([], address, live=True)
    holder.close()
    publish([], address, live=True)


@pytest.mark.parametrize("speed", [0, -1, math.nan])
def test_a_speed_that_goes_nowhere_is_refused(address, speed):
    with pytest.raises(InputError, match="above 0"):
        publish([], address, speed=speed)
