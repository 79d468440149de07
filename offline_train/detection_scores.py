"""How well detected tubes agree with labelled ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from offline_train.clip import Clip, LabelledTube
from stream.core.arrays import Doubles, Ints
from stream.core.boxes import overlap
from stream.core.errors import InputError
from stream.core.events import Detection, Event, Tube

OVERLAPS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
CLASS_OVERLAPS = (0.2, 0.5)
MAIN_OVERLAP = 0.2
MAX_FALSE_RATE = 0.6
FALSE_RATES = tuple(step / 100 for step in range(61))

_TOLERANCE = 1e-9  # boxes and frames are whole numbers, so overlaps often equal a threshold


@dataclass(frozen=True, slots=True)
class Roc:
    false_positive_rates: tuple[float, ...]
    true_positive_rates: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class ClassScores:
    """Keyed by overlap."""

    ap: dict[str, float]
    auc: dict[str, float | None]


@dataclass(frozen=True, slots=True)
class DetectionScores:
    """Means over the classes that have a labelled tube, keyed by overlap: "0.1" to "0.6".

    A class that is in every clip has no negatives, so no curve, and None for its AUC.
    """

    auc: dict[str, float | None]
    video_map: dict[str, float]
    roc: Roc | None  # at MAIN_OVERLAP
    by_class: dict[str, ClassScores]


@dataclass(frozen=True, slots=True)
class AlarmScores:
    """Pooled over streams. Each labelled tube is a hit or a miss."""

    hits: int
    misses: int
    false_alarms: int  # detections that are no hit, second ones of an action included
    false_alarms_per_minute: float
    median_delay: float | None  # of hits: the time of the first event less the labelled start
    duration: float


class Localisation(NamedTuple):
    score: float
    coverage: float


def tube_overlap(truth: LabelledTube, found: Detection) -> float:
    """The mean box IoU over the frames of either tube. Labels are not compared."""
    boxes = np.reshape(found.boxes, (-1, 5))
    _, in_truth, in_found = np.intersect1d(truth.frames, boxes[:, 0], return_indices=True)
    total = overlap(truth.boxes[in_truth], boxes[in_found, 1:]).sum()
    return float(total / (len(truth.frames) + len(boxes) - len(in_truth)))


def score_detections(
    clips: Sequence[Clip], found: Sequence[Sequence[Detection]]
) -> DetectionScores:
    """Score each clip's detections, which should include unlikely ones, against its tubes.

    A clip that is labelled with a class but has no tube of it is left out for that class.
    """
    labels = sorted({tube.label for clip in clips for tube in clip.tubes or ()})
    if not labels:
        raise InputError("no clip has a labelled tube to score detections by; add boxes.csv")
    aps: dict[str, dict[float, float]] = {}
    costs: dict[str, dict[float, Doubles]] = {}
    for label in labels:
        trials = []
        for clip, detections in zip(clips, found, strict=True):
            truth = [tube for tube in clip.tubes or () if tube.label == label]
            if truth or label not in clip.labels():
                trials.append(_Trial.of(truth, [d for d in detections if d.label == label]))
        aps[label] = {least: _average_precision(trials, least) for least in OVERLAPS}
        if not all(trial.truth for trial in trials):
            costs[label] = {least: _false_rates_at_hits(trials, least) for least in OVERLAPS}

    def auc(among: Iterable[str], least: float) -> float | None:
        spans = [MAX_FALSE_RATE - costs[label][least] for label in among if label in costs]
        return float(np.mean([span.clip(0).mean() for span in spans])) if spans else None

    curves = [(own[MAIN_OVERLAP][:, None] <= FALSE_RATES).mean(axis=0) for own in costs.values()]
    return DetectionScores(
        auc={str(least): auc(labels, least) for least in OVERLAPS},
        video_map={
            str(least): float(np.mean([own[least] for own in aps.values()])) for least in OVERLAPS
        },
        roc=Roc(FALSE_RATES, tuple(np.mean(curves, axis=0).tolist())) if curves else None,
        by_class={
            label: ClassScores(
                ap={str(least): aps[label][least] for least in CLASS_OVERLAPS},
                auc={str(least): auc([label], least) for least in CLASS_OVERLAPS},
            )
            for label in labels
        },
    )


def score_alarms(
    streams: Iterable[tuple[Sequence[LabelledTube], Sequence[Event], ArrayLike]],
) -> AlarmScores:
    """Score untrimmed streams, each its labelled tubes, all its events, and its frames' times."""
    delays: list[float] = []
    n_truth = n_detected = 0
    duration = 0.0
    for truth, events, frame_times in streams:
        times = np.asarray(frame_times, np.float64)
        shown = {e.id: e.time for e in reversed(events) if isinstance(e, Tube | Detection)}
        trial = _Trial.of(truth, [event for event in events if isinstance(event, Detection)])
        for detection, index in zip(trial.found, trial.matches(MAIN_OVERLAP), strict=True):
            if index >= 0:
                delays.append(shown[detection.id] - times[truth[index].frames[0]])
        n_truth += len(truth)
        n_detected += len(trial.found)
        if len(times) > 1:
            duration += float(times[-1] - times[0] + np.median(np.diff(times)))
    false_alarms = n_detected - len(delays)
    return AlarmScores(
        hits=len(delays),
        misses=n_truth - len(delays),
        false_alarms=false_alarms,
        false_alarms_per_minute=60 * false_alarms / duration if duration else 0.0,
        median_delay=float(np.median(delays)) if delays else None,
        duration=duration,
    )


def localisation(
    clips: Sequence[Clip], points: Sequence[Mapping[int, ArrayLike]], threshold: float = 0.5
) -> Localisation:
    """The LASTDPM paper's localisation score (section 5.1), and the share of box frames it covers.

    `points` has, for each clip, the x, y (N, 2) of its trajectories by frame number. A frame is
    right if at least `threshold` of its points are in a labelled box. The score is the mean over
    clips of their share of right frames. Frames and clips without points lower the coverage alone.
    """
    shares = []
    n_boxed = n_covered = 0
    for clip, points_at in zip(clips, points, strict=True):
        boxes_at: dict[int, list[Doubles]] = {}
        for tube in clip.tubes or ():
            for frame, box in zip(tube.frames.tolist(), tube.boxes, strict=True):
                boxes_at.setdefault(frame, []).append(box)
        right = [
            _share_inside(np.asarray(points_at[frame]), np.array(boxes)) >= threshold
            for frame, boxes in boxes_at.items()
            if np.size(points_at.get(frame, ()))
        ]
        n_boxed += len(boxes_at)
        n_covered += len(right)
        if right:
            shares.append(np.mean(right))
    if not shares:
        return Localisation(0.0, 0.0)
    return Localisation(float(np.mean(shares)), n_covered / n_boxed)


@dataclass(frozen=True, slots=True, eq=False)
class _Trial:
    """One clip's labelled tubes, its detections from the best down, and their overlaps (D, T)."""

    truth: Sequence[LabelledTube]
    found: list[Detection]
    overlaps: Doubles  # 0 where the labels differ

    @classmethod
    def of(cls, truth: Sequence[LabelledTube], found: Sequence[Detection]) -> "_Trial":
        overlaps = np.reshape(
            [tube_overlap(t, d) if t.label == d.label else 0.0 for d in found for t in truth],
            (len(found), len(truth)),
        )
        # Of equal scores the worse tube comes first, so their order earns nothing.
        order = np.lexsort(
            (overlaps.max(axis=1, initial=0), -np.array([each.score for each in found]))
        )
        return cls(truth, [found[index] for index in order], overlaps[order])

    def best_score(self) -> float:
        return self.found[0].score if self.found else -np.inf

    def matches(self, least: float) -> Ints:
        """Each detection in turn takes the free tube that it overlaps most; -1 if it gets none."""
        free = np.where(self.overlaps >= least - _TOLERANCE, self.overlaps, 0)
        taken = np.full(len(self.found), -1)
        for index, overlaps in enumerate(free):
            if overlaps.any():
                taken[index] = overlaps.argmax()
                free[:, taken[index]] = 0
        return taken


def _false_rates_at_hits(trials: list[_Trial], least: float) -> Doubles:
    """The false-positive rate at which each positive clip becomes a hit; infinite if it never does.

    The ROC curve is their cumulative share. A negative with an equal score comes first.
    """
    negatives = np.array([trial.best_score() for trial in trials if not trial.truth])
    return np.array(
        [
            (negatives >= trial.best_score()).mean()
            if (trial.matches(least)[:1] >= 0).any()
            else np.inf
            for trial in trials
            if trial.truth
        ]
    )


def _average_precision(trials: list[_Trial], least: float) -> float:
    """The area under interpolated precision, as in PASCAL VOC. Equal scores pass together."""
    scores = np.array([each.score for trial in trials for each in trial.found])
    right = np.concatenate([trial.matches(least) >= 0 for trial in trials])
    _, rank, passing = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(rank[right], minlength=len(passing))
    precision = np.maximum.accumulate((hits.cumsum() / passing.cumsum())[::-1])[::-1]
    return float(hits @ precision / sum(len(trial.truth) for trial in trials))


def _share_inside(points: Doubles, boxes: Doubles) -> float:
    offsets = points[:, None] - boxes[:, :2]
    inside = np.asarray(((offsets >= 0) & (offsets < boxes[:, 2:])).all(axis=2))
    return float(inside.any(axis=1).mean())
