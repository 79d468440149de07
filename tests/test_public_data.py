"""Real skeletons, with the default settings. The floors catch a loss of accuracy."""

import numpy as np
import pytest

import stream
from benchmarks.accuracy import window_agreement
from benchmarks.streams import join, shuffled_by_subject, single_actions
from offline_train import evaluate, load_dataset, train


@pytest.fixture(scope="module")
def precog(shared_data):
    folder = shared_data / "precog"
    return train(load_dataset(folder, "train")), load_dataset(folder, "test")


def test_punches_kicks_and_routines(precog):
    model, test = precog
    scores = evaluate(test, model)
    assert scores.accuracy >= 0.85
    assert scores.events.f1 >= 0.9 and scores.events.parts_right == 1
    assert scores.events.cancelled_share < 0.15
    assert scores.events.end_delay.median <= 0.8


def test_people_need_follow_no_script(precog):
    model, test = precog
    actions = shuffled_by_subject([piece for each in test for piece in single_actions(each)])
    assert evaluate([join(group)[0] for group in actions], model).events.f1 >= 0.86


def test_the_window_agrees_with_decoding_it_afresh(precog):
    model, test = precog
    streams = [join(group)[0] for group in shuffled_by_subject(test)]
    agreed = [each for joined in streams for each in window_agreement(joined, model, stride=3)]
    assert len(agreed) > 500 and np.mean(agreed) >= 0.95


def test_a_stream_ends_on_its_routine(precog, shared_data):
    events = list(stream.run(shared_data / "precog/poses/Seq1_2.csv.gz", stream.Engine(precog[0])))
    assert [event.label for event in events if event.type == "activity"][-1] == "routine_1"
