"""What only a pose model's report shows. It takes further passes over the recordings."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from offline_train.progress import Tick
from offline_train.recording import Recording
from offline_train.replays import rerun, score_streams, spread_replays, track_for
from offline_train.report.charts import GREEN, ORANGE, Axis, Line, line_chart
from offline_train.report.markup import section, side_by_side
from offline_train.report.poselets import Sighting, sightings
from offline_train.scores import detections_in
from stream.core.events import End, Event, Start
from stream.hierarchy.model import PoseModel
from stream.online.annotation import decode_stretches
from stream.online.engine import Engine

_LAGS = 0.0, 0.2, 0.4, 0.8, 1.6, math.inf
_MIN_SCORES = 0.1, 0.3, 0.5, 0.7, 0.9
_ABOUT_LAG = (
    "The live engine, run again at each --lag. A longer look-ahead is later, and may be surer."
)

Point = tuple[float, float]  # a lag and a minimum score


class Study(NamedTuple):
    """One recording, looked at closely."""

    events: dict[Point, list[Event]]
    margins: dict[str, float]  # each activity's lead over the best other, in energy a step
    sightings: list[Sighting]


def study_all(
    model: PoseModel, recordings: Sequence[Recording], lag: float, min_score: float, tick: Tick
) -> list[Study]:
    points = {(each, min_score) for each in _lags(model, lag)}
    if any(each.intervals for each in recordings):
        points |= {(lag, each) for each in (*_MIN_SCORES, min_score)}
    work = partial(_study, model, sorted(points))
    return spread_replays(work, model, recordings, tick, passes=len(points))


def against_lag(
    model: PoseModel,
    recordings: Sequence[Recording],
    studies: Sequence[Study],
    lag: float,
    min_score: float,
) -> Element | None:
    lags = _lags(model, lag)
    names = ("no limit" if each == math.inf else f"{each:.2g}" for each in lags)
    x = Axis("lag, in seconds", dict(enumerate(names)))
    runs = [[study.events[each, min_score] for study in studies] for each in lags]
    scores = [found for run in runs if (found := score_streams(recordings, run))]

    def chart(title: str, unit: str, most: float, lines: list[Line]) -> Element:
        least = min((value for line in lines for _, value in line.points), default=0)
        y = Axis.up_to(unit, most, 0 if unit == "seconds" else max(least - 0.05, 0))
        return line_chart(title, x, y, [line._replace(dots=True) for line in lines])

    if not scores:
        right = [
            fmean(_best(own) == r.activity for r, own in zip(recordings, run, strict=True))
            for run in runs
        ]
        line = Line("recordings whose likeliest live action is their label", [*enumerate(right)])
        return section("Accuracy against lag", _ABOUT_LAG, chart("Accuracy", "share", 1, [line]))
    rates = [
        Line("precision", [*enumerate(each.precision for each in scores)], ORANGE),
        Line("recall", [*enumerate(each.recall for each in scores)], GREEN),
        Line("event F1", [*enumerate(each.f1 for each in scores)]),
    ]
    finite = list(enumerate(scores[:-1]))  # with no limit, all is told at the stream's end
    delays = [
        Line("onset", [(i, max(e.onset_delay.median, 0)) for i, e in finite if e.onset_delay]),
        Line("end", [(i, max(e.end_delay.median, 0)) for i, e in finite if e.end_delay], ORANGE),
    ]
    longest = max((delay for line in delays for _, delay in line.points), default=1.0)
    charts = chart("Accuracy", "score", 1, rates), chart("Median delay", "seconds", longest, delays)
    return section("Accuracy against lag", _ABOUT_LAG, side_by_side(*charts))


def against_min_score(
    recordings: Sequence[Recording], studies: Sequence[Study], lag: float, min_score: float
) -> Element | None:
    """A stream has no negatives to count, so its ROC curve has false events a minute instead."""
    if not any(each.intervals for each in recordings):
        return None
    points = {}
    for least in sorted({*_MIN_SCORES, min_score}):
        scores = score_streams(recordings, (study.events[lag, least] for study in studies))
        assert scores
        false = 60 * (scores.n_detected - scores.n_matched) / (scores.duration or 1)
        points[least] = false, scores.recall
    lines = [
        Line(f"--min-score {', '.join(f'{e:g}' for e in reversed(points))}", [*points.values()]),
        Line(f"{min_score:g}, as scored here", [points[min_score]], ORANGE),
    ]
    x = Axis.up_to("false events a minute", max(0.5, *(false for false, _ in points.values())))
    return line_chart("Actions", x, Axis.up_to("recall", 1), [e._replace(dots=True) for e in lines])


def _lags(model: PoseModel, asked: float) -> list[float]:
    """Those that differ for this model, which never looks less far ahead than its evidence does."""
    lags = sorted({max(each, model.delay / model.rate) for each in _LAGS} | {asked})
    near = {a if b == asked else b for a, b in pairwise(lags) if b - a < 0.5 / model.rate}
    return [each for each in lags if each == asked or each not in near]


def _best(events: list[Event]) -> str | None:
    ends = detections_in(events)
    return max(ends, key=lambda end: end.score).label if ends else None


def _study(model: PoseModel, points: list[Point], recording: Recording) -> Study:
    events: dict[Point, list[Event]] = {}
    for lag, min_score in points:
        sent = rerun(recording, Engine(model, lag=lag, min_score=min_score))
        events[lag, min_score] = [event for event in sent if isinstance(event, Start | End)]
    energies, steps, seen = np.zeros(len(model.activities) + 1), 0, list[Sighting]()
    for _, _, poses, observed, chains, path in decode_stretches(model, track_for(model, recording)):
        energies, steps = energies + chains[: len(energies)], steps + len(poses)
        seen += sightings(model, poses, observed.descriptor, observed.visible, path)
    margins = {
        name: float(energies[chain] - np.delete(energies, chain).max()) / max(steps, 1)
        for chain, name in enumerate(model.activities, 1)
        if name
    }
    return Study(events, margins, seen)
