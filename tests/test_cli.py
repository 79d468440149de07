"""The commands, as real processes."""

import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
from live_tools import TIMEOUT, background, output, records, refusal

import stream
from offline_train import write_dataset
from offline_train.synthetic import synthetic_recordings
from stream.cli.display import news
from stream.cli.interrupts import held_interrupts
from stream.core.skeleton import Track
from stream.sources.performer import SHOW, Cue, perform
from stream.sources.pose_file import write_pose_file


@pytest.fixture(scope="module")
def stranger():
    return synthetic_recordings(range(100, 101))[1]


@pytest.fixture
def take(stranger, tmp_path):
    write_pose_file(tmp_path / "take.csv", [stranger.track])
    return tmp_path / "take.csv"


def test_train_info_evaluate_annotate(start, recordings, stranger, take, tmp_path):
    write_dataset(tmp_path / "set", recordings, [stranger])
    (tmp_path / "quick.toml").write_text("[pose.evidence]\neffort = 0.2")
    (tmp_path / "map.csv").write_text("from,to\npunch,jab\nwave,\n")
    model, renaming = tmp_path / "lab.model", ("--map", tmp_path / "map.csv")
    options = "-o", model, "--config", tmp_path / "quick.toml", "--seed", 3, *renaming
    assert output(start("train", tmp_path / "set", *options)) == ""

    [info] = records(start("info", model, "--json"))
    assert list(info["actions"]) == ["clap", "jab", "kick"]
    assert (info["training"]["datasets"], info["training"]["seed"]) == (["set"], 3)
    assert list(info["training"]["held_out"]["actions"]) == ["clap", "jab", "kick"]

    [scores] = records(start("evaluate", tmp_path / "set", "--model", model, "--json", *renaming))
    assert (scores["recordings"], scores["accuracy"], scores["events"]["f1"]) == (1, 1, 1)

    [found] = records(start("annotate", take, "--model", model, "--json"))
    assert (found["source"], found["activity"], found["detections"]) == (str(take), "sparring", [])
    assert [each["label"] for each in found["actions"]] == ["jab", "jab", "kick", "jab", "kick"]


def test_run_prints_the_contracts_fields(start, take, model_file):
    events = records(start("run", take, "--model", model_file, "--json"))
    common = {"type", "source", "model", "time", "person", "label", "score"}
    action = common | {"id", "parts", "start", "positions"}
    fields = {"activity": common, "start": action, "end": action | {"end", "reason"}}
    assert {event["type"]: set(event) for event in events} == fields
    assert {(event["source"], event["model"]) for event in events} == {(str(take), "figure")}


def test_run_takes_the_bundled_pose_model_by_default(start, take):
    assert {event["model"] for event in records(start("run", take, "--json"))} == {"pose"}


def test_run_prints_for_people(start, take, model_file):
    lines = output(start("run", take, "--model", model_file)).splitlines()
    assert sum("end" in line and "kick" in line and "_leg" in line for line in lines) == 2
    assert any("activity" in line and "sparring" in line for line in lines)


def test_people_are_told_of_a_tube_when_it_appears_and_when_it_ends():
    common = {"model": "m", "time": 1, "score": 1, "id": 0, "label": "hop", "start": 0, "end": 1}
    here, there = (stream.Tube(**common, source=s, boxes=(), part_boxes=()) for s in "ab")
    over = stream.Detection(**common, source="a", boxes=())
    assert list(news([here, there, here, there, over, here])) == [here, there, over, here]


def test_events_over_the_bus_equal_events_from_the_file(start, take, model, model_file, address):
    engine = start("run", address, "--model", model_file, "--json")
    output(start("publish", take, "--to", address, "--speed", "max"))
    expected = [replace(e, source=address) for e in stream.run(take, stream.Engine(model))]
    assert records(engine) == json.loads(json.dumps([e.to_dict() for e in expected])) != []


def test_a_subscriber_gets_every_event_of_a_file(start, take, model, model_file, address):
    start("run", take, "--model", model_file, "--publish", address)
    events = [each for each in stream.subscribe(address) if each.type not in ("stale", "heartbeat")]
    assert events == list(stream.run(take, stream.Engine(model)))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_its_open_actions(start, model_file, address, interruption):
    engine = start("run", address, "--model", model_file, "--json")
    track = perform([Cue("wave", ("left_arm",), 0.5, 2.7)], seed=1, duration=2.2)

    def frames():
        for time, joints in zip(track.times, track.joints, strict=True):
            yield stream.Frame(time, (stream.Skeleton(joints),))
        assert json.loads(engine.stdout.readline())["type"] == "start"
        engine.send_signal(interruption)
        events = [json.loads(line) for line in engine.stdout]
        assert [e["label"] for e in events if e["type"] == "end"] == ["wave"]
        assert "Traceback" not in engine.stderr.read()
        raise EOFError  # or the publisher would wait for someone to read its end mark

    with pytest.raises(EOFError):
        stream.publish(frames(), address, speed=None)


def test_a_signal_is_held_until_the_run_is_over_also_when_it_comes_twice(monkeypatch):
    monkeypatch.setattr("stream.cli.ending.ECHO", TIMEOUT)
    steps = []
    with pytest.raises(KeyboardInterrupt), held_interrupts() as interrupted:
        for _ in range(2):
            steps.append(interrupted())
            signal.raise_signal(signal.SIGINT)
        steps.append("over")
    assert steps == [False, True, "over"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can make a pipe small")
def test_a_stalled_stdout_cannot_keep_a_run_from_stopping_in_good_order(
    start, take, model_file, address
):
    import fcntl

    unread, pipe = os.pipe()
    os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)))
    engine = start("run", take, "--model", model_file, "--publish", address, stdout=pipe)
    feed = iter(stream.subscribe(address))
    messages = [next(each for each in feed if each.type in ("start", "activity"))]
    engine.send_signal(signal.SIGTERM)
    messages += background(list, feed).result(TIMEOUT)
    assert engine.wait(TIMEOUT) == 143 and messages[-1] == stream.Stale("ended")
    assert all(each.reason != "feed_lost" for each in messages if each.type == "end")
    for end in (unread, pipe):
        os.close(end)


def test_a_port_in_use_is_refused_before_a_page_is_opened_or_a_file_made(start, take, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        options = "--view", "--record", tmp_path / "a.mcap"
        engine = start("run", take, *options, "--publish", f"tcp://:{holder.getsockname()[1]}")
        assert "choose another port" in refusal(engine)
    assert not (tmp_path / "a.mcap").exists()


def test_the_demo_recognises_its_show(start):
    ends = [e for e in records(start("demo", "--json")) if e.get("reason") == "finished"]
    found = [(e["label"], tuple(e["parts"])) for e in ends]
    assert sorted(found) == sorted((cue.label, cue.parts) for cue in SHOW)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("head_x,head_y\n1,2\n", "time"),
        ("time,head_x,head_y\n0,1,2\n0.1,one,2\n", "line 3"),
        ("time,head_x,head_y\n0.5,1,2\n0.1,1,2\n", "line 3"),
        ("time,left_hip_x,left_hip_y,left_knee_x,left_knee_y\n0,1,2,1,3\n", "the poses are 2D"),
    ],
)
def test_a_bad_pose_file_gets_one_message(start, model_file, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    line = refusal(start("run", tmp_path / "bad.csv", "--model", model_file))
    assert "bad.csv" in line and message in line


@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        ("my.model", b"\xff", "after --model"),
        ("webcam", None, "like webcam:0"),
        (".", None, "is a folder"),
        ("poses.json", b"[{}]", "actionstream import"),
        ("kinect.csv", b"1,2,3\n", "actionstream import"),
        ("mediapipe.csv", b"time,x11,y11\n0,1,2\n", "actionstream import"),
    ],
)
def test_a_source_of_the_wrong_kind_is_told_its_cure(tmp_path, name, content, cure):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(stream.InputError, match=cure):
        stream.open_source(tmp_path / name)


def test_an_output_of_the_wrong_kind_is_refused(start, take, tmp_path):
    assert ".mcap" in refusal(start("run", take, "--record", tmp_path / "take.mp4"))
    assert not (tmp_path / "take.mp4").exists()
    assert "name a folder" in refusal(start("record", take, "-o", take))


def test_a_cut_off_model_gets_one_message(start, model_file, take, tmp_path):
    (tmp_path / "cut.model").write_bytes(model_file.read_bytes()[:9999])
    assert "cut off" in refusal(start("annotate", take, "--model", tmp_path / "cut.model"))


def test_a_label_outside_its_recording_harms_no_model(start, stranger, model_file, tmp_path):
    short = Track(stranger.track.times[:60], stranger.track.joints[:60])
    write_dataset(tmp_path / "set", [replace(stranger, track=short)])
    before = model_file.read_bytes()
    assert "labels.csv" in refusal(start("train", tmp_path / "set", "-o", model_file))
    assert model_file.read_bytes() == before


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("stream.cli.commands", {"numpy", "pydantic"}),
        ("offline_train.importing, stream.live, stream.viewer", {"cv2", "numba", "scipy"}),
        ("stream.sources.opening, stream.bus.publisher", {"asyncio", "cv2", "numba", "scipy"}),
    ],
    ids=["help", "import", "publish"],
)
def test_a_command_loads_no_library_that_it_does_not_use(modules, unwanted):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not unwanted.intersection(loaded)
