"""Keys, and the bus between two machines, which network namespaces stand in for."""

import json
import os
import shutil
import stat
import subprocess
import time
from contextlib import closing

import pytest
from live_tools import TIMEOUT, background, half_a_wave, output, refusal, require, wait_until

import stream
from stream.bus import FeedPublisher, outlet
from stream.bus.keys import make_keys, read_key
from stream.core.source import EVERYTHING
from stream.recording import RecordingWriter

CAMERA = """
import sys, stream
frames = iter(stream.open_source(sys.argv[1], loop=True))
stream.publish(frames, "tcp://*:5601", speed=3, live=True, key=sys.argv[2])
"""
ROBOT = """
import json, sys, stream
for message in stream.subscribe(sys.argv[1], key=sys.argv[2]):
    print(json.dumps(message.to_dict()), flush=True)
"""


@pytest.fixture
def keys(tmp_path, monkeypatch):
    monkeypatch.setattr(outlet, "_GRACE", 0)
    make_keys(tmp_path / "keys", ["robot", "guest"])
    return tmp_path / "keys"


def is_heard(publisher, address, key, seconds=TIMEOUT):
    deadline = time.monotonic() + seconds
    with stream.subscribe(address, key=key) as feed:
        while not feed.heartbeat and time.monotonic() < deadline:
            publisher.beat(())
            feed.poll()
            time.sleep(0.01)
        return feed.heartbeat is not None


def test_the_command_makes_private_keys_and_adds_to_them_without_overwriting(start, tmp_path):
    own, robot = output(start("keys", tmp_path / "k", "robot")).splitlines()
    before = read_key(robot)
    output(start("keys", tmp_path / "k", "laptop"))
    assert "never overwritten" in refusal(start("keys", tmp_path / "k", "robot"))
    assert read_key(robot) == before and before.publisher == read_key(own).public
    assert read_key(own).allowed == (before.public, read_key(tmp_path / "k/laptop.key").public)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("k/*.key")} == {0o600}
    assert before.secret not in repr(before)


@pytest.mark.parametrize("name", ["../robot", "Publisher", ""])
def test_a_key_stays_in_its_folder_and_leaves_the_publishers_alone(keys, name):
    with pytest.raises(stream.InputError):
        make_keys(keys, [name])


def test_only_allowed_keys_hear_the_feed(keys, address, tmp_path):
    record = json.loads((keys / "publisher.key").read_text())
    del record["allowed"]["guest"]
    (keys / "publisher.key").write_text(json.dumps(record))
    _, foreign = make_keys(tmp_path / "other", ["robot"])
    with closing(FeedPublisher(address, key=keys / "publisher.key")) as publisher:
        with pytest.raises(stream.InputError, match="does not allow this key"):
            is_heard(publisher, address, keys / "guest.key")
        with pytest.raises(stream.InputError, match="only one end has a key"):
            is_heard(publisher, address, None)
        assert not is_heard(publisher, address, foreign, seconds=0.6)
        assert is_heard(publisher, address, keys / "robot.key")


def test_a_subscriber_with_a_key_trusts_no_publisher_without(keys, address):
    with closing(FeedPublisher(address)) as publisher, pytest.raises(stream.InputError):
        is_heard(publisher, address, keys / "robot.key")


def test_the_wrong_file_for_a_key_gets_a_message(keys, address):
    with pytest.raises(stream.InputError, match="with a subscriber's key"):
        FeedPublisher(address, key=keys / "robot.key")
    whole = (keys / "robot.key").read_text()
    swapped = whole.replace("public", "x").replace("publisher", "public").replace("x", "publisher")
    for text in ("", "[]", whole[:-20], swapped, whole.replace('"secret": "', '"secret": "é')):
        (keys / "robot.key").write_text(text)
        with pytest.raises(stream.InputError, match=r"robot\.key: .*`actionstream keys`"):
            stream.subscribe(address, key=keys / "robot.key")


def ip(*words):
    subprocess.run(["ip", *words], check=True)


@pytest.fixture
def machines():
    """Two new network namespaces, 10.0.0.1 and 10.0.0.2, joined only to each other."""
    require(shutil.which("ip") and os.geteuid() == 0, "network namespaces need root and iproute2")
    names = [f"actionstream-{os.getpid()}-{number}" for number in (1, 2)]
    try:
        for name in names:
            ip("netns", "add", name)
        ip(*f"-n {names[0]} link add cable type veth peer cable netns {names[1]}".split())
        for number, name in enumerate(names, 1):
            ip("-n", name, "address", "add", f"10.0.0.{number}/24", "dev", "cable")
            ip("-n", name, "link", "set", "cable", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


def test_camera_engine_and_robot_on_two_machines_ride_out_a_cut_link(
    machines, start, model_file, tmp_path
):
    with closing(RecordingWriter(tmp_path / "wave.mcap", EVERYTHING, {})) as writer:
        for frame in half_a_wave((48, 64, 3)):
            writer.add_frame(frame)
    camera_key, engine_key = make_keys(tmp_path / "cameras", ["engine"])
    feed_key, robot_key = make_keys(tmp_path / "feed", ["robot"])
    far, near = (("ip", "netns", "exec", name) for name in machines)
    start.python("-c", CAMERA, tmp_path / "wave.mcap", camera_key, prefix=far)
    engine = start(
        *("run", "tcp://10.0.0.1:5601", "--key", engine_key, "--model", model_file, "--json"),
        *("--publish", "tcp://*:5602", "--publish-key", feed_key),
        prefix=near,
    )
    robots = [
        start.python("-c", ROBOT, f"tcp://{host}:5602", robot_key, prefix=prefix)
        for host, prefix in (("10.0.0.2", far), ("127.0.0.1", near))
    ]
    remote, local = heard = [], []
    reading = [
        background(lambda log, lines: [log.append(json.loads(x)) for x in lines], log, robot.stdout)
        for log, robot in zip(heard, robots, strict=True)
    ]

    def wait_for(log, **fields):
        since = len(log)
        wait_until(lambda: any(fields.items() <= message.items() for message in log[since:]))

    wait_for(local, type="start", label="wave")
    wait_for(remote, type="start", label="wave")
    ip("-n", machines[0], "link", "set", "cable", "down")
    wait_until(lambda: remote[-1] == {"type": "stale", "reason": "silent"})
    wait_until(lambda: {"type": "stale", "reason": "source"} in local[-3:])
    time.sleep(4)  # long enough for both ends to give up their connections
    assert sum({"start": 1, "end": -1}.get(message["type"], 0) for message in local) == 0
    ip("-n", machines[0], "link", "set", "cable", "up")
    wait_for(remote, type="heartbeat")
    wait_for(remote, type="start", label="wave")

    engine.terminate()
    for log, done in zip(heard, reading, strict=True):
        done.result(TIMEOUT)
        starts, ends = ([m["id"] for m in log if m["type"] == kind] for kind in ("start", "end"))
        assert sorted(starts) == sorted(ends) == sorted(set(starts))
    assert "Traceback" not in engine.communicate(timeout=TIMEOUT)[1]
