import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings
from live_tools import Processes, require
from ports import free_address
from puppets import write_dataset

import stream
from benchmarks.processes import UNUSUAL
from offline_train import load_clips, load_settings, train
from offline_train.synthetic import synthetic_recordings
from stream.core import extras
from stream.core.cache import cache_folder
from stream.sources.video_file import prepare_opencv

prepare_opencv()  # before any test writes a video of its own
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for variable in UNUSUAL:
    os.environ.pop(variable, None)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    require(folder.is_dir(), f"the public datasets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def ffmpeg():
    """Runs the ffmpeg program. Text is split into arguments, and a path is one."""
    require(shutil.which("ffmpeg"), "ffmpeg is not installed")

    def ffmpeg(*parts):
        words = [word for part in parts for word in (part.split() if type(part) is str else [part])]
        return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", "-y", *words])

    return ffmpeg


@pytest.fixture(scope="session")
def blazepose():
    """The pose estimator's weights, fetched if this is their first use."""
    try:
        extras.require("stream.sources.blazepose.estimator", extra="camera").Landmarks()
    except stream.InputError as error:
        require(False, str(error))


@pytest.fixture(scope="session")
def recordings():
    return synthetic_recordings(range(8))


@pytest.fixture(scope="session")
def model_file(recordings, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "figure.model"
    stream.save_model(train(recordings, load_settings(pose={"evidence": {"effort": 0.3}})), path)
    return path


@pytest.fixture(scope="session")
def model(model_file):
    return stream.load_model(model_file)


@pytest.fixture
def address():
    return free_address()


@pytest.fixture
def start():
    """Starts `actionstream` commands, and leaves none running."""
    processes = Processes()
    yield processes
    processes.close()


@pytest.fixture(scope="session", autouse=True)
def trajectory_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own, but for the pose estimator's weights."""
    folder, weights = tmp_path_factory.mktemp("cache"), cache_folder("blazepose")
    weights.mkdir(parents=True, exist_ok=True)
    (folder / weights.name).symlink_to(weights.absolute())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACTIONSTREAM_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def puppet_dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("puppets"))


@pytest.fixture(scope="session")
def video_model_file(puppet_dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "puppets.model"
    settings = load_settings(video={"gaussians": 16, "hidden": 32})
    stream.save_model(train(load_clips(puppet_dataset, "train"), settings), path)
    return path


@pytest.fixture(scope="session")
def video_model(video_model_file):
    return stream.load_model(video_model_file)
