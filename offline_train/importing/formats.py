"""The formats that can be imported, and how each is recognised."""

import gzip
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from offline_train.dataset.video_poses import estimate_poses, is_footage
from offline_train.importing import columns, keypoints, layouts, research_sets
from offline_train.importing.boris import read_boris
from offline_train.importing.elan import read_elan
from offline_train.importing.headings import squeezed
from offline_train.importing.headless import headless_shape
from offline_train.importing.hints import Hints
from offline_train.importing.label_studio import read_label_studio
from offline_train.importing.sheets import Sheet
from stream.core.errors import InputError
from stream.sources.pose_file import PoseFile, read_pose_file

_HEAD = 1 << 16  # bytes that are looked at
_JSON, _TABLE = (".json",), (".csv", ".tsv", ".txt", ".csv.gz")
DATA_SUFFIXES = (*_JSON, *_TABLE, ".eaf")


@dataclass(frozen=True, slots=True)
class Format:
    """`signs` tests the start of a file's text, and `named` is in its name; both in lower case."""

    name: str
    suffixes: tuple[str, ...]
    signs: Callable[[str], bool]
    named: str = field(default="", kw_only=True)


@dataclass(frozen=True, slots=True)
class PoseFormat(Format):
    """A `device_clock` began at no moment of note, so times are counted from the first frame."""

    read: Callable[[Sequence[Path], Hints], PoseFile]
    device_clock: bool = False


@dataclass(frozen=True, slots=True)
class IntervalFormat(Format):
    read: Callable[[Path, Hints], list[Sheet]]


def _has(*patterns: str) -> Callable[[str], bool]:
    return lambda text: all(re.search(pattern, text, re.MULTILINE) for pattern in patterns)


def _rows_of(*widths: int) -> Callable[[str], bool]:
    return lambda text: headless_shape(text.splitlines(), widths) is not None


_KINECT_ROWS, _KINECT_NAMES = _rows_of(*columns.KINECT_ROWS), _has("spine.?base")
_MEDIAPIPE_SIGNS = _has(
    r"pinky|foot.?index|eye.?inner|(wrist|shoulder).?visibility"  # names that only it has
    r"|(?<![\d.])32[_. ]?x\b|\bx[_. ]?32\b"  # its last landmark
    r"|^(?=.*\b(landmark|lm))(?=.*\bx\b)(?=.*\by\b)"  # a row for each landmark
)

FOOTAGE = PoseFormat("video", (), lambda _: False, lambda files, _: estimate_poses(files[0]))
OPENPOSE = PoseFormat("openpose", _JSON, _has(r'"people"\s*:'), keypoints.read_openpose)
ALPHAPOSE = PoseFormat(
    "alphapose", _JSON, _has(r'"keypoints"\s*:', r'"image_id"\s*:'), keypoints.read_alphapose
)
POSE_FILE = PoseFormat(
    "pose-file",
    _TABLE,
    _has(r"\btime\b", r"(head|neck|torso|pelvis|(left|right).[a-z]{3,8})[_. -]x\b"),
    lambda files, _: read_pose_file(files[0]),
)

# Our own comes last, since other tools name their columns much as we do.
FORMATS: tuple[Format, ...] = (
    OPENPOSE,
    ALPHAPOSE,
    PoseFormat(
        "kinect-v2",
        _TABLE,
        lambda text: _KINECT_ROWS(text) or _KINECT_NAMES(text),
        columns.read_kinect_v2,
        device_clock=True,
    ),
    PoseFormat(
        "azure-kinect",
        _TABLE,
        _has("spine.?(navel|naval|chest)"),
        partial(columns.read_columns, layouts.AZURE_KINECT),
        device_clock=True,
    ),
    PoseFormat(
        "msr-action3d",
        (".txt",),
        _rows_of(research_sets.MSR_WIDTH),
        research_sets.read_msr_action3d,
        named="_skeleton",  # four numbers a line could as well be boxes
    ),
    PoseFormat(
        "utkinect",
        (".txt",),
        _rows_of(research_sets.UTKINECT_WIDTH),
        research_sets.read_utkinect,
        device_clock=True,
    ),
    IntervalFormat(
        "utkinect-labels",
        (".txt",),
        _has(r"^[ \t]*s\d+_e\d+[ \t]*$"),
        research_sets.read_utkinect_labels,
    ),
    IntervalFormat("elan", (".eaf",), lambda _: True, read_elan),
    IntervalFormat("boris", _TABLE, _has(r"\bsubject\b", r"\bbehavior\b"), read_boris),
    IntervalFormat(
        "label-studio",
        _JSON,
        _has(r'"(from_name|timelinelabels|annotation_id|completed_by|total_annotations)"\s*:'),
        read_label_studio,
    ),
    PoseFormat(
        "mediapipe", _TABLE, _MEDIAPIPE_SIGNS, partial(columns.read_columns, layouts.MEDIAPIPE)
    ),
    POSE_FILE,
)


def format_named(name: str) -> Format:
    for known in FORMATS:
        if squeezed(name) == squeezed(known.name):
            return known
    names = ", ".join(known.name for known in FORMATS)
    raise InputError(f"--format {name} is unknown; choose from {names}")


def recognise(path: Path) -> Format | None:
    name = path.name.lower()
    if name.endswith("_keypoints.json") and keypoints.series_of(path.name) != path.name:
        return OPENPOSE  # even if it is damaged, so that no frame is passed over in silence
    if not name.endswith(DATA_SUFFIXES):
        return FOOTAGE if is_footage(path) else None
    try:
        with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
            text = file.read(_HEAD).decode("utf-8-sig", "replace").lower().replace("\r", "\n")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return POSE_FILE  # whose reader explains
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    if "\0" in text and not name.endswith(".eaf"):
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    fitting = (known for known in FORMATS if name.endswith(known.suffixes))
    return next((known for known in fitting if known.named in name and known.signs(text)), None)
