"""Scores in detail, as one self-contained web page. A section with nothing to show is left out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from offline_train.evaluation import Evaluation, Scores, outcomes_of
from offline_train.outcomes import Outcome
from offline_train.progress import Progress
from offline_train.report import pose, sections, video
from offline_train.report.markup import Palette, palette_of
from offline_train.report.page import check_destination, write_page
from offline_train.report.poselets import gallery
from offline_train.report.timelines import timelines
from stream.models import Model

if TYPE_CHECKING:
    from offline_train.cross_validation import CrossValidation

__all__ = ["check_destination", "report_on_folds", "report_on_model"]


def report_on_model(
    path: Path,
    model: Model,
    recordings: Sequence[Any],
    trials: Sequence[Any],
    scores: Scores,
    lag: float,
    min_score: float,
    progress: Progress,
) -> None:
    outcomes = outcomes_of(recordings, trials)
    palette = _palette(outcomes, model.actions)
    if model.kind == "video":
        by_lag, by_score, poselets = video.against_delay(recordings, trials), None, None
    else:
        studies = pose.study_all(model, recordings, lag, min_score, progress("Drawing the report"))
        outcomes = [replace(o, margins=s.margins) for o, s in zip(outcomes, studies, strict=True)]
        by_lag = pose.against_lag(model, recordings, studies, lag, min_score)
        by_score = pose.against_min_score(recordings, studies, lag, min_score)
        poselets = gallery(model, (each for study in studies for each in study.sightings), palette)
    body = (
        sections.classes(scores, outcomes, palette),
        sections.confusions(outcomes),
        timelines(outcomes, palette),
        by_lag,
        sections.curves(scores, outcomes, palette, by_score),
        poselets,
    )
    facts = _facts(scores, outcomes, lag, min_score)
    write_page(path, f"Evaluation of {model.name}", facts, sections.headline(scores), body)


def report_on_folds(path: Path, result: "CrossValidation", lag: float, min_score: float) -> None:
    scores, outcomes, palette = result.pooled, result.outcomes, _palette(result.outcomes, ())
    body = (
        sections.folds(result.folds),
        sections.classes(scores, outcomes, palette),
        sections.confusions(outcomes),
        timelines(outcomes, palette),
        sections.curves(scores, outcomes, palette),
    )
    facts = _facts(scores, outcomes, lag, min_score)
    write_page(path, "Cross-validation by subject", facts, sections.headline(scores), body)


def _facts(scores: Scores, outcomes: Sequence[Outcome], lag: float, min_score: float) -> list[str]:
    minutes = sum(each.end - each.start for each in outcomes) / 60
    kind = f"pose model at a lag of {lag:g} s" if isinstance(scores, Evaluation) else "video model"
    size = f"{len(outcomes)} recording{'s' * (len(outcomes) != 1)}, {minutes:.1f} minutes"
    return [kind, f"minimum score {min_score:g}", size]


def _palette(outcomes: Sequence[Outcome], known: Sequence[str]) -> Palette:
    actions = {a.label for each in outcomes for a in (*(each.truth or ()), *each.found)}
    activities = {name for each in outcomes for name in (each.activity, each.guess) if name}
    return palette_of({*known, *actions, *activities})
