"""JSON lists of x, y, confidence: OpenPose's file for each frame, and AlphaPose's for them all."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from offline_train.importing.documents import expecting, read_json
from offline_train.importing.hints import Hints
from offline_train.importing.layouts import ALPHAPOSE_ORDERS, OPENPOSE_ORDERS, Layout
from offline_train.importing.sightings import gather, our_joints
from stream.core.arrays import Doubles
from stream.core.errors import InputError
from stream.sources.pose_file import PoseFile

_LONGEST_NAME = 500
_ENDING = r"(?: \(\d+\))?(?:_keypoints)?(?:\.[a-zA-Z]\w*)*$"  # a copy's mark, and suffixes
_CLOCK = re.compile(rf"(\d{{4}}-\d\d-\d\d)[T _](\d\d)\D(\d\d)\D(\d\d(?:\.\d+)?){_ENDING}")
_NUMBERED = re.compile(rf"(.*?)[ _.-]*(\d{{1,18}}){_ENDING}")


class _Row(NamedTuple):
    picture: str
    keypoints: Doubles  # (count, 3)
    person: int | None


def series_of(picture: str) -> str:
    """What the names of one video's frames share: `kick` for `kick_0012_keypoints.json`."""
    if clock := _CLOCK.search(picture):
        return picture[: clock.start()].rstrip(" _.-")
    return numbered[1] if (numbered := _NUMBERED.fullmatch(picture)) else picture


def read_openpose(files: Sequence[Path], hints: Hints) -> PoseFile:
    times = _times(files[0].parent, [file.name for file in files], hints)
    rows = []
    for file in files:
        with expecting(file, "a frame of OpenPose's"):
            for person in read_json(file)["people"]:
                old = "pose_keypoints" in person
                if values := person["pose_keypoints" if old else "pose_keypoints_2d"]:
                    number = np.ravel(person.get("person_id", -1)).tolist()[0]
                    rows.append(_Row(file.name, _triples(values), _number(number)))
    return _poses(files[0].parent, times, rows, OPENPOSE_ORDERS, hints)


def read_alphapose(files: Sequence[Path], hints: Hints) -> PoseFile:
    """A list of results, or a COCO annotation file, which names its pictures apart."""
    (path,) = files
    with expecting(path, "a list of AlphaPose or COCO keypoints"):
        results, names = read_json(path), {}
        if isinstance(results, dict):
            names = {image["id"]: str(image["file_name"]) for image in results["images"]}
            results = results["annotations"]
        rows = [
            _Row(
                names.get(each["image_id"], str(each["image_id"])),
                _triples(each["keypoints"]),
                _number(each.get("track_id", each.get("idx"))),
            )
            for each in results
        ]
    if not (pictures := sorted({*names.values(), *(row.picture for row in rows)})):
        raise InputError(f"{path}: has no frames; run the estimator on a video that shows someone")
    return _poses(path, _times(path, pictures, hints), rows, ALPHAPOSE_ORDERS, hints)


def _number(person: object) -> int | None:
    """7, also as 7.0 or "7"."""
    whole = re.fullmatch(r"([0-9]{1,15})(\.0)?", str(person))
    return int(whole[1]) if whole else None


def _triples(values: Any) -> Doubles:
    return np.array(values, np.float64).reshape(-1, 3)


def _times(path: Path, pictures: Sequence[str], hints: Hints) -> dict[str, float]:
    """The time of each picture, from the clock reading or the frame number in its name."""
    if (longest := len(max(pictures, key=len))) > _LONGEST_NAME:
        raise InputError(f"{path}: a picture's name has {longest:,} characters; export it again")
    times: dict[str, float] = {}
    series = series_of(pictures[0])
    for name in pictures:
        if clock := _CLOCK.search(name):
            with expecting(f"{path}, picture {name[:80]!r}", "named after a real time"):
                moment = datetime.fromisoformat("{} {}:{}:{}".format(*clock.groups()))
            times[name] = moment.replace(tzinfo=UTC).timestamp()
        elif numbered := _NUMBERED.fullmatch(name):
            times[name] = int(numbered[2]) / hints.frame_rate(path)
        else:
            raise InputError(
                f"{path}: the name {name[:80]!r} does not end in a frame number; number the frames"
            )
        if series_of(name) != series:
            raise InputError(
                f"{path}: {pictures[0][:80]!r} and {name[:80]!r} are not frames of one video; run "
                "the estimator on each video by itself"
            )
    if len(times) >= 10 and (period := np.median(np.diff(sorted(times.values())))) >= 1:
        raise InputError(
            f"{path}: by their names, frames are {period:g} s apart; number them 0, 1, 2, or give "
            "--fps as the count by which their numbers rise in a second"
        )
    return times


def _poses(
    path: Path,
    times: Mapping[str, float],
    rows: list[_Row],
    orders: Mapping[int, tuple[int, ...]],
    hints: Hints,
) -> PoseFile:
    frames = np.unique(list(times.values()))
    if not rows:
        return PoseFile(frames, ())
    count = len(rows[0].keypoints)
    for row in rows:
        if len(row.keypoints) != count or count not in orders:
            raise InputError(
                f"{path}, {row.picture[:80]}: a person has {len(row.keypoints)} keypoints; use one "
                f"body model throughout, with any of {', '.join(map(str, orders))}"
            )
    points = np.array([row.keypoints for row in rows])
    joints = our_joints(path, points, points[..., 2], Layout(orders[count], count), hints)
    # With tracking off, these tools write a stand-in: -1, a list, or one number for everyone.
    whose = {(row.picture, row.person) for row in rows if row.person is not None}
    people = np.array([row.person for row in rows], float) if len(whose) == len(rows) else None
    seen = np.array([times[row.picture] for row in rows])
    return PoseFile(frames, gather(path, seen, joints, people).tracks)
