"""The runner, its workers and its observers."""

import itertools
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from live_tools import (
    TIMEOUT,
    Checksums,
    background,
    by_model,
    engine_with,
    frames_of,
    half_a_wave,
    in_step,
    pushed,
    sparring,
    wait_until,
    wait_until_steady,
    write_video,
)

import stream
from stream.bus import FrameSubscriber
from stream.core.frame import Needs
from stream.core.source import Given, Mark
from stream.live import Observer, Runner, lane, observers, pipeline
from stream.online.stamps import stamped
from stream.sources.performer import SHOW, perform

SMALL = (12, 16, 3)


class Log(Observer):
    needs = Needs(poses=True, pictures=False)

    def __init__(self, gate=None):
        self.gate, self.frames, self.events, self.health, self.complete = gate, [], [], [], None

    def on_frame(self, source, frame):
        self.frames.append(frame)
        assert not self.gate or self.gate.wait(TIMEOUT)

    def on_event(self, event):
        self.events.append(event)

    def on_health(self, sources):
        self.health += sources

    def close(self, complete):
        self.complete = complete


def gated():
    """A detector that works only once the gate is open. Frames that reach it are its `comers`."""
    gate = threading.Event()
    gate.comers = []
    return gate, Checksums(lambda frame: gate.comers.append(frame) or gate.wait(TIMEOUT))


def ends(events):
    return [(event.label, event.reason) for event in events if event.type == "end"]


def test_one_model_on_a_file_runs_in_the_callers_thread(model):
    threads = set()
    detector = Checksums(lambda frame: threads.add(threading.current_thread()))
    list(stream.run(Given(sparring(SMALL)), engine_with(model, detector, alone=True)))
    assert threads == {threading.current_thread()}


def test_workers_give_the_events_of_push_and_lose_no_frame(model):
    frames, slow = sparring(SMALL), Checksums(lambda frame: time.sleep(0.001))
    events = list(stream.run(Given(frames), engine_with(model, slow)))
    assert by_model(events) == by_model(pushed(engine_with(model, Checksums()), frames))
    assert len(ends(events)) >= 5 and slow.numbers == list(range(len(frames)))


@pytest.mark.parametrize(("shape", "bound"), [(SMALL, 64), ((1024, 1024, 3), 21)])
def test_poses_run_ahead_of_a_stuck_detector_only_so_far(model, shape, bound):
    (gate, detector), taken, picture = gated(), [], np.zeros(shape, np.uint8)
    frames = (taken.append(f) or replace(f, image=picture) for f in sparring()[:70])
    events = background(list, stream.run(Given(frames), engine_with(model, detector)))
    # One more is in the detector's hands, and one in the reader's.
    assert wait_until_steady(lambda: len(taken), bound + 2) == bound + 2 <= lane.AHEAD_FRAMES + 2
    gate.set()
    events.result(TIMEOUT)
    assert detector.numbers == list(range(70))


def test_on_a_live_stream_a_stuck_detector_delays_no_pose_event_and_skips_to_the_newest(
    model, monkeypatch
):
    monkeypatch.setattr(pipeline, "STUCK_AFTER", 0.1)
    (gate, detector), frames, log, events = gated(), sparring(SMALL), Log(), []
    engine = engine_with(model, detector)

    def camera():
        for frame in in_step(frames, engine):
            yield frame
            wait_until(lambda: gate.comers and log.health)
        wait_until(lambda: len(ends(events)) >= 4 and log.health[-1].state == "stuck")
        gate.set()

    for event in stream.run(Given(camera(), live=True), engine, log):
        events.append(event)
    assert len(detector.numbers) == 2 and detector.numbers[-1] == frames[-1].number
    pose, video = log.health[-1].recognisers
    assert (pose.name, video.name, video.dropped) == ("pose", "video", len(frames) - 2)
    assert max(each.recognisers[1].lag for each in log.health) > 0.1
    assert log.health[-1].state == "ended"


def test_video_over_the_bus_equals_video_from_the_file(start, model, tmp_path, address):
    video, engine = write_video(tmp_path / "clip.avi"), engine_with(model, Checksums(), alone=True)
    start("publish", video, "--to", address, "--speed", "max")
    over_the_bus = [replace(event, source=str(video)) for event in stream.run(address, engine)]
    assert over_the_bus == list(stream.run(video, engine)) and len(over_the_bus) == 30


@pytest.fixture(params=["in the caller's thread", "in workers"])
def engine(request, model):
    return engine_with(model, Checksums()) if "workers" in request.param else stream.Engine(model)


def test_a_gap_ends_open_actions_and_lets_the_clock_begin_again(engine):
    frames = half_a_wave(SMALL)
    events = list(stream.run(Given([*frames, Mark.GAP, *frames]), engine))
    assert ends(events) == [("wave", "stream_ended")] * 2
    assert len({event.id for event in events if event.type == "start"}) == 2


def test_a_stream_that_is_cut_starts_no_action_only_to_cancel_it():
    engine, frames = (
        stream.Engine(stream.load_model("pose")),
        frames_of(perform(SHOW, seed=0, turn=0.5)),
    )
    for cut in range(20, 300, 3):
        for frame in frames[max(cut - 100, 0) : cut]:
            engine.push(frame)
        last = engine.finish()
        started = {event.id for event in last if event.type == "start"}
        assert not [
            e for e in last if e.type == "end" and e.id in started and e.reason == "cancelled"
        ]


def test_a_failing_source_ends_open_actions_first(engine):
    def frames():
        yield from half_a_wave(SMALL)
        raise stream.InputError("cut off")

    events, log = [], Log()
    with pytest.raises(stream.InputError, match="cut off"):
        for event in stream.run(Given(frames()), engine, log):
            events.append(event)
    assert ends(events) == ends(log.events) == [("wave", "stream_ended")]
    assert log.complete is False


def test_a_caller_who_leaves_early_leaves_no_thread_and_no_open_action(engine):
    before, log = set(threading.enumerate()), Log()
    endless = itertools.chain(half_a_wave(SMALL), iter(lambda: time.sleep(0.01) or Mark.IDLE, 0))
    events = stream.run(Given(endless), engine, log)
    next(event for event in events if event.type == "start")
    events.close()
    assert len(ends(log.events)) == 1
    assert set(threading.enumerate()) <= before
    assert ends(pushed(engine, half_a_wave(SMALL))) == [("wave", "stream_ended")]


@pytest.mark.parametrize("odd_ones", [pipeline.MOST_REFUSED, pipeline.MOST_REFUSED + 1])
def test_a_few_frames_of_the_wrong_kind_on_the_bus_are_skipped_but_not_many(
    engine, address, odd_ones
):
    frames, log = half_a_wave(SMALL), Log()
    flat = replace(frames[5], skeletons=(stream.Skeleton(frames[5].skeletons[0].joints[:, :2]),))
    background(stream.publish, [*frames[:5], *odd_ones * [flat], *frames[5:]], address, speed=None)
    if odd_ones > pipeline.MOST_REFUSED:
        with pytest.raises(stream.InputError, match="2D"):
            list(stream.run(address, engine))
    else:
        assert ends(stream.run(address, engine, log)) == [("wave", "stream_ended")]
        assert log.health[-1].skipped == odd_ones


def test_a_refused_live_frame_does_not_take_the_place_of_a_good_one(model):
    (gate, detector), frames = gated(), half_a_wave(SMALL)

    class Feed(FrameSubscriber):
        live = True

        def flow(self):
            yield frames[0]
            wait_until(lambda: gate.comers)
            yield from (frames[1], replace(frames[2], image=None))
            gate.set()

    list(stream.run(Feed("tcp://:1"), engine_with(model, detector, alone=True)))
    assert detector.numbers == [0, 1]


def test_a_live_run_whose_events_are_not_read_says_that_it_is_stuck(model, monkeypatch):
    monkeypatch.setattr(pipeline, "STUCK_AFTER", 0.1)
    monkeypatch.setattr("stream.live.runner._UNREAD_EVENTS", 1)
    frame, log = half_a_wave(SMALL)[0], Log()
    camera = Given(iter(lambda: time.sleep(0.01) or frame, None), live=True)
    events = stream.run(camera, engine_with(model, Checksums(), alone=True), log)
    next(events)
    wait_until(lambda: log.health and log.health[-1].state == "stuck")
    events.close()


def test_a_change_of_resolution_on_the_bus_costs_no_frame(model, address):
    shapes = itertools.cycle([SMALL, (480, 640, 3), (1, 1), (16, 12, 3)])
    frames = [replace(f, image=np.full(next(shapes), f.number, np.uint8)) for f in half_a_wave()]
    background(stream.publish, frames, address, speed=None)
    events = list(stream.run(address, engine_with(model, Checksums())))
    assert by_model(events) == by_model(pushed(engine_with(model, Checksums()), frames, address))


def test_lag_is_never_negative_when_the_wall_clock_is_put_back(model):
    frames, log = [replace(f, captured=time.time() + 3600) for f in half_a_wave()], Log()
    list(stream.run(Given(frames, live=True), stream.Engine(model), log))
    assert 0 <= log.health[-1].recognisers[0].lag < TIMEOUT


def test_a_failing_recogniser_stops_the_run(model):
    broken = Checksums(lambda frame: 1 / (frame.number - 5))
    with pytest.raises(ZeroDivisionError):
        list(stream.run(Given(sparring(SMALL)), engine_with(model, broken)))


def test_a_silent_source_does_not_hold_up_another(model):
    silent = Given(iter(lambda: time.sleep(0.01) or Mark.IDLE, 0), "silent")
    streams = [(silent, stream.Engine(model)), (Given(sparring(), "busy"), stream.Engine(model))]
    expected, events = pushed(stream.Engine(model), sparring(), "busy"), []
    with Runner() as runner:
        for event in runner.run(streams, until=lambda: len(events) == len(expected)):
            events.append(event)
            assert runner.health()[0].state in ("starting", "ended")
    assert events == expected


def test_a_stuck_observer_blocks_nothing_and_then_sees_the_newest_frame(model):
    frames, log = sparring(), Log(threading.Event())
    with Runner(log) as runner:
        events = list(runner.run([(Given(frames), stream.Engine(model))]))
        log.gate.set()
    assert len(log.frames) <= 2 and log.frames[-1] is frames[-1]
    assert log.events == events != [] and log.complete


@pytest.mark.parametrize("live", [True, False])
def test_an_observer_of_every_frame_holds_back_a_file_but_never_a_camera(
    model, live, monkeypatch, caplog
):
    monkeypatch.setattr(observers, "BACKLOG_BYTES", 50_000)
    frames, log = sparring(), Log(threading.Event())
    log.every_frame = True
    with Runner(log) as runner:
        events = background(list, runner.run([(Given(frames, live=live), stream.Engine(model))]))
        wait_until(events.done) if live else time.sleep(0.3)
        assert events.done() == live
        log.gate.set()
        events.result(TIMEOUT)
    assert (log.frames != frames) == ("the log has fallen too far behind" in caplog.text) == live


def test_an_observer_can_ask_for_pictures(model):
    source, log = Given([]), Log()
    list(stream.run(source, stream.Engine(model), log))
    assert source.needs == Needs(poses=True, pictures=False)
    log.needs = Needs(poses=False, pictures=True)
    list(stream.run(source, stream.Engine(model), log))
    assert source.needs == Needs(poses=True, pictures=True)


def test_a_failing_observer_costs_no_event_but_fails_the_run_at_its_end(model):
    log, events = Log(), []
    log.on_event = lambda event: 1 / 0
    with pytest.raises(ZeroDivisionError):
        for event in stream.run(Given(sparring()), stream.Engine(model), log):
            events.append(event)
    assert events == pushed(stream.Engine(model), sparring())


def test_events_say_when_their_frame_was_captured_and_where_the_limb_is(engine):
    frames = [replace(frame, captured=1.7e9 + frame.time) for frame in half_a_wave(SMALL)]
    events = [*stream.run(Given(frames), engine), *pushed(engine, frames)]
    assert all(event.captured == 1.7e9 + event.time for event in events)
    for action in [event for event in events if event.type in ("start", "end")]:
        [frame] = [frame for frame in frames if frame.time == action.time]
        wrist = frame.skeletons[0].joints[stream.JOINTS.index("left_wrist")]
        assert action.positions == (pytest.approx(wrist.tolist(), abs=1e-3),)
    assert len(ends(events)) == 2


def test_a_position_is_not_made_up():
    common = {"source": "", "model": "", "time": 0.0, "score": 1.0, "id": 0, "person": 0}
    event = stream.Start(**common, label="clap", parts=("left_arm", "right_arm"), start=0.0)
    joints = sparring()[0].skeletons[0].joints.copy()
    joints += 1 - joints[stream.JOINTS.index("right_wrist")]
    joints[stream.JOINTS.index("left_wrist")] = np.nan
    [solid], [flat] = (
        stamped([event], stream.Frame(0.0, (stream.Skeleton(joints[:, :axes]),))) for axes in (3, 2)
    )
    assert solid.positions == (None, (1, 1, 1))
    assert not {"positions", "captured"} & set(flat.to_dict())


def test_a_lost_cameras_one_blank_a_second_never_counts_as_running(model):
    def camera():
        for frame in sparring()[:3]:
            yield frame
            time.sleep(0.6)

    log = Log()
    list(stream.run(Given(camera(), live=True), stream.Engine(model), log))
    assert {each.state for each in log.health} - {"starting", "ended"} == {"silent"}
