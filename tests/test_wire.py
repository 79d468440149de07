"""The wire parser on damaged input."""

import random
from collections import Counter
from contextlib import closing

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from live_tools import TIMEOUT, background

import stream
from benchmarks.reliability.fuzz.messages import FEED, damaged_event, damaged_frame
from stream.bus import wire
from stream.bus.feed import TOPICS
from stream.bus.frames import decode_frame, encode_frame
from stream.core.source import EVERYTHING


@pytest.mark.parametrize("sample", FEED, ids=lambda sample: sample.type)
def test_every_message_of_the_feed_comes_back_whole(sample):
    message = wire.unpack(wire.pack(wire.Message(TOPICS[type(sample)], "", 0, sample.to_dict())))
    assert wire.build(type(sample), message.body).to_dict() == sample.to_dict()


@given(st.binary())
def test_noise_is_refused(noise):
    with pytest.raises(wire.WireError):
        wire.unpack(b"frame " + noise)


def test_a_damaged_frame_is_refused_or_else_fit_to_be_sent_on():
    rng, refused = random.Random(0), 0
    for _ in range(3000):
        try:
            frame = decode_frame(wire.unpack(damaged_frame("frame", rng)).body)
        except wire.WireError:
            refused += 1
        else:
            data = wire.dumps(encode_frame(frame, EVERYTHING))
            assert wire.dumps(encode_frame(decode_frame(wire.loads(data)), EVERYTHING)) == data
            assert not any(each.joints.flags.writeable for each in frame.skeletons)
    assert 1000 < refused < 2900


def test_whatever_a_damaged_feed_holds_each_start_gets_one_end(address):
    rng, feed = random.Random(0), stream.subscribe(address)
    with zmq.Context() as context, closing(context.socket(zmq.XPUB)) as sender:
        sender.sndhwm = 0
        sender.bind(address)
        received = background(list, feed)
        while sender.recv() != b"\x01heartbeat":
            pass
        for _ in range(3000):
            sender.send(damaged_event(rng))
        sender.send(wire.pack(wire.Message(wire.END, "fuzz", 0, {})))
        messages = received.result(TIMEOUT)
    under_way = Counter()
    for message in messages:
        if message.type in ("start", "end"):
            under_way[key := (message.source, message.id)] += 1 if message.type == "start" else -1
            assert under_way[key] in (0, 1)
    assert len(under_way) > 5 and not any(under_way.values()) and feed.lost > 1000
