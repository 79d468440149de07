"""Small stand-ins for the files that the manual's examples name."""

import json
import re
import shutil

import cv2
from live_tools import frames_of
from manual_pages import ROOT
from puppets import SIZE, Puppet, film
from test_importing_labels import eaf, tier, write_take
from test_importing_poses import KINECT_ROWS, PIXELS, openpose, table

import stream
from offline_train import write_dataset
from stream.core.frame import Needs
from stream.core.skeleton import Track
from stream.core.source import Given
from stream.live.recorder import Recorder
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import write_pose_file

WAVING = perform([Cue("wave", ("left_arm",), 0.5, 3.0)], seed=1)
_QUICK = {
    "poselets": 8, "networks": 2, "hidden": 16, "effort": 0.05, "rounds": 1,
    "words": 20, "shared_compositions": 10, "gaussians": 4, "levels": 3, "subparts": "false",
}  # fmt: skip


def write_stand_ins(folder, recordings, puppet_dataset):
    for name in "new", "openpose_json", "sorted/wave", "sorted/bow", "videos", "elan":
        (folder / name).mkdir(parents=True)
    for name in "take.csv", "new/a.csv", "new/b.csv":
        write_pose_file(folder / name, [WAVING])
    write_dataset(folder / "study", recordings[:8], recordings[8:10])
    (folder / "clips").symlink_to(puppet_dataset)
    write_mp4(folder / "clip.mp4", [frame.image for frame in film([Puppet("flap")], 1.2)])
    for name in "sorted/wave/1.mp4", "sorted/bow/1.mp4", "videos/a.mp4":
        shutil.copy(folder / "clip.mp4", folder / name)
    _write_teacher(folder / "teacher.csv")
    _write_recording(folder / "day.mcap")
    _write_other_tools_files(folder)
    return folder


def write_quick_configs(folder):
    """`configs/`, with defaults that train in a moment."""
    shutil.copytree(ROOT / "configs", folder, dirs_exist_ok=True)
    text = (folder / "default.toml").read_text()
    for name, value in _QUICK.items():
        text = re.sub(rf"(?m)^{name} = \S+", f"{name} = {value}", text)
    (folder / "default.toml").write_text(text)
    return folder


def write_mp4(path, greys):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, greys[0].shape[::-1])
    for grey in greys:
        writer.write(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
    writer.release()


def _write_teacher(path):
    """What a webcam sees of someone who answers ten prompts, which come every 8 s from 8 s."""
    moves = ["wave", "punch"] * 5
    cues = [Cue(move, ("right_arm",), 8 * n + 0.5, 8 * n + 2.2) for n, move in enumerate(moves, 1)]
    track = perform(cues, seed=0, fps=15, duration=110)
    write_pose_file(path, [Track(track.times, 100 * track.joints[..., :2] + SIZE)])


def _write_recording(path):
    """Just over a minute."""
    frames = frames_of(perform([], seed=0, fps=5, duration=60.5))
    recorder = Recorder({"day": path}, Needs(pictures=False), {})
    list(stream.run(Given(frames, "day"), stream.Engine(stream.load_model("pose")), recorder))


def _write_other_tools_files(folder):
    (folder / "wave_kinect.csv").write_text(table(KINECT_ROWS))
    for name, content in openpose([[pose] for pose in PIXELS]).items():
        (folder / "openpose_json" / name).write_text(json.dumps(content))
    for name in "elan/a.eaf", "session.eaf":
        (folder / name).write_text(eaf(tier("gestures", [("a1", "wave", "t1", "t4")])))
    write_take(folder / "talk.csv", people=2)
    tiers = (tier(name, [(name[0], "wave", "t1", "t4")]) for name in ("Ann left", "Bob"))
    (folder / "talk.eaf").write_text(eaf(*tiers))
