"""Scoring a model on labelled recordings, through the code that users run."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from offline_train.clip import Clip
from offline_train.outcomes import Outcome
from offline_train.progress import Progress, Tick, silent
from offline_train.recording import Recording
from offline_train.replays import play, score_streams, spread_replays
from offline_train.scores import EventScores
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.models import Model
from stream.online.context import check_options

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

    def main(self) -> dict[str, float]:
        """The few scores by which models are compared."""
        scores = {"accuracy": self.accuracy, "event F1": self.events.f1 if self.events else None}
        return {name: value for name, value in scores.items() if value is not None}


Scores: TypeAlias = "Evaluation | VideoEvaluation"


def evaluate(
    recordings: Sequence[Any],
    model: Model,
    *,
    lag: float = LAG,
    min_score: float = MIN_SCORE,
    report: str | Path | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score a pose model on `load_dataset`'s recordings, or a video model on `load_clips`'s.

    `report` names an HTML file for the details. It may replace only an earlier report.
    """
    check_options([model], min_score)
    _check_labels(recordings, model)
    if report is not None:
        from offline_train.report import check_destination, report_on_model

        check_destination(Path(report))
    trials = try_out(recordings, model, lag, min_score, progress("Evaluating"))
    scores = score_trials(recordings, trials)
    if report is not None:
        report_on_model(Path(report), model, recordings, trials, scores, lag, min_score, progress)
    return scores


def try_out(
    recordings: Sequence[Any], model: Model, lag: float, min_score: float, tick: Tick
) -> list[Any]:
    """A trial of the model on each: a `Replay` for a recording, a `Viewing` for a clip."""
    if model.kind == "video":
        from offline_train.video.evaluation import view_all

        return view_all(recordings, model, min_score, tick)
    return spread_replays(partial(play, model, lag, min_score), model, recordings, tick)


def score_trials(recordings: Sequence[Any], trials: Sequence[Any]) -> Scores:
    """Pool the trials, which may be of different models."""
    if recordings and isinstance(recordings[0], Clip):
        from offline_train.video.evaluation import score_viewings

        return score_viewings(recordings, trials)
    pairs = zip(recordings, trials, strict=True)
    right = [trial.activity == each.activity for each, trial in pairs if each.activity]
    events = score_streams(recordings, (trial.events for trial in trials))
    return Evaluation(len(recordings), sum(right) / len(right) if right else None, events)


def outcomes_of(recordings: Sequence[Any], trials: Sequence[Any]) -> list[Outcome]:
    return [trial.outcome(each) for each, trial in zip(recordings, trials, strict=True)]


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
