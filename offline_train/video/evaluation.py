"""Scoring a video model on labelled clips, through the rolling detector."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, NamedTuple

from offline_train.clip import Clip
from offline_train.detection_scores import (
    AlarmScores,
    DetectionScores,
    localisation,
    score_alarms,
    score_detections,
)
from offline_train.parallel import each
from offline_train.progress import Tick
from stream.core.arrays import Floats
from stream.core.events import Detection, Event
from stream.lastdpm.model import VideoModel
from stream.online.survey import Survey
from stream.online.tubes import Setting, TubeReporter
from stream.sources.video_file import read_video

_ANY_SCORE = 1e-7  # ranked scores need the unlikely tubes too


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


class Viewing(NamedTuple):
    activity: str | None
    events: list[Event]  # at the minimum score
    ranked: list[Detection]
    points: dict[int, Floats]
    times: list[float]


class _TwoThresholds(Survey):
    """Reports each actor twice. The unlikely tubes have ids below 0."""

    def _reporters(self, setting: Setting) -> list[TubeReporter]:
        return [*super()._reporters(setting), TubeReporter(setting, count(-1, -1), _ANY_SCORE)]


def view(clip: Clip, model: VideoModel, min_score: float) -> Viewing:
    survey = _TwoThresholds(model, count(), min_score)
    events = [e for frame in read_video(clip.path) for e in survey.push(frame, str(clip.path))]
    events += survey.finish()
    ranked = [e for e in events if isinstance(e, Detection) and e.id < 0]
    shown = [e for e in events if getattr(e, "id", 0) >= 0]
    return Viewing(survey.activity(), shown, ranked, survey.points(), survey.times)


def evaluate_video(
    clips: Sequence[Clip], model: VideoModel, min_score: float, tick: Tick
) -> VideoEvaluation:
    return score_viewings(clips, list(each(lambda clip: view(clip, model, min_score), clips, tick)))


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
