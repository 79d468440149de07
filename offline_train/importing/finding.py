"""What the user's files and folders hold, and what their names say about it."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from offline_train.dataset.listing import Side
from offline_train.importing import formats
from offline_train.importing.formats import Format, IntervalFormat, PoseFormat
from offline_train.importing.hints import Hints
from offline_train.importing.keypoints import series_of
from offline_train.importing.research_sets import facts_in_name
from offline_train.importing.sheets import Sheet, listed
from stream.core.errors import InputError

MAX_FILES = 2_000_000

_SIDES: dict[str, Side] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "val", "valid", "validation"), "test"),
}

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Take:
    """One recording, not yet read. It is one file, or OpenPose's one for each frame."""

    format: PoseFormat
    files: list[Path]
    name: str
    side: Side = "train"
    activity: str | None = None
    subject: str | None = None

    def __str__(self) -> str:
        return str(
            self.files[0] if len(self.files) == 1 else self.files[0].parent / f"{self.name}*"
        )


def find(inputs: Sequence[Path], hints: Hints) -> tuple[list[Take], list[Sheet]]:
    stated = formats.format_named(hints.format) if hints.format else None
    several = sum(path.is_dir() for path in inputs) > 1
    takes: dict[object, Take] = {}
    sheets, seen, passed = [], set(), []
    for given in inputs:
        for path in _files(given):
            if (real := path.resolve()) in seen:
                continue
            seen.add(real)
            known = _format_of(path, stated, is_given=path == given)
            if isinstance(known, IntervalFormat):
                sheets += known.read(path, hints)
            elif isinstance(known, PoseFormat):
                key = (path.parent, series_of(path.name)) if known is formats.OPENPOSE else path
                if key not in takes:
                    takes[key] = _take(known, path, _folders(given, path, several))
                takes[key].files.append(path)
            elif path.name.lower().endswith(formats.DATA_SUFFIXES):
                passed.append(path)
    if not takes and not sheets:
        raise InputError(
            f"{inputs[0]}: holds no poses, videos or finished intervals that are recognised; check "
            "the path, or give --format"
        )
    if passed:
        log.warning("not recognised, and so passed over: %s", listed(passed))
    return list(takes.values()), sheets


def stem(name: str) -> str:
    """A file's name less its folders, on any system, and its suffix."""
    return re.sub(r"\.(?!\d+$)\w{2,4}(\.gz)?$", "", re.split(r"[/\\]", name)[-1])


def _files(given: Path) -> Iterator[Path]:
    if given.is_file():
        yield given
        return
    if not given.is_dir():
        raise InputError(f"{given}: is no file or folder; check the path")
    if (given / "recordings.csv").exists():
        raise InputError(f"{given}: is a dataset already; train on it as it is")
    found: list[Path] = []
    folders, entered = [given], set()
    while folders:
        real = (folder := folders.pop()).resolve()
        if real in entered or (folder / "recordings.csv").exists():  # a link, or an earlier import
            continue
        entered.add(real)
        for path in sorted(folder.iterdir(), reverse=True):
            if not path.name.startswith((".", "__MACOSX")):
                (folders if path.is_dir() else found).append(path)
        if len(found) > MAX_FILES:
            raise InputError(f"{given}: over the limit of {MAX_FILES:,} files; import it in parts")
    yield from filter(Path.is_file, sorted(found))


def _format_of(path: Path, stated: Format | None, *, is_given: bool) -> Format | None:
    """`--format` decides among the formats of its own kind: poses, or intervals."""
    known = formats.recognise(path)
    if stated and known is not formats.FOOTAGE and type(known) in (type(stated), type(None)):
        return stated if is_given or path.name.lower().endswith(stated.suffixes) else known
    if known is None and is_given:
        names = ", ".join(each.name for each in formats.FORMATS)
        fault = "its format is not recognised" if path.stat().st_size else "the file is empty"
        raise InputError(f"{path}: {fault}; give a video, or say with --format which of {names}")
    return known


def _folders(given: Path, path: Path, several: bool) -> list[str]:
    """The folders that may name a side or a class. One given alone is only where they are."""
    if path == given:
        return []
    return [given.resolve().name] * several + list(path.relative_to(given).parts[:-1])


def _take(known: PoseFormat, path: Path, folders: list[str]) -> Take:
    name = series_of(path.name) if known is formats.OPENPOSE else stem(path.name)
    if name in ("", "alphapose-results"):
        name = path.resolve().parent.name
    sides = [_SIDES[folder.lower()] for folder in folders if folder.lower() in _SIDES]
    classes = [folder for folder in folders if folder.lower() not in _SIDES]
    take = Take(known, [], name, sides[0] if sides else "train", classes[0] if classes else None)
    if known.name in ("msr-action3d", "utkinect") and (facts := facts_in_name(path.name)):
        activity, subject = facts
        side: Side = "train" if subject % 2 else "test"  # as these sets are usually scored
        return replace(
            take, side=sides[0] if sides else side, activity=activity, subject=str(subject)
        )
    return take
