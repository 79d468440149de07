import re
import shutil

import numpy as np
import pytest

from offline_train import Interval, load_clips
from stream.core.errors import InputError

RECORDINGS = "file,subject,activity,split\na.mp4,1,swim,train\nb.MP4,2,golf,test\n"
HEADER = "file,label,actor,frame,x,y,w,h\n"
BOXES = HEADER + "a.mp4,dive,0,2,10,10,20.5,20\na.mp4,dive,0,3,12,10,20.5,20\n"
LABELS = "file,label,start,end\na.mp4,splash,1,4\n"


@pytest.fixture(scope="module")
def video(ffmpeg, tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "a.mp4"
    ffmpeg("-f lavfi -i testsrc=s=64x48:r=10:d=4", path)
    return path


@pytest.fixture
def dataset(video, tmp_path):
    """Both videos have 40 frames of 64x48, and last 4 s."""

    def dataset(boxes=BOXES, labels=None, recordings=RECORDINGS):
        for name in ("a.mp4", "b.MP4"):
            shutil.copy(video, tmp_path / name)
        for name, text in {"recordings": recordings, "boxes": boxes, "labels": labels}.items():
            if text:
                (tmp_path / f"{name}.csv").write_bytes(text.encode())
        return tmp_path

    return dataset


def rows(*cells):
    return HEADER + "".join(f"a.mp4,{each}\n" for each in cells)


def tubes_of(folder, **options):
    (clip,) = load_clips(folder, "train", **options)
    return [(tube.label, tube.frames.tolist(), tube.boxes.tolist()) for tube in clip.tubes]


def test_a_clip_has_all_that_its_tables_say(dataset):
    folder = dataset(BOXES, LABELS)
    (clip,) = load_clips(folder, "train")
    assert (clip.path, clip.frames, clip.width, clip.height) == (folder / "a.mp4", 40, 64, 48)
    assert (clip.intervals, clip.activity, clip.subject) == (
        (Interval("splash", 1, 4),),
        "swim",
        "1",
    )
    (folder / "a.mp4").unlink()
    (other,) = load_clips(folder, "test")
    assert (other.tubes, other.intervals) == ((), ())


@pytest.mark.parametrize(
    ("boxes", "labels", "recordings", "label"),
    [
        (None, None, RECORDINGS, "swim"),
        (None, LABELS, "file\na.mp4", "splash"),
        (BOXES, None, "file\na.mp4", "dive"),
    ],
)
def test_any_one_kind_of_label_will_do(dataset, boxes, labels, recordings, label):
    (clip,) = load_clips(dataset(boxes, labels, recordings), "train")
    assert clip.labels() == [label]
    assert (clip.tubes is None, clip.intervals is None) == (boxes is None, labels is None)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeffBoxes\r\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", ";").replace("20.5", "20,5"),
        lambda text: text.replace("x,y,w,h", "X (px),Y (px),W,H").replace("a.mp4", ".\\a.mp4"),
        lambda text: text.replace("actor,", "").replace("dive,0", "dive"),
        lambda text: text.replace("dive,0,2", "dive,0.0,2.0"),
        lambda text: text.replace("dive,0", "dive,Ann"),
        lambda text: HEADER + "\n".join(text.splitlines()[:0:-1] * 2),
    ],
)
def test_boxes_load_however_they_were_saved(dataset, save):
    expected = [("dive", [2, 3], [[10, 10, 20.5, 20], [12, 10, 20.5, 20]])]
    assert tubes_of(dataset(save(BOXES))) == expected


def test_key_frames_are_interpolated_and_then_clipped(dataset):
    ((_, frames, boxes),) = tubes_of(dataset(rows("dive,0,0,-8,40,10,6", "dive,0,2,8,44,10,10")))
    assert (frames, boxes) == ([0, 1, 2], [[0, 40, 2, 6], [0, 42, 10, 6], [8, 44, 10, 4]])


def test_each_label_actor_and_run_is_a_tube(dataset, caplog):
    keys = ["dive,0,0", "dive,0,12", "dive,0,26", "dive,0,39", "dive,0,30", "dive,1,5", "wave,1,6"]
    tubes = tubes_of(dataset(rows(*(f"{key},1,1,9,9" for key in keys))))
    spans = [(label, frames[0], len(frames)) for label, frames, _ in tubes]
    assert spans == [("dive", 0, 13), ("dive", 5, 1), ("wave", 6, 1), ("dive", 26, 14)]
    assert not caplog.records


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["dive,0,0,1,1,9,9", "dive,0,20,1,1,9,9", "dive,1,0,1,1,9,9"], "'20' is over 1.25 s"),
        (["dive,0,0,50,20,40,45"], "were not scaled"),
    ],
)
def test_likely_slips_are_reported(dataset, caplog, cells, warning):
    load_clips(dataset(rows(*cells)), "train")
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["dive,0,0,1,1,9,9", "dive,0,20,1,1,9,9"], "line 3, column frame: '20' is over 1.25 s"),
        (["dive,0,0,30,20,60,45"], "seem to be a second corner"),
    ],
)
def test_a_table_in_another_convention_is_refused(dataset, cells, message):
    with pytest.raises(InputError, match=message):
        load_clips(dataset(rows(*cells)), "train")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.mp4,dive,0,40,1,1,9,9", "frame: '40' is past the end of its video, whose 40 frames"),
        ("a.mp4,dive,0,1e30,1,1,9,9", "frame: '1e30' is past the end"),
        ("a.mp4,dive,0,-1,1,1,9,9", "frame: '-1' is no frame"),
        ("a.mp4,dive,0,0.4,1,1,9,9", "frame: '0.4' is no frame"),
        ("a.mp4,dive,0,5,1,1,0,9", "w: '0' is no size"),
        ("a.mp4,dive,0,5,1,1,9,-9", "h: '-9' is no size"),
        ("a.mp4,dive,0,5,1,1,9", "h: the empty cell needs a number"),
        ("a.mp4,dive,0,5,64,1,9,9", "x: '64' puts the box outside the picture of 64x48"),
        ("a.mp4,dive,0,5,1,-9,9,9", "y: '-9' puts the box outside"),
        ("a.mp4,dive,0,5,0.1,0,0.5,1", "w: '0.5' looks like a share of the picture"),
        ("a.mp4,dive,0,3,1,1,9,9", "frame: '3' has another box on line 3"),
        ("a.mp4,,0,5,1,1,9,9", "label: the empty cell needs a value"),
        ("b.mp4,dive,0,5,1,1,9,9", "file: 'b.mp4' is not in recordings.csv"),
    ],
)
def test_bad_boxes_are_explained(dataset, row, message):
    with pytest.raises(InputError, match=re.escape(f"boxes.csv, line 4, column {message}")):
        load_clips(dataset(BOXES + row), "train")


@pytest.mark.parametrize(
    ("recordings", "labels", "message"),
    [
        ("file,activity\na.csv,x", None, "line 2, column file: 'a.csv' is not a video"),
        ("file,activity\nc.mp4,x", None, "line 2, column file: 'c.mp4' does not exist"),
        ("file\na.mp4", None, "line 2, column file: 'a.mp4' has no label"),
        (RECORDINGS, LABELS.replace(",4", ",4.2"), "line 2, column end: '4.2' is outside"),
    ],
)
def test_bad_rows_are_explained(dataset, recordings, labels, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_clips(dataset(None, labels, recordings), "train")


def test_a_map_renames_merges_and_drops(dataset, caplog):
    folder = dataset(rows(*(f"{label},0,0,1,1,9,9" for label in ("dive", "leap", "wave"))), LABELS)
    label_map = {"dive": "jump", "leap": "jump", "wave": None, "splash": "land", "swim": "sport"}
    (clip,) = load_clips(folder, "train", label_map=label_map)
    assert (clip.labels(), clip.intervals[0].label, clip.activity) == (["jump"], "land", "sport")
    assert not caplog.records


def test_a_clip_goes_with_its_activity_only_if_nothing_is_left(dataset):
    folder = dataset()
    assert len(tubes_of(folder, label_map={"swim": None})) == 1
    assert tubes_of(folder, label_map={"dive": None}) == []
    with pytest.raises(InputError, match="drops every train clip"):
        load_clips(folder, "train", label_map={"swim": None, "dive": None})


@pytest.mark.parametrize(
    ("name", "n_clips", "n_frames", "n_tubes", "n_boxes"),
    [
        ("ucf_sports_83", 28, 1547, 29, 1612),
        ("kth_sample", 13, 5720, 0, 0),
        ("ucf101_sample", 9, 1577, 15, 1896),
    ],
)
def test_public_datasets_load_without_complaint(
    shared_data, caplog, name, n_clips, n_frames, n_tubes, n_boxes
):
    clips = load_clips(shared_data / name, "test")
    tubes = [tube for clip in clips for tube in clip.tubes or ()]
    assert (len(clips), sum(clip.frames for clip in clips)) == (n_clips, n_frames)
    assert (len(tubes), sum(len(tube.frames) for tube in tubes)) == (n_tubes, n_boxes)
    assert all((np.diff(tube.frames) == 1).all() for tube in tubes)
    assert not caplog.records
