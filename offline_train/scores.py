"""How well the engine's events agree with labelled intervals. Times are in seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from offline_train.recording import Interval
from stream.core.events import End, Event, Start
from stream.core.skeleton import PARTS

MIN_OVERLAP = 0.5
_PAPER_OVERLAP = 0.6
_TOLERANCE = 1e-6  # times lie on a grid of frames, so rounding would decide many exact ties


@dataclass(frozen=True, slots=True)
class LimbScores:
    """Over the events and the intervals that name one limb; None where there are none."""

    precision: float | None
    recall: float | None


@dataclass(frozen=True, slots=True)
class Delay:
    median: float
    p90: float


@dataclass(frozen=True, slots=True, kw_only=True)
class EventScores:
    """Pooled over streams. A detection is an `End` that is not cancelled."""

    f1: float
    precision: float
    recall: float
    paper_precision: float  # section 4.2 of the pose paper, which is not one to one
    paper_recall: float
    parts_right: float | None  # of the matches whose interval has parts
    limbs: dict[str, LimbScores] | None  # None where no interval has parts
    onset_delay: Delay | None  # of matches: the `Start`'s time less the labelled start
    end_delay: Delay | None  # of detections: the `End`'s time less its own end
    false_starts_per_minute: float  # starts that lead to no match, cancelled or not
    cancelled_share: float  # of starts
    n_truth: int
    n_detected: int
    n_matched: int
    n_starts: int
    n_cancelled: int
    duration: float


def overlap(a_start: float, a_end: float, b_start: float, b_end: float) -> float:
    """Temporal intersection over union."""
    shared = min(a_end, b_end) - max(a_start, b_start)
    return shared / (max(a_end, b_end) - min(a_start, b_start)) if shared > 0 else 0.0


def detections_in(events: Iterable[Event]) -> list[End]:
    return [event for event in events if isinstance(event, End) and event.reason != "cancelled"]


def match(truth: Sequence[Interval], ends: Sequence[End]) -> list[tuple[Interval, End]]:
    """Pair intervals one to one with ends of the same label and an overlap of at least a half.

    Cancelled ends never match. The pairs are as many as can be, then as close as can be.
    """
    kept = detections_in(ends)
    return [(truth[i], kept[j]) for i, j in pair_up(truth, kept)]


def pair_up(
    truth: Sequence[Interval], found: Sequence[Interval | End], *, any_label: bool = False
) -> list[tuple[int, int]]:
    """The indices of `match`'s pairs, whose labels may differ with `any_label`."""
    gain = np.zeros((len(truth), len(found)))
    for i, interval in enumerate(truth):
        for j, other in enumerate(found):
            if any_label or other.label == interval.label:
                iou = overlap(interval.start, interval.end, other.start, other.end)
                if iou >= MIN_OVERLAP - _TOLERANCE:
                    gain[i, j] = len(truth) + iou  # one more pair outweighs any overlaps
    pairs = zip(*linear_sum_assignment(gain, maximize=True), strict=True)
    return [(int(i), int(j)) for i, j in pairs if gain[i, j]]


def score_events(
    streams: Iterable[tuple[Sequence[Interval], Sequence[Event], float]],
) -> EventScores:
    """Score streams, each one person's labelled intervals, all their events, and its duration."""
    intervals: list[Interval] = []
    detections: list[End] = []
    matches: list[tuple[Interval, End]] = []
    onset_delays: list[float] = []
    n_starts = n_cancelled = paper_right = paper_found = 0
    duration = 0.0
    for truth, events, seconds in streams:
        started = {event.id: event.time for event in events if isinstance(event, Start)}
        ends = [event for event in events if isinstance(event, End)]
        detected = detections_in(ends)
        pairs = match(truth, detected)
        intervals += truth
        detections += detected
        matches += pairs
        onset_delays += [started[end.id] - true.start for true, end in pairs if end.id in started]
        n_starts += len(started)
        n_cancelled += len(ends) - len(detected)
        paper_right += sum(any(_paper_hit(true, end) for true in truth) for end in detected)
        paper_found += sum(any(_paper_hit(true, end) for end in detected) for true in truth)
        duration += seconds

    parts_right = [set(true.parts) == set(end.parts) for true, end in matches if true.parts]
    return EventScores(
        f1=_ratio(2 * len(matches), len(intervals) + len(detections)),
        precision=_ratio(len(matches), len(detections)),
        recall=_ratio(len(matches), len(intervals)),
        paper_precision=_ratio(paper_right, len(detections)),
        paper_recall=_ratio(paper_found, len(intervals)),
        parts_right=sum(parts_right) / len(parts_right) if parts_right else None,
        limbs=_score_limbs(intervals, detections, matches),
        onset_delay=_summarise(onset_delays),
        end_delay=_summarise([end.time - end.end for end in detections]),
        false_starts_per_minute=_ratio(60 * (n_starts - len(onset_delays)), duration),
        cancelled_share=_ratio(n_cancelled, n_starts),
        n_truth=len(intervals),
        n_detected=len(detections),
        n_matched=len(matches),
        n_starts=n_starts,
        n_cancelled=n_cancelled,
        duration=duration,
    )


def _paper_hit(true: Interval, end: End) -> bool:
    return true.label == end.label and (
        overlap(true.start, true.end, end.start, end.end) > _PAPER_OVERLAP + _TOLERANCE
        or true.start - _TOLERANCE <= end.start <= end.end <= true.end + _TOLERANCE
    )


def _score_limbs(
    truth: list[Interval], detections: list[End], matches: list[tuple[Interval, End]]
) -> dict[str, LimbScores] | None:
    """As in the pose paper's Table 5, a hit needs the right action, time and limb."""
    if not any(true.parts for true in truth):
        return None
    scores = {}
    for limb in PARTS:
        hits = sum(limb in true.parts and limb in end.parts for true, end in matches)
        unknowable = sum(not true.parts and limb in end.parts for true, end in matches)
        claimed = sum(limb in end.parts for end in detections) - unknowable
        labelled = sum(limb in true.parts for true in truth)
        scores[limb] = LimbScores(
            hits / claimed if claimed else None, hits / labelled if labelled else None
        )
    return scores


def _summarise(delays: list[float]) -> Delay | None:
    return Delay(*np.percentile(delays, [50, 90]).tolist()) if delays else None


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
