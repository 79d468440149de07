"""`annotate -o`: tables, ELAN documents and videos."""

import csv
import os
import resource
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live_tools import output, refusal, write_video

import stream
from offline_train import load_clips, load_dataset
from offline_train.synthetic import synthetic_recordings
from stream.export.elan import write_elan
from stream.export.film import write_film
from stream.export.look import colours
from stream.export.painter import Painter
from stream.online.annotation import Annotation
from stream.sources.pose_file import write_pose_file
from stream.sources.video_file import probe_video, read_video

ODD = '=1+1,"x"', "-<b>&amp;", "@é;手", "+x"


@pytest.fixture(scope="module")
def track():
    return synthetic_recordings(range(100, 101))[1].track


@pytest.fixture
def take(track, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pose_file("take.csv", [track])
    return "take.csv"


def action(start, end, label="wave", parts=("left_arm",)):
    common = {"source": "", "model": "m", "time": end, "score": 0.9, "id": 0, "person": 0}
    return stream.End(**common, label=label, parts=parts, start=start, end=end, reason="finished")


def tiers_of(path):
    root = ElementTree.parse(path).getroot()
    times = {s.get("TIME_SLOT_ID"): int(s.get("TIME_VALUE")) for s in root.iter("TIME_SLOT")}
    assert list(times.values()) == sorted(times.values())
    return {
        tier.get("TIER_ID"): [
            (times[a.get("TIME_SLOT_REF1")], times[a.get("TIME_SLOT_REF2")], a[0].text)
            for a in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        for tier in root.iter("TIER")
    }


def share_of(picture, colour):
    return (np.abs(picture[..., ::-1].astype(int) - colour).max(axis=2) < 30).mean()


def listing():
    return sorted(str(path) for path in Path().rglob("*"))


def test_the_table_is_a_datasets_labels_and_holds_no_formula(model, track, tmp_path):
    (tmp_path / "poses").mkdir()
    files = [tmp_path / "=a.csv", tmp_path / "poses" / "b.csv.gz"]
    for file in files:
        write_pose_file(file, [track, replace(track, person=3)])
    (tmp_path / "recordings.csv").write_text("file\n=a.csv\nposes/b.csv.gz\n")
    table = tmp_path / "labels.csv"
    found = stream.annotate_files(files, replace(model, actions=ODD), outputs=[table])

    with table.open(encoding="utf-8", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@\t\r"]
    read = [
        (each.name, each.track.person, i.label, i.start, i.end, i.parts)
        for each in load_dataset(tmp_path, "train")
        for i in each.intervals
    ]
    written = [
        (each.source, a.person, a.label, round(a.start, 3), round(a.end, 3), a.parts)
        for each in found
        for a in each.actions
    ]
    assert sorted(read) == sorted(written) and len(read) >= 20


def test_detections_become_a_datasets_boxes_and_are_drawn(video_model, puppet_dataset, tmp_path):
    video = tmp_path / "a b.avi"
    video.write_bytes((puppet_dataset / "hop_7.avi").read_bytes())
    (tmp_path / "recordings.csv").write_text("file\na b.avi\n")
    outputs = [tmp_path / name for name in ("boxes.csv", "labels.csv", "a.eaf", "a.mp4")]
    [tube] = stream.annotate_files([video], video_model, outputs=outputs)[0].detections

    [clip] = load_clips(tmp_path, "train")
    assert np.array_equal(np.c_[clip.tubes[0].frames, clip.tubes[0].boxes], tube.boxes)
    assert clip.tubes[0].label == clip.intervals[0].label == "hop"
    assert [span[2] for span in tiers_of(outputs[2])["detections"]] == ["hop"]
    media = ElementTree.parse(outputs[2]).find("HEADER/MEDIA_DESCRIPTOR")
    assert unquote(media.get("RELATIVE_MEDIA_URL")) == "./a b.avi"

    assert probe_video(outputs[3]) == pytest.approx(probe_video(video), abs=0.01)
    number, x, y, w, h = tube.boxes[len(tube.boxes) // 2]
    before, after = ([*read_video(each)][number].image for each in (video, outputs[3]))
    inside, edge = np.s_[y + h // 2 : y + h - 8, x + 8 : x + w - 8], np.s_[y : y + h, x : x + 1]
    assert np.abs(after[inside].astype(int) - before[inside]).mean() < 8
    assert np.ptp(after[edge], axis=2).mean() > 40 > np.ptp(before[edge], axis=2).max()


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9), st.sampled_from(ODD)), max_size=9))
def test_no_elan_tier_holds_an_overlap_and_no_action_is_lost(tmp_path_factory, spans):
    path = tmp_path_factory.getbasetemp() / "any.eaf"
    actions = tuple(action(start, start + length, label) for start, length, label in spans)
    write_elan(path, path, path.with_suffix(".csv"), Annotation("", None, actions), 0, 40)
    tiers = tiers_of(path).values()
    assert all(a[1] <= b[0] for tier in tiers for a, b in pairwise(tier))
    expected = [(1000 * each.start, 1000 * each.end, each.label) for each in actions]
    assert sorted(span for tier in tiers for span in tier) == sorted(expected)


@pytest.mark.parametrize(("first", "start"), [(5.0, 6000), (-5.0, 1000), (1.8e9, 1000)])
def test_elan_keeps_any_clock_that_it_can_count(tmp_path, first, start):
    found = Annotation("", "a\x01b", (action(first + 1, first + 2),))
    write_elan(path := tmp_path / "a.eaf", path, tmp_path / "a.csv", found, first, first + 3)
    assert tiers_of(path) == {
        "activity": [(start - 1000, start + 2000, "a\ufffdb")],
        "person 0 left_arm": [(start, start + 1000, "wave")],
    }


@pytest.mark.parametrize("top", [0, 200])
def test_no_label_hides_another(top):
    common = {"source": "", "model": "m", "time": 1, "score": 0.9, "start": 0, "end": 1}
    labels = "dive", "hop", "run"
    tubes = [
        stream.Detection(**common, id=0, label=label, boxes=((0, 90, top, 9, 9),))
        for label in labels
    ]
    picture = np.zeros((480, 640, 3), np.uint8)
    Painter(Annotation("", None, (), tuple(tubes)), labels, 480).paint(picture, 0, 0, {})
    assert min(share_of(picture, colour) for colour in colours(labels, 0.64).values()) > 0.003


def test_a_video_of_nobody_does_not_pass_for_idle(blazepose, tmp_path, caplog):
    video = write_video(tmp_path / "noise.avi", frames=3)
    assert stream.annotate(video, stream.load_model("pose")).actions == ()
    assert "noise.avi: shows nobody" in caplog.text


def test_a_pose_file_is_filmed_as_a_skeleton_in_its_actions_colours(model, take, track):
    [found] = stream.annotate_files([take], model, outputs=["{name}.avi"])
    frames = [frame.image for frame in read_video("take.avi")]
    assert len(frames) == len(track.times)
    kick = next(each for each in found.actions if each.label == "kick")
    during = frames[track.times.searchsorted((kick.start + kick.end) / 2)][240:]  # the legs alone
    palette = colours(model.actions, 0.64)
    assert share_of(during, palette["kick"]) > 0.002
    assert share_of(during, palette["wave"]) == share_of(frames[0], palette["kick"]) == 0


def test_limbs_are_drawn_where_they_are_in_the_picture_and_time_is_kept(track, tmp_path):
    pixels = np.full((16, 2), np.nan)
    pixels[4:7] = (100, 100), (100, 150), (100, 200)
    person = stream.Skeleton(track.joints[0], pixels=pixels)
    frames = [stream.Frame(time, (person,)) for time in (0, 0.1, 0.2, 0.5, 0.6)]
    pictures = [np.zeros((240, 320), np.uint8)] * 5
    found = Annotation("", None, (action(0.45, 1),))
    film = tmp_path / os.fsdecode(b"not UTF-8 \xff.avi")
    write_film(film, found, ["wave"], frames, pictures)
    colour = colours(["wave"], 0.64)["wave"]
    lit = [share_of(f.image[110:190, 100:101], colour) for f in read_video(film)]
    assert lit == [0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("files", "outputs", "message"),
    [
        (["take.csv"], ["take.csv"], "is one of the inputs"),
        (["take.csv"], ["link.csv"], "is one of the inputs"),
        (["take.csv"], ["{name}.csv"], "is one of the inputs"),
        (["take.csv"], ["a.txt"], "end it in .csv"),
        (["take.csv"], ["a.eaf", "absent/a.csv"], "absent: cannot be written in"),
        (["take.csv", "link.csv"], ["a.eaf"], "-o '{name}.eaf'"),
        (["take.csv", "./take.csv"], ["{name}.eaf"], "written twice"),
        (["take.csv", "absent.csv"], ["all.csv"], "absent.csv: cannot be read"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(model, take, files, outputs, message):
    Path("link.csv").hardlink_to(take)
    before = listing(), Path(take).read_bytes()
    with pytest.raises(stream.InputError) as refused:
        stream.annotate_files(files, model, outputs=outputs, overwrite=True)
    assert message in str(refused.value) and (listing(), Path(take).read_bytes()) == before


def test_the_command_replaces_a_file_only_when_told_and_only_whole(start, model_file, take):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    Path("a.mp4").write_text("mine")
    command = "annotate", take, "--model", model_file, "-o", "a.mp4", "-o", "a.csv"
    assert "--overwrite" in refusal(start(*command))
    full = start(*command, "--overwrite", preexec_fn=small_disk)
    assert "a.mp4: was not written" in refusal(full)
    assert listing() == ["a.mp4", take] and Path("a.mp4").read_text() == "mine"
    assert "sparring" in output(start(*command, "--overwrite"))
    assert listing() == ["a.csv", "a.mp4", take] and probe_video("a.mp4").frames > 100
