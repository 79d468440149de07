"""When each row of a table of joints was seen, by its time, its frame or its place."""

import re

import numpy as np

from offline_train.importing.headings import column_like, squeezed
from offline_train.importing.hints import SECONDS, Hints
from offline_train.importing.layouts import Layout
from stream.core.arrays import Doubles
from stream.core.errors import InputError
from stream.sources.pose_rows import MAX_TIME
from stream.sources.tables.table import Table

_FRAME_COLUMN = re.compile("frames?(?:id|idx|index|no|num|number|count)?")
_TIME_COLUMN = re.compile("(?:device)?(?P<word>timestamp|time|t|(?=seconds))(?P<unit>[a-z]*)")
_UNITS = {
    **{unit: unit for unit in SECONDS},
    **{"sec": "s", "seconds": "s", "msec": "ms", "milliseconds": "ms", "usec": "us"},
}


def row_times(
    table: Table,
    layout: Layout,
    hints: Hints,
    people: Doubles | None,
    *,
    one_row_a_frame: bool = True,
) -> Doubles:
    frames, clocks = column_like(table, _FRAME_COLUMN), {}
    for name in table.columns:
        match = _TIME_COLUMN.fullmatch(squeezed(name))
        if match and (not match["unit"] or match["unit"] in _UNITS):
            unstated = layout.time_unit or ("s" if match["word"] != "timestamp" else None)
            clocks[name] = hints.time_unit or _UNITS.get(match["unit"], unstated)
    if frames and (hints.fps or not clocks):
        times = table.numbers([frames])[:, 0] / hints.frame_rate(table.path)
        return checked_times(table, frames, times, people)
    for name, unit in clocks.items():
        if unit:
            return checked_times(table, name, table.numbers([name])[:, 0] * SECONDS[unit], people)
    if clocks:
        raise InputError(
            f"{table.path}, column {next(iter(clocks))}: has no unit; say it with --time-unit "
            f"{'|'.join(SECONDS)}"
        )
    if people is not None or not one_row_a_frame:
        raise InputError(f"{table.path}: nothing says which rows share a frame; add a frame column")
    return np.arange(len(table.rows)) / hints.frame_rate(table.path)


def checked_times(table: Table, column: str, times: Doubles, people: Doubles | None) -> Doubles:
    table.check(
        np.abs(times) < MAX_TIME, column, "is no time or frame; fill it in or delete the row"
    )
    forwards = np.diff(times, prepend=-np.inf) >= 0
    if people is not None:
        forwards[1:] |= np.diff(people) != 0
    table.check(forwards, column, "runs backwards; keep one recording in a file, in order")
    steps = np.diff(np.unique(times))
    if len(steps) >= 5 and not 0.002 < (period := np.median(steps)) < 1:
        raise InputError(
            f"{table.path}, column {column}: frames would be {period:.3g} s apart; give the right "
            f"--fps, or --time-unit {'|'.join(SECONDS)}"
        )
    return times
