"""The command that converts other tools' files."""

import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stream.cli.display import progress_bars
from stream.core.errors import InputError
from stream.core.printable import plain

_FORMATS = (
    "openpose, alphapose, mediapipe, kinect-v2, azure-kinect, msr-action3d, utkinect, pose-file, "
    "elan, boris, label-studio or utkinect-labels"
)


def import_(
    inputs: Annotated[
        list[Path], Argument(help="Poses, videos and interval files, or folders of them.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A new dataset folder, or a new .csv or .csv.gz file.")
    ],
    format: Annotated[str | None, Option(help=f"If it is not recognised: {_FORMATS}.")] = None,
    fps: Annotated[float | None, Option(help="The frame rate of poses without times.")] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="The picture that coordinates are fractions of.")
    ] = None,
    time_unit: Annotated[
        str | None, Option(help="The unit of a time column: s, ms, us, ticks or ns.")
    ] = None,
    unit: Annotated[str | None, Option(help="The unit of 3D positions: m, cm or mm.")] = None,
    mirrored: Annotated[
        bool, Option("--mirrored", help="The poses were found in a mirror image; turn them back.")
    ] = False,
    tier: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=WHOSE]",
            help="An ELAN tier, BORIS subject or Label Studio annotator to take; NAME=0+left_arm "
            "also says whose and which limbs'. May be repeated.",
        ),
    ] = None,
    label_fps: Annotated[
        float | None, Option(help="The frame rate at which Label Studio counted frames.")
    ] = None,
) -> None:
    """Convert other tools' poses and intervals. The result is a pose file or a dataset."""
    from offline_train.importing import Hints, import_files

    hints = Hints(format, fps, _size(size), time_unit, unit, mirrored, tuple(tier or ()), label_fps)
    with progress_bars() as progress:
        summary = import_files(inputs, output, hints, progress)
    print(plain(f"Wrote {output}: {summary}."), file=sys.stderr)


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,6})[x:,](\d{1,6})", text.lower().replace(" ", ""))):
        raise InputError(f"--size {text} is not understood; give width and height, like 1280x720")
    return int(match[1]), int(match[2])
