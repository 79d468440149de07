"""Teaching by example: each person of msrc12 teaches a model of their own, with five takes of each
of a few gestures. docs/teaching.md has the figures.

uv run python -m benchmarks.teaching DATA [--side train] [--gestures 1]
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import typer

import stream
from offline_train import Interval, Recording, load_dataset, train
from offline_train.replays import replay
from offline_train.scores import score_events
from stream.core.events import End, Event
from stream.core.skeleton import Track

TAKES = 5

Heard = list[tuple[Sequence[Interval], list[Event]]]


@dataclass(frozen=True)
class Pupil:
    """One person's recordings."""

    taught: list[Recording]  # the first takes of each gesture's first stream
    rest: list[Recording]  # what is left of those streams
    later: list[Recording]  # other streams of those gestures, done to other instructions
    untaught: list[Recording]


def pupils(recordings: Sequence[Recording], gestures: int) -> Iterator[Pupil]:
    """Each person's gestures are drawn at random, with their number as the seed."""
    people: dict[int, dict[str, list[Recording]]] = defaultdict(lambda: defaultdict(list))
    for each in recordings:
        people[int(each.subject or 0)][each.labels()[0]].append(each)
    for person, streams in sorted(people.items()):
        pupil = Pupil([], [], [], [])
        for label in np.random.default_rng(person).permutation(sorted(streams)):
            first, *others = streams[label]
            if len(pupil.taught) < gestures and len(first.labels()) > TAKES:
                taught, rest = _parted(first)
                pupil.taught.append(taught)
                pupil.rest.append(rest)
                pupil.later.extend(others)
            else:
                pupil.untaught.extend(streams[label])
        yield pupil


def _parted(recording: Recording) -> Iterator[Recording]:
    takes, track = recording.intervals or (), recording.track
    early = track.times < (takes[TAKES - 1].end + takes[TAKES].start) / 2
    for frames, own in ((early, takes[:TAKES]), (~early, takes[TAKES:])):
        part = Track(track.times[frames], track.joints[frames])
        yield replace(recording, track=part, intervals=own)


def visitors(pupil: Pupil, recordings: Sequence[Recording]) -> list[Recording]:
    """For each taught gesture, a stream of it by somebody else."""
    rng, chosen = np.random.default_rng(int(pupil.taught[0].subject or 0)), []
    for own in pupil.taught:
        others = [
            r for r in recordings if r.subject != own.subject and own.labels()[0] in r.labels()
        ]
        chosen.append(others[rng.integers(len(others))])
    return chosen


def hear(recordings: Sequence[Recording], engine: stream.Engine) -> Heard:
    return [(each.intervals or (), replay(each.track, engine)) for each in recordings]


def fired(heard: Heard, *, cancelled: bool) -> float:
    """The share of takes that share half of their time, or half of its own, with an event."""
    hits = []
    for takes, events in heard:
        ends = [e for e in events if isinstance(e, End) and (cancelled or e.reason != "cancelled")]
        hits += [any(_coincide(take, end) for end in ends) for take in takes]
    return float(np.mean(hits))


def _coincide(take: Interval, end: End) -> bool:
    shared = min(take.end, end.end) - max(take.start, end.start)
    return 2 * shared >= min(take.end - take.start, end.end - end.start)


def summary(rest: Heard, later: Heard, untaught: Heard, strangers: Heard) -> str:
    lines = []
    groups = {"all": rest + later, "same stream": rest, "other streams": later}
    for name, heard in (groups | {"other people": strangers}).items():
        s = score_events((takes, events, 0.0) for takes, events in heard)
        lines.append(f"{name}: F1 {s.f1:.3f} (P {s.precision:.2f}, R {s.recall:.2f}, {s.n_truth})")
    ended, started = (fired(untaught, cancelled=each) for each in (False, True))
    count = sum(len(takes) for takes, _ in untaught)
    return "; ".join([*lines, f"of {count} untaught, {ended:.1%} fire and {started:.1%} start"])


def main(data: Path, side: Literal["train", "test"] = "test", gestures: int = 5) -> None:
    pooled: tuple[Heard, ...] = [], [], [], []
    recordings = load_dataset(data / "msrc12", side)
    for pupil in pupils(recordings, gestures):
        wall, cpu = time.perf_counter(), time.process_time()
        engine = stream.Engine(train(pupil.taught))
        took = f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU"
        tests = pupil.rest, pupil.later, pupil.untaught, visitors(pupil, recordings)
        heard = [hear(each, engine) for each in tests]
        print(f"person {pupil.taught[0].subject} ({took}): {summary(*heard)}", flush=True)
        for every, own in zip(pooled, heard, strict=True):
            every.extend(own)
    print(f"everyone: {summary(*pooled)}")


if __name__ == "__main__":
    typer.run(main)
