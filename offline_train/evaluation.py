"""Scoring a model on labelled recordings, through the code that users run."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from offline_train.clip import Clip
from offline_train.filming import filmed_frames, with_flow
from offline_train.progress import Progress, silent
from offline_train.recording import Recording
from offline_train.scores import EventScores, score_events
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.skeleton import Skeleton, Track
from stream.models import Model
from stream.online.annotation import annotate_tracks
from stream.online.context import check_options
from stream.online.engine import Engine

if TYPE_CHECKING:
    from offline_train.video.evaluation import VideoEvaluation

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Evaluation:
    recordings: int
    accuracy: float | None  # of `annotate`'s activity; None where no recording has one
    events: EventScores | None  # of the online engine; None where no recording has intervals

    def to_dict(self) -> dict[str, Any]:
        """The scores as `evaluate --json` prints them."""
        return asdict(self)


def evaluate(
    recordings: Sequence[Any],
    model: Model,
    *,
    lag: float = LAG,
    min_score: float = MIN_SCORE,
    progress: Progress = silent,
) -> "Evaluation | VideoEvaluation":
    """Score a pose model on `load_dataset`'s recordings, or a video model on `load_clips`'s."""
    check_options([model], min_score)
    _check_labels(recordings, model)
    tick = progress("Evaluating")
    if model.kind == "video":
        from offline_train.video.evaluation import evaluate_video

        return evaluate_video(recordings, model, min_score, tick)
    engine, right, streams = Engine(model, lag=lag, min_score=min_score), [], []
    for each in recordings:
        if each.activity:
            track = with_flow(each).track if model.needs.pictures else each.track
            found = annotate_tracks([track], model, source=each.name).activity
            right.append(found == each.activity)
        if each.intervals is not None:
            engine.source, times = each.name, each.track.times
            duration = float(times[-1] - times[0]) * len(times) / max(len(times) - 1, 1)
            events = _watch(each, engine) if model.needs.pictures else replay(each.track, engine)
            streams.append((each.intervals, events, duration))
        tick(1 / len(recordings))
    accuracy = sum(right) / len(right) if right else None
    return Evaluation(len(recordings), accuracy, score_events(streams) if streams else None)


def replay(track: Track, engine: Engine) -> list[Event]:
    """Every event that the engine sends for one person's track."""
    events = []
    for time, joints in zip(track.times.tolist(), track.joints, strict=True):
        events += engine.push(Frame(time, (Skeleton(joints, track.person),)))
    return events + engine.finish()


def _watch(recording: Recording, engine: Engine) -> list[Event]:
    return [e for frame in filmed_frames(recording) for e in engine.push(frame)] + engine.finish()


def _check_labels(recordings: Sequence[Recording | Clip], model: Model) -> None:
    if any(isinstance(each, Clip) != (model.kind == "video") for each in recordings):
        loader = "load_clips" if model.kind == "video" else "load_dataset"
        raise InputError(f"{model.name} is a {model.kind} model; load its data with {loader}")
    labels = {label for each in recordings for label in each.labels()}
    labels |= {each.activity for each in recordings if each.activity}
    unknown = ", ".join(sorted(labels - {*model.actions, *model.activities}))
    if labels and labels.isdisjoint((*model.actions, *model.activities)):
        raise InputError(
            f"the model {model.name} knows none of the labels {unknown}; "
            "choose another model, or rename them with --map"
        )
    if unknown:
        log.warning("the model %s does not know %s, which count as errors", model.name, unknown)
