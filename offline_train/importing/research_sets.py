"""MSR-Action3D's and UTKinect's own files. Their rates and classes are in their papers."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from offline_train.importing.clocks import checked_times
from offline_train.importing.headless import read_headless_table
from offline_train.importing.hints import Hints
from offline_train.importing.layouts import MSR_ACTION3D, UTKINECT
from offline_train.importing.sheets import Sheet, Span
from offline_train.importing.sightings import gather, our_joints
from stream.core.errors import InputError
from stream.sources.pose_file import PoseFile
from stream.sources.tables.table import Table
from stream.sources.tables.text import read_lines

MSR_WIDTH, UTKINECT_WIDTH = 4, 61

_MSR_FPS = 15
_UTKINECT_FPS = 60  # frame numbers, of which about every fourth has a skeleton
_MSR_ACTIONS = (
    "high_wave", "horizontal_wave", "hammer", "hand_catch", "forward_punch", "high_throw", "draw_x",
    "draw_tick", "draw_circle", "clap", "two_hand_wave", "side_boxing", "bend", "forward_kick",
    "side_kick", "jogging", "tennis_swing", "tennis_serve", "golf_swing", "pick_up_and_throw",
)  # fmt: skip

log = logging.getLogger(__name__)


def read_msr_action3d(files: Sequence[Path], hints: Hints) -> PoseFile:
    """A line for each joint. Its confidence is 0 for most well-placed necks and hips: unused."""
    table = _table(files[0], MSR_WIDTH)
    if spare := len(table.rows) % MSR_ACTION3D.count:
        raise InputError(
            f"{table.path}, line {table.lines[-1]}: the last frame has {spare} of its "
            f"{MSR_ACTION3D.count} joints; copy the file again"
        )
    points = table.numbers(table.columns).reshape(-1, MSR_ACTION3D.count, MSR_WIDTH)
    times = np.arange(len(points)) / (hints.fps or _MSR_FPS)
    joints = our_joints(table.path, points, None, MSR_ACTION3D, hints)
    return gather(table.path, times, joints, np.zeros(len(times)))


def read_utkinect(files: Sequence[Path], hints: Hints) -> PoseFile:
    table = _table(files[0], UTKINECT_WIDTH)
    values = table.numbers(table.columns)
    joints = our_joints(
        table.path, values[:, 1:].reshape(len(values), -1, 3), None, UTKINECT, hints
    )
    times = checked_times(table, "1", values[:, 0] / (hints.fps or _UTKINECT_FPS), None)
    return gather(table.path, times, joints, np.zeros(len(times)))


def read_utkinect_labels(path: Path, hints: Hints) -> list[Sheet]:
    """`actionLabel.txt`: a recording's name, and then lines like `sitDown: 572 686`."""
    sheets: list[Sheet] = []
    for number, line in enumerate(read_lines(path), 1):
        place, words = f"{path}, line {number}", " ".join(line.split())
        if re.fullmatch(r"s\d+_e\d+", words):
            sheets.append(Sheet(path, {f"joints_{words}": 0}, {"": []}, on_pose_clock=True))
        elif sheets and (match := re.fullmatch(r"(\w+) ?: ?(\d+|NaN) (\d+|NaN)", words)):
            if "NaN" in match.groups():
                log.warning("%s: %s has no frames, and is left out", place, match[1])
                continue
            label = re.sub("(?<=[a-z])(?=[A-Z])", "_", match[1]).lower()
            start, end = (float(match[n]) / (hints.fps or _UTKINECT_FPS) for n in (2, 3))
            sheets[-1].tiers[""].append(Span(label, start, end, place))
        elif words:
            raise InputError(
                f"{place}: {words[:80]!r} is not understood; write a name like s01_e01, and under "
                "it lines like 'walk: 252 390'"
            )
    return sheets


def facts_in_name(name: str) -> tuple[str | None, int] | None:
    """The action, if any, and the subject, of `a01_s02_e03` or `joints_s02_e01`."""
    if not (match := re.match(r"(?:a(0[1-9]|1\d|20)|joints)_s(\d+)_e\d+", name)):
        return None
    return _MSR_ACTIONS[int(match[1]) - 1] if match[1] else None, int(match[2])


def _table(path: Path, width: int) -> Table:
    if (table := read_headless_table(path, [width])) is None:
        raise InputError(f"{path}: has no lines of {width} numbers; give the right --format")
    return table
