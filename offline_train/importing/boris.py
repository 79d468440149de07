"""BORIS's exports: aggregated events, and an observation's START and STOP rows."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from offline_train.importing.documents import expecting
from offline_train.importing.hints import Hints
from offline_train.importing.sheets import Sheet, Span, check_span_count
from stream.core.errors import InputError
from stream.sources.pose_rows import MAX_TIME
from stream.sources.tables.table import Table, read_table

_NO_SUBJECT = "No focal subject"
_MODIFIERS = 20  # columns of them that tell events apart
_NO_MEDIA = {"", "NA", "LIVE", "Not found"}

log = logging.getLogger(__name__)


def read_boris(path: Path, hints: Hints) -> list[Sheet]:
    """A sheet for each video of each observation. Its tiers are the subjects."""
    table = read_table(path, ["subject", "behavior"], allow_short_rows=True)
    observations: dict[str, list[int]] = {}
    for row, name in enumerate(table.text("observation_id")):
        observations.setdefault(name, []).append(row)
    spans = dict(_aggregated(table) if "stop" in table.columns else _paired(table))
    subjects = table.text("subject")
    files = _any_of(table, "media_file_name", "media_file_path", "media_file")

    sheets, count = list[Sheet](), 0
    for rows in observations.values():
        tiers: dict[str, list[Span]] = {}
        for row in filter(spans.__contains__, rows):
            tiers.setdefault(subjects[row] or _NO_SUBJECT, []).append(spans[row])
        named = [
            file for file in dict.fromkeys(files[row] for row in rows) if file not in _NO_MEDIA
        ]
        with expecting(f"{path}, line {table.lines[rows[0]]}", "a BORIS export"):
            for sheet in _sheets(table, rows[0], named, tiers):
                count += len(rows)  # each video's sheet is a pass over all of them
                check_span_count(path, count)
                sheets.append(sheet)
    return sheets


def _aggregated(table: Table) -> Iterator[tuple[int, Span]]:
    if "start" not in table.columns:
        raise InputError(f"{table.path}: has no Start (s) column; export the events again")
    labels = table.text("behavior", required=True)
    for row, (start, end) in enumerate(table.numbers(["start", "stop"]).tolist()):
        yield row, Span(labels[row], start, end, f"{table.path}, line {table.lines[row]}")


def _paired(table: Table) -> Iterator[tuple[int, Span]]:
    kind = "status" if "status" in table.columns else "behavior_type"
    if not {"time", kind} <= set(table.columns):
        raise InputError(
            f"{table.path}: has neither Start and Stop, nor Time and Behavior type; export the "
            "tabular or the aggregated events"
        )
    times, labels = table.numbers(["time"])[:, 0].tolist(), table.text("behavior", required=True)
    kinds = [cell.upper() for cell in table.text(kind)]
    known = np.array([each in ("START", "STOP", "POINT", "") for each in kinds], bool)
    table.check(known, kind, "is none of START, STOP and POINT; correct it")
    modifiers = [name for name in table.columns if name.startswith("modifier")][:_MODIFIERS]
    keys = list(
        zip(*map(table.text, ["observation_id", "subject", "behavior", *modifiers]), strict=True)
    )
    started: dict[tuple[str, ...], int] = {}
    for row in sorted(range(len(times)), key=lambda row: times[row]):
        first = row
        if kinds[row] == "START":
            if (earlier := started.setdefault(keys[row], row)) != row:
                raise table.error(earlier, kind, "has no STOP; add one, or delete the row")
            continue
        if kinds[row] == "STOP" and (first := started.pop(keys[row], -1)) < 0:
            raise table.error(row, kind, "has no START; add one, or delete the row")
        place = f"{table.path}, line {table.lines[first]}"
        yield first, Span(labels[row], times[first], times[row], place)
    for row in started.values():
        raise table.error(row, kind, "has no STOP; add one, or delete the row")


def _sheets(
    table: Table, row: int, files: list[str], tiers: dict[str, list[Span]]
) -> Iterator[Sheet]:
    """Videos that are queued in one player share the observation's clock, and are parted again."""
    name = next(iter(_facts(table, row, "observation_id")), table.path.stem)
    offset = sum(map(_seconds, _facts(table, row, "time_offset")))
    queue = _facts(table, row, "player_1") or files
    for source in _facts(table, row, "source"):
        if players := re.match(r"player\s*#\d+:\s*([^|]*)", source, re.IGNORECASE):
            queue = players[1].split(";")
    if len(queue) <= 1:
        yield Sheet(table.path, dict.fromkeys([*queue, name], -offset), tiers, "subject")
        return
    stated = "".join(_facts(table, row, "media_duration")).partition("|")[0].split(";")
    if len(stated) != len(queue):
        log.warning("%s: times in %r run on through %d videos", table.path, name, len(queue))
        yield Sheet(table.path, {name: -offset}, tiers, "subject", tuple(queue))
        return

    starts = list(accumulate(map(_seconds, stated[:-1]), initial=offset))
    limits = [-np.inf, *starts[1:], np.inf]
    for file, start, low, high in zip(queue, starts, limits, limits[1:], strict=False):
        own = {subject: _within(spans, low, high) for subject, spans in tiers.items()}
        yield Sheet(table.path, {file: -start}, own, "subject")


def _within(spans: list[Span], low: float, high: float) -> list[Span]:
    return [
        replace(span, start=max(span.start, low), end=min(span.end, high))
        for span in spans
        if not (span.end <= low or span.start >= high)
    ]


def _facts(table: Table, row: int, name: str) -> list[str]:
    """What is said of an observation: in a column, or above the header before BORIS 8."""
    cells = [table.cell(row, name)] if name in table.columns else table.notes(name)
    return [cell for cell in cells if cell not in ("", "NA")]


def _any_of(table: Table, *columns: str) -> list[str]:
    return table.text(next((name for name in columns if name in table.columns), columns[0]))


def _seconds(cell: str) -> float:
    if not abs(seconds := float(cell.replace(",", "."))) < MAX_TIME:
        raise ValueError(f"{cell} is no time")
    return seconds
