"""Each level of labels, on synthetic performers."""

from dataclasses import replace

import numpy as np
import pytest

import stream
from benchmarks.streams import join
from offline_train import Interval, Recording, evaluate, load_settings, train
from offline_train.pose.clustering import scree
from offline_train.pose.material import prepare
from offline_train.replays import replay
from offline_train.synthetic import synthetic_recordings
from stream import Engine, InputError
from stream.core.skeleton import Track
from stream.sources.performer import Cue, perform

QUICK = load_settings(pose={"evidence": {"effort": 0.25}})
LEFT, RIGHT = ("left_arm",), ("right_arm",)


@pytest.fixture(scope="module")
def strangers():
    return synthetic_recordings(range(100, 104))


def clip(label, parts, seed, *, labelled=False):
    length = np.random.default_rng(seed).uniform(1.0, 1.3) * (1.6 if label in "wave clap" else 1)
    track = perform([Cue(label, parts, 0.8, 0.8 + length)], seed=seed, duration=length + 1.4)
    if labelled:
        return Recording(str(seed), track, (Interval(label, 0.8, 0.8 + length),))
    return Recording(str(seed), track, activity=label)


def test_intervals_with_parts(model, strangers):
    scores = evaluate(strangers, model)
    assert scores.accuracy == 1  # two of the routines differ only in order
    assert scores.events.f1 > 0.97 and scores.events.parts_right == 1


def test_intervals_alone_give_the_parts(recordings, strangers):
    scores = evaluate(strangers, train(recordings, QUICK, ignore_parts=True)).events
    assert scores.f1 > 0.9 and scores.parts_right > 0.9


def test_intervals_with_no_activity_are_clustered_but_never_named(recordings, strangers):
    model = train([replace(each, activity=None) for each in recordings], QUICK)
    assert len(model.activities) > 1 and set(model.activities) == {None}
    assert evaluate([replace(s, activity=None) for s in strangers], model).events.f1 > 0.95
    assert all(e.type != "activity" for e in replay(strangers[0].track, Engine(model)))


def test_activity_alone_on_trimmed_2d_clips_works_on_a_3d_stream():
    kinds = [("wave", RIGHT), ("punch", RIGHT), ("kick", ("left_leg",)), ("clap", LEFT + RIGHT)]
    clips = [clip(*kinds[seed % 4], seed) for seed in range(48)]
    flat = [replace(c, track=Track(c.track.times, c.track.joints[..., :2] * 300)) for c in clips]
    model = train(flat[:36], QUICK)
    assert model.dimensions == 2 and evaluate(flat[36:], model).accuracy == 1

    cues = [Cue(label, parts, 2 + 4 * i, 3.4 + 4 * i) for i, (label, parts) in enumerate(kinds)]
    events = replay(perform(cues, seed=99), Engine(model))
    ends = [e for e in events if e.type == "end" and e.reason == "finished"]
    assert [(e.label, e.parts) for e in ends] == kinds
    assert [e.start for e in ends] == pytest.approx([c.start for c in cues], abs=0.5)


@pytest.mark.parametrize("labelled", [False, True])
def test_a_model_of_one_action_does_not_see_it_everywhere(labelled):
    model = train([clip("wave", RIGHT, seed, labelled=labelled) for seed in range(8)], QUICK)
    assert replay(perform([], seed=50, duration=30), Engine(model)) == []
    cues = [Cue("wave", LEFT, 1, 3), Cue("kick", ("right_leg",), 4, 5), Cue("wave", RIGHT, 6, 8)]
    ends = [e for e in replay(perform(cues, seed=51), Engine(model)) if e.type == "end"]
    assert [(e.parts, round(e.start)) for e in ends] == [(RIGHT, 6)]


def test_a_held_pose_is_an_action_and_standing_is_not():
    def hand_up(seed):
        track = perform([Cue("wave", RIGHT, 0.0, 2.0)], seed=seed)
        still = np.repeat(track.joints[30:31], 60, axis=0)
        return Recording(str(seed), Track(track.times[:60], still), activity="hand_up")

    model = train([hand_up(seed) for seed in range(6)], QUICK)
    track = perform([Cue("wave", RIGHT, 3.0, 5.0)], seed=52, duration=9)
    frames = np.r_[0:120, np.full(60, 120), 120:270]
    events = replay(Track(np.arange(330) / 30, track.joints[frames]), Engine(model))
    [end] = [e for e in events if e.type == "end" and e.reason != "cancelled"]
    assert (end.start, end.end) == pytest.approx((3.5, 6.5), abs=0.8)


def test_a_label_that_cannot_be_learned_is_named_and_spoils_no_other(recordings, strangers):
    first = replace(recordings[0], intervals=(*recordings[0].intervals, Interval("blip", 0, 0.08)))
    model = train([first, *recordings[1:]], QUICK)
    [advice] = model.provenance["held_out"]["advice"]
    assert advice.startswith("'blip' needs more takes")
    assert evaluate(strangers, model).events.f1 > 0.95


def test_a_model_trained_at_a_desk_works_on_a_whole_body(recordings, strangers):
    def arms_only(recording, hidden):
        joints = recording.track.joints.copy()
        joints[:, hidden] = np.nan
        intervals = tuple(each for each in recording.intervals if each.label != "kick")
        return replace(recording, track=Track(recording.track.times, joints), intervals=intervals)

    model = train([arms_only(each, [2, 3, *range(10, 16)]) for each in recordings], QUICK)
    assert evaluate([arms_only(each, []) for each in strangers], model).events.f1 > 0.95


def test_one_recording_is_enough(recordings):
    model = train(recordings[:1], QUICK)
    assert evaluate(recordings[:1], model).events.f1 == 1


def test_the_papers_settings_learn(recordings, strangers):
    model = train(recordings, load_settings("paper", pose={"svm": {"passes": 3}}))
    assert len(model.networks.encode) == 0 and model.phases == 1
    assert evaluate(strangers, model).events.f1 > 0.6


def test_the_same_seed_gives_the_same_file(recordings, tmp_path):
    settings, files = load_settings(pose={"evidence": {"effort": 0.03}}), []
    for seed in (1, 1, 2):
        stream.save_model(train(recordings[:8], settings, seed=seed), tmp_path / "m.model")
        files.append(stream.load_model(tmp_path / "m.model").energy.weights.gamma.tobytes())
        files.append((tmp_path / "m.model").read_bytes())
    assert files[0:2] == files[2:4] and files[0] != files[4]


def test_mirror_images_are_found_by_motion_not_by_name():
    kinds = {"a": ("punch", LEFT), "b": ("punch", RIGHT), "c": ("wave", RIGHT)}
    kinds["d"] = "clap", LEFT + RIGHT
    clips = [
        replace(clip(*kind, 10 * i + seed), activity=name)
        for i, (name, kind) in enumerate(kinds.items())
        for seed in range(10)
    ]
    material = prepare(clips, QUICK.pose, False, np.random.default_rng(0))
    assert material.twins.tolist() == [1, 0, -1, 3]


@pytest.mark.parametrize("modes", [1, 2, 3])
def test_the_scree_test_counts_modes(modes):
    rng = np.random.default_rng(modes)
    counts = np.eye(6)[np.arange(60) % modes] * 50 + rng.poisson(1, (60, 6))
    assert scree(counts / counts.sum(axis=1, keepdims=True), 8) == modes


def test_joined_recordings_keep_their_labels(model, strangers):
    assert evaluate([join(strangers, pause=1.0)[0]], model).events.f1 > 0.9


def test_data_with_nothing_to_learn_is_refused(recordings):
    with pytest.raises(InputError, match="no train recording has a labelled action"):
        train([replace(recordings[0], intervals=())])
    hidden = recordings[0].track.joints.copy()
    hidden[:, 4:] = np.nan
    track = Track(recordings[0].track.times, hidden)
    with pytest.raises(InputError, match="no limb is in view during any 'clap'"):
        train([replace(recordings[0], track=track)], ignore_parts=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[pose]\nposelet = 5", "pose.poselet = 5: No such setting"),
        ("[pose.svm]\ncost = -1", "pose.svm.cost = -1: Input should be greater than 0"),
        ("[pose", "settings are TOML"),
    ],
)
def test_bad_settings_name_their_place(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load_settings(tmp_path / "mine.toml")
