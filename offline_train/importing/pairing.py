"""Which intervals belong to which recording, and to whom in it."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from offline_train.dataset.video_poses import actor_alone
from offline_train.importing.finding import Take, stem
from offline_train.importing.sheets import Sheet, Span, listed
from stream.core.errors import InputError
from stream.core.skeleton import Track
from stream.sources.pose_file import PoseFile

_ROUNDING = 0.1  # seconds by which an interval is cut without a word

_Index = dict[tuple[str, Path | None], list[Take]]  # by name: within each folder, and anywhere

log = logging.getLogger(__name__)


class Pair(NamedTuple):
    sheet: Sheet
    offset: float  # the recording's time at the sheet's 0


def pair(takes: Sequence[Take], sheets: Sequence[Sheet]) -> dict[Take, Pair]:
    """By the name of the annotated video, or else of the file. One of each needs no names."""
    named: _Index = {}
    for take in takes:
        for folder in (None, *take.files[0].parents):
            named.setdefault((_key(take.name), folder), []).append(take)
    sheets_in = Counter(sheet.path for sheet in sheets)
    pairs: dict[Take, Pair] = {}
    unused = []
    for sheet in sheets:
        keys = (_key(stem(name)) for name in sheet.pieces)
        if pieces := [take for key in keys for take in named.get((key, None), ())]:
            raise InputError(
                f"{sheet.path}: times run on through {listed(sheet.pieces)}, and nothing says "
                f"when {pieces[0]} begins; export the events with BORIS 8 or later"
            )
        found = {
            one: start for name, start in sheet.media.items() if (one := _one(named, name, sheet))
        }
        if not found and sheets_in[sheet.path] == 1:
            alone = takes[0] if len(takes) == len(sheets) == 1 else None
            if one := alone or _one(named, sheet.path.name, sheet):
                found = {one: sheet.offset()}
        if not found:
            unused.append(stem(sheet.file_name()))
        for take, start in found.items():
            if (other := pairs.setdefault(take, Pair(sheet, start)).sheet) is not sheet:
                raise InputError(
                    f"{take}: has two sets of intervals, in {other.path} and {sheet.path}; give "
                    "only one"
                )
    if not pairs:
        raise InputError(
            f"{sheets[0].path}: its intervals are for {listed(unused)}, but the recordings are "
            f"{listed(take.name for take in takes)}; name each after the video that was annotated"
        )
    if unused:
        log.warning("no recording was given for the intervals of %s", listed(unused))
    if bare := [take for take in takes if take not in pairs]:
        log.warning("left out, since no intervals name them: %s", listed(bare))
    return pairs


def fitted(spans: Sequence[Span], take: Take, first: float, end: float) -> list[Span]:
    """The spans, cut to a recording from `first` up to `end`. One that misses it is refused."""
    for span in spans:
        if min(span.end, end) - max(span.start, first) < 1e-5:
            raise InputError(
                f"{span.place}: {span.label!r} from {span.start:.2f} to {span.end:.2f} s is "
                f"outside {take}, which runs from {first:.2f} to {end:.2f} s; check the frame "
                "rates, and that this is the recording that was annotated"
            )
    if n_cut := sum(max(first - span.start, span.end - end) > _ROUNDING for span in spans):
        log.warning("%s: %d of its intervals reach beyond it, and are cut to fit", take, n_cut)
    return [replace(span, start=max(span.start, first), end=min(span.end, end)) for span in spans]


def actors(poses: PoseFile, spans: Sequence[Span] | None, take: Take) -> PoseFile:
    """The people whom the labels are about. Others were not annotated, and so may not be idle."""
    named = {span.person for span in spans or ()}
    if not named - {None}:
        poses = actor_alone(poses) if len(poses.tracks) > 1 else poses
        if not spans or len(poses.tracks) == 1:
            return poses
    tracks = {track.person: track for track in poses.tracks}
    if named <= tracks.keys():
        return PoseFile(poses.times, tuple(tracks[n] for n in tracks if n in named))
    longest = sorted(poses.tracks, key=lambda track: -len(track.times))[:6]
    shown = "; ".join(map(_described, longest))
    raise InputError(
        f"{take}: it is not clear whose the intervals are among its people ({shown}); give each "
        "tier one of these numbers, like --tier NAME=0"
    )


def _described(track: Track) -> str:
    x = np.nanmedian(track.joints[..., 0])
    return f"{track.person} from {track.times[0]:.1f} s, near x = {x:.4g}"


def _key(name: str) -> str:
    return normalize("NFC", name).casefold()


def _one(named: _Index, name: str, sheet: Sheet) -> Take | None:
    """Of several recordings with one name, it is the one that lies with the sheet."""
    key = _key(name) if (_key(name), None) in named else _key(stem(name))
    takes, near = named.get((key, None), []), named.get((key, sheet.path.parent), [])
    if len(takes) > 1 and len(near) != 1:
        raise InputError(
            f"{sheet.path}: its intervals could be for any of {listed(takes)}; give only one, or "
            "tell them apart by name"
        )
    return next(iter(near or takes), None)
