"""The options and the data that the offline commands have in common."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from stream.cli.display import progress_bars

Kind = Literal["pose", "video"]
Side = Literal["train", "test"]

Datasets = Annotated[list[Path], Argument(help="Dataset folders.")]
ModelKind = Annotated[Kind, Option(help="A pose model, or a video detector.")]
Config = Annotated[Path | None, Option(help="A TOML file of settings, or paper.")]
IgnoreParts = Annotated[
    bool, Option("--ignore-parts", help="Find each action's limbs from the motion alone.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write the details as one web page.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDR", help="Work on this Dask cluster, not on local cores.")
]


def load(
    folders: Sequence[Path], kind: Kind, side: Side, split: str, label_map: Path | None
) -> list[Any]:
    from offline_train import load_clips, load_dataset, read_label_map

    renamed = read_label_map(label_map) if label_map else None
    with progress_bars() as progress:
        read = load_clips if kind == "video" else partial(load_dataset, progress=progress)
        found = [read(folder, side, split=split, label_map=renamed) for folder in folders]
    return list(chain.from_iterable(found))
