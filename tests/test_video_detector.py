"""The rolling detector, trained on generated puppets."""

import json
import tracemalloc
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pytest
from live_tools import output
from puppets import ACTIONS, Puppet, film, write_video

import stream
from offline_train import evaluate, load_clips, load_settings, train
from offline_train.video import footage
from stream.core.boxes import overlap
from stream.core.model_file import Stored, read_model_file, write_model_file
from stream.lastdpm.actors import CUES
from stream.online.trails import Trails

SMALL = {"gaussians": 16, "hidden": 0, "detector": {"rounds": 1}}


def watch(model, frames, **options):
    engine = stream.Engine(model, **options)
    return [event for frame in frames for event in engine.push(frame)] + engine.finish()


def detections(events):
    return [event for event in events if event.type == "detection"]


def fit(detection, puppet, rate=30, scale=1):
    boxes = np.array(detection.boxes)
    true = [np.multiply(puppet.box(frame / rate), scale) for frame in boxes[:, 0]]
    return overlap(boxes[:, 1:], true).mean()


@pytest.mark.parametrize(
    "action, x, height", [("flap", 70, 100), ("hop", 240, 130), ("scissor", 150, 150)]
)
def test_a_planted_action_is_found_at_its_place_and_time(video_model, action, x, height):
    puppet = Puppet(action, x, height=height, start=1.5, end=3.5, seed=77)
    events = watch(video_model, film([puppet], 5.5, seed=77, size=(640, 480)))
    (found,) = detections(events)
    assert found.label == action and fit(found, puppet, scale=2) > 0.55
    assert (found.start, found.end) == pytest.approx((1.5, 3.5), abs=0.25)
    frames = [box[0] for box in found.boxes]
    assert frames == list(range(round(found.start * 30), round(found.end * 30)))
    growing = events[:-1]
    assert {(each.type, each.id, each.label) for each in growing} == {("tube", found.id, action)}
    assert growing[0].time < 2.6 and len(growing[0].part_boxes) == 4 and found.time < 5.3


def test_boxes_follow_two_actors_under_a_panning_camera(video_model):
    puppets = [
        Puppet("flap", 55, height=90, drift=14, seed=50),
        Puppet("hop", 235, drift=8, seed=51),
    ]
    found = {each.label: each for each in detections(watch(video_model, film(puppets, 3, pan=10)))}
    assert sorted(found) == ["flap", "hop"]
    assert all(fit(found[puppet.action], puppet) > 0.5 for puppet in puppets)


def test_an_actor_who_changes_action_gets_a_new_tube(video_model):
    first, second = (
        film([Puppet(action, seed=60)], 4, origin=at) for action, at in (("hop", 0), ("flap", 4))
    )
    hop, flap = sorted(detections(watch(video_model, chain(first, second))), key=lambda e: e.start)
    assert (hop.label, flap.label) == ("hop", "flap")
    assert (hop.end, flap.start) == pytest.approx((4, 4), abs=1)


@pytest.mark.parametrize("rate", [10, 60])
def test_any_frame_rate_serves(video_model, rate):
    puppet = Puppet("flap", seed=70)
    (found,) = detections(watch(video_model, film([puppet], 2, rate=rate)))
    assert (
        found.label == "flap" and fit(found, puppet, rate) > 0.55 and len(found.boxes) == 2 * rate
    )


def test_dropped_frames_get_boxes_too(video_model):
    frames = [replace(f, number=100 + n) for n, f in enumerate(film([Puppet("hop", seed=71)], 2))]
    (found,) = detections(watch(video_model, [f for f in frames if f.number % 5 != 2]))
    assert [box[0] for box in found.boxes] == list(range(100, 160))


def test_a_long_gap_ends_a_tube_with_its_own_frames(video_model):
    puppet = Puppet("hop", seed=71)
    frames = chain(film([puppet], 2), film([], 0.1, origin=600))
    (found,) = detections(watch(video_model, frames))
    assert (found.start, found.end, found.time) == (0, 2, 600) and fit(found, puppet) > 0.55


def test_a_new_picture_size_ends_a_tube_and_each_has_its_own_pixels(video_model):
    puppet = Puppet("hop", seed=71)
    frames = chain(film([puppet], 1.5), film([puppet], 1.5, size=(640, 540), origin=1.5))
    small, large = detections(watch(video_model, frames))
    assert (small.start, small.end, large.start, large.end) == (0, 1.5, 1.5, 3)
    later = replace(large, boxes=[(frame - 45, *box) for frame, *box in large.boxes])
    assert fit(small, puppet) > 0.5 and fit(later, puppet, scale=(2, 2.25) * 2) > 0.5


def test_epoch_times_colour_and_a_frozen_picture_change_nothing_else(video_model):
    puppet, epoch = Puppet("hop", seed=71), 1.8e9
    images = [frame.image for frame in film([puppet], 2)]
    images += [images[-1]] * 60
    plain = [stream.Frame(n / 30, image=image) for n, image in enumerate(images)]
    dated = [stream.Frame(epoch + f.time, image=np.dstack([f.image] * 3)) for f in plain]
    (found,), (same,) = (detections(watch(video_model, each)) for each in (plain, dated))
    assert found.end == pytest.approx(2, abs=0.25) and fit(found, puppet) > 0.5
    assert (same.start - epoch, same.end - epoch) == pytest.approx((0, found.end), abs=0.04)
    assert same.score == pytest.approx(found.score, abs=0.01) and fit(same, puppet) > 0.5


@pytest.mark.parametrize("interval", [0, 33, 1e300])
def test_a_clock_by_which_nothing_can_be_followed_is_named_once(video_model, caplog, interval):
    image = np.zeros((48, 64), np.uint8)
    assert watch(video_model, (stream.Frame(n * interval, image=image) for n in range(99))) == []
    assert caplog.text.count("can follow nothing") == 1


def test_one_actors_scores_add_up_to_at_most_one(video_model):
    eager = replace(video_model, calibration=video_model.calibration + 30 * np.eye(CUES)[-1])
    found = detections(watch(eager, film([Puppet("hop", seed=71)], 1.5)))
    assert [each.label for each in found] == ["hop"]


def flat(noise):
    rng = np.random.default_rng(0)
    images = (rng.normal(100, noise, (240, 320)).clip(0, 255).astype(np.uint8) for _ in range(90))
    return (stream.Frame(n / 30, image=image) for n, image in enumerate(images))


@pytest.mark.parametrize(
    "frames",
    [
        lambda: film([], 3),
        lambda: film([], 3, noise=12),
        lambda: film([], 3, pan=60, noise=3),
        lambda: film([], 3, pan=250),
        lambda: flat(0),
        lambda: flat(3),
        lambda: flat(40),
    ],
    ids=["empty", "noisy", "pan", "whip", "blank", "dim", "snow"],
)
def test_nothing_is_detected_where_nobody_acts(video_model, frames):
    assert watch(video_model, frames(), min_score=0.02) == []
    assert watch(stream.load_model("video"), frames(), min_score=0.02) == []


def test_an_endless_action_is_split_and_memory_stays_flat(video_model):
    loop = [frame.image for frame in film([Puppet("flap", seed=72)], 9, rate=10)][:9]  # one swing
    engine, found, used = stream.Engine(video_model), [], []
    tracemalloc.start()
    for n in range(480):
        found += detections(engine.push(stream.Frame(1.8e9 + n / 10, image=loop[n % 9])))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(used[-100:]) - max(used[150:250]) < 300_000
    assert len(found) == 4 and len({each.id for each in found}) == 4
    assert [box[0] for each in found for box in each.boxes] == list(
        range(found[-1].boxes[-1][0] + 1)
    )


def test_the_bus_equals_the_file(video_model_file, tmp_path, address, start):
    video = write_video(tmp_path / "hop.avi", film([Puppet("hop", seed=73)], 2))
    direct = [
        e.to_dict() for e in stream.run(video, stream.Engine(stream.load_model(video_model_file)))
    ]
    start("publish", video, "--to", address, "--speed", "max")
    output, _ = start("run", address, "--model", video_model_file, "--json").communicate(timeout=90)
    over_bus = [json.loads(line) | {"source": str(video)} for line in output.splitlines()]
    assert over_bus == json.loads(json.dumps(direct)) and direct[-1]["label"] == "hop"


def test_annotate_gives_the_activity_the_tubes_and_the_region(video_model, tmp_path):
    puppet = Puppet("scissor", 220, seed=74)
    found = stream.annotate(write_video(tmp_path / "a.avi", film([puppet], 2)), video_model)
    assert found.activity == "scissor" and [each.label for each in found.detections] == ["scissor"]
    regions = np.array(found.localisation)
    centres = regions[:, 1:3] + regions[:, 3:] / 2
    assert len(regions) > 30 and (np.abs(centres - (220, 120)) < (45, 66)).all()
    empty = stream.annotate(write_video(tmp_path / "b.avi", film([], 1)), video_model)
    assert (empty.activity, empty.detections, empty.localisation) == (None, (), ())


def test_a_long_videos_trails_wait_on_disk():
    trails, times = Trails(), np.arange(500) / 10
    paths, owners = np.ones((4000, 3, 2), np.float32), np.eye(2, dtype=bool).repeat(2000, axis=0)
    tracemalloc.start()
    for step in range(498):
        trails.add(times[step : step + 3], paths * step, owners)
    found = [(frame, len(points), points.max()) for frame, points in trails.by_frame(times, 1)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[2:-2] == [(frame, 6000, frame) for frame in range(2, 498)]
    assert peak < 498 * paths.nbytes / 3


def test_evaluate(video_model, puppet_dataset):
    scores = evaluate(load_clips(puppet_dataset, "test"), video_model)
    assert scores.accuracy == 1 and scores.localisation > 0.9 and scores.alarms.false_alarms == 0
    assert scores.detection.video_map["0.5"] > 0.8 and scores.detection.auc["0.2"] > 0.55


def test_labels_alone_train_a_classifier_and_a_detector(puppet_dataset):
    clips = [replace(clip, tubes=None) for clip in load_clips(puppet_dataset, "train")]
    model = train(clips, load_settings(video=SMALL))
    scores = evaluate(load_clips(puppet_dataset, "test"), model)
    assert scores.accuracy == 1 and scores.detection.video_map["0.2"] > 0.8
    held_out = model.provenance["held_out"]
    assert sum(each["takes"] for each in held_out["actions"].values()) == len(clips)
    assert held_out["f1"] > 0.9


def test_classes_that_mirror_each_other_stay_apart(tmp_path):
    rows = ["file,activity,split"]
    for take in range(10):
        side, name = ("left", "right")[take % 2], f"{take}.avi"
        puppet = Puppet("scissor", 200 - 80 * (take % 2), drift=60 * (take % 2 * 2 - 1), seed=take)
        write_video(tmp_path / name, film([puppet], 1.2, rate=15, seed=take), 15)
        rows.append(f"{name},{side},{'train' if take < 6 else 'test'}")
    (tmp_path / "recordings.csv").write_text("\n".join(rows))
    model = train(load_clips(tmp_path, "train"), load_settings(video=SMALL))
    scores = [stream.annotate(clip.path, model) for clip in load_clips(tmp_path, "test")]
    assert [[d.label for d in each.detections] for each in scores] == [["left"], ["right"]] * 2


def test_the_papers_configuration_trains(puppet_dataset):
    clips = load_clips(puppet_dataset, "train")[::3]
    small = {
        "optics": {"pixels": 19200},
        "sampling": {"min_motion": 0.5},
        "words": 20,
        "detector": {"rounds": 1},
    }
    assert evaluate(clips, train(clips, load_settings("paper", video=small))).accuracy == 1


def test_training_resumes_from_cached_features_and_repeats(puppet_dataset, tmp_path, monkeypatch):
    clips, settings = load_clips(puppet_dataset, "train")[::3], load_settings(video=SMALL)
    stream.save_model(train(clips, settings), tmp_path / "first.model")
    decoded = Counter()
    read_video = footage.read_video
    monkeypatch.setattr(
        footage, "read_video", lambda path: decoded.update([path]) or read_video(path)
    )
    moved = tmp_path / "renamed.avi"
    moved.write_bytes(clips[0].path.read_bytes())
    stream.save_model(
        train([replace(clips[0], path=moved), *clips[1:]], settings), tmp_path / "again.model"
    )
    assert not decoded
    assert (tmp_path / "first.model").read_bytes() == (tmp_path / "again.model").read_bytes()

    write_video(moved, film([Puppet("hop")], 0.5))
    video = settings.video
    footage.footage_of(moved, video.optics, video.sampling)
    footage.footage_of(moved, video.optics, replace(video.sampling, length=5))
    assert decoded == {moved: 2}


def test_a_damaged_cache_is_made_again(puppet_dataset):
    video, path = load_settings().video, next(puppet_dataset.glob("*.avi"))
    whole = footage.footage_of(path, video.optics, video.sampling)
    whole.file.write_bytes(whole.file.read_bytes()[:5000])
    assert footage.footage_of(path, video.optics, video.sampling).runs == whole.runs


def test_still_videos_are_refused(tmp_path):
    write_video(tmp_path / "a.avi", film([], 1))
    (tmp_path / "recordings.csv").write_text("file,activity\na.avi,wait\n")
    with pytest.raises(stream.InputError, match="nothing moves in the videos of 'wait'"):
        train(load_clips(tmp_path, "train"))


@pytest.mark.parametrize(
    "image, message",
    [
        (None, "no pictures"),
        (np.zeros((9, 9)), "float64"),
        (np.zeros((9, 9, 4), np.uint8), "9, 9, 4"),
    ],
)
def test_frames_without_a_usable_picture_are_refused(video_model, image, message):
    with pytest.raises(stream.InputError, match=message):
        stream.Engine(video_model).push(stream.Frame(0, image=image))


@pytest.mark.parametrize(
    "size", [(1, 1), (3, 900), (2000, 20), (1, 200_000), (1080, 1920), (4000, 3000)]
)
def test_pictures_of_any_shape_are_taken(video_model, size):
    frames = film([Puppet("flap", seed=75)], 0.8, rate=15)
    for each in watch(
        video_model, (replace(f, image=cv2.resize(f.image, size)) for f in frames), min_score=0
    ):
        boxes = np.array(each.boxes)
        assert (boxes[:, 1:3] >= 0).all() and (boxes[:, 1:3] + boxes[:, 3:] <= size).all()


def test_saving_a_loaded_model_changes_nothing(video_model, video_model_file, tmp_path):
    stream.save_model(video_model, tmp_path / "copy.model")
    frames = list(film([Puppet("hop", seed=76)], 1))
    copy = replace(stream.load_model(tmp_path / "copy.model"), name=video_model.name)
    assert watch(copy, frames) == watch(video_model, frames) != []
    assert stream.info(copy)["actions"] == list(ACTIONS)


def test_a_model_with_any_array_misshapen_is_refused(video_model_file, tmp_path):
    header, arrays = read_model_file(video_model_file)
    spoilt = [{name: array[1:]} for name, array in arrays.items()]
    spoilt += [
        {name: arrays[name] + 500} for name in ("anchors", "layer1_partner", "layer2_centre")
    ]
    for change in spoilt:
        write_model_file(tmp_path / "m.model", Stored(header, arrays | change))
        with pytest.raises(stream.InputError, match="damaged"):
            stream.load_model(tmp_path / "m.model")


def test_the_first_stored_format_still_detects():
    model = stream.load_model(Path(__file__).with_name("format_1_video.model"))
    for action in ACTIONS:
        puppet = Puppet(action, seed=80)
        (found,) = detections(watch(model, film([puppet], 1.5)))
        assert found.label == action and fit(found, puppet) > 0.5


def test_no_kernel_is_left_to_compile_once_an_engine_is_made(
    video_model_file, puppet_dataset, start
):
    """A live stream would lose a second of frames to each."""
    program = """
import gc, sys, numba, stream
def variants():
    kernels = (k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher)
    return {(k.__name__, each) for k in kernels for each in k.signatures}
engine = stream.Engine(stream.load_model(sys.argv[1]))
ready = variants()
events = list(stream.run(sys.argv[2], engine))
print(bool(ready and events), variants() - ready)
"""
    video = min(puppet_dataset.rglob("*.avi"))
    assert output(start.python("-c", program, video_model_file, video)) == "True set()\n"
