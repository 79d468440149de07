"""Small sound files of every kind that is read, to be spoilt."""

import json
from pathlib import Path

import numpy as np

from offline_train.importing import Hints, layouts
from stream.core.skeleton import JOINTS
from stream.sources.performer import perform, routine

Files = dict[str, bytes]

ROOT = Path(__file__).parents[3]
TRACK = perform(routine("sparring", seed=0), seed=0)
SPACE = (TRACK.joints[30:42] - TRACK.joints[30, 3] + [0, 0, 2.5]).round(3)
PIXELS = (SPACE[..., :2] * 200 + [320, 240]).round(1)


def table(rows, mark=",") -> bytes:
    return "".join(mark.join(map(str, row)) + "\n" for row in rows).encode()


def document(value) -> bytes:
    return json.dumps(value).encode()


def flat(pose, order, count, *extra) -> list[float]:
    """A pose in another tool's order, with `extra` after each joint."""
    points = np.tile(pose[0], (count, 1))
    points[[place for place in order if place >= 0]] = pose[np.array(order) >= 0]
    return [value for point in points.round(3).tolist() for value in (*point, *extra)]


def pose_file(people=(0,), numbered=True) -> bytes:
    fields = [f"{joint}_{field}" for joint in JOINTS[4:10] for field in ("x", "y", "confidence")]
    rows = [
        (n / 4, *[who] * numbered, *flat(pose[4:10] + 300 * who, range(6), 6, 0.9))
        for n, pose in enumerate(PIXELS)
        for who in people
    ]
    return table([("time", *["person"] * numbered, *fields), *rows])


def openpose() -> Files:
    def frame(pose) -> bytes:
        people = [flat(pose + shift, layouts.BODY_25, 25, 0.9) for shift in (0, 300)]
        return document({"people": [{"person_id": [-1], "pose_keypoints_2d": p} for p in people]})

    return {f"kick_{n:04}_keypoints.json": frame(pose) for n, pose in enumerate(PIXELS[:3])}


def coco() -> dict:
    results = [
        {"image_id": n, "keypoints": flat(pose, layouts.COCO_17, 17, 0.9), "track_id": 7}
        for n, pose in enumerate(PIXELS)
    ]
    images = [{"id": n, "file_name": f"frame_{n}.jpg"} for n in range(len(results))]
    return {"annotations": results, "images": images}


def mediapipe(stacked: bool) -> bytes:
    poses = [flat(pose / [640, 480], layouts.BLAZEPOSE, 33, 0.9) for pose in PIXELS[:7]]
    if stacked:
        rows = [(n, j, *pose[3 * j : 3 * j + 3]) for n, pose in enumerate(poses) for j in range(33)]
        return table([("frame", "landmark", "x", "y", "visibility"), *rows])
    header = [f"L{joint}_{field}" for joint in range(33) for field in ("x", "y", "visibility")]
    return table([("time_ms", *header), *((40 * n, *pose) for n, pose in enumerate(poses))])


def azure() -> bytes:
    names = ["pelvis", "spine_chest", "neck", "head", *JOINTS[4:]]
    header = ["timestamp", "body_idx", *(f"{name} ({axis})" for name in names for axis in "xyz")]
    poses = (SPACE[:, [3, 2, 1, 0, *range(4, 16)]] * 1000).round().reshape(len(SPACE), -1)
    return table([header, *((33_333 * n, 1, *pose) for n, pose in enumerate(poses))], ";")


ELAN = b"""<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT><HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///a.mp4" TIME_ORIGIN="100"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="500"/>
<TIME_SLOT TIME_SLOT_ID="t2"/>
<TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="2000"/></TIME_ORDER>
<TIER TIER_ID="moves">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>wave</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t3">
<ANNOTATION_VALUE>bow</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="kind" PARENT_REF="moves">
<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>big</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>
"""
BORIS_AGGREGATED = b"""Observation id,Media file,Subject,Behavior,Behavior type,Start (s),Stop (s)
first,a.mp4,Ann,wave,STATE,0.5,1
first,a.mp4,Ann,bow,STATE,1.5,2
"""
BORIS_TABULAR = table(
    [
        ("Observation id,Source,Time offset (s),Media duration (s),Subject,Time,Behavior,Status",),
        ("first,player #1:a.mp4;b.mp4,0.1,3;3,Ann,0.5,wave,START",),
        ("first,player #1:a.mp4;b.mp4,0.1,3;3,Ann,2,wave,STOP",),
    ]
)
_REGIONS = [
    {"ranges": [{"start": 11, "end": 20}], "timelinelabels": ["wave"]},
    {"start": 1, "end": 2, "labels": ["bow"]},
    {"sequence": [{"frame": 2, "enabled": True}], "framesCount": 9, "duration": 1, "labels": ["x"]},
]
LABEL_STUDIO = {
    "id": 1,
    "data": {"video": "/data/upload/3/0a1b2c3d-a.mp4"},
    "annotations": [{"completed_by": 1, "result": [{"value": each} for each in _REGIONS]}],
    "project": {"label_config": '<Video frameRate="10"/>'},
}

POSE_FILES = [
    {"a.csv": each} for each in (pose_file(), pose_file((0, 1)), pose_file((0, 1), False))
]
DATASET = {
    "recordings.csv": b"file,subject,activity,split\na.csv,1,hello,train\nb.csv,2,,\n",
    "labels.csv": b"file,label,start,end,parts,person\na.csv,wave,0.5,1,left_arm,\n"
    b'b.csv,"bow, low",1,2.5,left_leg+right_leg,1\n',
}
DATASET_POSES = {"a.csv": pose_file(), "b.csv": pose_file((0, 1))}
BOXES = b"file,label,actor,frame,x,y,w,h\na.mp4,hop,0,0,10,20,30,40\na.mp4,hop,0,9,15,25,30,40\n"
LABEL_MAP = b"from,to\nwave,greet\nhello,\n"

_TICKS = 637_000_000_000_000_000
_KINECT = [(_TICKS + 333_333 * n, *flat(p, layouts.KINECT_25, 25, 2)) for n, p in enumerate(SPACE)]
_MSR = np.reshape([flat(pose, layouts.MSR_20, 20, 1) for pose in SPACE[:3]], (-1, 4))
_UT = [(4 * n, *flat(pose, layouts.KINECT_20, 20)) for n, pose in enumerate(SPACE)]
_ALPHAPOSE = [each | {"image_id": f"{each['image_id']}.jpg"} for each in coco()["annotations"]]

# Each format's samples, and the options that they need.
POSES: dict[str, tuple[list[Files], Hints]] = {
    "openpose": ([openpose()], Hints(fps=25)),
    "alphapose": ([{"a.json": document(each)} for each in (coco(), _ALPHAPOSE)], Hints(fps=25)),
    "mediapipe": ([{"a.csv": mediapipe(each)} for each in (0, 1)], Hints(fps=25, size=(640, 480))),
    "kinect-v2": ([{"a.csv": table(_KINECT)}], Hints()),
    "azure-kinect": ([{"a.csv": azure()}], Hints()),
    "msr-action3d": ([{"a01_s01_e01_skeleton3D.txt": table(_MSR, " ")}], Hints()),
    "utkinect": ([{"joints_s01_e01.txt": table(_UT, "  ")}], Hints()),
    "pose-file": (POSE_FILES, Hints()),
}
INTERVALS: dict[str, tuple[list[Files], Hints]] = {
    "elan": ([{"e.eaf": ELAN}], Hints(tiers=("moves", "kind"))),
    "boris": ([{"e.csv": BORIS_AGGREGATED}, {"e.csv": BORIS_TABULAR}], Hints()),
    "label-studio": ([{"e.json": document([LABEL_STUDIO])}], Hints()),
    "utkinect-labels": ([{"actionLabel.txt": b"s01_e01\nwalk: 10 60\nsitDown: 70 99\n"}], Hints()),
}
