import base64
import hashlib
import json
import os
import shutil
import signal
import threading
import time
from contextlib import closing
from itertools import islice, pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from live_tools import wait_until
from ports import free_address

from stream import InputError
from stream.core.extras import require
from stream.core.frame import Needs
from stream.sources.cameras import live
from stream.sources.cameras.shot import Shot
from stream.sources.vision import has_pictures, is_camera, watch

PASSWORD = "hunter@2/x?y#z+%!"


def pictures(source):
    return closing(watch(source, lambda: Needs(poses=False)))


def until(frames, condition):
    """The frames up to the first that meets the condition, within a limit."""
    taken = []
    for frame in islice(frames, 1000):
        taken.append(frame)
        if condition(frame):
            return taken
    raise AssertionError("no such frame came")


def blank(frame):
    return not frame.image.any()


def rising(frames):
    return all(a.time < b.time and a.number < b.number for a, b in pairwise(frames))


class Webcam:
    """Stands in for OpenCV's device: 100 pictures a second, each holding its count."""

    def __init__(self):
        self.plugged, self.open, self.count = True, False, 0

    def __call__(self, index):
        self.open = self.plugged
        return self

    def isOpened(self):
        return self.open

    def get(self, setting):
        return 0

    def set(self, setting, value):
        return True

    def read(self):
        time.sleep(0.01)
        if not self.plugged:
            return False, None
        self.count += 1
        return True, np.full((4, 4, 3), (1, *divmod(self.count, 256)), np.uint8)

    def release(self):
        self.open = False


@pytest.fixture
def webcam(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", device := Webcam())
    return device


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(live, "_RETRY_EVERY", 0.05)
    monkeypatch.setattr(live, "_BLANK_EVERY", 0.5)


def test_sources_are_told_apart():
    names = [
        "webcam:0",
        "RTSP://a/b",
        "rtsps://a",
        "realsense:",
        "a.MP4",
        "a.bag",
        "a.db3",
        "a.csv",
    ]
    assert [is_camera(name) for name in names] == [True] * 4 + [False] * 4
    assert [has_pictures(name) for name in names] == [True] * 7 + [False]


def test_a_slow_reader_gets_the_newest_frame_and_closing_releases_the_device(webcam):
    threads, began = set(threading.enumerate()), time.time()
    with pictures("webcam:0") as frames:
        taken = [next(frames)]
        for count in (10, 20, 30):
            wait_until(lambda count=count: webcam.count > count)
            taken.append(next(frames))
            assert taken[-1].image[0, 0, 2] >= count
    assert rising(taken) and all(frame.image[0, 0, 2] <= frame.number + 1 for frame in taken)
    assert 0 <= taken[0].time < taken[-1].time - 0.1 and began < taken[0].captured < time.time()
    assert not webcam.open and set(threading.enumerate()) <= threads


def test_an_unplugged_webcam_is_reported_and_picked_up_again(webcam, caplog):
    with pictures("webcam:0") as frames:
        taken = [next(frames)]
        webcam.plugged = False
        taken += until(frames, lambda frame: blank(frame) and caplog.messages)
        webcam.plugged = True
        taken += until(frames, lambda frame: not blank(frame))
    assert rising(taken)
    lost, back = caplog.messages
    assert "webcam:0: the camera is lost" in lost and "webcam:0: back after" in back


def test_a_bad_frame_costs_only_itself(webcam, caplog):
    read = webcam.read

    def faulty():
        found, image = read()
        if webcam.count % 5 == 2:
            raise cv2.error("!buf.empty() in function 'imdecode_'")
        return (False, None) if webcam.count % 5 == 3 else (found, image)

    webcam.read = faulty
    with pictures("webcam:0") as frames:
        until(frames, lambda _: webcam.count > 12)
    assert not caplog.messages


def test_a_camera_with_huge_pictures_is_refused(webcam):
    webcam.read = lambda: (True, np.broadcast_to(np.uint8(1), (5000, 4000, 3)))
    refusal = pytest.raises(InputError, match="webcam:0: pictures of 4000x5000 are over the limit")
    with refusal, pictures("webcam:0") as frames:
        next(frames)


def times_given(monkeypatch, arrivals, stamps):
    clock = SimpleNamespace(perf_counter=iter(arrivals).__next__, time=time.time)
    monkeypatch.setattr(live, "time", clock)
    drain, times = live._Drain("camera", None), []
    for stamp in stamps:
        drain._put(Shot(np.zeros((1, 1, 3), np.uint8), time=stamp))
        times.append(drain.take().time)
    return np.array(times)


def test_frames_that_arrive_in_bunches_keep_their_spacing(monkeypatch):
    true = np.arange(101) / 25
    arrivals = np.ceil(true * 5 - 1e-9) / 5 + true / 1000
    steps = np.diff(times_given(monkeypatch, arrivals, true + 1e9))
    assert steps.min() > 0.02 and steps.max() < 0.05


@pytest.mark.parametrize("jump", [-1e6, -0.2, 0.2, 3600, np.nan])
@pytest.mark.parametrize("rate", [0, 0.9, 1, 2])
def test_a_cameras_clock_may_jump_drift_or_stand(monkeypatch, jump, rate):
    true = np.arange(100) / 25
    times = times_given(monkeypatch, true, true * rate + np.where(true > 2, jump, 0))
    assert (np.diff(times) > 0).all() and np.abs(times - true).max() < 0.1


def test_a_webcam_without_pictures_is_an_error(webcam):
    webcam.read = lambda: (False, None)
    with pytest.raises(InputError, match="opens but gives no pictures"):
        next(watch("webcam:0", lambda: Needs(poses=False)))
    assert not webcam.open


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("webcam:99", "webcam:99: .*plug it in"),
        ("webcam:front", "give the camera's number"),
        (f"rtsp://ann:{PASSWORD}@127.0.0.1:port/", "write it as rtsp://USER"),
        (f"rtsp://ann:{PASSWORD}@{free_address()[6:]}/", "cannot be reached .*check the address"),
    ],
    ids=["absent", "unnumbered", "misspelt", "switched off"],
)
def test_a_missing_camera_is_named_with_its_cure(source, message):
    with pytest.raises(InputError, match=message) as caught, pictures(source) as frames:
        next(frames)
    assert "hunter" not in str(caught.value)


def test_a_missing_system_library_is_named_with_its_cure(tmp_path, monkeypatch):
    (tmp_path / "driver.py").write_text("raise ImportError('libusb-1.0.so.0: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"apt install libusb-1\.0-0"):
        require("driver", extra="realsense")


class Server:
    """MediaMTX on loopback, with a password for readers, and ffmpeg as its camera."""

    def __init__(self, start, folder):
        self.start, self.place, self.settings = start, free_address()[6:], folder / "mediamtx.yml"
        digest = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        users = [
            {"user": "ann", "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
            {"user": "any", "permissions": [{"action": "publish"}]},
        ]
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": self.place,
            "rtspTransports": ["tcp"],
            "authInternalUsers": users,
            "paths": {"live": {}},
        }
        self.settings.write_text(json.dumps(settings))
        self.switch_on()

    def switch_on(self):
        self.process = self.start.program("mediamtx", self.settings)
        self._wait_for("listener opened")
        camera = "-re -f lavfi -i testsrc=s=160x120:r=50 -g 5 -pix_fmt yuv420p -c:v libx264"
        link = "-tune zerolatency -preset ultrafast -f rtsp -rtsp_transport tcp"
        words = f"ffmpeg -nostdin -v error {camera} {link} rtsp://{self.place}/live".split()
        self.start.program(*words)
        self._wait_for("is publishing")

    def url(self, password=PASSWORD):
        return f"rtsp://ann:{password}@{self.place}/live"

    def _wait_for(self, words):
        assert any(words in line for line in self.process.stdout)


@pytest.fixture
def server(start, ffmpeg, tmp_path):
    if not shutil.which("mediamtx"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mediamtx is not installed")
    return Server(start, tmp_path)


def test_a_dropped_or_silent_rtsp_link_is_picked_up_again(server, caplog, capfd):
    with pictures(server.url()) as frames:
        taken = list(islice(frames, 5))
        assert taken[0].image.shape == (120, 160, 3) and not blank(taken[0])
        server.process.kill()
        taken += until(frames, blank)
        server.switch_on()
        taken += until(frames, lambda frame: not blank(frame))
        server.process.send_signal(signal.SIGSTOP)
        taken += until(frames, lambda _: len(caplog.messages) > 2)
        server.process.send_signal(signal.SIGCONT)
        taken += until(frames, lambda frame: not blank(frame))
    assert rising(taken)
    assert ["is lost" in message for message in caplog.messages] == [True, False] * 2
    assert f"rtsp://ann@{server.place}/live: back after" in caplog.messages[1]
    assert "hunter" not in caplog.text + "".join(capfd.readouterr())


def test_a_wrong_password_is_explained_and_not_shown_even_by_debug_logs(server, start):
    debug = {
        "OPENCV_FFMPEG_DEBUG": "1",
        "OPENCV_FFMPEG_LOGLEVEL": "56",
        "OPENCV_LOG_LEVEL": "DEBUG",
    }
    url = server.url("hunter3") + "?token=hunter4"
    out, err = start("doctor", url, env=os.environ | debug).communicate(timeout=60)
    assert "check the user name, the password" in err and "hunter" not in out + err
