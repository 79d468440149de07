"""Whole jobs in one call each, as the commands of the same names do them."""

from pathlib import Path
from typing import Any

import numpy as np

from stream.core.defaults import MIN_SCORE
from stream.core.skeleton import PARTS
from stream.hierarchy.model import PoseModel
from stream.online.annotation import Annotation, annotate_tracks
from stream.sources.pose_file import read_pose_file


def annotate(file: str | Path, *models: PoseModel, min_score: float = MIN_SCORE) -> Annotation:
    """The activity and the actions of a whole pose file, decoded with no limit on look-ahead."""
    tracks = read_pose_file(file).tracks
    return annotate_tracks(tracks, *models, source=str(file), min_score=min_score)


def info(model: PoseModel) -> dict[str, Any]:
    """What a model knows, how large it is, and how it was trained."""
    return {
        "name": model.name,
        "kind": "pose",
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
        "training": dict(model.provenance),
    }
