"""Whole jobs in one call each, as the commands of the same names do them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stream.bus import FrameSubscriber
from stream.core.defaults import MIN_SCORE
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.skeleton import PARTS
from stream.hierarchy.model import PoseModel
from stream.online.annotation import Annotation, annotate_tracks
from stream.online.engine import Engine
from stream.sources.opening import open_source
from stream.sources.pose_file import read_pose_file

log = logging.getLogger(__name__)


def run(
    source: str | Path,
    engine: Engine,
    *,
    through: Callable[[Iterable[Frame]], Iterable[Frame]] = iter,
) -> Iterator[Event]:
    """The events of one source. If it fails or is interrupted, open actions still end.

    The frames pass `through` a function of yours on their way to the engine.
    """
    engine.source, frames = str(source), open_source(source)
    try:
        for frame in through(frames):
            yield from engine.push(frame)
    except (InputError, KeyboardInterrupt):
        yield from engine.finish()
        raise
    else:
        yield from engine.finish()
    finally:
        engine.finish()  # in case the caller left early, and uses the engine again
        if isinstance(frames, FrameSubscriber):
            frames.close()
            if frames.dropped or frames.skipped:
                counts = frames.dropped, frames.skipped
                log.warning("%s: dropped %d frames, skipped %d bad messages", source, *counts)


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
