"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Models = Annotated[list[Path], Option("--model", help="A model file. May be repeated.")]
Lag = Annotated[float, Option(help="Seconds to look ahead before an action is committed.")]
MinScore = Annotated[float, Option(help="Report no action that is less likely than this.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Split = Annotated[str, Option(help="The column of recordings.csv that says train or test.")]
LabelMap = Annotated[
    Path | None, Option("--map", help="A from,to table that renames, merges or drops labels.")
]
