"""Other tools' intervals, and the dataset folders that `import` makes."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from live_tools import output, records, refusal, write_video

import stream
from offline_train import Interval, load_clips, load_dataset, load_settings, train
from offline_train.importing import Hints, import_files
from stream.core.errors import InputError
from stream.core.skeleton import Track
from stream.sources.performer import SHOW, perform
from stream.sources.pose_file import write_pose_file

BODY = np.arange(1, 33, dtype=np.float32).reshape(16, 2)


def write_take(path, people=1):
    """Ten seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(100) / 10
    write_pose_file(path, [Track(times, np.stack([BODY + 99 * n] * 100), n) for n in range(people)])


@pytest.fixture
def imported(tmp_path):
    """The recordings of a folder with these annotation files, and a pose file for each take."""

    def imported(files, takes=("a",), people=1, **hints):
        for name in takes:
            write_take(tmp_path / "in" / f"{name}.csv", people)
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / "in" / name).write_text(text, encoding="utf-8")
        import_files([tmp_path / "in"], tmp_path / "out", Hints(**hints))
        return load_dataset(tmp_path / "out", "train")

    return imported


def spans(recordings):
    return [[(i.label, i.start, i.end) for i in each.intervals] for each in recordings]


def tier(name, annotations, parent=None):
    def element(number, text, first, second=None):
        if first.startswith("t"):
            tag, links = "ALIGNABLE", f'TIME_SLOT_REF1="{first}" TIME_SLOT_REF2="{second}"'
        else:
            tag, links = "REF", f'ANNOTATION_REF="{first}"'
            links += f' PREVIOUS_ANNOTATION="{second}"' if second else ""
        return (
            f'<ANNOTATION><{tag}_ANNOTATION ANNOTATION_ID="{number}" {links}><ANNOTATION_VALUE>'
            f"{text}</ANNOTATION_VALUE></{tag}_ANNOTATION></ANNOTATION>"
        )

    parent = f'PARENT_REF="{parent}"' if parent else ""
    return f'<TIER TIER_ID="{name}" {parent}>{"".join(element(*a) for a in annotations)}</TIER>'


def eaf(*tiers, media="a.mp4", origin=0):
    times = {"t1": 1000, "t2": None, "t3": None, "t4": 4000, "t5": 60_000, "t6": 70_000}
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="{name}" ' + (f'TIME_VALUE="{time}"/>' if time else "/>")
        for name, time in times.items()
    )
    return (
        f'<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/My%20films/{media}" '
        f'TIME_ORIGIN="{origin}"/></HEADER><TIME_ORDER>{slots}</TIME_ORDER>{"".join(tiers)}'
        "</ANNOTATION_DOCUMENT>"
    )


MOVES = tier("moves", [("a1", "wave", "t1", "t4")])
NESTED = eaf(
    tier("kind", [("a7", "big", "a5")], "halves"),
    tier("halves", [("a6", "down", "a1", "a5"), ("a5", "up", "a1")], "moves"),
    tier(
        "thirds",
        [("a2", "x", "t1", "t2"), ("a3", "", "t2", "t3"), ("a4", "z", "t3", "t4")],
        "moves",
    ),
    MOVES,
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("moves", [("wave", 1, 4)]),
        ("thirds", [("x", 1, 2), ("z", 3, 4)]),
        ("halves", [("up", 1, 2.5), ("down", 2.5, 4)]),
        ("kind", [("big", 1, 2.5)]),
    ],
)
def test_elan_tiers_of_every_type(imported, name, expected):
    assert spans(imported({"notes.eaf": NESTED}, tiers=(name,))) == [expected]


def test_intervals_find_their_recording_and_its_clock(imported, caplog):
    files = {"one.eaf": eaf(MOVES, media="B.MOV", origin=500), "a.eaf": eaf(MOVES, media="x.mp4")}
    assert spans(imported(files, takes="abc")) == [[("wave", 1, 4)], [("wave", 1.5, 4.5)]]
    assert re.search(r"no intervals name them: .*c\.csv", caplog.text)


def test_a_tier_may_say_whose_it_is_and_others_are_left_out(imported):
    (found,) = imported({"a.eaf": eaf(MOVES)}, people=2, tiers=("moves=1+left_arm",))
    assert (found.track.person, found.intervals) == (1, (Interval("wave", 1, 4, ("left_arm",)),))


def test_labels_stay_text(imported, tmp_path):
    (found,) = imported({"a.eaf": eaf(tier("t", [("a1", '=SUM(1,"2")\n&lt;b>', "t1", "t4")]))})
    assert found.labels() == ['=SUM(1,"2") <b>']
    assert not re.search('[,"]=', (tmp_path / "out/labels.csv").read_text())


AGGREGATED = """Observation id,Media file,Subject,Behavior,Behavior type,Start (s),Stop (s)
first,a.mp4,Ann,wave,STATE,1.5,4
first,a.mp4,Ann,blink,POINT,2,2
first,a.mp4,Ann,bow,STATE,3,5
"""
EVENTS = ("2.5,wave,START", "3,blink,POINT", "4,bow,START", "5,wave,STOP", "6,bow,STOP")
TABULAR_7 = (
    "Observation id,first\n\nPlayer #1,C:\\films\\a.mp4\nTime offset (s),1.0\n"
    + "a variable,1\n" * 30
    + "Subject,Time,Behavior,Status\n"
    + "".join(f",{row}\n" for row in EVENTS)
)


def tabular_8(source="a.mp4", durations="10", events=EVENTS):
    header = "Observation id,Source,Time offset (s),Media duration (s),"
    header += "Subject,Time,Behavior,Behavior type\n"
    return header + "".join(f"first,player #1:{source},1,{durations},Ann,{row}\n" for row in events)


@pytest.mark.parametrize("text", [AGGREGATED, TABULAR_7, tabular_8()], ids=range(3))
@pytest.mark.parametrize(("name", "mark"), [("events.csv", ","), ("events.tsv", "\t")])
def test_boris_exports(imported, text, name, mark):
    found = imported({name: text.replace(",", mark)}, takes="ab")
    assert spans(found) == [[("wave", 1.5, 4), ("bow", 3, 5)]]


def test_videos_that_boris_played_in_turn_are_parted(imported):
    text = tabular_8("a.mp4;b.mp4", "10.0;10.0", ["9,wave,START", "13,wave,STOP"])
    assert spans(imported({"e.csv": text}, takes="ab")) == [[("wave", 8, 10)], [("wave", 0, 2)]]


TIMELINE = {"ranges": [{"start": 11, "end": 40}], "timelinelabels": ["wave"]}
KEYS = [{"frame": 11, "enabled": True}, {"frame": 40, "enabled": False}]
DATA = {"video": "/data/upload/3/0a1b2c3d-a.mp4"}


def task(*values, **fields):
    made = [{"completed_by": n, "result": [{"value": value}]} for n, value in enumerate(values, 1)]
    return {"data": DATA, "annotations": [each | fields for each in made]}


@pytest.mark.parametrize(
    ("document", "hints"),
    [
        ([task(TIMELINE), {"data": {"video": "b.mp4"}, "annotations": []}], {"label_fps": 10}),
        (task({"start": 1, "end": 4, "labels": ["wave"]}), {}),
        (task({"sequence": KEYS, "framesCount": 100, "duration": 10, "labels": ["wave"]}), {}),
        ([DATA | {"annotation_id": 5, "moves": [TIMELINE]}], {"label_fps": 10}),
        (task({}, TIMELINE), {"label_fps": 10, "tiers": ("2",)}),
        (
            {
                "annotation": {"result": [{"value": TIMELINE}]},
                "task": {"data": DATA},
                "project": {"label_config": '<Video frameRate="10.0"/>'},
            },
            {},
        ),
    ],
)
def test_label_studio_exports(imported, document, hints):
    assert spans(imported({"export.json": document}, takes="ab", **hints)) == [[("wave", 1, 4)]]


LAUGHS = '<!DOCTYPE a [<!ENTITY b "ha"><!ENTITY c "&b;&b;">]>'
BAD = {
    "has 4 tiers ('kind', 'halves', 'thirds', 'moves')": ({"a.eaf": NESTED}, {}),
    "--tier move: no file has": ({"a.eaf": NESTED}, {"tiers": ("move",)}),
    "after the =": ({"a.eaf": NESTED}, {"tiers": ("moves=arm",)}),
    "line 1: has a DOCTYPE": ({"a.eaf": LAUGHS + eaf(MOVES.replace("wave", "&c;"))}, {}),
    "cut off or not XML": ({"a.eaf": NESTED[:-30]}, {}),
    "'wave' has no time": ({"a.eaf": eaf(tier("t", [("a1", "wave", "t1", "t2")]))}, {}),
    "60.00 to 70.00 s is outside": ({"a.eaf": eaf(tier("t", [("a1", "x", "t5", "t6")]))}, {}),
    "like --tier NAME=0": ({"a.eaf": eaf(MOVES)}, {"people": 2}),
    "two sets of intervals": ({"a.eaf": eaf(MOVES), "b.eaf": eaf(MOVES)}, {}),
    "name each after the video": ({"e.eaf": eaf(MOVES)}, {"takes": "bc"}),
    "has 2 subjects": ({"e.csv": AGGREGATED.replace("Ann,bow", "Bob,bow")}, {}),
    "line 4, column behavior_type: 'START' has no STOP": (
        {"e.csv": tabular_8(events=EVENTS[:-1])},
        {},
    ),
    "BORIS 8 or later": ({"e.csv": AGGREGATED.replace("a.mp4,Ann,w", "z.mp4,Ann,w")}, {}),
    "has no intervals": ({"e.json": [task({"choices": ["wave"]}) | {"total_annotations": 1}]}, {}),
    "--label-fps": ({"e.json": [task(TIMELINE)]}, {}),
    "has 2 annotators": ({"e.json": [task(TIMELINE, TIMELINE)]}, {"label_fps": 10}),
    "in no class's folder": ({}, {"takes": ["wave/a", "b"]}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_explained_and_leaves_nothing(imported, tmp_path, message):
    files, options = BAD[message]
    with pytest.raises(InputError, match=re.escape(message)):
        imported(files, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("sample", "tiers", "first", "count"),
    [
        ("elan", ("words-symsub",), "r03_v20_s5.wav,The,2.0,2.6,,", 1995),
        ("boris", ("subject2",), "observation #2,s,286.215,292.065,,", 2),
        ("label_studio", (), "opossum_snow_short.mp4,Car,0.0,0.4,,", 2),
    ],
)
def test_real_intervals_alone_make_a_table(shared_data, tmp_path, sample, tiers, first, count):
    import_files([shared_data.parent / "samples" / sample], tmp_path / "a.csv", Hints(tiers=tiers))
    _, *rows = (tmp_path / "a.csv").read_text().splitlines()
    assert (rows[0], len(rows)) == (first, count)


def test_folders_of_videos_are_sides_and_classes(tmp_path):
    for name in ("train/high five/a.avi", "train/wave/a.avi", "Test/wave/$(b).avi"):
        (tmp_path / "in" / name).parent.mkdir(parents=True)
        write_video(tmp_path / "in" / name)
    (tmp_path / "in/train/wave/._a.avi").write_text("a Mac's notes")
    import_files([tmp_path / "in"], tmp_path / "out")
    shutil.rmtree(tmp_path / "in")
    found = [[c.activity for c in load_clips(tmp_path / "out", s)] for s in ("train", "test")]
    assert found == [["high five", "wave"], ["wave"]]


def test_videos_and_poses_share_a_dataset(tmp_path):
    write_take(tmp_path / "b.csv")
    write_video(tmp_path / "a.avi", frames=150)
    for name in "ab":
        (tmp_path / f"{name}.eaf").write_text(eaf(MOVES, media=f"{name}.avi"))
    import_files([tmp_path], tmp_path / "out")
    _, *rows = (tmp_path / "out/labels.csv").read_text().splitlines()
    assert rows == ["poses/0000_b.csv.gz,wave,1.0,4.0,,0", "videos/0000_a.avi,wave,1.0,4.0,,"]


@pytest.mark.parametrize("name", ["a.csv", "."])
def test_nothing_is_overwritten(tmp_path, name):
    write_take(tmp_path / "a.csv")
    before = (tmp_path / "a.csv").read_bytes()
    with pytest.raises(InputError, match="exists already"):
        import_files([tmp_path / "a.csv"], tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_full_disk_leaves_no_half_dataset(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    write_take(tmp_path / "in/bow/b.csv")
    write_video(tmp_path / "in/bow/a.avi")
    monkeypatch.setattr(shutil, "copyfile", fail)
    with pytest.raises(InputError, match=r"out: was not written \(No space"):
        import_files([tmp_path / "in"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_imported_classes_train_a_model(tmp_path):
    cues = list({cue.label: cue for cue in SHOW}.values())[:2]
    for cue in cues:
        (tmp_path / "in" / cue.label).mkdir(parents=True)
        for seed in range(4):
            track = perform([replace(cue, start=1, end=1 + cue.end - cue.start)], seed=seed)
            write_pose_file(tmp_path / "in" / cue.label / f"{seed}.csv", [track])
    import_files([tmp_path / "in"], tmp_path / "set")
    settings = load_settings(pose={"evidence": {"effort": 0.1}})
    model = train(load_dataset(tmp_path / "set", "train"), settings)
    for cue in cues:
        assert stream.annotate(tmp_path / "in" / cue.label / "0.csv", model).activity == cue.label


def test_the_bundled_model_sees_the_real_kinect_wave(shared_data, tmp_path, start):
    sample = shared_data.parent / "samples/kinect_v2/Ges01_wavehand.csv"
    output(start("import", sample, "-o", tmp_path / "a.csv.gz"))
    (found,) = records(start("annotate", tmp_path / "a.csv.gz", "--json"))
    assert [(each["label"], each["parts"]) for each in found["actions"]] == [
        ("wave", ["right_arm"])
    ]


def test_the_command_asks_in_one_line(shared_data, tmp_path, start):
    sample = shared_data.parent / "samples/openpose_body25"
    assert "--fps" in refusal(start("import", sample, "-o", tmp_path / "a.csv"))
