import json
import re
import struct
import subprocess
import sys
import zipfile

import cv2
import numpy as np
import pytest
from live_tools import output, refusal

from benchmarks.stand_ins.mannequins import placed, project, render
from stream import JOINTS, InputError
from stream.core.frame import Needs
from stream.sources.cameras.shot import Shot
from stream.sources.performer import Cue, perform
from stream.sources.sight import Sight
from stream.sources.stopwatch import Stopwatch
from stream.sources.vision import watch

pytestmark = pytest.mark.usefixtures("blazepose")

FPS = 10
WAVE = perform([Cue("wave", ("left_arm",), 0.1, 2.0)], seed=0, fps=FPS, duration=1.5).joints
STILL = WAVE[0]
WEIGHTS = ["pose_detection.tflite", "pose_landmark_full.tflite"]


def film(path, images):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), FPS, (640, 480))
    for image in images:
        writer.write(np.ascontiguousarray(image))
    writer.release()
    return path


def seen(skeleton):
    return {joint for joint, x in zip(JOINTS, skeleton.joints[:, 0], strict=True) if np.isfinite(x)}


@pytest.fixture(scope="module")
def wave(tmp_path_factory):
    poses = np.array([placed(pose, 0.4, 2.5) for pose in WAVE])
    images = [render([pose])[0] for pose in poses]
    return film(tmp_path_factory.mktemp("films") / "wave.avi", images), images, project(poses)


@pytest.mark.parametrize("mirrored", [False, True])
def test_joints_are_found_on_the_persons_own_sides(wave, tmp_path, mirrored):
    path, images, truth = wave
    if mirrored:
        path = film(tmp_path / "mirror.avi", (image[:, ::-1] for image in images))
    frames = list(watch(path, mirrored=mirrored))
    assert [(f.number, [s.person for s in f.skeletons]) for f in frames] == [
        (number, [0]) for number in range(len(truth))
    ]
    errors = np.linalg.norm([f.skeletons[0].joints for f in frames] - truth, axis=2)[:, 4:]
    assert np.isfinite(errors).mean() > 0.95 and np.nanmedian(errors, axis=0).max() < 10
    np.testing.assert_array_equal(frames[0].skeletons[0].pixels, frames[0].skeletons[0].joints)
    assert np.abs(frames[0].image - images[0].astype(int)).mean() < 3


def test_a_file_always_gives_the_same_poses(wave):
    first, second = ([f.skeletons[0].joints for f in watch(wave[0])] for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_each_frame_holds_what_was_needed_just_before_it(wave):
    wanted = [Needs(False, True), Needs(True, False), Needs(False, False), Needs(True, True)]
    frames = watch(wave[0], iter(wanted).__next__)
    given = [(bool(f.skeletons), f.image is not None) for f in map(next, [frames] * len(wanted))]
    assert given == wanted


def test_joints_out_of_the_picture_are_missing(tmp_path):
    image = render([placed(STILL, 0, 1.4) + np.array((0, 0.4, 0))])[0]
    *_, frame = watch(film(tmp_path / "close.avi", [image] * 3))
    joints = seen(frame.skeletons[0])
    assert {"head", "left_elbow", "right_shoulder"} <= joints
    assert not any(joint.endswith(("knee", "ankle")) for joint in joints)


def test_people_keep_their_numbers_as_one_passes_behind_the_other_and_both_leave(tmp_path):
    xs = np.arange(-0.9, 0.95, 0.1)
    scenes = [[placed(STILL, x, 2.6), placed(STILL, -x, 3.2)] for x in xs] + [[]] * 2
    frames = list(watch(film(tmp_path / "cross.avi", (render(each)[0] for each in scenes))))

    def from_the_left(frame):
        return [each.person for each in sorted(frame.skeletons, key=lambda s: s.joints[0, 0])]

    assert from_the_left(frames[2]) == from_the_left(frames[-3])[::-1]
    assert len(frames[2].skeletons) == 2 and not frames[-1].skeletons
    assert {each.person for frame in frames for each in frame.skeletons} == {0, 1}


def test_a_distant_newcomer_is_found(tmp_path):
    near = placed(STILL, -0.8, 2.5)
    images = [render([near])[0]] * 5 + [render([near, placed(STILL, 1.2, 4.2)])[0]] * 20
    counts = [len(frame.skeletons) for frame in watch(film(tmp_path / "late.avi", images))]
    assert counts[4] == 1 and counts[-1] == 2


@pytest.fixture
def runs(monkeypatch):
    """Grows by one for each run of either network."""
    from stream.sources.blazepose.runtime import Network

    runs, run = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *args: runs.append(None) or run(*args))
    return runs


def sighted(images, runs=()):
    """At 30 frames/s: each picture's skeletons, and the networks' runs up to then."""
    sight = Sight(Stopwatch(), mirrored=False)
    shots = (Shot(image, time=number / 30) for number, image in enumerate(images))
    return [(sight.frame(shot, Needs()).skeletons, len(runs)) for shot in shots]


@pytest.mark.parametrize(("step", "shares"), [(2, (0.3, 0.6)), (14, (1, 1.3))])
def test_flow_spares_the_network_only_while_joints_are_slow(wave, runs, step, shares):
    images = [np.roll(wave[1][0], -step * max(n - 10, 0), axis=1) for n in range(29)]
    people, counts = zip(*sighted(images, runs)[10:], strict=True)
    assert shares[0] <= (counts[-1] - counts[0]) / 18 <= shares[1]
    steps = np.diff([skeleton.joints[4:] for (skeleton,) in people], axis=0)
    assert np.abs(np.nanmedian(steps, axis=1) - (-step, 0))[3:].mean() < 1


def test_a_calm_empty_room_is_seldom_searched_but_whoever_enters_is_found_at_once(wave, runs):
    found = sighted([render([])[0]] * 90 + [wave[1][0]] * 3, runs)
    assert found[89][1] - found[59][1] <= 6 and len(found[-1][0]) == 1


def test_a_change_of_resolution_moves_nobody(wave):
    image = wave[1][0]
    larger, wider = cv2.resize(image, (1280, 960)), cv2.resize(image, (320, 240))
    wider = cv2.copyMakeBorder(wider, 0, 0, 53, 53, cv2.BORDER_REPLICATE)
    found = sighted([image] * 4 + [larger] * 4 + [wider] * 4)
    first, second, third = (found[number][0][0] for number in (3, 7, 11))
    assert {each.person for people, _ in found for each in people} == {0}
    for later, pixels in ((second, first.pixels * 2), (third, first.pixels / 2 + (53, 0))):
        assert np.nanmedian(np.abs(later.joints - first.joints)) < 3
        assert np.nanmedian(np.abs(later.pixels - pixels)) < 6


@pytest.mark.parametrize("turned", [False, True])
def test_pixels_that_are_not_square_stretch_no_limb(wave, ffmpeg, tmp_path, turned):
    path, truth = tmp_path / "narrow.mp4", wave[2][2]
    ffmpeg(
        "-i", wave[0], "-frames:v 3 -vf scale=400:480,setsar=8/5" + ",transpose=2" * turned, path
    )
    if turned:
        data = path.read_bytes()
        matrix, turn = data.index(b"tkhd") + 44, struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
        path.write_bytes(data[:matrix] + turn + data[matrix + len(turn) :])
    *_, frame = watch(path)
    assert frame.image.shape == (480, 400, 3)
    assert np.nanmedian(np.abs(frame.skeletons[0].joints - truth), axis=0).max() < 8
    assert np.nanmedian(np.abs(frame.skeletons[0].pixels - truth * (400 / 640, 1))) < 5


def test_a_small_grey_real_person_is_followed(shared_data):
    frames = watch(shared_data / "kth_sample/videos/person15_handwaving_d1.mp4")
    skeletons = [next(frames).skeletons for _ in range(50)][5:]
    assert all([each.person for each in frame] == [0] for frame in skeletons)
    joints = np.array([frame[0].joints for frame in skeletons])
    over_head = (joints[:, [6, 9], 1] < joints[:, :1, 1]).all(axis=1)
    assert 0.1 < over_head.mean() < 0.9


def test_pruning_changes_no_output(wave):
    from ai_edge_litert.interpreter import Interpreter

    from stream.sources.blazepose.runtime import Network
    from stream.sources.blazepose.weights import LANDMARKS, read_weights

    weights, crop = read_weights(LANDMARKS), cv2.resize(wave[1][5][:, 160:], (256, 256))
    whole = Interpreter(model_content=weights)
    whole.allocate_tensors()
    whole.set_tensor(whole.get_input_details()[0]["index"], np.float32(crop[None, ..., ::-1] / 255))
    whole.invoke()
    (pruned,) = Network(weights, ("Identity",), black=0)(crop, np.eye(2, 3) * 256)
    expected = whole.get_tensor(whole.get_output_details()[0]["index"])[0]
    np.testing.assert_allclose(pruned, expected, atol=1e-3)


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An empty cache, and a folder as the user's only package index. Gives a way to stock it."""
    from stream.sources.blazepose import weights

    files = {name: weights.read_weights(name) for name in (weights.DETECTOR, weights.LANDMARKS)}
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("ACTIONSTREAM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{tmp_path}']\n")
    settings = {"UV_CONFIG_FILE": tmp_path / "uv.toml", "UV_NO_CACHE": 1}
    for name, value in (settings | {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}).items():
        monkeypatch.setenv(name, str(value))

    def stock(tail=b""):
        path, info = tmp_path / "mediapipe-0.10.21-py3-none-any.whl", "mediapipe-0.10.21.dist-info"
        with zipfile.ZipFile(path, "w") as wheel:
            for name, content in files.items():
                wheel.writestr(f"mediapipe/modules/{name}", content + tail)
            wheel.writestr(
                f"{info}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
        return path

    return stock


def kept(folder):
    return sorted({each.name for each in (folder / "cache/blazepose").iterdir()} - {".lock"})


def test_a_killed_download_leaves_nothing_and_rivals_share_one(index, tmp_path, start):
    index()
    fetch = f"from stream.sources.blazepose import weights; weights.read_weights({WEIGHTS[0]!r})"
    die = "import os, stream.core.files as f; f.put_in_place = lambda *_, **__: os._exit(9); "
    assert start.python("-c", die + fetch).wait(60) == 9
    assert kept(tmp_path) and not set(WEIGHTS) & set(kept(tmp_path))
    rivals = [start.python("-c", fetch) for _ in range(3)]
    said = "".join(each.communicate(timeout=60)[1] for each in rivals)
    assert [each.returncode for each in rivals] == [0] * 3
    assert said.count("fetching") == 1 and kept(tmp_path) == WEIGHTS


@pytest.mark.parametrize("without_uv", [False, True])
def test_weights_come_once_from_the_users_index(index, wave, tmp_path, monkeypatch, without_uv):
    if without_uv:
        monkeypatch.delenv("UV", raising=False)
        monkeypatch.setenv("PATH", "")
    (cache := tmp_path / "cache/blazepose").mkdir(parents=True)
    (cache / "pose_detection.tflite").write_bytes(b"cut off")
    wheel = index()
    assert next(watch(wave[0])).skeletons
    wheel.unlink()
    assert next(watch(wave[0])).skeletons and kept(tmp_path) == WEIGHTS
    monkeypatch.setenv("ACTIONSTREAM_WEIGHTS", str(cache.rename(tmp_path / "mine")))
    assert next(watch(wave[0])).skeletons and not cache.exists()


def test_absent_or_altered_weights_are_refused(index, wave, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"could not be fetched.*ACTIONSTREAM_WEIGHTS"):
        next(watch(wave[0]))
    index(tail=b"!")
    with pytest.raises(InputError, match="fails its SHA-256 check"):
        next(watch(wave[0]))
    assert not kept(tmp_path)
    monkeypatch.setenv("ACTIONSTREAM_CACHE", str(wave[0]))
    with pytest.raises(InputError, match=r"cannot hold .* set ACTIONSTREAM_CACHE"):
        next(watch(wave[0]))
    monkeypatch.setenv("ACTIONSTREAM_WEIGHTS", str(tmp_path))
    with pytest.raises(
        InputError, match=r"pose_detection\.tflite: is missing, unreadable or damaged"
    ):
        next(watch(wave[0]))


def test_only_poses_need_the_extra(wave):
    program = """if True:
        import sys
        sys.modules["ai_edge_litert"] = sys.modules["platformdirs"] = None
        from stream.sources.vision import Needs, watch
        assert "cv2" not in sys.modules
        print(len(list(watch(sys.argv[1], lambda: Needs(poses=False)))))
        next(watch(sys.argv[1]))
    """
    done = subprocess.run([sys.executable, "-c", program, wave[0]], capture_output=True, text=True)
    assert done.stdout == "15\n"
    assert re.search(r"the camera extra is not installed.*pip install '\.\[camera\]'", done.stderr)


def test_annotate_turns_a_mirror_image_back_and_says_nothing_else(wave, tmp_path, start):
    path = film(tmp_path / "mirror.avi", (image[:, ::-1] for image in wave[1]))
    run = start("annotate", path, "--mirrored", "--json", "-o", tmp_path / "shown.avi")
    out, err = run.communicate(timeout=300)
    assert [each["parts"] for each in json.loads(out)["actions"]] == [["left_arm"]]
    assert "XNNPACK" not in err
    shown = next(watch(tmp_path / "shown.avi", lambda: Needs(poses=False))).image.astype(int)
    assert np.abs(shown - wave[1][0]).mean() < np.abs(shown[:, ::-1] - wave[1][0]).mean()


def test_the_doctor_reports_rate_limbs_and_costs(tmp_path, start):
    poses = [placed(STILL, 0, 1.9) + np.array((0, 0.5, 0))]
    path = film(tmp_path / "near.avi", [render(poses)[0]] * 10)
    report = json.loads(output(start("doctor", path, "--json")))
    assert (report["picture"], report["people"]) == ("640x480", 1)
    assert report["frames_per_second"] == {"delivered": FPS, "processed": FPS}
    assert list(report["percent_visible"].values()) == [100, 100, 0, 0]
    assert {"joints", "search", "tracking", "recognition"} < set(report["milliseconds_per_frame"])
    assert "left_leg+right_leg mostly unseen" in report["advice"][0]
    assert "webcam:99: " in refusal(start("doctor", "webcam:99"))
