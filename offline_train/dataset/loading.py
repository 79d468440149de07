"""One side of a dataset folder, as each kind of model takes it."""

from pathlib import Path

from offline_train.clip import Clip
from offline_train.dataset.boxes import mapped_tubes, read_boxes
from offline_train.dataset.label_map import LabelMap, mapped, warn_of_slips
from offline_train.dataset.labels import (
    Label,
    action_names,
    check_times,
    labelled_tracks,
    mapped_intervals,
    read_labels,
)
from offline_train.dataset.listing import Entry, Side, read_listing
from offline_train.dataset.video_poses import actor_alone, cached_poses, is_footage
from offline_train.progress import Progress, silent
from offline_train.recording import Recording
from stream.core.errors import InputError
from stream.sources.pose_file import SUFFIXES, PoseFile, read_pose_file
from stream.sources.video_file import is_video, probe_video


def load_dataset(
    folder: str | Path,
    side: Side,
    *,
    split: str = "split",
    label_map: LabelMap | None = None,
    progress: Progress = silent,
) -> list[Recording]:
    """One recording for each person in each file on one `side` of the column `split`.

    `label_map` renames actions and activities, or drops those that it maps to None. Both tables
    are checked whole, but only that side's files are read. A video's poses are estimated once.
    """
    folder, label_map = Path(folder), label_map or {}
    listing = read_listing(folder, side, split)
    labels = read_labels(folder / "labels.csv", listing)
    warn_of_slips(folder, action_names(labels), _activity_names(listing), label_map)

    paths = {}
    entries = [entry for entry in listing if entry.side == side]
    for entry in entries:  # all of them first, since estimating poses is slow
        if not (entry.file.lower().endswith(SUFFIXES) or is_footage(folder / entry.file)):
            raise entry.error(
                "is neither a pose file nor a video or recording; list files such as .csv, "
                ".csv.gz, .mp4 or .mcap, or convert it with `actionstream import`"
            )
        paths[entry.file] = entry.path()
        if not (labels or entry.activity):
            raise entry.error("has no label; give it an activity, or add labels.csv")

    def is_wanted(entry: Entry) -> bool:
        dropped = entry.activity and not mapped(entry.activity, label_map)
        return not dropped or bool(labels and labels[entry.file])

    entries = list(filter(is_wanted, entries))
    footage = [paths[entry.file] for entry in entries if is_footage(paths[entry.file])]
    estimated = cached_poses(footage, progress)

    recordings = []
    for entry in entries:
        path, own = paths[entry.file], labels[entry.file] if labels else []
        activity = mapped(entry.activity, label_map)
        poses = (
            _labelled_people(estimated[path], own) if path in estimated else read_pose_file(path)
        )
        for track, theirs in labelled_tracks(poses, own):
            known = mapped_intervals(theirs, label_map) if labels else None
            recordings.append(Recording(str(path), track, known, activity, entry.subject or None))
    if not recordings:
        raise InputError(
            f"{folder}: no {side} recording is left; each shows nobody or is dropped by the label "
            "map, so add recordings or keep a label"
        )
    return recordings


def load_clips(
    folder: str | Path, side: Side, *, split: str = "split", label_map: LabelMap | None = None
) -> list[Clip]:
    """One clip for each video on one `side` of the column `split`.

    `label_map` renames actions and activities, or drops those that it maps to None. The tables are
    checked whole. That side's videos are decoded once, so a damaged one is found before training.
    """
    folder, label_map = Path(folder), label_map or {}
    listing = read_listing(folder, side, split)
    labels = read_labels(folder / "labels.csv", listing)
    boxes = read_boxes(folder / "boxes.csv", listing)
    actions = action_names(labels) | (boxes.action_names() if boxes else set())
    warn_of_slips(folder, actions, _activity_names(listing), label_map)

    paths = {}
    entries = [entry for entry in listing if entry.side == side]
    for entry in entries:
        if not is_video(entry.file):
            raise entry.error(
                "is not a video, and video models need pictures; list video files such as .mp4, "
                "or use a pose model"
            )
        paths[entry.file] = entry.path()
        if not (labels or boxes or entry.activity):
            raise entry.error("has no label; give it an activity, or add boxes.csv")
    videos = {file: probe_video(path) for file, path in paths.items()}
    all_tubes = boxes.tubes(videos) if boxes else None

    clips = []
    for entry in entries:
        frames, width, height, duration = videos[entry.file]
        if labels:
            check_times(labels[entry.file], 0, duration, duration / frames)
        clip = Clip(
            paths[entry.file],
            frames,
            width,
            height,
            tubes=mapped_tubes(all_tubes[entry.file], label_map) if all_tubes else None,
            intervals=mapped_intervals(labels[entry.file], label_map) if labels else None,
            activity=mapped(entry.activity, label_map),
            subject=entry.subject or None,
        )
        if clip.labels() or not entry.activity:
            clips.append(clip)
    if not clips:
        raise InputError(f"{folder}: the label map drops every {side} clip; keep a label")
    return clips


def _labelled_people(poses: PoseFile, labels: list[Label]) -> PoseFile:
    return poses if any(label.person is not None for label in labels) else actor_alone(poses)


def _activity_names(listing: list[Entry]) -> set[str]:
    return {entry.activity for entry in listing} - {""}
