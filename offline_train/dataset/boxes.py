"""`boxes.csv`: where in the picture each action happens."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from offline_train.clip import LabelledTube
from offline_train.dataset.label_map import LabelMap, mapped
from offline_train.dataset.listing import Entry, rows_by_file
from stream.core.arrays import Doubles, Ints
from stream.core.errors import InputError
from stream.sources.tables.table import Table, read_table
from stream.sources.video_file import VideoInfo

MAX_GAP = 1.25  # seconds between the key frames of one tube: every 30th frame at 24 a second

_NUMBERS = ("frame", "x", "y", "w", "h")
_HUGE = 1e100  # below it, no sum or product of them overflows
_IN_VIEW = 0.75  # the share of a box under which it reaches far out of the picture

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class _Keyframes:
    """One actor's boxes (K, 4) for one label, on rising `frames` (K,), from `rows` (K,)."""

    label: str
    rows: Ints
    frames: Doubles
    boxes: Doubles


@dataclass(frozen=True, slots=True)
class BoxTable:
    """`boxes.csv`, checked as far as it can be without its videos."""

    table: Table
    keyframes: dict[str, list[_Keyframes]]  # by file

    def action_names(self) -> set[str]:
        return {keys.label for own in self.keyframes.values() for keys in own}

    def tubes(self, videos: Mapping[str, VideoInfo]) -> dict[str, list[LabelledTube]]:
        """The tubes of each of these files, with a box on every frame, within the picture."""
        actors = [(keys, video) for file, video in videos.items() for keys in self.keyframes[file]]
        shares = [self._shares_in_view(keys, video) for keys, video in actors]
        runs = {keys: list(_runs(keys, video)) for keys, video in actors}
        self._check_gaps(runs)
        if actors and np.mean(np.concatenate(shares) < _IN_VIEW) > 0.5:
            self._explain_overhang(actors)
        return {
            file: [tube for keys in self.keyframes[file] for tube in runs[keys]] for file in videos
        }

    def _check_gaps(self, runs: Mapping[_Keyframes, list[LabelledTube]]) -> None:
        lone_rows = [keys.rows[1] for keys, own in runs.items() if len(own) == len(keys.rows) > 1]
        if lone_rows:
            problem = (
                f"is over {MAX_GAP} s from its actor's other boxes, so each is an action of one "
                "frame; give a box at least every second"
            )
            error = self.table.error(min(lone_rows), "frame", problem)
            if 2 * len(lone_rows) > len(runs):  # the table's way, rather than a slip
                raise error
            log.warning("%s", error)

    def _explain_overhang(self, actors: list[tuple[_Keyframes, VideoInfo]]) -> None:
        overhang = f"{self.table.path}: most boxes reach far out of the picture"
        if all(_could_be_corners(keys.boxes, video) for keys, video in actors):
            raise InputError(
                f"{overhang}, since w and h seem to be a second corner; give the width and the "
                "height, and clip any box that is meant so to the picture"
            )
        log.warning("%s; check that the videos were not scaled since", overhang)

    def _shares_in_view(self, keys: _Keyframes, video: VideoInfo) -> Doubles:
        """How much of each box is in the picture. Refuses one that is not in the video at all."""
        if (late := keys.frames >= video.frames).any():
            raise self.table.error(
                keys.rows[late.argmax()],
                "frame",
                f"is past the end of its video, whose {video.frames} frames are 0 to "
                f"{video.frames - 1}; count from 0, in this very video",
            )
        sizes = _clipped(keys.boxes, video)[:, 2:]
        for index, axis in np.argwhere(sizes <= 0):
            raise self.table.error(
                keys.rows[index],
                "xy"[axis],
                f"puts the box outside the picture of {video.width}x{video.height}; give its top "
                "left corner in the upright video's pixels",
            )
        return np.asarray((sizes / keys.boxes[:, 2:]).prod(axis=1))


def read_boxes(path: Path, listing: list[Entry]) -> BoxTable | None:
    """None if there is no such table."""
    if not path.exists():
        return None
    table = read_table(path, ["file", "label", *_NUMBERS], allow_short_rows=True)
    table.warn_of_misspelt(["actor"])
    values = table.numbers(_NUMBERS)
    frames, boxes = values[:, 0], values[:, 1:]
    for column, cells in zip(_NUMBERS, values.T, strict=True):
        table.check(np.abs(cells) < _HUGE, column, "needs a number; fill it in or delete the row")
    table.check((frames >= 0) & (frames % 1 == 0), "frame", "is no frame; count them 0, 1, 2...")
    for column, sizes in zip("wh", boxes[:, 2:].T, strict=True):
        table.check(sizes > 0, column, "is no size; give one above 0, or delete the row")
    table.check(
        np.asarray((boxes > 1).any(axis=1)),
        "w",
        "looks like a share of the picture; give x, y, w and h in pixels",
    )
    labels = table.text("label", required=True)
    actors = table.identities("actor")

    def keyframes(own: list[int]) -> Iterator[_Keyframes]:
        rows_of: dict[tuple[str, str], dict[float, int]] = {}  # by label and actor, then by frame
        for row in own:
            first = rows_of.setdefault((labels[row], actors[row]), {}).setdefault(frames[row], row)
            if first != row and (boxes[first] != boxes[row]).any():
                raise table.error(
                    row,
                    "frame",
                    f"has another box on line {table.lines[first]} for the same label and actor; "
                    "delete one row, or tell people apart in an actor column",
                )
        for (label, _), by_frame in sorted(rows_of.items()):
            rows = np.array([by_frame[frame] for frame in sorted(by_frame)])
            yield _Keyframes(label, rows, frames[rows], boxes[rows])

    by_file = rows_by_file(table, listing)
    return BoxTable(table, {file: list(keyframes(own)) for file, own in by_file.items()})


def mapped_tubes(tubes: Iterable[LabelledTube], label_map: LabelMap) -> tuple[LabelledTube, ...]:
    """In order of time. Tubes that the map makes equal count once."""
    kept = {
        (tube.frames[0], label, tube.boxes.tobytes()): replace(tube, label=label)
        for tube in tubes
        if (label := mapped(tube.label, label_map))
    }
    return tuple(sorted(kept.values(), key=lambda tube: (tube.frames[0], tube.label)))


def _runs(keys: _Keyframes, video: VideoInfo) -> Iterator[LabelledTube]:
    """A tube for each run of key frames, with the boxes between them interpolated."""
    longest_step = max(round(MAX_GAP * video.frames / video.duration), 1)
    for run in np.split(keys.frames, np.flatnonzero(np.diff(keys.frames) > longest_step) + 1):
        frames = np.arange(int(run[0]), int(run[-1]) + 1)
        boxes = np.column_stack([np.interp(frames, keys.frames, side) for side in keys.boxes.T])
        yield LabelledTube(keys.label, frames, _clipped(boxes, video))


def _could_be_corners(boxes: Doubles, video: VideoInfo) -> bool:
    first, second = boxes[:, :2], boxes[:, 2:]
    return bool(((first < second) & (second <= (video.width, video.height))).all())


def _clipped(boxes: Doubles, video: VideoInfo) -> Doubles:
    low = np.maximum(boxes[:, :2], 0)
    high = np.minimum(boxes[:, :2] + boxes[:, 2:], (video.width, video.height))
    return np.hstack([low, high - low])
