from dataclasses import astuple

import pytest

from offline_train.recording import Interval
from offline_train.scores import LimbScores, match, overlap, score_events
from stream.core.events import Activity, End, Start

COMMON = {"source": "a.csv", "model": "m", "person": 0, "score": 1.0}


def action(id, label, start, end, parts=(), *, lag=0.5, reason="finished"):
    """The two events of one action, each sent `lag` late."""
    fields = COMMON | {"id": id, "label": label, "parts": parts, "start": start}
    return [
        Start(time=start + lag, **fields),
        End(time=end + lag, end=end, reason=reason, **fields),
    ]


@pytest.mark.parametrize(
    ("spans", "expected"),
    [((0, 2, 1, 3), 1 / 3), ((0, 4, 1, 2), 0.25), ((0, 1, 1, 2), 0), ((1, 1, 1, 1), 0)],
)
def test_overlap(spans, expected):
    assert overlap(*spans) == overlap(*spans[2:], *spans[:2]) == expected


def test_match_takes_the_closest_end_of_the_label_that_is_not_cancelled():
    truth = [Interval("wave", 0, 4)]
    _, loose = action(0, "wave", 0, 2.5)
    _, close = action(1, "wave", 0, 3)
    _, other = action(2, "kick", 0, 4)
    _, cancelled = action(3, "wave", 0, 4, reason="cancelled")
    assert match(truth, [loose, close, other, cancelled]) == [(truth[0], close)]


def test_match_prefers_two_pairs_to_one_perfect_pair():
    truth = [Interval("wave", 0, 4), Interval("wave", 0, 8)]
    ends = [action(0, "wave", 0, 4)[1], action(1, "wave", 0, 2)[1]]
    assert match(truth, ends) == [(truth[0], ends[1]), (truth[1], ends[0])]


@pytest.mark.parametrize(("end", "count"), [(0.3, 1), (0.299, 0)])
def test_an_overlap_of_exactly_a_half_matches(end, count):
    assert len(match([Interval("wave", 0.1, 0.5)], action(0, "wave", 0.1, end)[1:])) == count


def test_scores_are_pooled_over_streams():
    first = [
        *action(0, "wave", 0.25, 2, lag=0.25),
        *action(1, "kick", 5, 6, reason="cancelled"),
        *action(2, "wave", 5, 6, lag=0.75),
        Activity(time=7, label="greet", **COMMON),
    ]
    scores = score_events(
        [
            ([Interval("wave", 0, 2), Interval("kick", 5, 6)], first, 90),
            ([Interval("wave", 5, 6), Interval("bow", 8, 9)], action(0, "bow", 8, 9, lag=1.5), 30),
        ]
    )
    assert (scores.precision, scores.recall, scores.f1) == (2 / 3, 2 / 4, 4 / 7)
    assert astuple(scores.onset_delay) == pytest.approx((1.0, 1.4))
    assert astuple(scores.end_delay) == pytest.approx((0.75, 1.35))
    assert (scores.false_starts_per_minute, scores.cancelled_share) == (1, 1 / 4)
    assert (scores.n_truth, scores.n_detected, scores.n_matched) == (4, 3, 2)
    assert scores.parts_right is scores.limbs is None


def test_the_papers_rule_accepts_fragments_and_needs_more_overlap():
    truth = [Interval("wave", 0, 10), Interval("wave", 20, 26)]
    events = action(0, "wave", 0, 1) + action(1, "wave", 2, 3) + action(2, "wave", 20, 30)
    scores = score_events([(truth, events, 30)])
    assert (scores.paper_precision, scores.paper_recall) == (2 / 3, 1 / 2)
    assert (scores.precision, scores.recall) == (1 / 3, 1 / 2)


def test_parts_are_scored_where_they_are_known():
    left, both = ("left_arm",), ("left_arm", "right_arm")
    truth = [Interval("a", 0, 1, left), Interval("b", 2, 3, both), Interval("c", 4, 5)]
    events = action(0, "a", 0, 1, left) + action(1, "b", 2, 3, left)
    events += action(2, "c", 4, 5, both) + action(3, "a", 6, 7, left)
    scores = score_events([(truth, events, 8)])
    assert scores.parts_right == 1 / 2
    assert scores.limbs["left_arm"] == LimbScores(precision=2 / 3, recall=1)
    assert scores.limbs["right_arm"] == LimbScores(precision=None, recall=0)


@pytest.mark.parametrize("streams", [[], [([], [], 0)], [([Interval("wave", 0, 1)], [], 5)]])
def test_no_events_score_zero(streams):
    scores = score_events(streams)
    assert (scores.f1, scores.onset_delay, scores.false_starts_per_minute) == (0, None, 0)
