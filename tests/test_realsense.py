"""Recordings are made with the SDK's software device, and read through the SDK."""

import os
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from live_tools import output

from benchmarks.stand_ins.mannequins import CENTRE, FOCAL, placed, project, render
from stream import InputError
from stream.core.frame import Needs
from stream.sources.cameras.depth import DepthMap
from stream.sources.performer import perform, routine
from stream.sources.vision import watch

try:
    from benchmarks.stand_ins.realsense import LENS, record
    from stream.sources.cameras import realsense
    from stream.sources.cameras.realsense_file import recorded_shots
except InputError as error:
    if os.environ.get("CI"):
        raise
    pytest.skip(str(error), allow_module_level=True)

rs = realsense.rs
PROJECTION = np.array([(FOCAL, 0, CENTRE[0], 0), (0, FOCAL, CENTRE[1], 0), (0, 0, 1, 0)])
POSES = [placed(p, 0.3, 2.5) for p in perform(routine("sparring", seed=0), seed=0).joints[15:135:4]]


def pictures_only():
    return Needs(poses=False)


def spoiled(depth, rng):
    """With a stereo camera's faults: noise, holes, and no reading at an edge."""
    holes = cv2.resize(np.uint8(rng.random((120, 160)) < 0.2), (640, 480), interpolation=0) > 0
    edges = np.abs(np.diff(depth, axis=1, prepend=depth[:, :1])) > 0.1
    return np.where(holes | edges, 0, depth + rng.normal(0, 0.01, depth.shape))


def counted(number):
    return (
        number,
        np.full((48, 64, 3), (number, 0, 200), np.uint8),
        np.full((48, 64), 1 + number / 100),
    )


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rendered_figure_is_lifted_to_within_3_cm(blazepose, tmp_path, mirrored):
    rng, poses, side = np.random.default_rng(0), POSES[:: 3 if mirrored else 1], (-1) ** mirrored
    shots = [  # the depth camera is 5 cm to the side, so only aligned depth fits the joints
        (n, render([pose])[0][:, ::side], spoiled(render([pose - (0.05, 0, 0)])[1], rng)[:, ::side])
        for n, pose in enumerate(poses)
    ]
    lens = (FOCAL, FOCAL, 639 - CENTRE[0], CENTRE[1]) if mirrored else LENS
    path = record(tmp_path / "figure.db3", shots, [lens] * 2, units=0.00025, baseline=0.05 * side)
    skeletons = [frame.skeletons[0] for frame in watch(path, mirrored=mirrored)]
    errors = np.linalg.norm(np.array([each.joints for each in skeletons]) - poses, axis=2)[:, 4:]
    assert np.isfinite(errors).mean() > 0.9
    assert np.nanmedian(errors) < 0.03 and np.nanpercentile(errors, 90) < 0.08
    assert np.nanmedian(np.abs(skeletons[0].pixels - project(poses[0]))) < 5


def test_a_depth_camera_may_be_turned_and_set_aside(tmp_path):
    pose, turn = placed(POSES[5], 0.4, 2.4), cv2.Rodrigues(np.array((0.03, -0.08, 0.02)))[0]
    shots = [(0, render([pose])[0], render([(pose - (0.095, 0, 0)) @ turn])[1])]
    (shot,) = recorded_shots(record(tmp_path / "turned.db3", shots, baseline=0.095, turn=turn))
    assert np.linalg.norm(shot.depth.lift(project(pose)) - pose, axis=1)[4:].mean() < 0.02


def test_a_joint_just_off_its_limb_is_lifted_and_one_with_no_depth_of_its_own_is_missing():
    pose = POSES[0]
    pixels, depth = project(pose), render([pose])[1]
    pixels[6, 0] += 8  # onto the wall beside the left wrist
    assert depth[tuple(np.rint(pixels[6, ::-1]).astype(int))] > 4
    for joint, reading in ((9, 0), (12, 1.0), (15, 4.5)):  # a hole, a table, the wall
        cv2.circle(depth, pixels[joint].astype(int).tolist(), 16, reading, -1)
    whole = DepthMap(np.uint16(depth * 1000), 0.001, LENS[:2], CENTRE, PROJECTION)
    lifted = whole.lift(pixels)
    assert np.flatnonzero(np.isnan(lifted).any(axis=1)).tolist() == [9, 12, 15]
    assert np.nanmax(np.abs(lifted - pose)[:, 2]) < 0.03
    assert np.isnan(whole._replace(values=np.uint16(depth * 0)).lift(pixels)).all()


def test_real_people_have_human_sizes_at_their_distances(blazepose, shared_data, tmp_path):
    folder = shared_data.parent / "samples/kinect2_person"
    image, depth = cv2.imread(folder / "color.png"), cv2.imread(folder / "depth.png", -1) / 1000
    lens = np.array([1392, 945, 944, 547.0])
    shots = [(number, image, depth) for number in range(8)]
    *_, frame = watch(record(tmp_path / "people.db3", shots, (lens / 2, lens)))
    joints = np.array([each.joints for each in frame.skeletons])
    assert len(joints) == 4
    distances = np.nanmedian(joints[..., 2], axis=1)
    assert 2.4 < distances.min() < 2.8 and 4.1 < distances.max() < 4.6
    assert np.nanmax(np.abs(joints[..., 2] - distances[:, None])) < 0.7  # an arm's length
    head_to_ankle = np.nanmax(joints[:, [12, 15], 1], axis=1) - joints[:, 0, 1]
    assert ((head_to_ankle > 1.3) & (head_to_ankle < 1.9)).all()


def test_a_real_d435_recording_plays(blazepose, shared_data):
    path = shared_data.parent / "samples/realsense/single_depth_color_640x480.bag"
    (frame,) = watch(path)
    assert (frame.time, frame.number, frame.skeletons) == (0, 0, ())
    assert frame.image.shape == (480, 640, 3) and frame.image.std() > 10
    (depth,) = [shot.depth for shot in recorded_shots(path)]
    assert 0.2 < np.median(depth.values[depth.values > 0]) * depth.scale < 10


@pytest.mark.parametrize(("skew", "jump"), [(0, 0), (0.005, 3600), (-0.005, 0), (0, -3600)])
def test_a_slow_reader_gets_every_frame_once_with_its_own_depth(tmp_path, skew, jump):
    numbers = [*range(20), *range(23, 50)]  # more than the SDK's pool, and some were dropped
    lens = (50, 50, 32, 24)
    path = record(
        tmp_path / "count.db3", [*map(counted, numbers)], (lens, lens), skew=skew, jump=jump
    )
    shots = []
    for shot in recorded_shots(path):
        time.sleep(0.3 * (len(shots) < 2))
        shots.append((shot.number, shot.time, shot.image, shot.depth.values))
    assert [number for number, *_ in shots] == numbers
    for number, seconds, image, depth in shots:
        assert seconds == pytest.approx(number / 30, abs=1e-4)
        assert (image[0, 0].tolist(), depth[24, 32]) == ([number, 0, 200], 1000 + 10 * number)


def test_colour_outlasts_a_depth_stream_that_stalls(tmp_path):
    shots = [(n, image, depth if n < 5 else None) for n, image, depth in map(counted, range(20))]
    path = record(tmp_path / "stall.db3", shots, [(50, 50, 32, 24)] * 2)
    depths = [shot.depth.values.any() for shot in recorded_shots(path)]
    assert len(depths) == 20 and depths[0] and not depths[-1]


def test_a_program_may_end_in_the_middle_of_a_recording(tmp_path, start):
    path = record(tmp_path / "long.db3", [*map(counted, range(40))])
    program = f"""if True:
        from stream.sources.vision import Needs, watch
        frames = watch({str(path)!r}, lambda: Needs(poses=False))
        print(next(frames).number)
    """
    assert output(start.python("-c", program)) == "0\n"


def test_colour_alone_gives_2d_poses(blazepose, tmp_path):
    shots = [(number, render(POSES[:1])[0], None) for number in range(3)]
    frames = list(watch(record(tmp_path / "flat.db3", shots)))
    assert [frame.skeletons[0].joints.shape for frame in frames] == [(16, 2)] * 3


def test_unusable_recordings_are_explained(tmp_path):
    record(tmp_path / "depth.db3", [(0, None, np.ones((48, 64)))])
    (tmp_path / "text.bag").write_text("not a recording")
    (tmp_path / "empty.db3").touch()
    whole = record(tmp_path / "whole.db3", [*map(counted, range(30))]).read_bytes()
    (tmp_path / "cut.db3").write_bytes(whole[: len(whole) // 2])
    for name, message in {
        "depth.db3": "has no colour stream",
        "absent.bag": "no such file",
        **dict.fromkeys(["text.bag", "empty.db3", "cut.db3"], "is damaged or no RealSense"),
    }.items():
        with pytest.raises(InputError, match=f"{name}: {message}"):
            list(watch(tmp_path / name, pictures_only))


def test_a_missing_camera_is_named_and_usage_reports_are_refused():
    with pytest.raises(InputError, match="realsense:000: no such RealSense camera; plug it"):
        next(watch("realsense:000", pictures_only))
    assert not rs.rum.is_cloud_enabled()


@pytest.mark.parametrize("stalled", ["colour", "depth"])
def test_one_stream_that_stalls_ends_the_connection(monkeypatch, stalled):
    """The SDK then pairs the other's new frames with its last one, for ever."""
    now = [0]

    def frames(_):
        now[0] += 1
        old, new = (SimpleNamespace(frame_number=number) for number in (1, now[0]))
        colour, depth = (old, new) if stalled == "colour" else (new, old)
        return now[0] < 1000, SimpleNamespace(
            get_color_frame=lambda: colour, get_depth_frame=lambda: depth
        )

    monkeypatch.setattr(realsense, "monotonic", lambda: now[0] / 32)
    pairs = list(realsense._live_pairs(SimpleNamespace(try_wait_for_frames=frames)))
    assert (now[0], len(pairs)) == (97, 1 if stalled == "colour" else 97)


def test_a_camera_that_stalls_is_started_again(tmp_path, monkeypatch, caplog):
    """A live pipeline will not start on a software device, so a file in real time stands in."""
    path = record(tmp_path / "camera.db3", [*map(counted, range(10))])

    class Config(rs.config):
        def enable_device(self, serial):
            self.enable_device_from_file(str(path), False)

    class Context(rs.context):
        devices = (SimpleNamespace(get_info=lambda _: "42", supports=lambda _: True),)

    monkeypatch.setattr(rs, "config", Config)
    monkeypatch.setattr(rs, "context", Context)
    monkeypatch.setattr(realsense, "STALL", 0.5)
    with closing(watch("realsense:42", pictures_only)) as frames:
        first = next(frames)
        later = next(frame for frame in frames if len(caplog.messages) > 1 or frame.time > 30)
    assert first.image[0, 0, 2] == 200 and later.time > 0.5
    assert "is lost" in caplog.messages[0] and "back after" in caplog.messages[1]
