import numpy as np
import pytest

from stream.core.skeleton import JOINTS, Track
from stream.hierarchy.clock import resample_track
from stream.hierarchy.descriptor import ANGLES, FEATURES, Describer
from stream.sources.performer import perform, routine

MIRRORED_JOINTS = [0, 1, 2, 3, 7, 8, 9, 4, 5, 6, 13, 14, 15, 10, 11, 12]


@pytest.fixture(scope="module")
def poses():
    return perform(routine("sparring", seed=1), seed=1, fps=15).joints


def describe(poses, dimensions=3):
    flat = np.arange(3) < dimensions
    return Describer(15.0, dimensions)(np.ascontiguousarray(poses * flat, np.float32))


@pytest.mark.parametrize("dimensions", [2, 3])
def test_size_and_place_do_not_matter(poses, dimensions):
    moved = poses * 240 + (900, -300, 50)
    assert describe(moved, dimensions)[0] == pytest.approx(describe(poses, dimensions)[0], abs=5e-3)


def test_steps_one_at_a_time_equal_the_batch_so_nothing_depends_on_the_future(poses):
    describer = Describer(15.0, 3)
    steps = [describer(np.float32(pose[None]))[0] for pose in poses]
    assert np.array_equal(np.concatenate(steps), describe(poses)[0])


def test_a_mirror_only_swaps_the_limbs(poses):
    mirrored = describe(poses[:, MIRRORED_JOINTS] * (-1, 1, 1))[0]
    assert mirrored[:, [1, 0, 3, 2]] == pytest.approx(describe(poses)[0], abs=1e-3)


def test_the_angles_of_a_known_arm():
    pose = np.full((1, 16, 3), np.nan)
    known = {
        "head": (0, -1.5, 0), "right_shoulder": (-1, -1, 0), "left_shoulder": (1, -1, 0),
        "left_elbow": (1, 0, 0), "left_wrist": (1, 0, -1), "pelvis": (0, 1, 0),
    }  # fmt: skip
    for name, place in known.items():
        pose[0, JOINTS.index(name)] = place
    degrees = 90 - np.degrees(describe(pose)[0][0, 0, ANGLES])
    # Upper arm to forearm, then the wrist-shoulder line to each of them.
    assert degrees[:3] == pytest.approx([90, 45, 45], abs=0.1)
    # The shoulder line is normal to the arm's plane, and the spine lies in it.
    assert degrees[[15, 17]] == pytest.approx([0, 90], abs=0.1)


def test_the_lift_gives_a_straight_2d_arm_an_elbow(poses):
    straight = poses[:1].copy()
    straight[0, 5:7] = straight[0, 4] + [(0, 0.3, 0), (0, 0.6, 0)]
    bend = [90 - np.degrees(describe(straight, d)[0][0, 0, 0]) for d in (3, 2)]
    assert bend[0] < 1 < 45 < bend[1]


def test_hidden_limbs_are_invisible_after_a_short_bridge(poses):
    seated = poses.copy()
    seated[30:, [2, 3, *range(10, 16)]] = np.nan
    features, visible = describe(seated)
    assert visible[:34].all()
    assert visible[40:].tolist() == [[True, True, False, False]] * (len(poses) - 40)
    assert np.isfinite(features).all()


@pytest.mark.parametrize("wild", [0.0, 1e30, 1e-30])
def test_a_wild_skeleton_is_forgotten(poses, wild):
    long = np.tile(poses, (3, 1, 1))
    spoilt = long.copy()
    spoilt[10] *= wild
    features = describe(spoilt)[0]
    assert features.shape[2] == FEATURES and np.isfinite(features).all()
    assert features[-30:] == pytest.approx(describe(long)[0][-30:], abs=0.01)


def test_uneven_frames_land_on_the_model_clock():
    times = 1.7e9 + np.cumsum(np.random.default_rng(0).uniform(0.01, 0.2, 60))
    times[40:] += 5
    joints = np.float32(np.ones((60, 16, 3)) * (times - times[0])[:, None, None])
    stretches = resample_track(Track(times, joints), 15.0, 3)
    assert [each[:2] for each in stretches] == [(times[0], times[39]), (times[40], times[59])]
    for first, last, poses in stretches:
        assert len(poses) == int((last - first) * 15) + 1
        expected = first - times[0] + np.arange(len(poses)) / 15
        assert poses[:, 0, 0] == pytest.approx(expected, abs=0.003)
