"""Cameras in their own process, with a paced stand-in for the device."""

import os
import signal
import socket
import stat
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import zmq
from live_tools import Checksums, engine_with, refusal, wait_until

import stream
from stream.bus import FrameSubscriber
from stream.core.frame import Needs

PICTURES = Needs(poses=False, pictures=True)

# Python imports this at start-up, so it reaches the camera's process too.
STAND_IN = """
import os, pathlib, time, cv2, numpy
here = pathlib.Path(__file__).parent

class Device:
    def __init__(self, name, *_):
        print("drivers print all sorts of things")
        (here / "opened").write_text(str(name))
        (here / "pid").write_text(str(os.getpid()))
    def isOpened(self):
        return not (here / "unplugged").exists()
    def read(self):
        time.sleep(3600 if (here / "hung").exists() else 0.02)
        return True, numpy.tile(numpy.arange(64, dtype="u1")[:, None], (48, 1, 3))
    def set(self, *_): pass
    def get(self, *_): return 0
    def release(self):
        (here / "released").touch()

cv2.VideoCapture = Device
"""


@pytest.fixture
def device(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return tmp_path


@pytest.fixture
def temporary(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


def pid(device):
    return int((device / "pid").read_text())


def ps(column, process):
    command = ["ps", "-ww", "-o", f"{column}=", "-p", str(process)]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def is_running(process):
    return ps("stat", process)[:1] not in ("", "Z")


@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_come_from_another_process_that_ends_with_them(device, temporary, mirrored):
    with stream.open_source("webcam:0", PICTURES, mirrored=mirrored) as camera:
        [folder] = temporary.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700 and (folder / "bus").is_socket()
        assert pid(device) != os.getpid() and is_running(pid(device))
        first, second = islice(camera, 2)
    assert first.number < second.number and first.captured < second.captured <= time.time()
    assert np.array_equal(first.image[0, :, 0], np.arange(64)[:: -1 if mirrored else 1])
    assert (device / "released").exists() and not is_running(pid(device))
    assert not list(temporary.iterdir())


def test_without_ipc_the_feed_is_closed_to_anyone_without_its_key(device, monkeypatch):
    monkeypatch.setattr(zmq, "has", lambda feature: False)
    with stream.open_source("webcam:0", PICTURES) as camera:
        with pytest.raises(stream.InputError, match="only one end has a key"):
            next(iter(FrameSubscriber(camera._address.endpoint, PICTURES)))
        assert next(iter(camera)).image.shape == (48, 64, 3)


def test_the_camera_does_not_outlive_a_killed_engine_even_if_it_hangs(device, temporary, start):
    code = (
        "import stream, time; c = stream.open_source('webcam:0'); print(flush=True); time.sleep(99)"
    )
    engine = start.python("-c", code)
    engine.stdout.readline()
    (device / "hung").touch()
    assert is_running(pid(device))
    engine.kill()
    wait_until(lambda: not is_running(pid(device)))
    assert not list(temporary.iterdir())


def test_a_killed_camera_is_started_again_once_it_is_back(device, model, caplog):
    events = stream.run("webcam:0", engine_with(model, Checksums(), alone=True))
    next(events)
    old = pid(device)
    (device / "unplugged").touch()
    (device / "pid").unlink()
    os.kill(old, signal.SIGKILL)
    wait_until((device / "pid").exists)
    (device / "unplugged").unlink()
    next(event for event in events if "beginning afresh" in caplog.text)
    assert "its process died" in caplog.text and pid(device) != old
    events.close()
    assert not is_running(pid(device))


def test_a_password_reaches_the_camera_but_no_command_line_or_event(device, model):
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = f"127.0.0.1:{server.getsockname()[1]}/live"
        events = stream.run(
            f"rtsp://me:hunter2@{place}", engine_with(model, Checksums(), alone=True)
        )
        assert next(events).source == f"rtsp://me@{place}"
    assert "hunter2" in (device / "opened").read_text()
    command = ps("args", pid(device))
    assert "capture_process" in command and "hunter2" not in command
    events.close()


def test_the_cameras_error_comes_through_the_parent_before_any_model_is_read(start, temporary):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"rtsp://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/live"
        line = refusal(start("run", url, "--model", "none.model"))
    assert "cannot be reached" in line and "hunter2" not in line
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("take.csv", {"mirrored": True}, "only a camera or a video"),
        ("webcam:0", {"loop": True}, "are for files"),
        ("http://me:hunter2@camera.invalid/", {}, "'http://me@camera.invalid/' is not a bus"),
    ],
)
def test_an_option_that_could_do_nothing_is_refused(source, options, message):
    with pytest.raises(stream.InputError, match=message):
        stream.open_source(source, **options)


def test_a_camera_is_not_published_at_another_speed(start, address):
    assert "is for files" in refusal(start("publish", "webcam:99", "--to", address, "--speed", "2"))
