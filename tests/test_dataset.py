import re
from dataclasses import replace

import numpy as np
import pytest

from offline_train.dataset import load_dataset, read_label_map, write_dataset
from offline_train.recording import Interval, Recording
from offline_train.training import train
from stream.core.errors import InputError
from stream.core.skeleton import Track

RECORDINGS = "file,subject,activity,split\nposes/a.csv,1,greet,train\nposes/b.csv,2,fight,test\n"
HEADER = "file,label,start,end,parts,person\n"
LABELS = HEADER + "poses/a.csv,bow,1,2,,\nposes/a.csv,wave,0.5,1.5,right_arm+left_arm,\n"
WAVE, BOW = Interval("wave", 0.5, 1.5, ("left_arm", "right_arm")), Interval("bow", 1, 2)


@pytest.fixture
def dataset(tmp_path):
    """Two-second files: `a` and `b` show person 3, and `pair` shows 3 and 5."""
    (tmp_path / "poses").mkdir()
    for name, people in {"a": [3], "b": [3], "pair": [3, 5]}.items():
        rows = "".join(f"{i / 10},{person},1,2,1,3\n" for i in range(20) for person in people)
        header = "time,person,left_hip_x,left_hip_y,left_knee_x,left_knee_y\n"
        (tmp_path / f"poses/{name}.csv").write_text(header + rows)

    def dataset(recordings=RECORDINGS, labels=LABELS):
        (tmp_path / "recordings.csv").write_bytes(recordings.encode())
        if labels:
            (tmp_path / "labels.csv").write_bytes(labels.encode())
        return tmp_path

    return dataset


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeffMy study\r\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: re.sub(r"(\d)\.", r"\1,", text.replace(",", ";")),
        lambda text: text.replace(",", " \t "),
        lambda text: text.replace("a.csv,1,", "a.csv,1.0,"),
        lambda text: text.replace("file,", "FILE,").replace("train", "Train"),
        lambda text: text.replace("right_arm+left_arm", '"Right Arm, LEFT_ARM"'),
        lambda text: text.replace(",,\n", ",NA,NA\n"),
        lambda text: text.replace("poses/", ".\\poses\\"),
        lambda text: text.replace("poses/", "C:\\Users\\me\\study\\poses\\"),
        lambda text: re.sub(",+\n", "\n", text).replace(",train", ""),
    ],
)
def test_loads_tables_however_they_were_saved(dataset, save):
    folder = dataset(save(RECORDINGS), save(LABELS))
    (found,) = load_dataset(folder, "train")
    assert found == Recording(str(folder / "poses/a.csv"), found.track, (WAVE, BOW), "greet", "1")
    assert (found.track.person, len(found.track.times)) == (3, 20)


def test_only_the_chosen_side_is_read(dataset):
    folder = dataset()
    (folder / "poses/a.csv").unlink()
    (found,) = load_dataset(folder, "test")
    assert (found.activity, found.intervals) == ("fight", ())


@pytest.mark.parametrize("stored", ["caf\u00e9", "cafe\u0301"])
def test_accents_match_however_they_are_composed(dataset, stored):
    labels = HEADER + "poses/caf\u00e9.csv,bow,1,2\n"
    folder = dataset("file\nposes/cafe\u0301.csv\n", labels)
    (folder / "poses/a.csv").rename(folder / f"poses/{stored}.csv")
    assert load_dataset(folder, "train")[0].intervals == (BOW,)


def test_another_split_column(dataset):
    folder = dataset("file,activity,split,split2\nposes/a.csv,greet,train,test\n", None)
    (found,) = load_dataset(folder, "test", split="Split2")
    assert found.intervals is None
    with pytest.raises(InputError, match="no column 'split3'"):
        load_dataset(folder, "train", split="split3")


def test_each_person_is_a_recording(dataset):
    folder = dataset("file\nposes/pair.csv\n", HEADER + "poses/pair.csv,bow,1,2,,5\n")
    first, second = load_dataset(folder, "train")
    assert first.name == second.name
    assert [(r.track.person, r.intervals) for r in (first, second)] == [(3, ()), (5, (BOW,))]


def test_a_rounded_end_is_accepted(dataset):
    (found,) = load_dataset(dataset(labels=HEADER + "poses/a.csv,bow,0,2.04\n"), "train")
    assert found.intervals == (Interval("bow", 0, 2.04),)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            "poses/a.csv,bow,1,2.2",
            "end: '2.2' is outside its recording, which runs from 0.000 to 2",
        ),
        ("poses/a.csv,bow,-1,1", "start: '-1' is outside its recording"),
        ("poses/a.csv,bow,1,1", "end: '1' is not after the start"),
        ("poses/a.csv,bow,0:01,2", "start: '0:01' is not a number"),
        ("poses/a.csv,bow,1", "end: the empty cell is no time"),
        ("poses/a.csv,,1,2", "label: the empty cell needs a value"),
        ("poses/a.csv,bow,1,2,left_arm+head", "parts: 'left_arm+head' has an unknown part"),
        ("poses/a.csv,bow,1,2,,0", "person: '0' is not in that file; use one it shows: 3"),
        ("poses/a.csv,bow,1,2,,3.5", "person: '3.5' is no person"),
        ("poses/pair.csv,bow,1,2", "file: 'poses/pair.csv' shows 2 people (3, 5), so the label is"),
        ("poses/A.csv,bow,1,2", "file: 'poses/A.csv' is not in recordings.csv"),
    ],
)
def test_bad_labels_are_explained(dataset, row, message):
    with pytest.raises(InputError, match=re.escape(f"labels.csv, line 2, column {message}")):
        load_dataset(dataset(RECORDINGS + "poses/pair.csv\n", HEADER + row), "train")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("poses/a.csv,x,val", "line 2, column split: 'val' is neither train nor test"),
        ("poses/a.csv,x,test", "no train rows"),
        ("poses/a.csv,x,train\n./poses/a.csv,x,test", "is on line 2 too"),
        ("poses/c.csv,x", "'poses/c.csv' does not exist"),
        ("notes.txt,x", "is neither a pose file nor a video"),
        ("poses/a.csv", "has no label"),
    ],
)
def test_bad_recordings_are_explained(dataset, rows, message):
    with pytest.raises(InputError, match=r"recordings\.csv.*" + re.escape(message)):
        load_dataset(dataset("file,activity,split\n" + rows, None), "train")


def test_a_folder_that_is_no_dataset(tmp_path):
    with pytest.raises(InputError, match=r"no recordings\.csv here"):
        load_dataset(tmp_path, "train")


def test_reading_a_label_map(tmp_path):
    path = tmp_path / "map.csv"
    path.write_text("From;To\nwave;hello\nbow;\nfight\n")
    assert read_label_map(path) == {"wave": "hello", "bow": None, "fight": None}
    path.write_text("from,to\nwave,hello\nwave,\n")
    with pytest.raises(InputError, match="line 3, column from: 'wave' is mapped differently"):
        read_label_map(path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFrom old to new\r\n\r\n FROM ; To \r\n;\r\nwave;hello\r\n",
        "sep=;\nfrom;to\nwave;hello\n",
        '"Why, briefly",from,to\nclearer,wave,hello\n',
    ],
)
def test_a_label_map_loads_however_it_was_saved(tmp_path, text):
    (tmp_path / "map.csv").write_bytes(text.encode())
    assert read_label_map(tmp_path / "map.csv") == {"wave": "hello"}


def test_a_map_renames_and_drops(dataset, caplog):
    label_map = {"wave": "hello", "bow": None, "greet": None, "from_another_set": "x"}
    (found,) = load_dataset(dataset(), "train", label_map=label_map)
    assert (found.intervals, found.activity) == ((replace(WAVE, label="hello"),), None)
    assert not caplog.records


@pytest.mark.parametrize("labels", [None, HEADER])
def test_a_clip_known_only_by_a_dropped_activity_is_left_out(dataset, labels):
    folder = dataset(RECORDINGS.replace("test", "train"), labels)
    found = load_dataset(folder, "train", label_map={"greet": None, "fight": "spar"})
    assert [recording.activity for recording in found] == ["spar"]


@pytest.mark.parametrize(
    ("labels", "label_map", "warning"),
    [
        (LABELS, {"wvae": "x", "bow": "y"}, "no label 'wvae' to map; did you mean 'wave'?"),
        (LABELS, {"jump": "x"}, "matches none"),
        (LABELS.replace("bow", "Wave"), None, "'Wave' and 'wave' count as two labels"),
        (LABELS.replace("bow", "\uff57ave"), None, "count as two labels"),
        (LABELS.replace("parts", "part"), None, "did you mean 'parts'?"),
    ],
)
def test_likely_slips_are_reported(dataset, caplog, labels, label_map, warning):
    load_dataset(dataset(labels=labels), "train", label_map=label_map)
    assert warning in caplog.text


@pytest.mark.parametrize("intervals", [None, (), (WAVE, BOW)])
def test_a_written_dataset_loads_back_and_is_never_overwritten(tmp_path, intervals):
    track = Track(np.arange(20) / 10, np.ones((20, 16, 3), np.float32))
    first = Recording("day 1/a.csv", track, intervals, 'say "hi", twice', "ann")
    train = [first, replace(first, track=replace(track, person=1)), replace(first, name="a.csv")]
    write_dataset(tmp_path, train, [first])
    with pytest.raises(InputError, match="already holds"):
        write_dataset(tmp_path, [first])

    found = load_dataset(tmp_path, "train") + load_dataset(tmp_path, "test")
    assert [recording.track.person for recording in found] == [0, 1, 0, 0]
    assert len({recording.name for recording in found}) == 3
    assert all(replace(recording, name=first.name, track=track) == first for recording in found)


def test_written_names_are_no_formulas_and_load_back_unchanged(tmp_path):
    track = Track(np.arange(20) / 10 - 1, np.ones((20, 16, 3), np.float32))
    written = Recording("a", track, (Interval("=1+1", -0.5, 0.5),), "@home", "+ann")
    write_dataset(tmp_path, [written])
    for table in ("recordings.csv", "labels.csv"):
        cells = (tmp_path / table).read_text("utf-8").split(",")
        assert not any(cell.startswith(("=", "@", "+")) for cell in cells)
    (found,) = load_dataset(tmp_path, "train")
    assert replace(found, name="a", track=track) == written


@pytest.mark.parametrize(
    ("name", "n_train", "n_test"),
    [
        ("composed", 280, 256),
        ("jhmdb14_poses", 433, 176),
        ("msr_action3d", 284, 273),
        ("msrc12", 138, 138),
        ("penn_action", 1258, 1068),
        ("precog", 36, 34),
        ("utkinect", 10, 10),
        ("uw_iom", 15, 5),
    ],
)
def test_public_datasets_load_without_complaint(shared_data, caplog, name, n_train, n_test):
    train, test = (load_dataset(shared_data / name, side) for side in ("train", "test"))
    assert (len(train), len(test)) == (n_train, n_test)
    assert not caplog.records


def test_more_labels_than_a_model_may_have_are_refused_before_training():
    track = Track(np.zeros(1), np.ones((1, 16, 2), np.float32))
    with pytest.raises(InputError, match="201 labels, over the limit of 200"):
        train([Recording("a", track, (), f"activity {n}") for n in range(201)])
