"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from stream.core.errors import InputError

MODEL = "pose"
MODEL_HELP = "A model file, or the bundled pose or video."

Models = Annotated[
    list[str],
    Option(
        "--model",
        default_factory=lambda: [MODEL],
        show_default=MODEL,
        help=f"{MODEL_HELP} May be repeated.",
    ),
]
Mirrored = Annotated[
    bool, Option("--mirrored", help="The camera or video shows a mirror image; turn it back.")
]
Lag = Annotated[float, Option(help="Seconds to look ahead before an action is committed.")]
MinScore = Annotated[float, Option(help="Report no action that is less likely than this.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Split = Annotated[str, Option(help="The column of recordings.csv that says train or test.")]
LabelMap = Annotated[
    Path | None, Option("--map", help="A from,to table that renames, merges or drops labels.")
]


def parse_speed(speed: str) -> float | None:
    try:
        return None if speed.lower() == "max" else float(speed)
    except ValueError:
        raise InputError(f"--speed {speed}: give a number, such as 2, or max") from None
