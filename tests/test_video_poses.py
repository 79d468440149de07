import shutil

import numpy as np
import pytest

from offline_train import Interval, load_dataset
from offline_train.dataset.video_poses import actor_alone
from offline_train.importing import import_files
from stream.core.errors import InputError
from stream.core.frame import Frame, Needs
from stream.core.skeleton import Skeleton
from stream.recording import RecordingWriter
from stream.sources.pose_file import read_pose_file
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


def record(path, value):
    writer = RecordingWriter(path, Needs(pictures=False), {})
    for i in range(10):
        writer.add_frame(Frame(i / 10, (Skeleton(np.full((16, 2), value), 4),) * (i != 3)))
    writer.close()


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("ACTIONSTREAM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "recordings.csv").write_text("file,activity\na.mcap,wave\n")
    record(tmp_path / "a.mcap", 5)
    return tmp_path


def test_poses_are_found_once_for_each_content(recorded):
    def load():
        ticks = []
        (found,) = load_dataset(recorded, "train", progress=lambda stage: ticks.append)
        assert np.isnan(found.track.joints[3]).all() and len(found.track.times) == 10
        return found.track.joints[0, 0, 0], sum(ticks)

    assert [load(), load()] == [(5, 1), (5, 0)]
    (kept,) = (recorded / "cache/poses").iterdir()
    kept.write_bytes(kept.read_bytes()[:200])
    assert load() == (5, 1)
    (recorded / "a.mcap").unlink()
    record(recorded / "a.mcap", 6)
    assert load() == (6, 1)


def test_a_cache_that_cannot_be_written_costs_only_time(recorded, caplog):
    (recorded / "cache").write_text("not a folder")
    assert load_dataset(recorded, "train")[0].activity == "wave"
    assert "set ACTIONSTREAM_CACHE" in caplog.text


def test_a_recording_is_imported_without_touching_the_cache(recorded):
    import_files([recorded / "a.mcap"], recorded / "a.csv")
    frames = read_pose_file(recorded / "a.csv").frames()
    assert [[each.person for each in f.skeletons] for f in frames] == [[4]] * 3 + [[]] + [[4]] * 6
    assert not (recorded / "cache").exists()


def test_a_realsense_file_may_be_listed(blazepose, shared_data, tmp_path):
    import test_realsense  # noqa: F401, which skips without the SDK

    shutil.copy(next((shared_data.parent / "samples/realsense").iterdir()), tmp_path / "a.bag")
    (tmp_path / "recordings.csv").write_text("file,activity\na.bag,wave\n")
    assert len(load_dataset(tmp_path, "train")[0].track.times) == 1
