from dataclasses import replace

import numpy as np
import pytest

import stream
from offline_train.synthetic import synthetic_recordings
from stream.hierarchy.clock import resample_track
from stream.hierarchy.descriptor import Describer
from stream.hierarchy.gist import sample, with_gist
from stream.online.annotation import annotate_tracks
from stream.sources.performer import perform


@pytest.fixture(scope="module")
def strangers():
    return synthetic_recordings(range(100, 102))


def poses_of(track, model):
    ((*_, poses),) = resample_track(track, model.rate, model.dimensions)
    return poses


@pytest.mark.parametrize("margin", [0, 45])
def test_the_gist_alone_names_a_strangers_routine(model, strangers, margin):
    for each in strangers:
        poses = np.pad(poses_of(each.track, model), [(margin, 0), (0, 0), (0, 0)], "edge")
        energies = with_gist(model, poses, None, np.zeros(len(model.activities) + 1))
        assert model.activities[energies[1:].argmax()] == each.activity
        assert energies[0] == 0 == pytest.approx(energies[1:].max(), abs=1e-3)


def test_it_chooses_among_activities_but_finds_none_in_stillness(model, strangers, tmp_path):
    biased = model.gist.copy()
    biased[:, -1, 0] += 1000
    stream.save_model(replace(model, gist=biased), tmp_path / "biased.model")
    model = stream.load_model(tmp_path / "biased.model")
    assert {annotate_tracks([s.track], model).activity for s in strangers} == {model.activities[0]}
    assert annotate_tracks([perform([], seed=1, duration=5)], model).activity is None


def test_a_long_recording_is_sampled_evenly():
    poses = np.random.default_rng(0).random((1300, 16, 3), np.float32)
    whole = Describer(15.0, 3)(poses)[0]
    np.testing.assert_equal(sample(Describer(15.0, 3), poses, None), whole[::3])
