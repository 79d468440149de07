"""Tables of joints: MediaPipe's and the Kinects'. No maker defines one, so spellings vary."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from offline_train.importing.clocks import checked_times, row_times
from offline_train.importing.headings import column_like, squeezed
from offline_train.importing.headless import read_headless_table
from offline_train.importing.hints import SECONDS, Hints
from offline_train.importing.layouts import KINECT_V2, MEDIAPIPE, MEDIAPIPE_WORLD, Layout
from offline_train.importing.sightings import gather, our_joints
from stream.core.arrays import Doubles, Ints
from stream.core.errors import InputError
from stream.core.printable import quoted
from stream.sources.pose_file import PoseFile
from stream.sources.pose_rows import MAX_COORDINATE
from stream.sources.tables.table import Table, read_table

# These match squeezed names.
_FIELD = "(?P<field>[xyzvc]|vis|visibility|conf|confidence|score|state|trackingstate)"
_JOINT = r"(?:pose)?(?:world)?(?:landmarks?|lm|keypoint|kp|joint|point|[lp](?=\d))?(?P<joint>{})"
_JOINT_COLUMN = re.compile("(?:pose)?(?:landmark|lm|keypoint|joint)(?:id|idx|index|name|type)?")
_PERSON_COLUMN = re.compile("(?:person|body|pose|track|tracking|user)(?:id|idx|index)|person|body")

MAX_POSES = 1_000_000  # in a table; each takes a kilobyte, however short its row

# A Kinect v2 row without a header, by its width: whether ticks come first, and cells to a joint.
KINECT_ROWS = {101: (True, 4), 100: (False, 4), 76: (True, 3), 75: (False, 3)}


def read_columns(layout: Layout, files: Sequence[Path], hints: Hints) -> PoseFile:
    """A table with a header, and a row for each pose or for each joint."""
    (path,) = files
    table = read_table(path, [])
    if not table.rows:
        raise InputError(f"{path}: a header but no rows; export it again")
    who = column_like(table, _PERSON_COLUMN)
    people = _numbered(table.identities(who)) if who else None
    if (joint_column := column_like(table, _JOINT_COLUMN)) and {"x", "y"} <= set(table.columns):
        times = row_times(table, layout, hints, people, one_row_a_frame=False)
        rows, points = _stacked(table, layout, joint_column, times, people)
        times, people = times[rows], None if people is None else people[rows]
    else:
        points, times = _side_by_side(table, layout), row_times(table, layout, hints, people)
    if layout is MEDIAPIPE and _is_centred_on_hips(points):
        layout = MEDIAPIPE_WORLD
    if layout.unit and np.isnan(points[..., 2]).all() and np.isfinite(points).any():
        raise InputError(f"{path}: positions in space need a z for each joint; export that too")
    return gather(path, times, our_joints(path, points, points[..., 3], layout, hints), people)


def read_kinect_v2(files: Sequence[Path], hints: Hints) -> PoseFile:
    (path,) = files
    if (table := read_headless_table(path, KINECT_ROWS)) is None:
        return read_columns(KINECT_V2, files, hints)
    timed, width = KINECT_ROWS[len(table.columns)]
    values = table.numbers(table.columns)
    if timed:
        times = checked_times(table, "1", values[:, 0] * SECONDS[hints.time_unit or "ticks"], None)
    else:
        times = np.arange(len(values)) / hints.frame_rate(path)
    points = values[:, int(timed) :].reshape(len(values), KINECT_V2.count, width)
    states = points[..., 3] if width == 4 else None
    return gather(path, times, our_joints(path, points, states, KINECT_V2, hints))


def _numbered(cells: list[str]) -> Doubles:
    """People's own numbers, or new ones where they have names or numbers too long to keep."""
    if all(re.fullmatch(r"\d{0,9}", cell) for cell in set(cells)):
        return np.array([float(cell or "nan") for cell in cells])
    numbers = {cell: float(n) for n, cell in enumerate(dict.fromkeys(filter(None, cells)))}
    return np.array([numbers.get(cell, np.nan) for cell in cells])


def _joint_pattern(layout: Layout) -> str:
    return _JOINT.format("|".join([r"\d{1,4}", *layout.numbers()]))


def _joint_numbers(table: Table, layout: Layout, names: set[str]) -> dict[str, int]:
    """The layout's number for those of these names and numerals that are its joints."""
    numerals = {name: int(name) for name in names if name.isdigit()}
    first = 0 if 0 in numerals.values() or layout.count not in numerals.values() else 1
    numbers = layout.numbers() | {name: numeral - first for name, numeral in numerals.items()}
    numbers = {name: numbers[name] for name in names if numbers[name] < layout.count}
    if not numbers or max(numerals.values(), default=layout.count) < max(layout.order):
        raise InputError(
            f"{table.path}: this format's {layout.count} body joints are not in it; name or number "
            "them, like left_wrist_x or x15, or give the right --format"
        )
    return numbers


def _field(name: str) -> int:
    return "xyz".index(name) if name in ("x", "y", "z") else 3


def _blank_points(table: Table, layout: Layout, poses: int) -> Doubles:
    if poses > MAX_POSES:
        raise InputError(f"{table.path}: over the limit of {MAX_POSES:,} poses; split it")
    return np.full((poses, layout.count, 4), np.nan)


def _side_by_side(table: Table, layout: Layout) -> Doubles:
    """x, y, z and confidence (rows, count, 4), from a column for each."""
    joint = _joint_pattern(layout)
    spellings = re.compile(f"{joint}{_FIELD}"), re.compile(f"{_FIELD}{joint}")
    found = {
        column: match
        for column in table.columns
        for spelling in spellings
        if (match := spelling.fullmatch(squeezed(column)))
    }
    # Beside picture coordinates, MediaPipe's world coordinates are only its guess at depth.
    found = {column: match for column, match in found.items() if "world" not in column} or found
    numbers = _joint_numbers(table, layout, {match["joint"] for match in found.values()})
    places: dict[tuple[int, int], str] = {}
    for column, match in found.items():
        if (number := numbers.get(match["joint"])) in layout.order:
            other = places.setdefault((number, _field(match["field"])), column)
            if other != column:
                raise InputError(
                    f"{table.path}: columns {quoted(other)} and {quoted(column)} clash; delete one"
                )
    axes = "xyz" if layout.unit and any(field == 2 for _, field in places) else "xy"
    for (number, _), column in places.items():
        if lacking := [axis for axis in axes if (number, _field(axis)) not in places]:
            raise InputError(
                f"{table.path}: column {quoted(column)} comes without its {lacking[0]}; give every "
                f"joint {', '.join(axes)}, or delete all of this joint's columns"
            )
    points = _blank_points(table, layout, len(table.rows))
    joints, fields = np.array(list(places), int).reshape(-1, 2).T
    points[:, joints, fields] = table.numbers(list(places.values()))
    return points


def _stacked(
    table: Table, layout: Layout, column: str, times: Doubles, people: Doubles | None
) -> tuple[Ints, Doubles]:
    """Each pose's first row, and the poses (N, count, 4), from a row for each joint."""
    cells, pattern = table.identities(column), re.compile(_joint_pattern(layout))
    names = {
        cell: match["joint"] for cell in set(cells) if (match := pattern.fullmatch(squeezed(cell)))
    }
    numbers = _joint_numbers(table, layout, set(names.values()))
    joints = np.array([numbers.get(names.get(cell, ""), -1) for cell in cells])
    keys = np.column_stack([times, np.zeros(len(times)) if people is None else people])
    _, firsts, poses = np.unique(np.nan_to_num(keys), True, True, axis=0)
    rows = np.flatnonzero(joints >= 0)
    once = joints < 0
    once[rows[np.unique(poses[rows] * layout.count + joints[rows], True)[1]]] = True
    table.check(once, column, "comes twice in one frame; tell people apart in a person column")
    fields = {_field(name): name for name in table.columns if re.fullmatch(_FIELD, squeezed(name))}
    points = _blank_points(table, layout, len(firsts))
    values = table.numbers(list(fields.values()))
    points[poses[rows, None], joints[rows, None], list(fields)] = values[rows]
    return firsts, points


def _is_centred_on_hips(points: Doubles) -> bool:
    """Whether these are MediaPipe's world landmarks, in metres."""
    hips = points[:, 23:25, :2].clip(-MAX_COORDINATE, MAX_COORDINATE)
    middles = np.abs(hips.sum(axis=1)).max(axis=1) / 2
    middles = middles[(middles >= 0) & (points[:, 23, 0] != 0)]
    return bool(middles.size and np.median(middles) < 0.02)
