import numpy as np
import pytest

from benchmarks.stand_ins.mannequins import placed, project
from stream import JOINTS, InputError, Skeleton
from stream.sources.blazepose.steadying import steadied
from stream.sources.performer import perform
from stream.sources.pose_file import read_pose_file
from stream.sources.pose_order import MAX_UNNUMBERED
from stream.sources.tracker import MEMORY, Tracker

POSE = perform([], seed=0).joints[0]
HEADER = "time," + ",".join(f"{joint}_{axis}" for joint in JOINTS for axis in "xy") + "\n"


def crossing(fps, speed=1.0):
    """Twins who walk through each other. The second is unseen while they overlap."""
    for time in np.arange(0, 3 / speed, 1 / fps):
        x = speed * time - 1.5
        yield time, [placed(POSE, x, 3), placed(POSE, -x, 3)][: 1 + (abs(x) > 0.2)]


@pytest.mark.parametrize("view", [project, np.asarray], ids=["pixels", "metres"])
@pytest.mark.parametrize(("fps", "speed"), [(5, 1), (30, 0.4), (30, 3), (60, 1)])
def test_numbers_survive_a_crossing_with_jitter_and_missing_joints(view, fps, speed):
    rng, tracker, numbers = np.random.default_rng(0), Tracker(), [set(), set()]
    for time, poses in crossing(fps, speed):
        poses = view(np.array(poses) + rng.normal(0, 0.01, (len(poses), 16, 3)))
        poses[rng.random(poses.shape[:2]) < 0.2] = np.nan
        order = rng.permutation(len(poses))
        for who, number in zip(order, tracker.update(time, poses[order]), strict=True):
            numbers[who].add(number)
    assert numbers in ([{0}, {1}], [{1}, {0}])


@pytest.mark.parametrize(("gap", "x", "number"), [(1, 0.2, 0), (MEMORY + 0.1, 0, 1), (0.1, 2, 1)])
def test_only_someone_who_is_soon_back_nearby_is_the_same_person(gap, x, number):
    tracker = Tracker()
    assert tracker.update(0, [placed(POSE, 0, 3)]) == [0]
    assert tracker.update(gap / 2, []) == []
    assert tracker.update(gap, [placed(POSE, x, 3)]) == [number]


def test_poses_that_share_no_joint_or_have_only_one_are_matched():
    left, right, heads = POSE.copy(), POSE.copy(), np.full((2, 16, 2), np.nan)
    left[7:], right[:7] = np.nan, np.nan
    tracker = Tracker()
    assert tracker.update(0, [left]) == tracker.update(0.1, [right]) == [0]
    heads[:, 0] = (10, 10), (90, 10)
    tracker = Tracker()
    assert [tracker.update(0, heads), tracker.update(0.1, heads[::-1] + 3)] == [[0, 1], [1, 0]]


def test_two_sightings_at_one_time_lose_nobody():
    tracker, pair = Tracker(), [placed(POSE, -1, 3), placed(POSE, 1, 3)]
    assert [tracker.update(time, pair) for time in (0, 0.1, 0.1, 0.2)] == [[0, 1]] * 4


def unnumbered(tmp_path, rows):
    lines = (f"{time},{','.join(map(str, project(pose).flat))}\n" for time, pose in rows)
    (tmp_path / "crowd.csv").write_text(HEADER + "".join(lines))
    return read_pose_file(tmp_path / "crowd.csv")


def test_a_pose_file_without_numbers_is_tracked(tmp_path):
    rows = [
        (time, pose)
        for frame, (time, poses) in enumerate(crossing(10))
        for pose in poses[:: -1 if frame % 2 else 1]
    ]
    rightward, leftward = unnumbered(tmp_path, rows).tracks
    assert len(rightward.times) == 30 and (np.diff(rightward.joints[:, 3, 0]) > 0).all()
    assert (np.diff(leftward.joints[:, 3, 0]) < 0).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(n // 3 / 10, n / 100) for n in range(9)], "line 3.*write times with more digits"),
        ([(0, 0), (0.1, 0), (0.1, 0), (0.2, 0)], "line 4.*repeats the time on line 3"),
        ([(0.1, -1), (0.1, 1), (0, 1)], "line 4.*runs backwards"),
        ([(0, x) for x in range(MAX_UNNUMBERED + 1)], "over the limit of 100 people at once"),
    ],
)
def test_a_faulty_clock_is_not_taken_for_a_crowd(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        unnumbered(tmp_path, [(time, placed(POSE, x, 3)) for time, x in rows])


def test_steadying_takes_out_jitter_and_never_trails_by_more_than_its_bound():
    still = np.random.default_rng(0).normal(0, 0.5, (200, 1, 2))
    moving = np.cumsum(np.geomspace(0.01, 100, 200))[:, None, None] * np.ones((1, 2))
    points = np.concatenate((still, moving), axis=1)
    steady = [np.full((2, 2), np.nan)]
    for new in points:
        steady.append(steadied(new, steady[-1], 4.0, 1 / 30))
    steady = np.array(steady[1:])
    assert np.diff(steady[:, 0], axis=0).std() < np.diff(still, axis=0).std() / 5
    assert np.linalg.norm(steady - points, axis=2).max() <= 2.0


def test_a_skeleton_checks_and_copies_its_pixels():
    pixels = np.zeros((16, 2), np.float32)
    skeleton = Skeleton(POSE, pixels=pixels)
    pixels += 1
    assert not skeleton.pixels.any() and not skeleton.pixels.flags.writeable
    with pytest.raises(InputError, match="pixels have the shape"):
        Skeleton(POSE, pixels=POSE)
