"""The command that studies whole files."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import stream
from stream.cli.display import describe, show_json
from stream.cli.offline.shared import Scheduler
from stream.cli.options import Json, MinScore, Mirrored, Models
from stream.cli.stdio import outlive_stdout
from stream.core.defaults import MIN_SCORE
from stream.core.printable import plain

if TYPE_CHECKING:
    from stream.online.annotation import Annotation

_OUTPUT_HELP = (
    "Also write a table (.csv), an ELAN file (.eaf) or a video (.mp4, .avi). {name} in it makes "
    "one for each input. May be repeated."
)


def annotate(
    files: Annotated[list[str], Argument(help="Pose files, videos or recordings.")],
    models: Models,
    outputs: Annotated[
        list[str] | None, Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace outputs that exist, but never an input.")
    ] = False,
    min_score: MinScore = MIN_SCORE,
    mirrored: Mirrored = False,
    as_json: Json = False,
    scheduler: Scheduler = None,
) -> None:
    """Find the activity and the actions of whole files."""
    if outputs:
        outlive_stdout()
    loaded = [stream.load_model(path) for path in models]
    with stream.cluster(scheduler):
        stream.annotate_files(
            files,
            *loaded,
            min_score=min_score,
            mirrored=mirrored,
            outputs=outputs or (),
            overwrite=overwrite,
            show=(lambda annotation: show_json(annotation.to_dict())) if as_json else _show,
        )


def _show(annotation: "Annotation") -> None:
    lines = *map(describe, annotation.actions), *map(describe, annotation.detections)
    summary = annotation.activity or ("" if lines else "nothing found")
    print(plain(f"{annotation.source}: {summary}").rstrip())
    for line in lines:
        print(f"  {line}")
