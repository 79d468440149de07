"""The commands that work on whole files, datasets and models."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import stream
from stream.cli.display import describe, plain, progress_bars, show_fields, show_json
from stream.cli.options import MODEL, Json, LabelMap, Lag, MinScore, Models, Split
from stream.core.defaults import LAG, MIN_SCORE

Kind = Literal["pose", "video"]
_MODEL_HELP = "A model file, or the bundled pose or video."


def train(
    datasets: Annotated[list[Path], Argument(help="Dataset folders.")],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    kind: Annotated[Kind, Option(help="A pose model, or a video detector.")] = "pose",
    config: Annotated[Path | None, Option(help="A TOML file of settings, or paper.")] = None,
    ignore_parts: Annotated[
        bool, Option("--ignore-parts", help="Find each action's limbs from the motion alone.")
    ] = False,
    seed: int = 0,
    split: Split = "split",
    label_map: LabelMap = None,
) -> None:
    """Learn a model from the train rows of datasets."""
    import offline_train
    from stream.core.model_file import check_destination

    check_destination(output)
    settings = offline_train.load_settings(config)
    recordings = [
        each for folder in datasets for each in _load(folder, kind, "train", split, label_map)
    ]
    with progress_bars() as progress:
        model = offline_train.train(
            recordings, settings, ignore_parts=ignore_parts, seed=seed, progress=progress
        )
    data = {"datasets": [folder.resolve().name for folder in datasets], "split": split}
    stream.save_model(replace(model, provenance={**data, **model.provenance}), output)
    print(f"Wrote {output}, which knows {plain(', '.join(model.actions))}.", file=sys.stderr)


def annotate(
    files: Annotated[list[str], Argument(help="Pose files, videos or recordings.")],
    models: Models,
    min_score: MinScore = MIN_SCORE,
    as_json: Json = False,
) -> None:
    """Find the activity and the actions of whole files."""
    loaded = [stream.load_model(path) for path in models]
    for file in files:
        annotation = stream.annotate(file, *loaded, min_score=min_score)
        if as_json:
            show_json(annotation.to_dict())
        else:
            print(plain(f"{file}: {annotation.activity or 'no activity'}"))
            for line in (*map(describe, annotation.actions), *map(describe, annotation.detections)):
                print(f"  {line}")


def evaluate(
    dataset: Annotated[Path, Argument(help="A dataset folder.")],
    model: Annotated[str, Option(help=_MODEL_HELP)] = MODEL,
    lag: Lag = LAG,
    min_score: MinScore = MIN_SCORE,
    as_json: Json = False,
    split: Split = "split",
    label_map: LabelMap = None,
) -> None:
    """Score a model on the test rows of a dataset."""
    import offline_train

    loaded = stream.load_model(model)
    recordings = _load(dataset, loaded.kind, "test", split, label_map)
    with progress_bars() as progress:
        scores = offline_train.evaluate(
            recordings, loaded, lag=lag, min_score=min_score, progress=progress
        )
    record = scores.to_dict()
    if not as_json and record.get("detection"):
        del record["detection"]["roc"]  # a curve is for plotting
    (show_json if as_json else show_fields)(record)


def info(model: Annotated[str, Argument(help=_MODEL_HELP)] = MODEL, as_json: Json = False) -> None:
    """Show what a model knows and how it was trained."""
    (show_json if as_json else show_fields)(stream.info(stream.load_model(model)))


def _load(
    folder: Path, kind: Kind, side: Literal["train", "test"], split: str, label_map: Path | None
) -> list[Any]:
    from offline_train import load_clips, load_dataset, read_label_map

    renamed = read_label_map(label_map) if label_map else None
    load = load_clips if kind == "video" else load_dataset
    return load(folder, side, split=split, label_map=renamed)
