import signal
import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from live_tools import TIMEOUT, background, frames_of, output, pushed, refusal, wait_until
from page_tools import address_of, chromium, expect

import stream
from offline_train import load_dataset
from offline_train.dataset.appending import GrowingDataset
from offline_train.teaching import Coach, Critic, Notebook
from offline_train.teaching.motion import find_motion
from stream.core.events import End
from stream.core.source import Given, Mark
from stream.live import Runner
from stream.sources.performer import Cue, perform
from stream.sources.pose_file import write_pose_file

PARTS = {"wave": ("right_arm",), "kick": ("left_leg",), "throw": ("right_arm",)}


def answers(labels, seed=0):
    """A performer's answers to the default prompts, which come every 8 s from 8 s."""
    rng = np.random.default_rng(seed)
    starts = 8 + 8 * np.arange(len(labels)) + rng.uniform(0.2, 1.0, len(labels))
    pairs = zip(labels, starts.tolist(), strict=True)
    return [Cue(a, PARTS[a], t, t + rng.uniform(1.3, 2.0)) for a, t in pairs if a]


def is_near(found, cue, slack=0.3):
    return abs(found.start - cue.start) < slack and abs(found.end - cue.end) < slack


def intervals(folder):
    return [each for take in load_dataset(folder, "train") for each in take.intervals]


def coached(folder, frames, takes, idle=0.0):
    notebook, said = Notebook(GrowingDataset(folder), takes, "", lambda _: None), []
    coach = Coach(notebook, takes, 3.0, idle, lambda now, _: said.append(now), lambda _: None)
    with Runner(coach) as runner:
        assert not list(runner.run([(Given(frames), None)], coach.is_done))
    return coach, said


@pytest.mark.parametrize("fps", [8, 30, 60])
@pytest.mark.parametrize("camera", ["depth", "noisy webcam, seated"])
def test_an_interval_is_tightened_to_the_motion(fps, camera):
    cue, rng = Cue("wave", ("left_arm",), 3.7, 5.4), np.random.default_rng(0)
    for cues in ([cue], []):
        track = perform(cues, seed=fps, fps=fps, duration=8)
        if camera != "depth":
            pixels = 200 * track.joints[..., :2] + rng.normal(0, 1.5, (len(track.times), 16, 2))
            pixels[:, 10:] = pixels[rng.random(pixels.shape[:2]) < 0.05] = np.nan
            track = replace(track, joints=pixels.astype(np.float32))
        motion = find_motion(track, 3, 6)
        assert is_near(motion, cue) and motion.parts == cue.parts if cues else motion is None


def test_a_held_pose_lasts_until_it_is_let_go():
    track = perform([Cue("bend", stream.core.skeleton.PARTS, 3.5, 5.5)], seed=0, duration=6)
    order = np.r_[:135, [135] * 60, 135:180]  # down at 4.5 s, and up again two seconds later
    held = replace(track, times=np.arange(240) / 30, joints=track.joints[order])
    assert is_near(find_motion(held, 3, 6), Cue("bend", (), 3.5, 7.5))


def test_a_rehearsal_and_an_onlooker_are_not_saved_as_idle(tmp_path):
    [cue], rehearsal = answers(["wave"]), Cue("wave", ("right_arm",), 5.2, 6.8)
    track = perform([rehearsal, cue], seed=0, duration=14)
    copier = perform([cue], seed=1, duration=14).joints + np.float32([1, 0, 2])
    frames = [
        replace(frame, skeletons=(*frame.skeletons, stream.Skeleton(joints, 1)))
        for frame, joints in zip(frames_of(track), copier, strict=True)
    ]
    coached(tmp_path, frames, ["wave"])
    [take] = load_dataset(tmp_path, "train")
    assert take.track.person == 0 and is_near(take.intervals[0], cue)
    assert rehearsal.end - 0.2 < take.track.times[0] < cue.start - 1


def test_a_missed_take_is_asked_for_again_and_then_skipped(tmp_path):
    cues = answers([None, "wave", None, None, None])
    frames = [
        replace(f, time=f.time + 1.8e9) for f in frames_of(perform(cues, seed=0, duration=47))
    ]
    coach, said = coached(tmp_path, frames, ["wave", "kick"])
    [found] = intervals(tmp_path)
    assert is_near(replace(found, start=found.start - 1.8e9, end=found.end - 1.8e9), cues[0])
    assert coach.is_done() and coach.owed() == 1
    assert [(p.phase, p.count) for p in said[1:5]] == [
        *(("ready", n) for n in (3, 2, 1)),
        ("go", 3),
    ]
    assert any(p.note.startswith("Once more") for p in said)


def test_half_a_take_is_not_saved_and_is_asked_for_after_the_gap(tmp_path):
    cues = answers(["wave"])
    frames = frames_of(perform(cues, seed=0, duration=14))
    nobody = [stream.Frame(time) for time in np.arange(-20.0, 0, 0.1)]
    coached(tmp_path, [*frames[:285], Mark.GAP, *nobody, *frames], ["wave"])
    [found] = intervals(tmp_path)
    assert is_near(found, cues[0])


def test_corrections_of_overlapping_actions_agree(tmp_path):
    notebook = Notebook(GrowingDataset(tmp_path), ["wave", "kick", "clap"], "", lambda _: None)
    critic, frames = Critic(notebook), frames_of(perform([], seed=0, duration=9))
    for frame in frames[:150]:
        critic.on_frame("a", frame)
    for number, (label, start, end) in enumerate(
        [("clap", 0.5, 1.5), ("wave", 2, 4), ("kick", 3, 4)]
    ):
        common = {"source": "a", "model": "m", "time": 5, "score": 1, "person": 0, "parts": ()}
        critic.on_event(
            End(**common, id=number, label=label, start=start, end=end, reason="finished")
        )
    for frame in frames[150:]:
        critic.on_frame("a", frame)
    assert not (tmp_path / "recordings.csv").exists()

    notebook.relabel(2, "")
    [take] = load_dataset(tmp_path, "train")
    assert take.labels() == ["kick"] and take.track.times[0] >= 1.5  # clear of the clap
    notebook.relabel(3, "clap")
    assert [take.labels() for take in load_dataset(tmp_path, "train")] == [["clap"], ["clap"]]
    for number, label in ((3, "=unknown"), (99, "")):
        with pytest.raises(stream.InputError):
            notebook.relabel(number, label)


def test_record_then_train_then_run(start, tmp_path):
    cues, takes, file = answers(["wave", "kick"] * 3), tmp_path / "takes", tmp_path / "me.csv"
    write_pose_file(file, [perform(cues, seed=0, duration=75)])
    options = "--prompt", "wave, kick", "--repeats", 3, "--idle", 12, "--speed", "max"
    assert len(output(start("record", file, "-o", takes, *options)).splitlines()) == 8
    found = intervals(takes)
    assert [each.label for each in found] == [cue.label for cue in cues]
    assert all(map(is_near, found, cues))
    idle = [each.track.times for each in load_dataset(takes, "train") if not each.intervals]
    assert sum(map(np.ptp, idle)) == pytest.approx(12, abs=0.1)

    (config := tmp_path / "quick.toml").write_text("[pose.evidence]\neffort = 0.3")
    output(start("train", takes, "-o", tmp_path / "my.model", "--config", config))
    again = answers(["kick", "wave"], seed=1)
    engine = stream.Engine(stream.load_model(tmp_path / "my.model"))
    events = pushed(engine, frames_of(perform(again, seed=0, duration=21)))
    ends = [e for e in events if isinstance(e, End) and e.reason != "cancelled"]
    assert [(e.label, e.parts) for e in ends] == [(cue.label, cue.parts) for cue in again]


@contextmanager
def watching(process, frames, address):
    """The page of `process`, whose source shows `frames` and then stands still until we leave."""
    url, over = address_of(process), threading.Event()

    def camera():
        yield from frames
        over.wait(TIMEOUT)

    background(stream.publish, camera(), address, speed=None)
    with chromium() as browser:
        page = browser.new_page()
        page.goto(url)
        yield page
    over.set()


def test_prompts_in_the_page_and_ctrl_c_keeps_the_takes(start, tmp_path, address):
    frames = frames_of(perform(answers(["wave", "kick"]), seed=0, duration=18))
    process = start("record", address, "-o", tmp_path, "--prompt", "wave,kick")
    with watching(process, frames, address) as page:
        expect(page.locator("#prompt strong")).to_have_text("Now: kick")
        expect(page.locator("#prompt small")).to_have_text("Take 2 of 10")
        expect(page.locator('.lane[data-key="right_arm"] .span')).to_have_text("wave")
        process.send_signal(signal.SIGINT)
        assert "9 of the takes" in process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 0
    assert [each.label for each in intervals(tmp_path)] == ["wave"]


def test_a_misfire_is_relabelled_in_the_page(start, tmp_path, address, model_file):
    cue = Cue("wave", ("right_arm",), 2, 4)
    process = start("record", address, "-o", tmp_path, "--model", model_file)
    with watching(process, frames_of(perform([cue], seed=0, duration=8)), address) as page:
        expect(page.locator("#desk li b")).to_have_text("wave")
        page.get_by_role("button", name="Was idle").click()
        expect(page.get_by_role("button", name="Was idle")).to_be_disabled()
        assert intervals_once_saved(process, tmp_path) == []
        page.get_by_label("What it really was").select_option(label="Saved as clap")
        [found] = intervals_once_saved(process, tmp_path)
        assert found.label == "clap" and is_near(found, cue, 0.5)
        page.get_by_label("What it really was").select_option(label="Not saved")
        wait_until(lambda: not list(tmp_path.glob("poses/*")))
    output(process)


def intervals_once_saved(process, folder):
    next(line for line in process.stdout if line.startswith("saved"))
    return intervals(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--prompt", "=cmd"), "formula"),
        (("--prompt", "a", "--model", "pose"), "without --prompt"),
        (("--seconds", "nan"), "--seconds"),
    ],
)
def test_bad_options_get_one_message(start, tmp_path, options, message):
    assert message in refusal(start("record", "a.csv", "-o", tmp_path / "takes", *options))
    assert not (tmp_path / "takes").exists()
