"""A trial for each reader, which spoils one of its files and checks what comes of that."""

import gzip
import json
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

import stream
from benchmarks.reliability.fuzz import samples
from benchmarks.reliability.fuzz.changes import spoil_arrays, spoil_text, spoil_value
from benchmarks.reliability.fuzz.samples import ROOT, Files
from offline_train import load_dataset, load_settings
from offline_train.dataset.boxes import read_boxes
from offline_train.dataset.label_map import read_label_map
from offline_train.dataset.listing import read_listing
from offline_train.importing import import_files
from stream.cli.setup import read_setup
from stream.core.errors import InputError
from stream.core.model_file import Stored, read_model_file
from stream.core.skeleton import Track
from stream.hierarchy.descriptor import FEATURES
from stream.hierarchy.flow_descriptor import FLOW_SHAPE, HOF_SIZE
from stream.hierarchy.gist import gist_size
from stream.online.annotation import annotate_tracks
from stream.sources import pose_file
from stream.sources.pose_file import PoseFile, open_pose_file, read_pose_file
from stream.sources.tables import table, text
from stream.sources.video_file import VideoInfo


class Trial:
    """A folder of files of which one is spoilt, unless the seed is 0."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.rng, self.is_sound = folder, Random(seed), not seed

    def write(self, files: Files, beside: Files | None = None) -> Path:
        """Returns the spoilt file."""
        name = self.rng.choice(list(files))
        data = files[name] if self.is_sound else spoil_text(files[name], self.rng)
        for each, content in ((beside or {}) | files | {name: data}).items():
            (self.folder / each).write_bytes(content)
        return self.folder / name


def contents(frames) -> list:
    return [(f.time, [(s.person, s.joints.tobytes()) for s in f.skeletons]) for f in frames]


def try_pose_file(trial: Trial) -> None:
    """What is read in bulk must be what is read cell by cell, and in blocks as a long file."""
    path = trial.write(trial.rng.choice(samples.POSE_FILES))
    if trial.rng.random() < 0.2:
        data = gzip.compress(path.read_bytes(), mtime=0)
        path = trial.write({"a.csv.gz": data}) if trial.rng.random() < 0.3 else path
    whole = contents(read_pose_file(path).frames())
    with patch.object(table, "_parse_in_bulk", side_effect=ValueError):
        assert contents(again(read_pose_file, path).frames()) == whole
    if b"person" in path.read_bytes()[:12]:  # a tracker's numbers depend on where it begins
        with patch.object(text, "BLOCK", 1000), patch.object(pose_file, "LONG", 0):
            assert contents(open_pose_file(path)()) == whole


def try_dataset(trial: Trial) -> None:
    trial.write(samples.DATASET, samples.DATASET_POSES)
    for recording in load_dataset(trial.folder, "train"):
        assert all(-1 < each.start < each.end < 4 for each in recording.intervals or ())


def try_boxes(trial: Trial) -> None:
    path = trial.write({"boxes.csv": samples.BOXES}, {"recordings.csv": b"file\na.mp4\n"})
    boxes = read_boxes(path, read_listing(trial.folder, "train", "split"))
    for tube in boxes.tubes({"a.mp4": VideoInfo(30, 320, 240, 1.0)})["a.mp4"]:
        assert tube.frames.max() < 30 and ((tube.boxes >= 0) & (tube.boxes <= 320)).all()


def try_label_map(trial: Trial) -> None:
    path = trial.write({"map.csv": samples.LABEL_MAP}, samples.DATASET | samples.DATASET_POSES)
    load_dataset(trial.folder, "train", label_map=read_label_map(path))


def try_settings(trial: Trial) -> None:
    load_settings(trial.write({"a.toml": (ROOT / "configs/default.toml").read_bytes()}))


def try_setup(trial: Trial) -> None:
    lines = (ROOT / "configs/robot.toml").read_bytes().splitlines(True)
    settings = b"".join(line for line in lines if not line.startswith(b"#"))
    read_setup(trial.write({"a.toml": b'record = "a"\n' + settings}))


def try_poses(name: str, trial: Trial) -> None:
    """Whatever is imported must be fit to read."""
    choices, hints = samples.POSES[name]
    trial.write(trial.rng.choice(choices))
    import_files([trial.folder], trial.folder / "out.csv", hints)
    again(read_pose_file, trial.folder / "out.csv")


def try_intervals(name: str, trial: Trial) -> None:
    choices, hints = samples.INTERVALS[name]
    trial.write(trial.rng.choice(choices), {"a.csv": samples.pose_file()})
    import_files([trial.folder], trial.folder / "out", hints)
    if (trial.folder / "out/labels.csv").exists():
        again(load_dataset, trial.folder / "out", "train")


def try_container(trial: Trial) -> None:
    """The zip's own records, or an array's header under a checksum that is made right."""
    path, rng = trial.folder / "a.model", trial.rng
    with zipfile.ZipFile(ROOT / "tests/format_1.model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if inner := rng.random() < 0.5 and not trial.is_sound:
        name = rng.choice(list(members)[1:])
        members[name] = spoil_text(members[name][:128], rng) + members[name][128:]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    data = bytearray(path.read_bytes())
    for _ in range(0 if inner or trial.is_sound else rng.randint(1, 3)):
        data[rng.randint(-1100, 60)] = rng.choice((0, 1, 8, 255, rng.randrange(256)))
    path.write_bytes(data)
    stream.load_model(path)


@cache
def pose_model(flow: bool) -> Stored:
    """With every optional array."""
    header, arrays = read_model_file(ROOT / "tests/format_1.model")
    rng = np.random.default_rng(0)
    arrays |= {
        "taught_steps": rng.standard_normal((4, 47, 9), np.float32),
        "taught_actions": rng.integers(5, size=(4, 9), dtype=np.int32),
        "spreads": np.full(5, 9, np.float32),
        "gist": rng.standard_normal((2, gist_size(16) + 1, 4), np.float32),
    }
    if flow:
        arrays["flow_axes"] = np.full((4, HOF_SIZE, 1), 0.1, np.float32)
        arrays["projection"] = np.resize(arrays["projection"], (4, FEATURES + 2, 48))
        arrays["encode"] = np.insert(arrays["encode"], -1, 0.1, axis=2)
    return Stored(header, arrays)


def try_pose_model(flow: bool, trial: Trial) -> None:
    """What loads is run, live and offline."""
    (header, arrays), path = pose_model(flow), trial.folder / "a.model"
    if not trial.is_sound and trial.rng.random() < 0.35:
        header = spoil_value(header, trial.rng)
    elif not trial.is_sound:
        arrays = spoil_arrays(arrays, trial.rng)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("actionstream.json", json.dumps(header))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.ascontiguousarray(array))
    model = stream.load_model(path)
    times, joints = samples.TRACK.times[:120:2], samples.TRACK.joints[:120:2]
    track = Track(times, joints, flow=np.ones((len(times), *FLOW_SHAPE), np.float32))
    engine = stream.Engine(model, min_score=0.01)
    frames = () if model.needs.pictures else PoseFile(times, (track,)).frames()
    events = [event for frame in frames for event in engine.push(frame)]
    results = [*events, *engine.finish(), annotate_tracks([track], model, min_score=0.01)]
    json.dumps([each.to_dict() for each in results], allow_nan=False, ensure_ascii=False).encode()
    stream.info(model)


READERS: dict[str, Callable[[Trial], None]] = {
    "pose file": try_pose_file,
    "dataset": try_dataset,
    "boxes": try_boxes,
    "label map": try_label_map,
    "settings": try_settings,
    "set-up": try_setup,
    "model container": try_container,
    "pose model": partial(try_pose_model, False),
    "pose model with flow": partial(try_pose_model, True),
    **{f"import {name}": partial(try_poses, name) for name in samples.POSES},
    **{f"import {name}": partial(try_intervals, name) for name in samples.INTERVALS},
}


def again(read: Callable, *arguments):
    """A second reading, which has no right to refuse."""
    try:
        return read(*arguments)
    except InputError as error:
        raise AssertionError(error) from error


def is_read(reader: str, seed: int) -> bool:
    """Whether the trial gave a result rather than a refusal. A fault is raised."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            READERS[reader](Trial(Path(folder), seed))
        except InputError as error:
            message = str(error)
            assert folder in message or message.startswith("--tier"), message
            assert "; " in message and message.isprintable() and len(message) < 3000, message
            return False
    return True
