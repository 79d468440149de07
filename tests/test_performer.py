from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from stream.core.errors import InputError
from stream.core.skeleton import JOINTS, PARTS
from stream.sources.performer import ROUTINES, Cue, perform, routine


def joint(track, name):
    return track.joints[:, JOINTS.index(name)]


def test_the_performer_stands_upright_and_faces_the_camera():
    track = perform([], seed=0, fps=20, duration=2)
    assert track.joints.shape == (40, 16, 3)
    assert np.allclose(np.diff(track.times), 0.05)
    assert np.all(joint(track, "left_shoulder")[:, 0] > joint(track, "right_shoulder")[:, 0])
    assert np.all(joint(track, "left_ankle")[:, 1] - joint(track, "head")[:, 1] > 1.3)
    assert np.allclose(joint(track, "pelvis")[:, 2], 2.5, atol=0.4)


@pytest.mark.parametrize(
    ("label", "parts"),
    [
        ("wave", ("left_arm",)),
        ("punch", ("right_arm",)),
        ("kick", ("left_leg",)),
        ("clap", ("left_arm", "right_arm")),
        ("throw", ("right_arm",)),
        ("two_hand_wave", ("left_arm", "right_arm")),
    ],
)
def test_a_cue_moves_only_its_own_limbs_and_only_while_it_lasts(label, parts):
    track = perform([Cue(label, parts, 1.0, 2.5)], seed=1)
    tips = track.joints[:, 6::3]
    moved = np.linalg.norm(tips - tips[0], axis=-1) > 0.2
    assert tuple(np.compress(moved.any(axis=0), PARTS)) == parts
    assert not moved[(track.times < 1.1) | (track.times > 2.4)].any()


def test_a_walker_comes_nearer_step_by_step():
    track = perform([Cue("walk", ("left_leg", "right_leg"), 0.5, 4.5)], seed=1)
    depth = joint(track, "pelvis")[:, 2]
    assert depth[0] - depth[-1] > 2 and depth[-1] == pytest.approx(2.5, abs=0.4)
    stride = (joint(track, "left_ankle") - joint(track, "right_ankle"))[:, 2]
    assert np.count_nonzero(np.diff(np.sign(stride[np.abs(stride) > 0.2]))) >= 5


def test_a_bend_lowers_the_head_and_leaves_the_feet():
    track = perform([Cue("bend", PARTS, 0.5, 3.0)], seed=1)
    assert np.ptp(joint(track, "head")[:, 1]) > 0.5
    assert np.ptp(joint(track, "left_ankle"), axis=0).max() < 0.15


def test_the_seed_decides_the_performance():
    first, again, other = (perform(routine("truce", seed=s), seed=s) for s in (3, 3, 4))
    assert np.array_equal(first.joints, again.joints)
    assert not np.allclose(first.joints[0], other.joints[0], atol=0.05)


@pytest.mark.parametrize("name", ROUTINES)
def test_routines_overlap_actions_but_never_on_one_limb(name):
    for seed in range(20):
        cues = routine(name, seed=seed, start=10.0)
        assert all(10 < cue.start < cue.end < 17 for cue in cues)
        overlaps = [(a, b) for a, b in combinations(cues, 2) if b.start < a.end]
        assert overlaps
        assert not any(set(a.parts) & set(b.parts) for a, b in overlaps)


def test_two_routines_differ_only_in_order():
    a, b = ([(cue.label, cue.parts) for cue in ROUTINES[name]] for name in ("challenge", "truce"))
    assert a != b
    assert Counter(a) == Counter(b)


def test_unknown_names_are_refused_with_the_choices():
    with pytest.raises(InputError, match="greeting"):
        routine("tango", seed=0)
    with pytest.raises(InputError, match="wave"):
        perform([Cue("jump", ("left_leg",), 0, 1)], seed=0)
