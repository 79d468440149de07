"""Other tools' poses. Each file is made from the tool's own joint names, not from our tables."""

import json
import re

import numpy as np
import pytest

from offline_train import load_dataset
from offline_train.importing import Hints, documents, import_files
from stream.core.errors import InputError
from stream.core.skeleton import JOINTS
from stream.sources.performer import perform, routine
from stream.sources.pose_file import read_pose_file

ARM, LEG = ["shoulder", "elbow", "wrist"], ["hip", "knee", "ankle"]


def side(name, parts):
    return [f"{name}_{part}" for part in parts]


def both(parts):
    return [f"{name}_{part}" for part in parts for name in ("left", "right")]


ARMS, LEGS = side("right", ARM) + side("left", ARM), side("right", LEG) + side("left", LEG)
COCO = ["head", *both(["eye", "ear"]), *both(ARM), *both(LEG)]
BODY_25 = ["head", "neck", *ARMS, "pelvis", *LEGS, *["other"] * 10]
BLAZEPOSE = [
    *("head", *["face"] * 10, *both([*ARM, "pinky", "index", "thumb"])),
    *both([*LEG, "heel", "foot_index"]),
]
KINECT = [
    *("pelvis", "torso", "upper_neck", "head"),
    *(name for each in ("left", "right") for name in side(each, [*ARM, "hand"])),
    *(name for each in ("left", "right") for name in side(each, [*LEG, "foot"])),
    *("neck", *["finger"] * 4),
]
SPACE = perform(routine("sparring", seed=0), seed=0).joints[30:42].astype(float)
SPACE += [0, 0, 2.5] - SPACE[0, 3]
PIXELS = SPACE[..., :2] * 200 + [320, 240]


def place(pose, name):
    return pose[JOINTS.index(name)] if name in JOINTS else pose[0] + 0.01


def triples(pose, names):
    return [float(value) for name in names for value in (*place(pose, name), 0.9)]


def table(rows, mark=","):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def imported(tmp_path):
    def imported(files, **hints):
        (folder := tmp_path / "in").mkdir()
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            (folder / name).write_text(text, encoding="utf-8")
        inputs = [folder] if len(files) > 1 else list(folder.iterdir())
        import_files(inputs, tmp_path / "out.csv", Hints(**hints))
        return read_pose_file(tmp_path / "out.csv")

    return imported


def assert_shows(poses, expected, names, fps=25):
    (track,) = poses.tracks
    known = np.isin(JOINTS, names)
    np.testing.assert_allclose(track.times, np.arange(len(expected)) / fps, atol=1e-5)
    np.testing.assert_allclose(track.joints[:, known], expected[:, known], atol=1e-3)
    assert np.isnan(track.joints[:, ~known]).all()


def openpose(frames, names=BODY_25, series="take"):
    return {
        f"{series}_{n:012}_keypoints.json": {
            "people": [{"person_id": [-1], "pose_keypoints_2d": triples(p, names)} for p in poses]
        }
        for n, poses in enumerate(frames)
    }


@pytest.mark.parametrize(
    "names",
    [
        BODY_25,
        ["head", "neck", *ARMS, *LEGS, *["face"] * 4],
        ["head", "neck", *ARMS, *LEGS, "torso"],
    ],
)
def test_openpose_models(imported, names):
    files = openpose(PIXELS[:, None], names, series="2024-05-01 12-00-00")
    assert_shows(imported(files, fps=25), PIXELS, names)


def test_people_without_numbers_are_tracked_and_empty_frames_are_kept(imported):
    frames = [[pose, np.add(pose, [400, 0])][:: (-1) ** n] for n, pose in enumerate(PIXELS)]
    frames[3].append(PIXELS[3] + 1)  # one body, found twice
    poses = imported(openpose([*frames, []]), fps=25)
    near, far = poses.tracks
    assert len(poses.times) == 13
    assert np.nanmax(near.joints[..., 0]) < 520 < np.nanmin(far.joints[..., 0])


@pytest.mark.parametrize("names", [COCO, [*COCO, "top", "neck", "pelvis", *["foot"] * 6]])
@pytest.mark.parametrize(
    ("picture", "hints"),
    [
        (lambda n: f"{n}.jpg", {"fps": 25}),
        (lambda n: n, {"fps": 25}),
        (lambda n: f"2018-07-04T12_06_21.{n * 40:03}.png", {}),
    ],
)
def test_alphapose_results(imported, names, picture, hints):
    results = [
        {"image_id": picture(n), "keypoints": triples(pose, names), "idx": [0.0]}
        for n, pose in enumerate(PIXELS)
    ]
    assert_shows(imported({"results.json": results[::-1]}, **hints), PIXELS, names)


@pytest.mark.parametrize("person", [7, 7.0, "7"])
def test_coco_annotations_keep_their_people(imported, person):
    document = {
        "annotations": [
            {"image_id": 90 - n, "keypoints": triples(pose, COCO), "track_id": person}
            for n, pose in enumerate(PIXELS)
        ],
        "images": [{"id": 90 - n, "file_name": f"frame_{n:04}.jpg"} for n in range(12)],
    }
    poses = imported({"coco.json": document}, fps=25)
    assert_shows(poses, PIXELS, COCO)
    assert poses.tracks[0].person == 7


def test_percentages_are_confidences_too(imported):
    results = [{"image_id": 0, "keypoints": [9, 9, 5] + [50, 60, 90] * 16}]
    joints = imported({"a.json": results}, fps=25).tracks[0].joints[0]
    assert np.isnan(joints[0]).all() and np.isfinite(joints[4:]).all()


def test_a_joint_that_lacks_a_column_is_not_dropped_in_silence(imported):
    with pytest.raises(InputError, match="'x11' comes without its y"):
        imported({"a.csv": "frame,x11,x32,y32\n0,1,2,3\n"}, fps=25)


@pytest.mark.parametrize(("scale", "warning"), [(1000, "not metres"), ([1, -1, 1], "upside down")])
def test_other_units_and_axes_are_reported(imported, caplog, scale, warning):
    header = ["time", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")]
    rows = ([n / 25, *pose.flat] for n, pose in enumerate(SPACE * scale))
    imported({"a.csv": table([header, *rows])})
    assert warning in caplog.text


def mediapipe(spell, clock="frame", step=1, poses=PIXELS / [640, 480]):
    names = [
        name.replace("head", "nose").replace("face", f"f{n}") for n, name in enumerate(BLAZEPOSE)
    ]
    fields = "x", "y", "z", "visibility"
    header = [
        spell.format(n=n, m=n + 1, name=name, f=f) for n, name in enumerate(names) for f in fields
    ]
    rows = (
        [n * step, *(v for name in BLAZEPOSE for v in [*[*place(pose, name), 0.3][:3], 0.9])]
        for n, pose in enumerate(poses)
    )
    return table([[clock, *header], *rows])


def stacked(spell):
    rows = (
        [n, spell(k, name.replace("head", "nose")), *place(pose, name), 0.9]
        for n, pose in enumerate(PIXELS / [640, 480])
        for k, name in enumerate(BLAZEPOSE)
    )
    return table([["frame_id", "landmark", "x", "y", "visibility"], *rows])


PLAIN = mediapipe("L{n}_{f}")


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        *((mediapipe(spell), {"fps": 25}) for spell in ("{f}{m}", "{f}_{n}", "landmark_{n}_{f}")),
        (mediapipe("PoseLandmark.{name}.{f}", "timestamp_ms", 40).upper(), {}),
        (mediapipe("{name}_{f}", "time", 0.04), {}),
        (mediapipe("{f}_{name}", "timestamp", 40_000), {"time_unit": "us"}),
        ("\ufeffMy take\r\n\r\n" + PLAIN.replace(",", ";").replace(".", ","), {"fps": 25}),
        (stacked(lambda number, name: number), {"fps": 25}),
        (stacked(lambda number, name: name.upper()), {"fps": 25}),
    ],
    ids=range(9),
)
def test_mediapipe_however_it_is_spelt(imported, text, hints):
    assert_shows(imported({"a.csv": text}, size=(640, 480), **hints), PIXELS, BLAZEPOSE)


def test_mediapipe_world_landmarks_are_3d(imported):
    centred = SPACE - SPACE[:, [10, 13]].mean(axis=1, keepdims=True)
    poses = imported({"a.csv": mediapipe("{f}{n}", poses=centred)}, fps=25)
    assert_shows(poses, centred, BLAZEPOSE)


def test_landmarks_out_of_the_picture_are_missing(imported):
    text = mediapipe("{f}{n}", poses=PIXELS / [640, 300])
    (track,) = imported({"a.csv": text}, fps=25, size=(640, 300)).tracks
    assert np.isnan(track.joints[:, [12, 15]]).all() and np.isfinite(track.joints[:, 4]).all()


def test_a_mirror_image_is_turned_back(imported):
    (track,) = imported({"a.csv": PLAIN}, fps=25, size=(640, 480), mirrored=True).tracks
    np.testing.assert_allclose(track.joints[:, 4:7], PIXELS[:, 7:10] * [-1, 1], atol=1e-3)


KINECT_ROWS = [
    [
        10**10 + n * 400_000,
        *(v for name in KINECT for v in (*place(pose, name) * [-1, -1, 1], 2)),
        "",
    ]
    for n, pose in enumerate(SPACE)
]
KINECT_NAMES = {"pelvis": "SpineBase", "torso": "SpineMid", "neck": "SpineShoulder"}
KINECT_HEADER = [
    KINECT_NAMES.get(name, "".join(name.title().split("_")[::-1])) + str(n) * (n > 20) + field
    for n, name in enumerate(KINECT)
    for field in ("X", "Y", "Z", "State")
]


@pytest.mark.parametrize(
    "text",
    [
        table(KINECT_ROWS),
        "Take 1\n" + table(KINECT_ROWS, ";").replace(".", ","),
        table([["Time (ticks)", *KINECT_HEADER], *KINECT_ROWS]),
        table([range(101), *KINECT_ROWS]),
    ],
    ids=["bare", "title", "header", "pandas"],
)
def test_kinect_v2(imported, text):
    assert_shows(imported({"a.csv": text}), SPACE, JOINTS)


def azure(scale=1000):
    names = ["_".join(name.split("_")[::-1]).replace("torso", "spine_chest") for name in JOINTS]
    header = [f"{name.upper()} ({field})" for name in names for field in "cxyz"]
    rows = (
        [333_500 + n * 40_000, 1, *(v for joint in pose * scale for v in (2, *joint))]
        for n, pose in enumerate(SPACE)
    )
    return table([["timestamp", "body_idx", *header], *rows], ";")


@pytest.mark.parametrize(("scale", "hints"), [(1000, {}), (1, {"unit": "m"})])
def test_azure_kinect(imported, scale, hints):
    assert_shows(imported({"a.csv": azure(scale)}, **hints), SPACE, JOINTS)


BAD = {
    "--fps 30": ({"a.csv": PLAIN}, {"size": (4, 3)}),
    "--size 1280x720": ({"a.csv": PLAIN}, {"fps": 25}),
    "column timestamp: has no unit": ({"a.csv": mediapipe("{f}{n}", "timestamp", 40)}, {}),
    "would be 40 s apart": ({"a.csv": mediapipe("{f}{n}", "time", 40)}, {}),
    "line 14, column frame: '0' runs back": ({"a.csv": PLAIN + PLAIN.split("\n")[1]}, {"fps": 25}),
    "line 14: only 3 of 101": ({"a.csv": "\n" + table(KINECT_ROWS) + "1,2,3"}, {}),
    "limbs are 0.00": ({"a.csv": azure(1)}, {}),
    "not recognised": ({"a.csv": "a,b\n1,2\n"}, {}),
    "33 body joints are not in it": ({"a.csv": "x0,y0\n1,2\n"}, {"format": "mediapipe"}),
    "has 17 keypoints": (openpose(PIXELS[:, None], COCO), {"fps": 25}),
    "3_keypoints.json: cut off": (
        openpose(PIXELS[:, None]) | {"take_000000000003_keypoints.json": ""},
        {"fps": 25},
    ),
    "holds one recording": (openpose([[]]) | openpose([[]], series="other"), {"fps": 25}),
    "(no 'image_id')": ({"a.json": [{}]}, {"format": "alphapose"}),
    "not JSON": ({"a.json": "[" * 100_000}, {"format": "alphapose"}),
    "the last frame has 1 of its 20": ({"a_skeleton3D.txt": "1 2 3 1\n" * 21}, {}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_explained_and_leaves_nothing(imported, tmp_path, message):
    files, hints = BAD[message]
    with pytest.raises(InputError, match=re.escape(message)):
        imported(files, **hints)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_an_oversized_document_is_refused(imported, monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        imported(openpose(PIXELS[:, None]), fps=25)


@pytest.mark.parametrize(("name", "count"), [("msr_action3d", 3), ("utkinect", 2)])
def test_original_files_give_their_converted_twins(shared_data, tmp_path, name, count):
    import_files([shared_data.parent / "samples" / name], tmp_path)

    def by_take(folder):
        found = [(s, each) for s in ("train", "test") for each in load_dataset(folder, s)]
        return {re.search(r"(a\d+_)?s\d+_e\d+", each.name)[0]: (s, each) for s, each in found}

    ours, twins = by_take(tmp_path), by_take(shared_data / name)
    assert len(ours) == count
    for take, (split, found) in ours.items():
        twin_split, twin = twins[take]
        assert (split, found.subject, found.activity) == (twin_split, twin.subject, twin.activity)
        np.testing.assert_allclose(found.track.times, twin.track.times, atol=1e-3)
        np.testing.assert_allclose(found.track.joints, twin.track.joints, atol=1e-3)
        assert found.labels() == twin.labels()
        for a, b in zip(found.intervals or (), twin.intervals or (), strict=True):
            assert (a.start, a.end) == pytest.approx((b.start, b.end), abs=1e-3)


@pytest.mark.parametrize(
    ("sample", "hints", "frames"),
    [
        ("kinect_v2", {}, 154),
        ("azure_kinect", {}, 1105),
        ("mediapipe", {"fps": 30, "size": (1080, 1920)}, 176),
        ("openpose_body25", {"fps": 30}, 90),
    ],
)
def test_real_people_are_upright_and_face_the_right_way(
    shared_data, tmp_path, sample, hints, frames
):
    import_files([shared_data.parent / "samples" / sample], tmp_path / "a.csv", Hints(**hints))
    (track,) = read_pose_file(tmp_path / "a.csv").tracks
    x, y = np.nanmedian(track.joints[:, [4, 10], :2] - track.joints[:, [7, 4], :2], 0).diagonal()
    assert len(track.times) == frames and y > 0
    assert (x < 0) == (sample == "openpose_body25")  # the only one who is seen from behind
