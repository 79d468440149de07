"""Scoring a video model on labelled clips, through the rolling detector."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from offline_train.clip import Clip
from offline_train.detection_scores import (
    MAIN_OVERLAP,
    AlarmScores,
    DetectionScores,
    localisation,
    score_alarms,
    score_detections,
)
from offline_train.outcomes import Outcome
from offline_train.progress import Tick
from offline_train.recording import Interval
from stream.core.arrays import Floats
from stream.core.events import Detection, Event
from stream.jobs import spread
from stream.lastdpm.model import VideoModel
from stream.online.survey import Survey
from stream.sources.video_file import read_video


@dataclass(frozen=True, slots=True)
class VideoEvaluation:
    """All but the accuracy need `boxes.csv`."""

    recordings: int
    accuracy: float | None
    localisation: float | None = None
    localisation_coverage: float | None = None
    detection: DetectionScores | None = None
    alarms: AlarmScores | None = None  # at the minimum score

    def to_dict(self) -> dict[str, Any]:
        """The scores as `evaluate --json` prints them."""
        return asdict(self)

    def main(self) -> dict[str, float]:
        """The few scores by which models are compared."""
        scores = {"accuracy": self.accuracy}
        if self.detection:
            scores[f"AUC at {MAIN_OVERLAP}"] = self.detection.auc[str(MAIN_OVERLAP)]
            scores[f"mAP at {MAIN_OVERLAP}"] = self.detection.video_map[str(MAIN_OVERLAP)]
        return {name: value for name, value in scores.items() if value is not None}


class Viewing(NamedTuple):
    activity: str | None
    events: list[Event]  # at the minimum score
    ranked: list[Detection]
    points: dict[int, Floats]
    times: list[float]
    margins: tuple[tuple[str, float], ...] = ()  # of each activity

    def outcome(self, clip: Clip) -> Outcome:
        edges = [*self.times, self.times[-1] * len(self.times) / max(len(self.times) - 1, 1)]
        tubes = [
            Interval(tube.label, edges[tube.frames[0]], edges[tube.frames[-1] + 1])
            for tube in clip.tubes or ()
        ]
        detections = [event for event in self.events if isinstance(event, Detection)]
        unboxed = clip.tubes is None or (not tubes and clip.labels())
        return Outcome(
            name=str(clip.path),
            subject=clip.subject,
            start=0.0,
            end=edges[-1],
            activity=clip.activity,
            guess=self.activity,
            truth=clip.intervals if unboxed else tuple(tubes),
            found=tuple(Interval(each.label, each.start, each.end) for each in detections),
            margins=dict(self.margins),
        )


def view(clip: Clip, model: VideoModel, min_score: float) -> Viewing:
    survey = Survey(model, count(), min_score, rank=True)
    events = [e for frame in read_video(clip.path) for e in survey.push(frame, str(clip.path))]
    events += survey.finish()
    margins = tuple(zip(model.activities, survey.margins().tolist(), strict=True))
    points = dict(survey.points())
    return Viewing(survey.activity(), events, survey.ranked, points, survey.times, margins)


def view_all(
    clips: Sequence[Clip], model: VideoModel, min_score: float, tick: Tick
) -> list[Viewing]:
    clips = [replace(clip, path=clip.path.absolute()) for clip in clips]
    work = partial(view, model=model, min_score=min_score)
    return list(spread(work, clips, tick, threads=True, shared=[clip.path for clip in clips]))


def score_viewings(clips: Sequence[Clip], viewings: Sequence[Viewing]) -> VideoEvaluation:
    pairs = list(zip(clips, viewings, strict=True))
    right = [viewing.activity == clip.activity for clip, viewing in pairs if clip.activity]
    accuracy = sum(right) / len(right) if right else None
    if not any(clip.tubes for clip in clips):
        return VideoEvaluation(len(clips), accuracy)
    return VideoEvaluation(
        len(clips),
        accuracy,
        *localisation(clips, [viewing.points for viewing in viewings]),
        score_detections(clips, [viewing.ranked for viewing in viewings]),
        score_alarms((clip.tubes or (), viewing.events, viewing.times) for clip, viewing in pairs),
    )
