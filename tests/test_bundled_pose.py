"""The pose model that ships, and the recipe that makes it."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import stream
from benchmarks import bundled
from offline_train import Recording, load_dataset, load_settings, train
from offline_train.bundle.footage import LABELS, load_footage
from offline_train.bundle.staging import stage
from offline_train.replays import replay
from stream.core.skeleton import JOINTS, Track
from stream.sources.performer import SHOW, Cue, perform

FILE = Path(stream.__file__).parent / "models" / "pose.model"


@pytest.fixture(scope="module")
def engine():
    return stream.Engine(stream.load_model(FILE))


def found(track, engine):
    return sorted((end.label, end.parts) for end in bundled.ends(track, engine))


def test_it_is_small_and_its_card_names_every_action():
    card = FILE.with_suffix(".md").read_text()
    assert FILE.stat().st_size < 5e6
    assert all(f"`{action}`" in card for action in stream.load_model(FILE).actions)


def test_it_was_trained_with_the_recipes_settings():
    trained_with = stream.load_model(FILE).provenance["settings"]["pose"]
    assert trained_with == load_settings("bundled").pose.model_dump()


@pytest.mark.parametrize("change", [lambda track: track, bundled.slowed, bundled.photographed])
def test_concurrent_actions_get_their_own_limbs_and_no_activity(engine, change):
    track = change(perform(SHOW, seed=0, turn=0.5))
    said, done = Counter(found(track, engine)), Counter((cue.label, cue.parts) for cue in SHOW)
    assert (said - done).total() <= 1 and (done - said).total() <= 1  # a throw is easily mistaken
    assert not any(isinstance(event, stream.Activity) for event in replay(track, engine))


@pytest.mark.parametrize("arm", ["left_arm", "right_arm"])
def test_a_long_wave_at_a_desk_is_one_event(engine, arm):
    joints = perform([Cue("wave", (arm,), 1.0, 3.4)], seed=2).joints
    joints = joints[np.r_[:54, np.tile(np.r_[54:78], 15), 78 : len(joints)]]  # one to and fro
    track = bundled.without_legs(Track(np.arange(len(joints)) / 30, joints))
    [end] = bundled.ends(track, engine)
    assert (end.label, end.parts) == ("wave", (arm,))
    assert end.end - end.start > 12


def test_repeated_punches_are_counted(engine):
    cues = [Cue("punch", ("right_arm",), 1 + 1.1 * i, 1.9 + 1.1 * i) for i in range(4)]
    assert found(perform(cues, seed=3, turn=0.5), engine) == 4 * [("punch", ("right_arm",))]


def test_somebody_who_only_sways_starts_nothing(engine):
    for seed in range(5):
        track = perform([], seed=seed, fps=15, duration=30)
        assert not replay(track, engine) and not replay(bundled.without_legs(track), engine)


def test_a_hand_that_is_held_up_starts_nothing(engine):
    for seed in range(4):
        raised = perform([Cue("wave", ("right_arm",), 0.0, 2.0)], seed=seed)
        clip = Recording("", Track(raised.times[25:], raised.joints[25:]))
        track = bundled.standing_about(clip, 20, np.random.default_rng(seed))
        assert not replay(track, engine) and not replay(bundled.without_legs(track), engine)


def test_an_action_that_fills_a_short_clip_is_not_too_short(engine):
    track = perform([Cue("walk", ("left_leg", "right_leg"), 0.0, 5.0)], seed=1, turn=0.5)
    [end] = bundled.ends(Track(track.times[45:75], track.joints[45:75]), engine)
    assert end.label == "walk" and end.score > 0.8


def test_real_strangers_are_understood(engine, shared_data):
    sets = (bundled.clips(load_dataset(shared_data / n, "test"), LABELS[n]) for n in LABELS)
    clips = [clip for each in sets for clip in each]
    assert bundled.accuracy(clips, engine).share >= 0.85


@pytest.fixture(scope="module")
def footage(shared_data):
    return load_footage(shared_data)


def test_a_scene_labels_the_limb_that_moves(footage):
    louder = []
    for scene in stage(footage, 1200, np.random.default_rng(0)):
        for kick in (each for each in scene.intervals if each.label == "kick"):
            ankles = scene.track.joints[
                :, [JOINTS.index("left_ankle"), JOINTS.index("right_ankle")]
            ]
            left, right = np.ptp(ankles[..., 1], axis=0)
            if np.isfinite(left + right) and len(scene.intervals) == 1:
                louder.append(kick.parts == (("left_leg",) if left > right else ("right_leg",)))
    assert len(louder) > 10 and np.mean(louder) > 0.85


def test_the_recipe_teaches_the_actions_that_ship(footage):
    scenes = stage(footage, 200, np.random.default_rng(0))
    model = train(scenes, load_settings("bundled", pose={"evidence": {"effort": 0.01}}))
    shipped = stream.load_model(FILE)
    assert (model.actions, model.activities, model.dimensions) == (shipped.actions, (), 2)
    assert list(map(set, model.combinations)) == list(map(set, shipped.combinations))
