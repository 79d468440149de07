"""The commands that say how good a model is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import stream
from stream.cli.display import progress_bars, show_fields, show_json
from stream.cli.offline.shared import (
    Config,
    Datasets,
    IgnoreParts,
    ModelKind,
    Report,
    Scheduler,
    load,
)
from stream.cli.options import MODEL, MODEL_HELP, Json, LabelMap, Lag, MinScore, Split
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.printable import plain

if TYPE_CHECKING:
    from offline_train.evaluation import Scores


def evaluate(
    dataset: Annotated[Path, Argument(help="A dataset folder.")],
    model: Annotated[str, Option(help=MODEL_HELP)] = MODEL,
    lag: Lag = LAG,
    min_score: MinScore = MIN_SCORE,
    as_json: Json = False,
    report: Report = None,
    split: Split = "split",
    label_map: LabelMap = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a model on the test rows of a dataset."""
    import offline_train
    from offline_train.subjects import warn_of_shared_subjects

    _check_report(report)
    loaded = stream.load_model(model)
    with stream.cluster(scheduler):
        recordings = load([dataset], loaded.kind, "test", split, label_map)
        taught_here = dataset.resolve().name in loaded.provenance.get("datasets", ())
        warn_of_shared_subjects(
            dataset, loaded.provenance.get("split", split) if taught_here else split, split
        )
        with progress_bars() as progress:
            scores = offline_train.evaluate(
                recordings, loaded, lag=lag, min_score=min_score, report=report, progress=progress
            )
    if as_json:
        show_json(scores.to_dict())
    else:
        _show(scores)


def crossval(
    datasets: Datasets,
    folds: Annotated[
        int | None, Option(help="5, or one for each subject if they are fewer.")
    ] = None,
    with_test: Annotated[bool, Option("--with-test", help="Use the test rows too.")] = False,
    kind: ModelKind = "pose",
    config: Config = None,
    ignore_parts: IgnoreParts = False,
    seed: int = 0,
    lag: Lag = LAG,
    min_score: MinScore = MIN_SCORE,
    as_json: Json = False,
    report: Report = None,
    split: Split = "split",
    label_map: LabelMap = None,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate by subject on the train rows of datasets."""
    import offline_train

    _check_report(report)
    settings = offline_train.load_settings(config)
    with stream.cluster(scheduler):
        recordings = load(datasets, kind, "train", split, label_map)
        recordings += load(datasets, kind, "test", split, label_map) if with_test else []
        with progress_bars() as progress:
            result = offline_train.cross_validate(
                recordings,
                settings,
                folds=folds,
                ignore_parts=ignore_parts,
                seed=seed,
                lag=lag,
                min_score=min_score,
                report=report,
                progress=progress,
            )
    if as_json:
        show_json(result.to_dict())
        return
    _show(result.pooled)
    print("folds:")
    for fold in result.folds:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in fold.scores.main().items())
        print(f"  {figures}; held out: {plain(', '.join(fold.subjects))}")


def _check_report(report: Path | None) -> None:
    """Before the dataset is loaded, since finding the poses in videos is slow."""
    if report is not None:
        from offline_train.report import check_destination

        check_destination(report)


def _show(scores: "Scores") -> None:
    record = scores.to_dict()
    if record.get("detection"):
        del record["detection"]["roc"]  # a curve is for plotting
    show_fields(record)
