"""Skeletons that are broken, in the wrong unit or upside down."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_engine import CUES, assert_performed, finished

import stream
from offline_train import load_settings, train
from offline_train.replays import replay
from stream import Engine, Frame, InputError, Skeleton
from stream.core.frame import MAX_PEOPLE
from stream.core.skeleton import Track
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import write_pose_file

SPOILERS = {
    "missing": lambda joints, rng: joints * np.nan,
    "infinite": lambda joints, rng: joints + rng.choice([np.inf, -np.inf, 0], joints.shape),
    "zero": lambda joints, rng: joints * 0,
    "a point": lambda joints, rng: joints[:, :1] + 0 * joints,
    "huge": lambda joints, rng: joints * 10.0 ** rng.integers(3, 38),
    "tiny": lambda joints, rng: joints * 10.0 ** -rng.integers(3, 44),
    "far": lambda joints, rng: joints + 10.0 ** rng.integers(3, 38),
    "one joint astray": lambda joints, rng: joints + 1e6 * np.eye(16)[rng.integers(16), :, None],
    "noise": lambda joints, rng: rng.normal(size=joints.shape),
}


def turned(track, matrix):
    return Track(track.times, track.joints @ np.float32(matrix))


@pytest.mark.parametrize("spoiler", SPOILERS)
@settings(max_examples=6)
@given(seed=st.integers(0, 1000), first=st.sampled_from([0, 30]), frames=st.integers(1, 30))
def test_broken_skeletons_leave_later_actions_alone(model, spoiler, seed, first, frames):
    cues = [Cue(each.label, each.parts, each.start + 3, each.end + 3) for each in CUES]
    track, spoilt = perform(cues, seed=511), slice(first, first + frames)
    joints = track.joints.copy()
    joints[spoilt] = SPOILERS[spoiler](joints[spoilt].astype(float), np.random.default_rng(seed))
    events = replay(Track(track.times, joints), Engine(model))
    assert_performed([end for end in finished(events) if end.end > 3.5], cues)


@pytest.mark.parametrize("unit", [1000, 100, 0.001])
def test_another_unit_gives_the_same_actions_but_no_positions(model, unit, caplog):
    track = perform(CUES, seed=511)
    assert all(end.positions for end in finished(replay(track, Engine(model))))
    assert not caplog.messages
    events = replay(turned(track, unit * np.eye(3)), Engine(model, source="kinect"))
    assert_performed(events, CUES)
    assert not any(end.positions for end in finished(events))
    [warning] = caplog.messages
    assert warning.startswith("kinect: limbs are") and "not metres" in warning


@pytest.mark.parametrize("frames", [10, None])
@pytest.mark.parametrize("hidden", [[], [3, *range(10, 16)]])
def test_y_up_is_warned_of_live_and_offline(model, frames, hidden, tmp_path, caplog):
    track = turned(perform(CUES, seed=511), np.diag([1, -1, 1]))
    track.joints[:, hidden] = np.nan
    track = Track(track.times[:frames], track.joints[:frames])
    replay(track, Engine(model))
    write_pose_file(tmp_path / "up.csv", [track])
    stream.annotate(tmp_path / "up.csv", model)
    live, offline = caplog.messages
    assert "upside down" in live and "up.csv: the body is upside down" in offline


def test_training_names_a_recording_that_is_upside_down(recordings, caplog):
    first, *others = recordings[:3]
    odd = type(first)("odd", turned(first.track, np.diag([-1, -1, 1])), first.intervals)
    quick = {"poselets": 8, "evidence": {"networks": 0}, "svm": {"rounds": 0}}
    train([odd, *others], load_settings(pose=quick))
    assert sum("odd (1 of 3 recordings): the body is upside" in m for m in caplog.messages) == 1


@pytest.mark.parametrize("axes", [[1, 0, 2], [0, 2, 1]])
@pytest.mark.parametrize("sign", [1, -1])
def test_lying_down_is_neither_refused_nor_warned_of(model, axes, sign, caplog):
    replay(turned(perform(CUES, seed=511), sign * np.eye(3)[axes]), Engine(model))
    assert not caplog.messages


def test_a_crowd_past_the_limit_is_refused_and_strangers_do_not_pile_up(model):
    engine, track = Engine(model), perform([Cue("wave", ("left_arm",), 0.5, 3.0)], seed=1)
    crowd = [Skeleton(track.joints[0], person) for person in range(1, MAX_PEOPLE + 2)]
    with pytest.raises(InputError, match="1,001 people at time 0, over the limit"):
        engine.push(Frame(0, tuple(crowd)))
    for time, joints in zip(track.times[:60], track.joints, strict=False):
        engine.push(Frame(time, (Skeleton(joints),)))
    [end] = [e for e in engine.push(Frame(time + 0.1, tuple(crowd[1:]))) if e.type == "end"]
    assert (end.label, end.person, end.reason) == ("wave", 0, "person_lost")
