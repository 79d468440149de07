import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import roc_auc_score

from offline_train import Clip, LabelledTube
from offline_train.detection_scores import (
    localisation,
    score_alarms,
    score_detections,
    tube_overlap,
)
from stream.core.errors import InputError
from stream.core.events import Detection, Tube

BOX, ELSEWHERE = (0, 0, 10, 10), (50, 0, 10, 10)
COMMON = {"source": "a.mp4", "model": "m", "start": 0, "end": 1}


def tube(label="dive", frames=range(10), box=BOX):
    return LabelledTube(label, np.array(frames), np.tile(np.float64(box), (len(frames), 1)))


def found(score, label="dive", frames=range(10), box=BOX, id=0, time=1):
    boxes = tuple((frame, *box) for frame in frames)
    return Detection(**COMMON, time=time, score=score, id=id, label=label, boxes=boxes)


def shown(id, time):
    return Tube(**COMMON, time=time, score=0.5, id=id, label="dive", boxes=(), part_boxes=())


def clip(*tubes, activity=None):
    return Clip(Path("a.mp4"), 100, 100, 100, tubes, activity=activity)


def scores_of(*cases):
    """Each case is a clip and then its detections."""
    return score_detections([case[0] for case in cases], [case[1:] for case in cases])


@pytest.mark.parametrize(
    ("frames", "box", "expected"),
    [
        (range(10), BOX, 1),
        (range(5, 15), BOX, 5 / 15),
        (range(2, 4), BOX, 2 / 10),
        (range(20), (0, 0, 5, 10), 10 * 0.5 / 20),
        (range(10, 20), BOX, 0),
        (range(10), ELSEWHERE, 0),
        ((), BOX, 0),
    ],
)
def test_tube_overlap_is_the_mean_over_the_frames_of_either(frames, box, expected):
    assert tube_overlap(tube(), found(1, frames=frames, box=box)) == approx(expected)


def test_a_perfect_detector():
    scores = scores_of((clip(tube()), found(0.9)), (clip(tube("run")), found(0.1, "run")))
    overlaps = ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6"]
    report = json.loads(json.dumps(asdict(scores)))
    assert report["auc"] == approx(dict.fromkeys(overlaps, 0.6))
    assert report["video_map"] == dict.fromkeys(overlaps, 1)
    assert report["roc"]["true_positive_rates"] == [1] * 61
    assert report["by_class"]["run"] == {
        "ap": {"0.2": 1, "0.5": 1},
        "auc": {"0.2": 0.6, "0.5": 0.6},
    }


def test_a_ranking_checked_by_hand():
    scores = scores_of(
        (clip(tube()), found(0.9)),
        (clip(), found(0.8)),
        (clip(tube()), found(0.7, frames=range(3))),  # overlaps by exactly 0.3
        (clip(tube()), found(0.6, box=ELSEWHERE), found(0.5)),  # the best tube is wrong
        (clip(tube()),),
        *[(clip(),)] * 3,
    )
    # One positive of four is hit at a false-positive rate of 0, and one at 1/4.
    assert scores.auc["0.3"] == approx((0.6 + 0.35) / 4)
    assert scores.auc["0.4"] == approx(0.6 / 4)
    assert scores.roc.true_positive_rates == (0.25,) * 25 + (0.5,) * 36
    assert scores.video_map["0.3"] == approx((1 + 2 / 3 + 3 / 5) / 4)
    assert scores.video_map["0.4"] == approx((1 + 2 / 5) / 4)


def test_classes_weigh_the_same_and_a_silent_one_earns_nothing():
    scores = scores_of(*[(clip(tube()), found(0.9))] * 3, (clip(tube("run")), found(0.1)))
    assert (scores.auc["0.2"], scores.video_map["0.2"]) == approx((0.3, 0.5))
    assert set(scores.roc.true_positive_rates) == {0.5}


@pytest.mark.parametrize("order", [1, -1])
def test_equal_scores_earn_nothing_by_their_order(order):
    scores = scores_of(*[(clip(tube()), found(0.5)), (clip(), found(0.5))][::order])
    assert (scores.auc["0.2"], scores.video_map["0.2"]) == (0, 0.5)
    scores = scores_of((clip(tube()), *[found(0.5), found(0.5, box=ELSEWHERE)][::order]), (clip(),))
    assert (scores.auc["0.2"], scores.video_map["0.2"]) == (0, 0.5)


def test_each_actor_is_found_once():
    pair = clip(tube(), tube(box=ELSEWHERE))
    scores = scores_of((pair, found(0.9), found(0.8), found(0.7, box=ELSEWHERE)))
    assert scores.video_map["0.5"] == approx((1 + 2 / 3) / 2)
    assert (scores.auc["0.5"], scores.roc) == (None, None)  # there are no negatives


def test_a_clip_of_the_class_without_boxes_is_no_negative():
    scores = scores_of((clip(tube()), found(0.5)), (clip(activity="dive"), found(0.9)), (clip(),))
    assert (scores.auc["0.2"], scores.video_map["0.2"]) == (0.6, 1)
    with pytest.raises(InputError, match=r"add boxes\.csv"):
        scores_of((replace(clip(), tubes=None), found(0.5)))


@given(st.permutations(range(12)))
def test_auc_agrees_with_scikit_learn(ranks):
    positive = [index < 5 for index in range(12)]
    clips = [clip(tube()) if each else clip() for each in positive]
    auc = score_detections(clips, [[found(rank / 12)] for rank in ranks]).auc["0.2"]
    chance = 0.6**2 / 2
    standardised = (1 + (auc - chance) / (0.6 - chance)) / 2
    assert standardised == approx(roc_auc_score(positive, ranks, max_fpr=0.6))


def test_alarms_checked_by_hand():
    times = 100 + np.arange(300) / 10
    truth = [tube(frames=range(20, 40)), tube(frames=range(100, 120)), tube("run", range(200, 220))]
    events = [
        shown(1, 102.5),
        shown(2, 102.6),
        shown(1, 103),
        found(0.6, frames=range(20, 40), id=2, time=104),  # a second alarm for one action
        found(0.9, frames=range(20, 40), id=1, time=104),
        found(0.9, frames=range(116, 120), id=3, time=112.5),  # never shown while it grew
        found(0.9, frames=range(200, 220), id=4, time=123),  # the wrong label
    ]
    scores = score_alarms([(truth, events, times), ((), (), times)])
    assert asdict(scores) == approx(
        {
            "hits": 2,
            "misses": 1,
            "false_alarms": 2,
            "false_alarms_per_minute": 2,
            "median_delay": (0.5 + 2.5) / 2,
            "duration": 60,
        }
    )
    assert score_alarms([(truth, (), times)]).median_delay is None


def test_localisation_checked_by_hand():
    inside, beside, outside = (5, 5), (55, 5), (10, 5)
    clips = [
        clip(tube(frames=range(4))),
        clip(tube(frames=range(2)), tube(frames=range(2), box=ELSEWHERE)),
        clip(tube(frames=range(2))),
    ]
    points = [
        {0: [inside, outside], 1: [inside, outside, beside], 2: np.empty((0, 2)), 9: [inside]},
        {0: [inside, beside, outside]},
        {},
    ]
    assert localisation(clips, points) == approx(((1 / 2 + 1) / 2, 3 / 8))
    assert localisation(clips, points, threshold=0.6).score == approx((0 + 1) / 2)
    assert localisation(clips, [{}] * 3) == (0, 0)
