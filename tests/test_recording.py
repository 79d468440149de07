import json
import os
import resource
import struct
import sys
import time
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import msgpack
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from live_tools import (
    TIMEOUT,
    Checksums,
    background,
    by_model,
    engine_with,
    half_a_wave,
    in_step,
    pushed,
    records,
    refusal,
    sparring,
    wait_until,
    write_video,
)
from mcap.reader import make_reader
from mcap.records import Chunk
from mcap.writer import CompressionType, Writer

import stream
from stream.core.frame import Needs
from stream.core.source import EVERYTHING, Given, Mark
from stream.live.recorder import Recorder
from stream.recording import RecordingWriter
from stream.recording.packing import _packed
from stream.sources.performer import perform, routine
from stream.sources.pose_file import write_pose_file

SMALL = (12, 16, 3)


def write(path, frames, needs=EVERYTHING):
    """A recording with a chunk for every ten frames."""
    writer = RecordingWriter(path, needs, {})
    for number, frame in enumerate(frames, 1):
        writer.add_frame(frame)
        if number % 10 == 0:
            writer.flush()
    writer.close()
    return path


def numbers(source, **options):
    return [frame.number for frame in stream.open_source(source, **options)]


def as_dicts(events, source):
    return json.loads(json.dumps([replace(e, source=str(source)).to_dict() for e in events]))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write(tmp_path_factory.mktemp("recordings") / "a.mcap", sparring(SMALL)[:60])


@pytest.fixture
def take(tmp_path):
    write_pose_file(tmp_path / "take.csv", [perform(routine("sparring", seed=500), seed=500)])
    return tmp_path / "take.csv"


def test_a_live_run_with_drops_and_a_gap_replays_exactly(model, tmp_path, address):
    def camera():
        for item in in_step((*half_a_wave(SMALL), Mark.GAP, *sparring(SMALL)), engine):
            yield item if item is Mark.GAP else replace(item, captured=time.time())

    path, slow = tmp_path / "live.mcap", Checksums(lambda frame: time.sleep(0.01))
    engine, recorder = engine_with(model, slow), Recorder({"camera": path}, EVERYTHING)
    live = list(stream.run(Given(camera(), "camera", live=True), engine, recorder))
    assert len(slow.numbers) < len(numbers(path)) == len(half_a_wave() + sparring())
    assert {"start", "end", "activity", "detection"} == {event.type for event in live}

    sent = background(stream.publish, stream.open_source(path), address, speed=None)
    for source in (path, address):
        replay = stream.run(source, engine_with(model, Checksums()))
        assert as_dicts(by_model(replay), "") == as_dicts(by_model(live), "")
    sent.result(TIMEOUT)


def test_the_standard_reader_finds_the_frames_and_the_events(start, take, model_file, tmp_path):
    path = tmp_path / "run.rec"
    events = records(start("run", take, "--model", model_file, "--json", "--record", path))
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        stored = [json.loads(message.data) for *_, message in reader.iter_messages("event")]
        frames = [msgpack.unpackb(message.data) for *_, message in reader.iter_messages("frame")]
        assert reader.get_summary().statistics.message_count > len(frames)
        assert next(reader.iter_metadata()).metadata["models"] == "figure"
    assert stored == events != []
    assert [frame["time"] for frame in frames] == [f.time for f in stream.open_source(take)]
    replay = records(start("run", path, "--model", model_file, "--json"))
    assert replay == [event | {"source": str(path)} for event in events]


def test_several_files_get_a_recording_each(start, take, model, model_file, tmp_path):
    other = take.with_name("other.csv")
    other.write_bytes(take.read_bytes())
    options = "--model", model_file, "--json", "--record", tmp_path / "run.mcap"
    events = records(start("run", take, other, *options))
    first, second = (stream.run(tmp_path / f"run.{n}.mcap", stream.Engine(model)) for n in (1, 2))
    assert as_dicts(first, take) + as_dicts(second, other) == events


@pytest.mark.parametrize("pictures", [False, True])
def test_pictures_are_kept_only_if_wanted_and_then_exactly(model, tmp_path, pictures):
    frames, path = half_a_wave(SMALL), tmp_path / "a.mcap"
    recorder = Recorder({"a": path}, Needs(poses=True, pictures=pictures))
    list(stream.run(Given(frames, "a"), stream.Engine(model), recorder))
    for kept, frame in zip(stream.open_source(path), frames, strict=True):
        assert np.array_equal(kept.image, frame.image) if pictures else kept.image is None


def test_poses_are_looked_for_in_a_recording_of_pictures_alone(tmp_path, monkeypatch):
    found = (stream.Skeleton(np.ones((16, 2))),)
    monkeypatch.setattr("stream.sources.sight.Sight._skeletons", lambda *_: found)
    path = write(tmp_path / "a.mcap", half_a_wave(SMALL), Needs(poses=False, pictures=True))
    assert {frame.skeletons for frame in stream.open_source(path)} == {found}
    assert {frame.skeletons for frame in stream.open_source(path, Needs(poses=False))} == {()}


def test_poses_in_a_recording_of_pictures_need_the_camera_extra(tmp_path, monkeypatch):
    path = write(tmp_path / "a.mcap", half_a_wave(SMALL), Needs(poses=False, pictures=True))
    monkeypatch.setitem(sys.modules, "stream.sources.blazepose.estimator", None)
    with pytest.raises(stream.InputError, match="--extra camera"):
        list(stream.open_source(path))


@pytest.mark.parametrize("kind", ["recording", "video", "poses"])
def test_any_file_plays_from_any_point_and_in_a_loop(kind, recording, take, tmp_path):
    path = {"recording": recording, "video": write_video(tmp_path / "a.avi", 60)}.get(kind, take)

    def times(count=None, **options):
        source = stream.open_source(path, Needs(poses=False), **options)
        return [frame.time for frame in islice(source, count)]

    whole = times()
    assert times(start=1.5) == whole[45:] != []
    looped = times(2 * len(whole), loop=True)
    assert np.diff(looped[len(whole) :]) == pytest.approx(np.diff(whole))
    assert looped == sorted(looped)
    with pytest.raises(stream.InputError, match="99 s"):
        times(start=99)


def test_a_replay_keeps_its_pace(recording, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    for frame in stream.open_source(recording, speed=0.25):
        assert now[0] == pytest.approx(4 * frame.time)


def test_a_looped_publisher_gives_the_same_actions_each_time(start, take, model, address):
    start("publish", take, "--to", address, "--speed", "max", "--loop", "--start", 2.5)
    once = pushed(stream.Engine(model), stream.open_source(take, start=2.5))
    events = stream.run(address, stream.Engine(model))
    thrice = [(e.type, e.time, e.label) for e in islice(events, 3 * len(once))]
    events.close()
    assert thrice == 3 * [(e.type, e.time, e.label) for e in once] != []


def test_after_kill_9_the_recording_holds_all_but_its_last_second(
    start, model_file, address, tmp_path, caplog
):
    path, frames = tmp_path / "killed.mcap", half_a_wave(SMALL)
    engine = start("run", address, "--model", model_file, "--record", path, "--pictures")

    def is_written():
        with suppress(stream.InputError):
            return len(numbers(path)) >= len(frames) - 1

    def source():
        yield from frames
        assert "start" in engine.stdout.readline()
        wait_until(is_written)  # with no further frame to push it out
        engine.kill()
        engine.wait()
        raise EOFError

    with pytest.raises(EOFError):
        stream.publish(source(), address, speed=None)
    assert numbers(path) == list(range(len(frames) - 1))
    assert "was not closed" in caplog.text


def test_a_full_disk_stops_the_recording_but_not_the_engine(start, take, model, model_file):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    path = take.with_name("full.mcap")
    options = "--model", model_file, "--json", "--record", path, "--speed", 3
    engine = start("run", take, *options, preexec_fn=small_disk)
    out, err = engine.communicate(timeout=TIMEOUT)
    assert [*map(json.loads, out.splitlines())] == as_dicts(
        stream.run(take, stream.Engine(model)), take
    )
    assert engine.returncode == 1 and "the recording stops here" in err and "Traceback" not in err
    kept = [frame.time for frame in stream.open_source(path)]
    assert kept == [frame.time for frame in stream.open_source(take)][: len(kept)] != []


def test_a_background_sync_that_fails_is_reported_on_closing(tmp_path, monkeypatch):
    writer, errors = RecordingWriter(tmp_path / "a.mcap", EVERYTHING, {}), [OSError(5, "bad disk")]

    def fail_once(descriptor):
        if errors:
            raise errors.pop()

    monkeypatch.setattr(os, "fsync", fail_once)
    writer.add_frame(stream.Frame(0.0))
    writer.flush()
    with pytest.raises(stream.InputError, match="bad disk"):
        writer.close()


def test_a_recording_is_never_overwritten(start, take, model_file):
    earlier = take.with_suffix(".mcap")
    earlier.write_bytes(b"an earlier run")
    assert "never overwritten" in refusal(
        start("run", take, "--model", model_file, "--record", earlier)
    )
    assert earlier.read_bytes() == b"an earlier run"


def test_a_run_without_a_frame_leaves_no_file(model, tmp_path):
    recorder = Recorder({"": tmp_path / "a.mcap"}, EVERYTHING)
    assert not list(stream.run(Given([]), stream.Engine(model), recorder))
    assert not list(tmp_path.iterdir())


@given(st.data())
def test_a_cut_off_file_gives_its_whole_chunks(recording, data):
    whole = recording.read_bytes()
    size = data.draw(st.integers(len(whole) // 4, len(whole) - 1))
    cut = recording.with_name("cut.mcap")
    cut.write_bytes(whole[:size])
    kept = numbers(cut)
    assert kept == list(range(len(kept))) and len(kept) >= 60 * size / len(whole) - 11


@given(st.data())
def test_a_damaged_file_is_refused_or_gives_only_true_frames(recording, data):
    whole = bytearray(recording.read_bytes())
    whole[data.draw(st.integers(0, 400) | st.integers(0, len(whole) - 1))] ^= data.draw(
        st.integers(1, 255)
    )
    damaged = recording.with_name("damaged.mcap")
    damaged.write_bytes(whole)
    with suppress(stream.InputError):
        read = [(frame.time, frame.image.tobytes()) for frame in stream.open_source(damaged)]
        assert read == [(f.time, f.image.tobytes()) for f in stream.open_source(recording)]


def chunk_places(path):
    with path.open("rb") as file:
        indexes = make_reader(file).get_summary().chunk_indexes
    return [(each.chunk_start_offset, each.chunk_length) for each in indexes]


@pytest.mark.parametrize("opcode", [0x02, 0x07, 0x0B, 0x0F, 0x86])
def test_a_chunk_that_passes_for_another_record_is_missed(recording, tmp_path, opcode):
    whole = bytearray(recording.read_bytes())
    whole[chunk_places(recording)[2][0]] = opcode
    (tmp_path / "a.mcap").write_bytes(whole)
    with pytest.raises(stream.InputError, match="damaged"):
        numbers(tmp_path / "a.mcap")


def test_a_power_cut_may_tear_the_last_chunk_but_damage_before_it_is_refused(recording, tmp_path):
    places, path = chunk_places(recording), tmp_path / "a.mcap"
    unclosed = recording.read_bytes()[: sum(places[-1])]
    path.write_bytes(unclosed[:-500] + bytes(5000))
    assert numbers(path) == list(range(50))
    hole = places[0][0] + 100
    path.write_bytes(unclosed[:hole] + bytes(500) + unclosed[hole + 500 :])
    with pytest.raises(stream.InputError, match=f"damaged at byte {places[0][0]}"):
        numbers(path)
    assert numbers(path, start=1) == list(range(30, 60))


@pytest.mark.parametrize(
    ("content", "declared", "message"),
    [
        (bytes(1), 2**62, "over 64 MiB"),
        (bytes(200 << 20), 1000, "damaged"),
        (struct.pack("<BQ", 0x80, 2**63), 9, "damaged"),
        (struct.pack("<BQ", 0x80, 0) * 2_000_000, 18_000_000, "no frame in"),
    ],
    ids=["huge", "understated", "overrun", "chaff"],
)
def test_a_bomb_is_refused(recording, tmp_path, content, declared, message):
    whole, [(start, _), *_] = recording.read_bytes(), chunk_places(recording)
    bomb = _packed(Chunk("zstd", zstandard.compress(content, 1), 1, 1, 0, declared))
    (tmp_path / "a.mcap").write_bytes(whole[:start] + bomb + whole[start:])
    with pytest.raises(stream.InputError, match=message):
        numbers(tmp_path / "a.mcap")


@pytest.mark.parametrize(
    "options", [{"use_chunking": False}, *({"compression": each} for each in CompressionType)]
)
def test_a_recording_that_another_tool_rewrote_replays(recording, tmp_path, options):
    with recording.open("rb") as old, (tmp_path / "a.mcap").open("wb") as new:
        writer, found = Writer(new, 5000, **options), list(make_reader(old).iter_messages("frame"))
        writer.start()
        frames = writer.register_channel("frame", "msgpack", 0, found[0][1].metadata)
        for *_, message in found:
            writer.add_message(frames, message.log_time, message.data, message.log_time)
        writer.finish()
    assert numbers(tmp_path / "a.mcap") == list(range(60))
    assert numbers(tmp_path / "a.mcap", start=1) == list(range(30, 60))


def test_the_index_does_not_stay_in_memory_and_is_whole_in_the_file(tmp_path):
    writer = RecordingWriter(tmp_path / "a.mcap", EVERYTHING, {"source": os.fsdecode(b"\xff.csv")})
    tracemalloc.start()
    for number in range(3000):
        writer.add_frame(stream.Frame(number / 2))
        writer.flush()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    writer.close()
    assert held < 200_000 and len(chunk_places(tmp_path / "a.mcap")) == 3000


def test_other_files_get_a_message(tmp_path):
    os.mkfifo(tmp_path / "pipe.mcap")
    (tmp_path / "empty.mcap").touch()
    with (tmp_path / "ros.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_message(writer.register_channel("/tf", "cdr", 0), 1, b"x", 1)
        writer.finish()
    cures = {"empty": "not a recording", "ros": "`run --record`", "no": "path", "pipe": "plain"}
    for name, message in cures.items():
        with pytest.raises(stream.InputError, match=f"{name}.mcap: .*{message}"):
            stream.open_source(tmp_path / f"{name}.mcap")
