"""The figures on the bundled pose model's card: test rows, through the live engine.

uv run python -m benchmarks.bundled DATA [--videos] [--model FILE]
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import typer

import stream
from offline_train import Interval, Recording, load_dataset
from offline_train.bundle import rig
from offline_train.bundle.footage import LABELS
from offline_train.replays import replay
from offline_train.scores import detections_in
from stream.core.events import End, Start
from stream.core.skeleton import JOINTS, MIRRORED_JOINTS, Track

_FILMS = {
    "clap": "clap", "wave": "wave", "throw": "throw", "walk": "walk", "run": "jog",
    "sit": "sit_down", "stand": "stand_up", "pick": "bend", "kick_ball": "kick",
}  # fmt: skip
UNSEEN = {
    "msrc12": {"kick": "kick", "throw": "throw", "bow": "bend"},
    "uw_iom": {"walk": "walk", "bend": "bend"},
    "penn_action": {"baseball_pitch": "throw"},
    "jhmdb14_poses": _FILMS,
}
_KTH = {
    "boxing": "punch", "handclapping": "clap", "handwaving": "two_hand_wave", "walking": "walk",
    "jogging": "jog", "running": "jog",
}  # fmt: skip
ARM_ACTIONS = {"wave", "two_hand_wave", "clap", "punch", "throw"}
_MARGIN = 0.3  # seconds kept around a labelled interval
_STEPS = 0.3  # metres that the pelvis travels in a start that is no fault: the person is walking


def clips(recordings: Iterable[Recording], labels: Mapping[str, str | None]) -> list[Recording]:
    """A clip for each performance of one of the model's actions, which becomes its activity."""
    found = []
    for each in recordings:
        whole = Interval(each.activity or "", -np.inf, np.inf)
        for interval in [whole] if each.intervals is None else each.intervals:
            track = _between(each.track, interval.start - _MARGIN, interval.end + _MARGIN)
            if (action := labels.get(interval.label)) and len(track.times):
                found.append(replace(each, track=track, intervals=(interval,), activity=action))
    return found


def ends(track: Track, engine: stream.Engine) -> list[End]:
    return detections_in(replay(track, engine))


def longest(track: Track, engine: stream.Engine) -> End | None:
    return max(ends(track, engine), key=lambda event: event.end - event.start, default=None)


def slowed(track: Track) -> Track:
    """The frame nearest to each tenth of a second."""
    ticks = np.arange(track.times[0], track.times[-1] + 0.05, 0.1)
    kept = np.unique(np.abs(track.times - ticks[:, None]).argmin(axis=1))
    return Track(track.times[kept], track.joints[kept])


def photographed(track: Track) -> Track:
    """Through a pinhole at the sensor, with only the head and the limbs' joints."""
    pixels = 500 * track.joints[..., :2] / track.joints[..., 2:]
    pixels[:, 1:4] = np.nan
    return Track(track.times, pixels)


def turned(degrees: float) -> Callable[[Track], Track]:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([(cos, 0, sin), (0, 1, 0), (-sin, 0, cos)], np.float32)
    return lambda track: Track(track.times, track.joints @ turn)


def mirrored(track: Track) -> Track:
    return Track(track.times, track.joints[:, MIRRORED_JOINTS] * np.float32([-1, 1, 1]))


def without_legs(track: Track) -> Track:
    joints = track.joints.copy()
    joints[:, 2:4] = joints[:, JOINTS.index("left_hip") :] = np.nan
    return Track(track.times, joints)


@dataclass(frozen=True)
class Accuracy:
    """For each action, how often each label was that of the longest event in its clips."""

    answers: dict[str | None, Counter[str]]

    @property
    def share(self) -> float:
        right = sum(said[action] for action, said in self.answers.items())
        return right / sum(said.total() for said in self.answers.values())

    def __str__(self) -> str:
        every = sum(self.answers.values(), Counter())
        each = (f"{a} {said[a]}/{said.total()}" for a, said in sorted(self.answers.items()))
        return f"{self.share:.1%} of {every.total()}, {every['nothing']} silent ({', '.join(each)})"


def accuracy(
    chosen: Sequence[Recording],
    engine: stream.Engine,
    change: Callable[[Track], Track] = lambda track: track,
) -> Accuracy:
    answers: dict[str | None, Counter[str]] = defaultdict(Counter)
    for clip in chosen:
        event = longest(change(clip.track), engine)
        answers[clip.activity][event.label if event else "nothing"] += 1
    return Accuracy(answers)


def standing_about(clip: Recording, seconds: float, rng: np.random.Generator) -> Track:
    """The clip's first pose, swaying about the feet, with jitter of up to 1.5 cm a joint."""
    times, pose = np.arange(0, seconds, 1 / 30), clip.track.joints[0]
    height = np.nanmax(pose[:, 1]) - pose[:, 1]
    sway = rng.uniform(0, 0.05) * np.sin(2 * np.pi * np.outer(times, rng.uniform(0.1, 0.5, 3)))
    joints = pose + height[:, None] * sway[:, None] * (1, 0, 1)
    return Track(times, joints + rng.normal(0, rng.uniform(0.003, 0.015), joints.shape))


def starts(track: Track, engine: stream.Engine) -> list[Start]:
    return [event for event in replay(track, engine) if isinstance(event, Start)]


def false_starts(tracks: Sequence[Track], engine: stream.Engine) -> str:
    count = sum(len(starts(track, engine)) for track in tracks)
    return _rate(count, sum(np.ptp(track.times) for track in tracks))


def false_starts_between(recordings: Sequence[Recording], engine: stream.Engine) -> str:
    """Of whole streams: the starts both dated and sent over 0.5 s from any labelled interval."""
    count, walks, seconds = 0, 0, 0.0
    for each in recordings:
        times = each.track.times
        idle = np.ones(len(times), bool)
        for interval in each.intervals or ():
            idle &= (times < interval.start - 0.5) | (times > interval.end + 0.5)
        seconds += np.minimum(np.diff(times), 0.1)[idle[1:]].sum()
        for event in starts(each.track, engine):
            if idle[(event.start <= times) & (times <= event.time)].all():
                pelvis = rig.pelvis_of(_between(each.track, event.start, event.time + 1).joints)
                travel = np.linalg.norm(np.nanmax(pelvis, axis=0) - np.nanmin(pelvis, axis=0))
                count, walks = count + 1, walks + (event.label == "walk" and travel > _STEPS)
    return f"{_rate(count, seconds)}; less real walking, {_rate(count - walks, seconds)}"


def films(folder: Path) -> list[Recording]:
    """JHMDB's clips of the model's actions, each with the person who is seen longest."""
    rows = csv.DictReader((folder / "recordings.csv").read_text("utf-8").splitlines())
    others = {row["activity"]: None for row in rows if row["activity"] not in _FILMS}
    people = load_dataset(folder, "test", label_map=others)
    people.sort(key=lambda each: len(each.track.times))
    return clips({each.name: each for each in people}.values(), _FILMS)


def by_frame(recordings: Sequence[Recording], engine: stream.Engine) -> str:
    """For each of KTH's classes: the frames inside a right event, and those inside a wrong one."""
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for each in recordings:
        events = ends(each.track, engine)
        for interval in each.intervals or ():
            times = _between(each.track, interval.start, interval.end).times
            covered = np.zeros((2, len(times)), bool)
            for event in events:
                wrong = event.label != _KTH[interval.label]
                covered[int(wrong)] |= (event.start <= times) & (times < event.end)
            counts[interval.label] += (*covered.sum(axis=1), len(times))
    return ", ".join(
        f"{label} {right / total:.0%} / {wrong / total:.0%}"
        for label, (right, wrong, total) in sorted(counts.items())
    )


def _between(track: Track, start: float, end: float) -> Track:
    frames = (start <= track.times) & (track.times < end)
    return Track(track.times[frames], track.joints[frames])


def _rate(starts: int, seconds: float) -> str:
    return f"{starts} in {seconds / 60:.1f} minutes, or {600 * starts / seconds:.2f} in 10"


def main(data: Path, model: str = "pose", videos: bool = False) -> None:
    engine = stream.Engine(stream.load_model(model))
    sets = {name: clips(load_dataset(data / name, "test"), LABELS[name]) for name in LABELS}
    for name, chosen in sets.items():
        print(f"{name}: {accuracy(chosen, engine)}")
    every = [clip for chosen in sets.values() for clip in chosen]
    arms = [clip for clip in every if clip.activity in ARM_ACTIONS]
    print(f"all three: {accuracy(every, engine)}")
    for name, change in (
        ("10 frames/s", slowed),
        ("projected to 2D", photographed),
        ("mirrored", mirrored),
        ("turned 45 degrees left", turned(45)),
        ("turned 45 degrees right", turned(-45)),
    ):
        print(f"{name}: {accuracy(every, engine, change)}")
    print(f"arm actions: {accuracy(arms, engine)}")
    print(f"arm actions, legs hidden: {accuracy(arms, engine, without_legs)}")
    sided = [(longest(c.track, engine), c) for c in sets["precog"]]
    parts = [e.parts == c.intervals[0].parts for e, c in sided if e and e.label == c.activity]
    print(f"precog, right parts: {np.mean(parts):.1%} of {len(parts)}")

    rng = np.random.default_rng(0)
    for name, action in (("standing", "clap"), ("sitting", "stand_up")):
        people = [clip for clip in every if clip.activity == action]
        tracks = [standing_about(clip, 1800 / len(people), rng) for clip in people]
        print(f"false starts {name}: {false_starts(tracks, engine)}")
        print(f"  with legs hidden: {false_starts([without_legs(t) for t in tracks], engine)}")
    for name, labels in UNSEEN.items():
        recordings = load_dataset(data / name, "test")
        print(f"{name}: {accuracy(clips(recordings, labels), engine)}")
        if name == "msrc12":
            print(f"  false starts when idle: {false_starts_between(recordings, engine)}")

    if videos:
        kth = load_dataset(data / "kth_sample", "test")
        print(f"kth_sample: {accuracy(clips(kth, _KTH), engine)}")
        print(f"  frames right / wrong: {by_frame(kth, engine)}")
        print(f"jhmdb: {accuracy(films(data / 'jhmdb'), engine)}")


if __name__ == "__main__":
    typer.run(main)
