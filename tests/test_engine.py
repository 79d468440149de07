"""The live engine, on a synthetic performer that the model has never seen."""

import gc
import math
import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offline_train
import stream
from offline_train.replays import replay
from stream import End, Engine, Frame, InputError, Skeleton
from stream.core.skeleton import Track
from stream.online.annotation import annotate_tracks
from stream.sources.performer import ROUTINES, Cue, perform, routine
from stream.sources.pose_file import PoseFile

LEFT, RIGHT, BOTH = ("left_arm",), ("right_arm",), ("left_arm", "right_arm")
CUES = [
    Cue("wave", RIGHT, 1.0, 3.0),
    Cue("kick", ("left_leg",), 1.6, 2.8),
    Cue("clap", BOTH, 4.0, 5.6),
    Cue("punch", LEFT, 6.5, 7.5),
]


def finished(events):
    ends = (e for e in events if isinstance(e, End) and e.reason != "cancelled")
    return sorted(ends, key=lambda end: end.start)


def assert_performed(events, cues, tolerance=0.35):
    ends = finished(events)
    assert [(e.label, e.parts) for e in ends] == [(c.label, c.parts) for c in cues]
    for end, cue in zip(ends, cues, strict=True):
        assert (end.start, end.end) == pytest.approx((cue.start, cue.end), abs=tolerance)


def push_all(engine, tracks):
    times = np.unique(np.concatenate([track.times for track in tracks]))
    return [e for frame in PoseFile(times, tracks).frames() for e in engine.push(frame)]


def every_routine(seed, spacing=9.0):
    starts = enumerate(ROUTINES)
    return [c for i, name in starts for c in routine(name, seed=seed + i, start=spacing * i)]


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
def test_concurrent_actions_at_any_frame_rate(model, fps):
    """No training routine has these actions together, or in this order."""
    events = replay(perform(CUES, seed=500, fps=fps), Engine(model))
    assert_performed(events, CUES)
    assert sum(e.type == "start" for e in events) == len(CUES)


def test_uneven_epoch_timestamps(model):
    track = perform(CUES, seed=501, fps=60)
    kept = np.random.default_rng(0).random(len(track.times)) < 0.35
    events = replay(Track(track.times[kept] + 1.8e9, track.joints[kept]), Engine(model))
    assert_performed(events, [replace(c, start=c.start + 1.8e9, end=c.end + 1.8e9) for c in CUES])


def test_repeats_are_counted_apart(model):
    cues = [Cue("punch", LEFT, 1.0 + i, 2.0 + i) for i in range(6)]
    assert_performed(replay(perform(cues, seed=502), Engine(model)), cues)


def test_a_quick_performer_is_understood(model):
    track = perform(CUES, seed=513, fps=20)
    events = replay(Track(track.times / 1.6, track.joints), Engine(model))
    assert_performed(events, [replace(c, start=c.start / 1.6, end=c.end / 1.6) for c in CUES])


def test_two_arms_merge_only_as_training_showed(model):
    cues = [Cue("wave", LEFT, 1.0, 3.0), Cue("wave", RIGHT, 1.0, 3.0)]
    ends = finished(replay(perform(cues, seed=503), Engine(model)))
    assert sorted((e.label, e.parts) for e in ends) == [("wave", LEFT), ("wave", RIGHT)]


def test_an_action_may_go_on_far_longer_than_in_training(model):
    track = perform([Cue("wave", RIGHT, 1.0, 3.0)], seed=504)
    swing = np.arange(50, 70)  # from one side to the other and back
    frames = np.r_[0:50, np.tile(swing, 45), 50 : len(track.times)]
    events = replay(Track(np.arange(len(frames)) / 30, track.joints[frames]), Engine(model))
    assert_performed(events, [Cue("wave", RIGHT, 1.0, 33.0)])


def test_a_still_person_causes_no_event(model):
    track = perform([], seed=505, duration=60)
    assert replay(track, Engine(model)) == []
    assert annotate_tracks([track], model).activity is None


def test_a_seated_person_works_with_arms_alone(model):
    track = perform(CUES, seed=506)
    track.joints[:, [2, 3, *range(10, 16)]] = np.nan
    assert_performed(replay(track, Engine(model)), [c for c in CUES if c.label != "kick"])


def test_a_limb_that_drops_out_briefly_does_not_split_its_action(model):
    track = perform(CUES, seed=507)
    track.joints[58:63, 8:10] = np.nan
    assert_performed(replay(track, Engine(model)), CUES)


def test_the_activity_follows_the_person_and_is_absent_at_rest(model):
    track = perform(every_routine(600, spacing=16.0), seed=600, duration=70)
    labels = [e.label for e in replay(track, Engine(model)) if e.type == "activity"]
    stretches = " ".join(map(str, labels)).split("None")
    assert labels[-1] is None
    assert all(name in stretch for name, stretch in zip(ROUTINES, stretches[:-1], strict=True))


def test_people_are_decoded_apart_and_one_who_leaves_is_lost(model):
    first = perform(CUES, seed=508)
    second = perform([Cue("wave", LEFT, 0.5, 2.7)], seed=509, duration=2.2)
    events = push_all(Engine(model), (first, replace(second, person=7)))
    assert_performed([e for e in events if e.person == 0], CUES)
    [lost] = finished(e for e in events if e.person == 7)
    assert (lost.label, lost.reason) == ("wave", "person_lost")
    assert lost.end == pytest.approx(second.times[-1])
    ids = [e.id for e in events if e.type == "start"]
    assert len(set(ids)) == len(ids)


def test_finishing_ends_open_actions_and_readies_the_engine(model):
    engine, track = Engine(model), perform(CUES[:1], seed=510, duration=2.5)
    first, second = finished(replay(track, engine)), finished(replay(track, engine))
    assert [e.reason for e in first] == ["stream_ended"]
    assert [replace(e, id=0) for e in second] == first and second[0].id == 1


@pytest.mark.parametrize("seed", [700, 710])
def test_unlimited_lag_and_window_equal_the_offline_result(model, seed):
    track = perform(every_routine(seed)[:8], seed=seed)
    events = replay(track, Engine(model, lag=math.inf, window=math.inf))
    offline = annotate_tracks([track], model)
    assert finished(events) == list(offline.actions) != []
    assert [None, *(e.label for e in events if e.type == "activity")][-1] == offline.activity


def test_a_stream_that_fits_in_the_window_is_judged_by_its_gist_too(model):
    track, gist = perform(routine("sparring", seed=3), seed=3), model.gist.copy()
    gist[:, -1, model.activities.index("greeting")] = 1e3
    biased = replace(model, gist=gist)
    offline = annotate_tracks([track], biased)
    events = replay(track, Engine(biased, lag=math.inf, window=math.inf))
    assert [e.label for e in events if e.type == "activity"][-1] == offline.activity == "greeting"
    assert finished(events) == list(offline.actions)
    assert replay(track, Engine(biased, window=2)) == replay(track, Engine(model, window=2))


@pytest.fixture(scope="module")
def noisy():
    track = perform(every_routine(800, spacing=6.0), seed=800)
    noise = np.random.default_rng(0).normal(0, 0.035, track.joints.shape)
    return Track(track.times, np.float32(track.joints + noise))


@settings(max_examples=10)
@given(st.integers(1, 700))
def test_cutting_a_stream_short_changes_no_event_already_sent(model, noisy, frames):
    whole = push_all(Engine(model), (noisy,))
    short = push_all(Engine(model), (Track(noisy.times[:frames], noisy.joints[:frames]),))
    assert short == [event for event in whole if event.time <= noisy.times[frames - 1]]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([0.0, 0.4, 2.0]), st.sampled_from([0.0, 0.3, 0.9]))
def test_every_start_has_one_end_whatever_comes_in(model, noisy, seed, lag, min_score):
    rng, joints = np.random.default_rng(seed), noisy.joints.copy()
    for wild in (np.nan, np.inf, 0.0, 1e30, -1.0):
        at = rng.integers(len(joints))
        joints[at : at + rng.integers(1, 45), rng.random(16) < rng.random() * 2] = wild
    events = replay(Track(noisy.times, joints), Engine(model, lag=lag, min_score=min_score))

    under_way = {}
    for event in events:
        assert 0 <= event.score <= 1
        if event.type == "start":
            assert event.id not in under_way and event.score >= min_score
            under_way[event.id] = event.label
        elif event.type == "end":
            assert under_way.pop(event.id) == event.label
            assert 0 <= event.start <= event.end <= event.time
    assert not under_way
    assert set(Counter(e.id for e in events if e.type != "activity").values()) <= {2}


def test_memory_does_not_grow_with_the_stream(model):
    engine, track = Engine(model), perform(every_routine(900), seed=900, fps=15)
    sizes = []
    tracemalloc.start()
    for lap in range(6):
        push_all(engine, (Track(track.times + lap * len(track.times) / 15, track.joints),))
        gc.collect()  # also empties the free lists of tuples, which take minutes to fill
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 50_000


def test_a_refused_frame_changes_nothing(model):
    track = perform(CUES, seed=511)
    engine, events = Engine(model, source="lab"), []
    for time, joints in zip(track.times, track.joints, strict=True):
        events += engine.push(Frame(time, (Skeleton(joints),)))
        with pytest.raises(InputError, match=r"lab: time .* follows"):
            engine.push(Frame(time - 1))
        with pytest.raises(InputError, match="poses are 2D, but the model figure"):
            engine.push(Frame(time + 5, (Skeleton(joints[:, :2]),)))
        with pytest.raises(InputError, match="are the same person"):
            engine.push(Frame(time + 5, (Skeleton(joints), Skeleton(joints))))
    assert events + engine.finish() == replay(track, Engine(model, source="lab"))


@pytest.mark.parametrize(
    "option", [{"lag": -1}, {"lag": math.nan}, {"window": 0}, {"min_score": 2}]
)
def test_bad_options_are_refused(model, option):
    with pytest.raises(InputError, match=f"not {next(iter(option.values()))}"):
        Engine(model, **option)


def test_a_path_is_no_model(model_file):
    with pytest.raises(InputError, match="load_model"):
        Engine(model_file)


def test_each_model_names_its_events(model):
    events = replay(perform(CUES, seed=512), Engine(model, replace(model, name="twin")))
    for name in ("figure", "twin"):
        assert_performed([e for e in events if e.model == name], CUES)


@pytest.mark.parametrize("package", [stream, offline_train])
def test_the_public_names_exist(package):
    assert all(getattr(package, name) for name in package.__all__)
