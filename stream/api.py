"""Whole jobs in one call each, as the commands of the same names do them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stream.core.defaults import MIN_SCORE
from stream.core.errors import InputError
from stream.core.events import Detection, Event
from stream.core.frame import Frame, Needs
from stream.core.names import public_name
from stream.core.skeleton import PARTS
from stream.models import Model
from stream.online.annotation import Annotation, annotate_tracks
from stream.online.context import check_options
from stream.sources.opening import is_file, open_source
from stream.sources.pose_file import SUFFIXES, read_pose_file
from stream.sources.tracks import collect_poses

if TYPE_CHECKING:
    from stream.online.survey import Survey


def annotate(file: str | Path, *models: Model, min_score: float = MIN_SCORE) -> Annotation:
    """What happens in a whole pose file, video or recording.

    Pose models decode with no limit on look-ahead. Where both kinds name an activity, theirs wins.
    """
    check_options(models, min_score)
    if not is_file(file):
        raise InputError(f"{public_name(file)}: has no end to annotate up to; use `run` for it")
    source, ids, events = str(file), count(), list[Event]()
    posed, surveys = [model for model in models if model.kind == "pose"], list["Survey"]()
    for model in models:
        if model.kind == "video":
            from stream.online.survey import Survey

            surveys.append(Survey(model, ids, min_score))

    def surveyed() -> Iterator[Frame]:
        for frame in open_source(file, Needs(poses=bool(posed), pictures=bool(surveys))):
            for survey in surveys:
                survey.check(frame, source)
                events.extend(survey.push(frame, source))
            yield frame
        events.extend(event for survey in surveys for event in survey.finish())

    whole = source.lower().endswith(SUFFIXES) and not surveys
    tracks = (read_pose_file(file) if whole else collect_poses(surveyed())).tracks
    found = annotate_tracks(tracks, *posed, source=source, min_score=min_score, ids=ids)
    return replace(
        found,
        activity=found.activity or next(filter(None, (each.activity() for each in surveys)), None),
        detections=tuple(
            sorted((e for e in events if isinstance(e, Detection)), key=lambda e: e.start)
        ),
        localisation=surveys[0].regions() if surveys else (),
    )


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
