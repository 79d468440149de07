"""The whole import: find the files, pair them with their labels, read them and save the result."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from offline_train.dataset.labels import frame_period
from offline_train.importing import saving
from offline_train.importing.finding import Take, find
from offline_train.importing.formats import DATA_SUFFIXES, FOOTAGE
from offline_train.importing.hints import Hints
from offline_train.importing.pairing import Pair, actors, fitted, pair
from offline_train.importing.saving import Imported
from offline_train.importing.sheets import Sheet, Span, listed
from offline_train.importing.sightings import from_zero, unmirrored
from offline_train.parallel import each
from offline_train.progress import Progress, silent
from stream.core.axes import warn_of_axes
from stream.core.errors import InputError
from stream.sources.pose_file import SUFFIXES, PoseFile
from stream.sources.pose_order import odd_period
from stream.sources.pose_rows import MAX_TIME
from stream.sources.video_file import is_video, probe_video

_CALENDAR = 1e8  # seconds from which a time is a date

log = logging.getLogger(__name__)


def import_files(
    inputs: Sequence[str | Path],
    output: str | Path,
    hints: Hints | None = None,
    progress: Progress = silent,
) -> str:
    """Write a new dataset folder or, if `output` is named like one, a table. Says what it holds.

    The table is a pose file, or a `labels.csv` where only intervals are given.
    """
    output, hints = Path(output), hints or Hints()
    is_table = output.name.lower().endswith(SUFFIXES)
    if not is_table and output.name.lower().endswith(DATA_SUFFIXES):
        raise InputError(f"{output}: cannot be written; name a folder, a .csv or a .csv.gz")
    saving.check_new(output, is_folder=not is_table)
    takes, sheets = find([Path(path) for path in inputs], hints)
    _check_tiers(sheets, hints.tiers)
    if not is_table:
        return _import_dataset(takes, sheets, output, hints, progress)
    if not takes:
        spans = [(sheet, _spans(Pair(sheet, sheet.offset()), hints)) for sheet in sheets]
        return saving.save_labels(output, spans)
    if sheets or len(takes) > 1:
        found = [*takes, *dict.fromkeys(sheet.path for sheet in sheets)]
        raise InputError(
            f"{output}: a pose file holds one recording and no intervals, but there are "
            f"{listed(found)}; give only one, or name a folder with -o"
        )
    tick = (progress if takes[0].format is FOOTAGE else silent)("Finding poses")
    poses, _ = _poses(takes[0], hints)
    tick(1)
    if not poses.tracks:
        log.warning("%s: shows nobody", takes[0])
    return saving.save_poses(output, poses)


def _import_dataset(
    takes: list[Take], sheets: list[Sheet], output: Path, hints: Hints, progress: Progress
) -> str:
    if not takes:
        raise InputError(
            f"{sheets[0].path}: has only intervals; also give the videos or poses that were "
            "annotated, or write a table with -o labels.csv"
        )
    jobs: list[tuple[Take, list[Span] | None, bool]] = [(take, None, False) for take in takes]
    if sheets:  # folders are then no classes
        jobs = [
            (replace(take, activity=None), _spans(found, hints), found.sheet.on_pose_clock)
            for take, found in pair(takes, sheets).items()
        ]
    elif not any(take.activity for take in takes):
        log.warning(
            "%s: has no labels yet; fill in the activity column of its recordings.csv, or import "
            "a folder for each class, or interval files as well", output,
        )  # fmt: skip
    elif strays := [take for take in takes if not take.activity]:
        raise InputError(f"{strays[0]}: is in no class's folder; move it into one, or away")

    results = each(lambda job: _imported(*job, hints), jobs, progress("Importing"))
    if not (imported := [result for result in results if result]):
        raise InputError(f"{takes[0]}: shows nobody, nor does any other input; check the files")
    return saving.save_dataset(output, imported)


def _check_tiers(sheets: list[Sheet], choices: Sequence[str]) -> None:
    if sheets and not any(any(sheet.tiers.values()) for sheet in sheets):
        raise InputError(f"{sheets[0].path}: has no intervals; mark when each action happens")
    for choice in choices:
        if not any(sheet.offers(choice) for sheet in sheets):
            known = listed(dict.fromkeys(name for each in sheets for name in each.tiers if name))
            cure = f"choose from {known}" if known else "give an interval file that has it"
            raise InputError(f"--tier {choice}: no file has a tier of that name; {cure}")


def _spans(found: Pair, hints: Hints) -> list[Span]:
    return [span.later(found.offset) for span in found.sheet.spans(hints.tiers)]


def _poses(take: Take, hints: Hints) -> tuple[PoseFile, float]:
    """The poses, and the time on the file's own clock at which theirs is 0."""
    poses = take.format.read(take.files, hints)
    _check_clock(take, poses)
    if poses.tracks:
        warn_of_axes(max(poses.tracks, key=lambda track: len(track.times)).joints, str(take))
    if hints.mirrored:
        poses = unmirrored(poses)
    if take.format.device_clock or poses.times[0] > _CALENDAR:
        return from_zero(poses), float(poses.times[0])
    return poses, 0.0


def _check_clock(take: Take, poses: PoseFile) -> None:
    """So that nothing is written which would be refused on reading."""
    steps = np.concatenate([poses.times[:0], *(np.diff(track.times) for track in poses.tracks)])
    if not np.abs(poses.times).max() < MAX_TIME:
        raise InputError(f"{take}: its frame numbers are too large; count them from 0")
    if (period := odd_period(poses.times, steps)) is not None:
        raise InputError(
            f"{take}: frames would be {period:.3g} s apart; give the right --fps or --time-unit"
        )


def _imported(
    take: Take, spans: list[Span] | None, on_pose_clock: bool, hints: Hints
) -> Imported | None:
    # A video stays one, so that both kinds of model can learn from it.
    if take.format is FOOTAGE and is_video(take.files[0]) and not hints.mirrored:
        duration = probe_video(take.files[0]).duration
        return Imported(take, None, spans and fitted(spans, take, 0, duration))

    poses, origin = _poses(take, hints)
    if not any(np.isfinite(track.joints).any() for track in poses.tracks):
        log.warning("%s: shows nobody, and is left out", take)
        return None
    if spans:
        spans = [span.later(-origin * on_pose_clock) for span in spans]
        end = float(poses.times[-1]) + frame_period(poses)
        spans = fitted(spans, take, float(poses.times[0]), end)
    return Imported(take, actors(poses, spans, take), spans)
