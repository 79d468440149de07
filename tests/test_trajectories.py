from dataclasses import replace

import numpy as np
import pytest
from puppets import Puppet, film, texture

from offline_train import load_settings
from offline_train.video.takes import Actors, mirror
from stream import Frame
from stream.lastdpm.coding import descriptors
from stream.lastdpm.slices import Slice, Slicer
from stream.lastdpm.trajectories import Cohort, Cut, Extractor, Trajectories
from stream.sources.video_file import read_video

DEFAULT, PAPER = load_settings().video, load_settings("paper").video


def extract(frames, settings=DEFAULT, kind=Extractor):
    extractor = kind(settings.optics, settings.sampling)
    found = [each for frame in frames for each in extractor.push(frame.time, frame.image)]
    return found + extractor.finish()


def tracks_of(found):
    return Trajectories.joined([each.tracks for each in found if not isinstance(each, Cut)])


def sliding(rate=30, pan=0, seconds=1.5):
    """A square that crosses the picture at 45 pixels a second, and sinks at 15."""
    for frame in film([], seconds, rate=rate, pan=pan):
        x, y = round(60 + 45 * frame.time), round(70 + 15 * frame.time)
        frame.image[y : y + 80, x : x + 80] = texture(5, 80, 80)
        yield frame


@pytest.mark.parametrize("rate", [10, 15, 25, 30, 60])
def test_tracks_follow_what_moves_for_the_same_time_at_any_rate(rate):
    found = extract(sliding(rate))
    tracks, cohorts = tracks_of(found), [each for each in found if isinstance(each, Cohort)]
    assert np.mean([np.ptp(each.times) for each in cohorts]) == pytest.approx(0.4, abs=0.03)
    travelled = tracks.points[:, -1] - tracks.points[:, 0]
    assert np.median(travelled, axis=0) == pytest.approx([18, 6], abs=1.5)
    assert np.median(tracks.moves, axis=(0, 1)) == pytest.approx([3, 1], abs=0.4)
    for cohort in cohorts:
        centre = np.array([100, 110]) + cohort.times[0] * np.array([45, 15])
        assert (np.abs(cohort.tracks.points[:, 0] - centre).max(axis=1) < 52).mean() > 0.85  # blur


def test_the_cameras_motion_is_taken_out():
    moves = tracks_of(extract(sliding(pan=30))).moves
    assert np.median(moves, axis=(0, 1)) == pytest.approx([5, 1], abs=0.4)


@pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])
@pytest.mark.parametrize("rate", [25, 30, 60])
def test_fifteen_frames_yield_features(settings, rate):
    assert len(tracks_of(extract(sliding(rate, seconds=15 / rate), settings)).points) > 50


def test_a_scene_cut_ends_the_tracks():
    frames = [*film([Puppet("flap")], 1), *film([Puppet("flap", 90)], 1, seed=1, origin=1)]
    found = extract(frames)
    assert [each for each in found if isinstance(each, Cut)] == [
        (0, pytest.approx(29 / 30)),
        (1, pytest.approx(59 / 30)),
    ]
    assert not any(e.times[0] < 1 <= e.times[-1] for e in found if isinstance(e, Cohort))


def test_a_gap_or_a_new_size_begins_a_shot():
    puppet = [Puppet("hop")]
    frames = [
        *film(puppet, 1),
        *film(puppet, 1, origin=2),
        *film(puppet, 1, origin=3, size=(200, 300)),
    ]
    assert [each.start for each in extract(frames) if isinstance(each, Cut)] == [0, 2, 3]


def test_mirroring_the_features_is_like_mirroring_the_video():
    frames = list(sliding())
    turned = [Frame(frame.time, image=frame.image[:, ::-1].copy()) for frame in frames]
    nobody = Actors(np.zeros(0), np.zeros(0), np.zeros((0, 4)))
    plain, seen = (
        [e for e in extract(f, kind=Slicer) if isinstance(e, Slice)] for f in (frames, turned)
    )
    made = [mirror(piece, nobody)[0] for piece in plain]

    def means(pieces):
        # The leading edge alone, where every channel is lopsided.
        tracks = tracks_of(pieces)
        edge = tracks.points[:, 0, 1] < np.percentile(tracks.points[:, 0, 1], 15)
        return [channel.mean(axis=0) for channel in descriptors(tracks.take(edge))]

    errors = [
        [np.abs(a - b).mean() for a, b in zip(means(x), means(seen), strict=True)]
        for x in (made, plain)
    ]
    assert max(errors[0]) < 0.02 and sum(errors[0]) < sum(errors[1]) / 4


def test_the_papers_settings_agree_with_the_reference_program(shared_data):
    folder = shared_data / "kth_sample"
    theirs = np.loadtxt(folder / "person01_boxing_d1_dense_trajectories.tsv.gz")
    settings = PAPER.model_copy(update={"optics": replace(PAPER.optics, pixels=160 * 120)})
    ours = tracks_of(extract(read_video(folder / "videos/person01_boxing_d1.avi"), settings))

    by_scale = [np.unique(scales, return_counts=True)[1] for scales in (ours.scales, theirs[:, 6])]
    assert by_scale[0] == pytest.approx(by_scale[1], rel=0.5)
    assert ours.points.mean(axis=(0, 1)) == pytest.approx(theirs[:, 1:3].mean(axis=0), abs=4)
    length = np.linalg.norm(ours.moves, axis=2).sum(axis=1)
    assert np.median(length) == pytest.approx(np.median(theirs[:, 5]), rel=0.25)
    shape, *histograms = descriptors(ours)
    assert shape[:, :30].reshape(-1, 2).std(axis=0) == pytest.approx(
        theirs[:, 10:40].reshape(-1, 2).std(axis=0), rel=0.25
    )
    # On average MBH is nearly flat, which leaves little to correlate.
    channels = np.split(theirs[:, 40:], [96, 204, 300], axis=1)
    for mine, reference, least in zip(histograms, channels, (0.95, 0.95, 0.5, 0.5), strict=True):
        shares = (reference / reference.sum(axis=1, keepdims=True)).mean(axis=0)
        shares = shares.reshape(3, 2, 2, -1).transpose(0, 2, 1, 3).ravel()  # theirs go by column
        mine = np.square(mine).mean(axis=0) / 3
        assert np.corrcoef(mine, shares)[0, 1] > least and np.abs(mine - shares).sum() < 0.25
