"""Scores that are probabilities, boundaries that match the labels, and when to send a start."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from offline_train.held_out import Guess
from offline_train.logistic import fit_logistic
from offline_train.pose.lessons import Lesson, thinned
from offline_train.pose.takes import Act
from offline_train.progress import Tick
from offline_train.recording import Interval
from offline_train.scores import MIN_OVERLAP, detections_in, match, overlap
from stream.core.arrays import Doubles
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.events import End, Event
from stream.hierarchy.model import Calibration, PoseModel
from stream.online.actions import Cut, shortfall
from stream.online.candidates import Candidate
from stream.online.context import Context
from stream.online.person import PersonDecoder

_PRIOR_STRENGTH = 2.0
_SAME_PERFORMANCE = 0.3  # the overlap from which boundaries are compared with a label's
_EARLY_SCORES = (0.7, 0.8, 0.9, 0.97)
_MOST_CANCELLED = 0.08

Sample = tuple[tuple[float, ...], bool, float]  # cues, whether it was right, weight


def prior_calibration(actions: int) -> Calibration:
    """What the weights fall back on where the lessons hold few mistakes to learn from."""
    return Calibration(
        start=np.pad([0.5, 0.5, -0.3, 0.2, 0.2, 0.0, 3.0], (0, actions)),
        end=np.pad([0.5, 0.8, -0.3, 0.0, 2.0, -0.5, 3.0], (0, actions)),
        activity=np.array([3.0, 1.0, 0.0]),
        margins=np.zeros((2, 2)),
        early=np.array([_EARLY_SCORES[0]]),
    )


def calibrate(
    model: PoseModel, lessons: Sequence[Lesson], tick: Tick
) -> tuple[PoseModel, list[Guess]]:
    """Replay lessons through the live decoder, and learn which of its candidates are right.

    Also returns what the calibrated model makes of the real lessons.
    """
    prior = prior_calibration(len(model.actions))
    # With no early starts and no minimum score, each candidate is seen until it is over.
    patient = replace(model, calibration=prior._replace(start=-10 * np.eye(len(prior.start))[0]))
    lessons, samples = thinned(lessons), _Samples()
    for lesson in lessons:
        samples.add(patient, lesson)
        tick(0.7 / len(lessons))
    fitted = Calibration(
        _fit(samples.starts, prior.start),
        _fit(samples.ends, prior.end),
        _fit(samples.activities, prior.activity),
        _fit_margins(samples.margins),
        prior.early,
    )
    # Gestures that begin alike need a later start: take the earliest that is seldom cancelled.
    for early in _EARLY_SCORES:
        model = replace(model, calibration=fitted._replace(early=np.array([early])))
        ends = [_ends(model, each) for each in lessons]
        reasons = Counter(end.reason for each in ends for end in each)
        if reasons["cancelled"] <= _MOST_CANCELLED * reasons.total():
            break
    tick(0.3)
    real = (pair for pair in zip(lessons, ends, strict=True) if pair[0].real)
    return model, [outcome for pair in real for outcome in _outcomes(model, *pair)]


def _ends(model: PoseModel, lesson: Lesson) -> list[End]:
    events = (event for step, _ in _replay(model, lesson, MIN_SCORE) for event in step)
    return [event for event in events if isinstance(event, End)]


def _outcomes(model: PoseModel, lesson: Lesson, ends: Sequence[End]) -> Iterator[Guess]:
    """Right events as in event F1. A missed act was taken for a wrong event that lies on it."""
    acts = [
        Interval(model.actions[act.action], act.start / model.rate, act.stop / model.rate)
        for act in lesson.take.acts
    ]
    wrong = detections_in(ends)
    for act, end in match(acts, wrong):
        acts.remove(act)
        wrong.remove(end)
        yield act.label, end.label
    for act in acts:
        span = act.start, act.end
        near = (end for end in wrong if overlap(*span, end.start, end.end) >= _SAME_PERFORMANCE)
        if rival := next((end for end in near if end.label != act.label), None):
            wrong.remove(rival)
        yield act.label, rival.label if rival else None
    yield from ((None, end.label) for end in wrong)


def _replay(
    model: PoseModel, lesson: Lesson, min_score: float
) -> Iterator[tuple[list[Event], PersonDecoder]]:
    """The live decoder and its events, after each step and after the end."""
    person = PersonDecoder(Context(model, "", 0, min_score, count()), 0.0, LAG, model.window)
    for step in range(len(lesson.take)):
        yield person.push(lesson.seen.slice(step, step + 1), step / model.rate), person
    end = len(lesson.take) / model.rate
    yield person.close(end, Cut("stream_ended", end)), person


class _Samples:
    """What the live decoder came up with, and whether it was right."""

    def __init__(self) -> None:
        self.starts: list[Sample] = []
        self.ends: list[Sample] = []
        self.activities: list[Sample] = []
        self.margins: list[tuple[float, float, float]] = []  # shortfall, before, after

    def add(self, model: PoseModel, lesson: Lesson) -> None:
        take, candidates = lesson.take, []
        for step, (_, person) in enumerate(_replay(model, lesson, 0.0)):
            candidates += person.actions.candidates
            if (lesson.real or not take.acts) and (len(take) - step) % 8 == 0:
                _, activity, cues = person.activity.verdict
                weight = 1.0 if step == len(take) else 8 / len(take)
                self.activities.append((cues, activity == take.activity, weight))

        found: dict[int, list[Candidate]] = defaultdict(list)
        for each in candidates:
            if each.over and self._judge_end(each, lesson.take.acts, model):
                found[each.action].append(each)
        # A start is right if it grows into a right end. Early steps weigh most, as they decide.
        for each in (each for each in candidates if not each.over):
            middle = (each.start + each.stop) / 2
            right = any(end.start <= middle <= end.stop for end in found[each.action])
            self.starts.append((_row(each, model), right, 1 / (each.stop - each.start + 2)))

    def _judge_end(self, candidate: Candidate, acts: Sequence[Act], model: PoseModel) -> bool:
        start, stop = candidate.start - model.delay, candidate.stop - model.delay
        same = [(act.start, act.stop) for act in acts if act.action + 1 == candidate.action]
        iou, (first, last) = max(((overlap(start, stop, *s), s) for s in same), default=(0, (0, 0)))
        self.ends.append((_row(candidate, model), iou >= MIN_OVERLAP, 1.0))
        if iou >= _SAME_PERFORMANCE:
            usual = model.durations[candidate.action - 1] * model.rate
            errors = (start - first) / usual, (last - stop) / usual
            self.margins.append((shortfall(stop - start, usual), *errors))
        return iou >= MIN_OVERLAP


def _fit_margins(samples: Sequence[tuple[float, float, float]]) -> Doubles:
    """Ridge regression of how far labels reach past the decoder's boundaries."""
    rows = np.reshape(samples, (-1, 3))
    x, y = np.column_stack([np.ones(len(rows)), rows[:, 0]]), rows[:, 1:].clip(-0.5, 0.5)
    return np.linalg.solve(x.T @ x + 0.5 * np.eye(2), x.T @ y).T


def _row(candidate: Candidate, model: PoseModel) -> tuple[float, ...]:
    return *candidate.cues, *(a == candidate.action for a in range(1, len(model.actions) + 1))


def _fit(samples: Sequence[Sample], prior: Doubles) -> Doubles:
    if not samples:
        return prior
    cues, right, shares = map(np.array, zip(*samples, strict=True))
    return fit_logistic(cues, right, shares, prior, strength=_PRIOR_STRENGTH)
