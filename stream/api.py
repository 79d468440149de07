"""Whole jobs in one call each, as the commands of the same names do them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stream.core.defaults import MIN_SCORE
from stream.core.files import put_in_place, writing
from stream.core.skeleton import PARTS
from stream.export.outputs import drafting, plan_outputs
from stream.export.tables import write_table
from stream.jobs import spread
from stream.jobs.annotating import FileJob, annotate_and_draft, check_file, survey_file
from stream.models import Model
from stream.online.annotation import Annotation
from stream.online.context import check_options


def annotate(
    file: str | Path, *models: Model, min_score: float = MIN_SCORE, mirrored: bool = False
) -> Annotation:
    """What happens in a whole pose file, video or recording.

    Pose models decode with no limit on look-ahead. Where both kinds name an activity, theirs wins.
    `mirrored` declares that a video shows a mirror image.
    """
    check_options(models, min_score)
    check_file(file)
    return survey_file(Path(file), str(file), models, min_score, mirrored)[0]


def annotate_files(
    files: Sequence[str | Path],
    *models: Model,
    min_score: float = MIN_SCORE,
    mirrored: bool = False,
    outputs: Sequence[str | Path] = (),
    overwrite: bool = False,
    show: Callable[[Annotation], None] = lambda annotation: None,
) -> list[Annotation]:
    """`annotate` each file, on every core or within `cluster`, and `show` each result in turn.

    An output's suffix chooses a table (`.csv`), ELAN (`.eaf`) or a video (`.mp4`, `.avi`), and
    `{name}` in it makes one for each file. No existing file is replaced unless `overwrite` is
    given, and an input never is.
    """
    check_options(models, min_score)
    for file in files:
        check_file(file)
    planned = plan_outputs(outputs, files, overwrite=overwrite)
    jobs = [FileJob(Path(file).absolute(), str(file), {}, mirrored) for file in files]
    with ExitStack() as stack:
        tables: dict[Path, Path] = {}  # drafts by destination, of the tables that cover all files
        for output, draft in zip(planned, stack.enter_context(drafting(planned)), strict=True):
            drafts = tables if output.of is None else jobs[output.of].drafts
            drafts[output.path.absolute()] = draft
        shared = {path for job in jobs for path in job.paths()}
        results = spread(
            partial(annotate_and_draft, models, min_score),
            jobs,
            seconds=sum(job.seconds() for job in jobs),
            shared=sorted(shared),
        )
        annotations = []
        for annotation, job in zip(stack.enter_context(closing(results)), jobs, strict=True):
            for destination, draft in job.drafts.items():
                put_in_place(draft, destination, overwrite=overwrite)
            show(annotation)
            annotations.append(annotation)
        found = [(job.path, annotation) for job, annotation in zip(jobs, annotations, strict=True)]
        for destination, draft in tables.items():
            with writing(destination):
                write_table(draft, destination, found)
            put_in_place(draft, destination, overwrite=overwrite)
    return annotations


def info(model: Model) -> dict[str, Any]:
    """What a model knows, how large it is, and how it was trained."""
    if model.kind == "video":
        facts: dict[str, Any] = {
            "actions": list(model.actions),
            "activities": list(model.activities),
            "rate": model.optics.rate,
            "types_by_layer": np.diff(model.vocabulary.layer_bounds).tolist(),
            "parts": model.filters.layout.parts,
            "levels": model.filters.layout.levels,
        }
    else:
        facts = {
            "dimensions": model.dimensions,
            "needs_pictures": model.needs.pictures,
            "actions": {
                action: ["+".join(PARTS[limb] for limb in limbs) for limbs in combinations]
                for action, combinations in zip(model.actions, model.combinations, strict=True)
            },
            "activities": [name for name in model.activities if name],
            "rate": model.rate,
            "window": round(model.window, 2),
            "poselets": model.energy.weights.eta.shape[1] - 1,
            "actionlets": np.diff(model.energy.graph.limb_bounds).tolist(),
        }
    return {"name": model.name, "kind": model.kind, **facts, "training": dict(model.provenance)}
