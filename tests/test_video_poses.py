import shutil

import numpy as np
import pytest

from offline_train import Interval, load_dataset
from offline_train.dataset.video_poses import actor_alone
from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.core.skeleton import Skeleton
from stream.sources.tracks import collect_poses


def poses_of(*sightings):
    """Ten frames. Person n is in those of `sightings[n]`, with every coordinate at n."""
    people = [(Skeleton(np.full((16, 2), n), n), frames) for n, frames in enumerate(sightings)]
    return collect_poses(
        Frame(i / 10, tuple(skeleton for skeleton, frames in people if i in frames))
        for i in range(10)
    )


def test_the_actor_comes_back_and_a_passer_by_is_left_out():
    (track,) = actor_alone(poses_of([1, 2], [1, 2, 3, 4], [7, 8])).tracks
    np.testing.assert_equal(track.times, np.arange(10) / 10)
    np.testing.assert_equal(
        track.joints[:, 0, 0], [np.nan, 1, 1, 1, 1, np.nan, np.nan, 2, 2, np.nan]
    )


def test_two_who_stay_are_two_people():
    tracks = actor_alone(poses_of(range(10), range(4, 10))).tracks
    assert [(track.person, track.times[0]) for track in tracks] == [(0, 0), (1, 0.4)]


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "recordings.csv").write_text("file\na.mp4\n")
    (tmp_path / "labels.csv").write_text("file,label,start,end\na.mp4,swing,0.1,0.5\n")
    return tmp_path


def test_a_video_row_gives_its_actor(shared_data, dataset):
    shutil.copy(min((shared_data / "jhmdb/videos/golf").iterdir()), dataset / "a.mp4")
    (found,) = load_dataset(dataset, "train")
    assert found.intervals == (Interval("swing", 0.1, 0.5),)
    assert np.isfinite(found.track.joints).mean() > 0.5

    (dataset / "labels.csv").write_text("file,label,start,end,person\na.mp4,swing,0.1,0.5,7\n")
    with pytest.raises(InputError, match="person: '7' is not in that file; use one it shows: 0"):
        load_dataset(dataset, "train")


def test_a_video_of_nobody_is_kept_so_that_it_counts_as_a_miss(ffmpeg, dataset, caplog):
    ffmpeg("-f lavfi -i color=s=64x48:r=10:d=0.5", dataset / "a.mp4")
    (found,) = load_dataset(dataset, "train")
    assert np.isnan(found.track.joints).all() and len(found.track.times) == 5
    assert "no pose was found" in caplog.text
