"""The commands that make a model and describe one."""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import stream
from stream.cli.display import progress_bars, show_fields, show_json
from stream.cli.offline.shared import Config, Datasets, IgnoreParts, ModelKind, Scheduler, load
from stream.cli.options import MODEL, MODEL_HELP, Json, LabelMap, Split
from stream.core.errors import InputError
from stream.core.printable import plain

if TYPE_CHECKING:
    from stream.models import Model

log = logging.getLogger(__name__)


def train(
    datasets: Datasets,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    kind: ModelKind = "pose",
    config: Config = None,
    ignore_parts: IgnoreParts = False,
    seed: int = 0,
    split: Split = "split",
    label_map: LabelMap = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn a model from the train rows of datasets."""
    import offline_train
    from offline_train.held_out import HeldOut
    from offline_train.subjects import warn_of_shared_subjects
    from stream.core.files import check_writable
    from stream.core.model_file import check_destination

    check_destination(output)
    check_writable(output.parent)
    settings = offline_train.load_settings(config)
    with stream.cluster(scheduler):
        if scheduler and kind == "pose":
            log.warning("a pose model trains on this machine; the cluster only reads its videos")
        recordings = load(datasets, kind, "train", split, label_map)
        for folder in datasets:
            warn_of_shared_subjects(folder, split, split)
        with progress_bars() as progress:
            model = offline_train.train(
                recordings, settings, ignore_parts=ignore_parts, seed=seed, progress=progress
            )
    data = {"datasets": [folder.resolve().name for folder in datasets], "split": split}
    _save(replace(model, provenance={**data, **model.provenance}), output)
    print(f"Wrote {output}, which knows {plain(', '.join(model.actions))}.", file=sys.stderr)
    for line in HeldOut.from_dict(model.provenance["held_out"]).lines():
        print(plain(line), file=sys.stderr)


def _save(model: "Model", output: Path) -> None:
    """Training may have taken hours, so a model that `output` cannot take is kept elsewhere."""
    try:
        stream.save_model(model, output)
    except InputError as error:
        try:
            spare = Path(mkdtemp(prefix="actionstream-"), output.name)
            stream.save_model(model, spare)
        except (InputError, OSError):
            raise error from None
        raise InputError(f"{error}, but it is kept as {spare}; move it from there") from None


def info(model: Annotated[str, Argument(help=MODEL_HELP)] = MODEL, as_json: Json = False) -> None:
    """Show what a model knows and how it was trained."""
    (show_json if as_json else show_fields)(stream.info(stream.load_model(model)))
