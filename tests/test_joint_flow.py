"""The paper's motion descriptor, from pixels to events."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from dask_cluster import start_cluster
from puppets import texture

import stream
from offline_train import cross_validate, evaluate, load_dataset, load_settings, train
from offline_train.filming import flow_for_training
from offline_train.pose.flow import implied_flow
from offline_train.pose.idling import fidget, keep_still
from offline_train.pose.montage import splice
from offline_train.pose.takes import Act, Clock, Take
from offline_train.pose.variation import retime
from offline_train.progress import silent
from stream import JOINTS, Frame, InputError, Skeleton
from stream.core.frame import Needs
from stream.core.model_file import read_model_file, write_model_file
from stream.core.skeleton import Track
from stream.core.source import EVERYTHING
from stream.hierarchy.clock import Resampler, resample_flow, resample_track
from stream.hierarchy.flow_descriptor import FLOW_SHAPE, FlowDescriber
from stream.recording import RecordingWriter
from stream.sources.pose_file import write_pose_file
from stream.sources.tracks import collect_poses

CLOCK = Clock(15.0, 2)
RIGHT, DOWN, LEFT = 0, 2, 4
LEFT_WRIST = 2  # among the limbs' joints
SLIDES = {"across": (1, 0), "down": (0, 1)}
_SIDE = np.array([(0.35, -1), (0.8, -0.65), (1.3, -0.65), (0.2, 0), (0.25, 0.9), (0.3, 1.75)])
_OTHER = _SIDE * (-1, 1)
BODY = np.r_[[(0, -1.35), (0, -1), (0, -0.5), (0, 0)], _SIDE[:3], _OTHER[:3], _SIDE[3:], _OTHER[3:]]
OPPOSITE = [0, 1, 2, 3, 7, 8, 9, 4, 5, 6, 13, 14, 15, 10, 11, 12]


def juggler(slide, seconds=1.0, *, torso=55, rate=15, seed=0, busy=(0, np.inf), zoom=1):
    """Somebody who stands still, in 3D, while a pattern slides by their left wrist.

    Only the pictures tell what is happening. `slide` is in torso lengths a second.
    """
    pixels, reach = BODY * torso + (160, 110), round(0.4 * torso)
    (x, y), pattern = pixels[JOINTS.index("left_wrist")].astype(int), texture(seed + 1, 240, 240)
    skeleton = Skeleton(np.c_[BODY / 2, np.full(16, 3)], 0, pixels * zoom)
    for time in np.arange(round(seconds * rate)) / rate:
        image = texture(seed, 320, 240, 12)
        shift = np.c_[np.eye(2), np.multiply(slide, torso * np.clip(time, *busy))]
        image[y - reach : y + reach, x - reach : x + reach] = cv2.warpAffine(
            pattern, shift, (2 * reach, 2 * reach), borderMode=cv2.BORDER_WRAP
        )
        yield Frame(time, (skeleton,), cv2.resize(image, None, fx=zoom, fy=zoom))


def flow_of(frames):
    return collect_poses(frames, flow=True).tracks[0].flow


def describe(flow):
    return FlowDescriber(15.0)(np.zeros((len(flow), 16, 3), np.float32), flow)


def random_take(steps=30):
    flow = np.random.default_rng(steps).random((steps, *FLOW_SHAPE), np.float32)
    poses = np.tile(np.c_[BODY, np.zeros(16)], (steps, 1, 1)).astype(np.float32)
    return Take(poses, (Act(0, 0, steps, (0,)),), flow=flow)


@pytest.mark.parametrize("view", [{}, {"torso": 36}, {"zoom": 2}, {"rate": 30}])
@pytest.mark.parametrize(("slide", "direction"), [((1, 0), RIGHT), ((0, 1), DOWN), ((-1, 0), LEFT)])
def test_flow_is_in_torso_lengths_a_second_at_any_size_and_rate(slide, direction, view):
    flow = flow_of(juggler(slide, 0.5, **view))[2:].mean(axis=(0, 2))
    assert flow[LEFT_WRIST, direction] == pytest.approx(1, abs=0.3)
    assert flow[LEFT_WRIST].sum() - flow[LEFT_WRIST, direction] < 0.2
    assert flow[3:].max() < 0.05


def test_a_mirror_swaps_the_limbs_and_changes_nothing_else():
    def mirrored(frame):
        (one,) = frame.skeletons
        flipped = replace(one, pixels=one.pixels[OPPOSITE] * (-1, 1) + (320, 0))
        return Frame(frame.time, (flipped,), frame.image[:, ::-1].copy())

    frames = list(juggler((1, 0.5)))
    plain, mirror = (describe(flow_of(each))[-1] for each in (frames, map(mirrored, frames)))
    assert np.linalg.norm(mirror[[1, 0, 3, 2]] - plain) < 0.2 * np.linalg.norm(plain)


def test_missing_and_wild_joints_have_no_flow():
    def spoiled(frame):
        pixels = frame.skeletons[0].pixels.copy()
        pixels[[6, 12, 15]] = [[np.nan], [np.inf], [-5e3]]
        return replace(frame, skeletons=(replace(frame.skeletons[0], pixels=pixels),))

    flow = flow_of(map(spoiled, juggler((1, 0), 0.3)))
    assert np.isfinite(flow).all() and not flow[:, [LEFT_WRIST, 8, 11]].any()


def test_the_descriptor_is_causal_in_any_batches_and_spans_15_frames():
    take = random_take()
    describer = FlowDescriber(15.0)
    stepwise = [describer(take.poses[i, None], take.flow[i, None]) for i in range(len(take))]
    np.testing.assert_equal(np.concatenate(stepwise), describe(take.flow))
    take.flow[1:] = 0
    assert describe(take.flow).any(axis=(1, 2)).sum() / 15 == 15 / 25


def test_offline_steps_have_the_flow_that_live_steps_have():
    rng = np.random.default_rng(0)
    times = 7 + rng.choice([0.01, 1 / 30, 0.2, 1.5], 200, p=[0.3, 0.5, 0.18, 0.02]).cumsum()
    joints = np.where(rng.random((200, 1, 1)) < 0.1, np.nan, np.ones((200, 16, 2), np.float32))
    track = Track(times, joints, flow=np.arange(200))
    for first, last, _ in resample_track(track, 15.0, 2):
        clock = Resampler(first, 15.0, 2)
        frames = np.flatnonzero((first <= times) & (times <= last) & (joints[:, 0, 0] == 1))
        live = [i for i in frames for _ in clock.feed(times[i], Skeleton(joints[i]).joints)]
        assert resample_flow(track, first, last, 15.0).tolist() == live


@pytest.mark.parametrize("seed", range(4))
def test_a_change_of_tempo_changes_the_flow_as_it_does_the_joints(seed):
    take = random_take(60)
    take.poses[:, :, :2] += np.arange(60)[:, None, None] * np.float32([0.1, 0.04])
    take = retime(
        replace(take, flow=implied_flow(take.poses, CLOCK)), CLOCK, np.random.default_rng(seed)
    )
    ratio = take.flow[2:-2, ..., :2] / implied_flow(take.poses, CLOCK)[2:-2, ..., :2]
    assert np.median(np.abs(ratio - 1)) < 0.01


def test_implied_flow_points_where_measured_flow_does():
    take = random_take(2)
    take.poses[1, :, :2] += np.float32([-1, 0.4]) / 15
    implied, measured = implied_flow(take.poses, CLOCK), flow_of(juggler((-1, 0.4), 0.3))
    assert np.corrcoef(implied[1, LEFT_WRIST].ravel(), measured[-1, LEFT_WRIST].ravel())[0, 1] > 0.9


def test_a_montage_keeps_each_action_with_its_flow_and_made_up_idle_has_its_own():
    takes, rng = [random_take(20), random_take(30).cut(0, 25)], np.random.default_rng(0)
    for take in takes:
        take.poses[5:10, 6, 0] += 1  # so that it is no held pose, and gets pauses
    takes[1] = replace(takes[1], acts=(Act(0, 0, 25, (0,)),))
    spliced = splice(takes, CLOCK, rng, pauses=1)
    assert len(spliced.flow) == len(spliced) > 45 and not spliced.flow[0].any()
    for act, take in zip(spliced.acts, takes, strict=True):
        np.testing.assert_equal(spliced.flow[act.start : act.stop], take.flow)
    assert not keep_still(takes[0], CLOCK, rng).flow.any()
    restless = fidget(takes[0], CLOCK, rng)
    moved = np.ptp(restless.poses[:, 4:], axis=0).any(axis=1)
    assert moved.any() and (restless.flow.any(axis=(0, 2, 3)) == moved).all()


def record(path, frames, needs=EVERYTHING):
    with closing(RecordingWriter(path, needs, {})) as writer:
        for frame in frames:
            writer.add_frame(frame)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jugglers")
    listing, labels = "file,activity,split\n", "file,label,start,end,parts\n"
    for label, slide in SLIDES.items():
        for take in range(7):
            name, seed = f"{label}{take}.mcap", len(listing)
            record(folder / name, juggler(slide, 3, torso=40 + 3 * take, seed=seed, busy=(0.8, 2)))
            listing += f"{name},{label},{'test' if take in (2, 4) else 'train'}\n"
            labels += f"{name},{label},0.8,2,left_arm\n"
    (folder / "recordings.csv").write_text(listing)
    (folder / "labels.csv").write_text(labels)
    return folder


@pytest.fixture(scope="module")
def sighted_file(folder):
    settings = load_settings(pose={"evidence": {"effort": 0.2, "networks": 2}})
    stream.save_model(train(load_dataset(folder, "train"), settings), folder / "sighted.model")
    return folder / "sighted.model"


@pytest.fixture(scope="module")
def sighted(sighted_file):
    return stream.load_model(sighted_file)


def test_it_learns_what_only_the_pictures_show(folder, sighted):
    scores = evaluate(load_dataset(folder, "test"), sighted)
    assert (scores.accuracy, scores.events.f1) == (1, 1)
    assert sighted.dimensions == 3 and stream.info(sighted)["needs_pictures"]


def test_it_gets_a_report(folder, sighted, tmp_path):
    evaluate(load_dataset(folder, "test")[:1], sighted, report=tmp_path / "report.html")
    assert "across0" not in (page := (tmp_path / "report.html").read_text()) and "across2" in page


def test_workers_in_another_folder_find_the_pictures(folder, sighted, start, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    tests = [replace(each, subject=each.name[-6]) for each in load_dataset(".", "test")]
    quick = load_settings(pose={"poselets": 12, "evidence": {"networks": 0}, "svm": {"rounds": 0}})
    with stream.cluster(start_cluster(start, tmp_path, 1)):
        scores = evaluate(tests[:1], sighted, report=tmp_path / "report.html")
        folds = cross_validate(tests, quick)
    assert scores == evaluate(tests[:1], sighted)
    assert [each.name for each in folds.outcomes] == [each.name for each in tests]


def test_the_engine_annotate_and_run_agree(folder, sighted, sighted_file, start):
    engine, file = stream.Engine(sighted), folder / "down2.mcap"
    assert engine.needs == Needs(poses=True, pictures=True)
    first, again = (
        [e for frame in stream.open_source(file) for e in engine.push(frame)] + engine.finish()
        for _ in range(2)
    )
    assert [(e.type, e.time, e.score) for e in first] == [(e.type, e.time, e.score) for e in again]
    (live,), (whole,) = (
        [e for e in first if e.type == "end"],
        stream.annotate(file, sighted).actions,
    )
    assert (live.label, live.parts) == (whole.label, whole.parts) == ("down", ("left_arm",))
    assert (live.start, live.end) == pytest.approx((whole.start, whole.end), abs=0.15)
    lines = start("run", file, "--model", sighted_file, "--json").communicate(timeout=60)[0]
    ends = [e for e in map(json.loads, lines.splitlines()) if e["type"] == "end"]
    assert [(e["label"], e["score"]) for e in ends] == [("down", live.score)]


def test_a_source_without_pictures_or_pixels_is_refused(sighted, tmp_path):
    frames = list(juggler((1, 0)))
    write_pose_file(tmp_path / "a.csv", collect_poses(frames).tracks)
    record(tmp_path / "a.mcap", frames, Needs(pictures=False))
    for name in ("a.csv", "a.mcap"):
        (tmp_path / "recordings.csv").write_text(f"file,activity,split\n{name},down,test\n")
        message = f"{name}: there are no pictures, which the model sighted needs"
        with pytest.raises(InputError, match=message):
            stream.annotate(tmp_path / name, sighted)
        with pytest.raises(InputError, match=message):
            evaluate(load_dataset(tmp_path, "test"), sighted)
    with pytest.raises(InputError, match="there are no pictures"):
        stream.Engine(sighted).push(replace(frames[0], image=None))
    with pytest.raises(InputError, match="has no `pixels`"):
        stream.Engine(sighted).push(replace(frames[0], skeletons=(Skeleton(BODY),)))


def test_one_file_without_pictures_leaves_the_flow_out_and_says_so(folder, recordings, caplog):
    flow_for_training(recordings, True, silent)
    assert not caplog.text
    mixed = [load_dataset(folder, "train")[0], recordings[0]]
    assert all(each.track.flow is None for each in flow_for_training(mixed, True, silent))
    assert f"{recordings[0].name}: has no pictures" in caplog.text


def test_the_setting_turns_it_off(folder):
    measured = flow_for_training(load_dataset(folder, "train")[::5], True, silent)
    settings = load_settings(pose={"joint_flow": False, "evidence": {"networks": 0}})
    assert measured[0].track.flow.any() and not train(measured, settings).needs.pictures


def test_the_papers_poselets_use_it_without_networks(folder):
    settings = load_settings("paper", pose={"poselets": 10, "svm": {"rounds": 0}})
    model = train(load_dataset(folder, "train"), settings)
    assert evaluate(load_dataset(folder, "test"), model).accuracy == 1


def test_axes_that_do_not_fit_the_networks_are_refused(sighted_file, tmp_path):
    stored = read_model_file(sighted_file)
    stored.arrays["flow_axes"] = stored.arrays["flow_axes"][..., :-1]
    write_model_file(tmp_path / "bad.model", stored)
    with pytest.raises(InputError, match="damaged"):
        stream.load_model(tmp_path / "bad.model")


def test_other_pose_models_import_no_opencv():
    program = "import sys, stream; stream.Engine(stream.load_model('pose')); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "stream.online.people" in modules and "cv2" not in modules
