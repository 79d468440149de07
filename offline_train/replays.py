"""A pose model on a labelled recording, through the code that users run."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from offline_train.filming import anchored, filmed_frames, with_flow
from offline_train.outcomes import Outcome
from offline_train.progress import Tick
from offline_train.recording import Interval, Recording
from offline_train.scores import EventScores, detections_in, score_events
from stream.core.events import Event
from stream.core.frame import Frame
from stream.core.skeleton import Skeleton, Track
from stream.hierarchy.model import PoseModel
from stream.jobs import spread
from stream.online.annotation import annotate_tracks
from stream.online.engine import Engine

# Times real time, roughly, at which the engine follows one person.
_SPEED, _SPEED_WITH_PICTURES = 500, 10

Result = TypeVar("Result")


class Replay(NamedTuple):
    activity: str | None  # `annotate`'s
    events: list[Event]  # the online engine's; for a recording with no intervals, its actions

    def outcome(self, recording: Recording) -> Outcome:
        ends = detections_in(self.events)
        start = float(recording.track.times[0])
        several = f", person {recording.track.person}" if recording.track.person else ""
        return Outcome(
            name=recording.name + several,
            subject=recording.subject,
            start=start,
            end=start + duration(recording.track),
            activity=recording.activity,
            guess=self.activity,
            truth=recording.intervals,
            found=tuple(Interval(e.label, e.start, e.end, e.parts) for e in ends),
        )


def play(model: PoseModel, lag: float, min_score: float, recording: Recording) -> Replay:
    """Only what the recording's labels can judge is computed."""
    activity, events, name = None, list[Event](), recording.name
    if recording.activity:
        track = track_for(model, recording)
        whole = annotate_tracks([track], model, source=name, min_score=min_score)
        activity, events = whole.activity, list(whole.actions)
    if recording.intervals is not None:
        events = rerun(recording, Engine(model, source=name, lag=lag, min_score=min_score))
    return Replay(activity, events)


def track_for(model: PoseModel, recording: Recording) -> Track:
    """The recording's track, with its flow if the model reads that."""
    return (with_flow(recording) if model.needs.pictures else recording).track


def rerun(recording: Recording, engine: Engine) -> list[Event]:
    """`replay`, with the recording's pictures if the engine needs them."""
    if not engine.needs.pictures:
        return replay(recording.track, engine)
    return [e for frame in filmed_frames(recording) for e in engine.push(frame)] + engine.finish()


def replay(track: Track, engine: Engine) -> list[Event]:
    """Every event that the engine sends for one person's track."""
    events = []
    for time, joints in zip(track.times.tolist(), track.joints, strict=True):
        events += engine.push(Frame(time, (Skeleton(joints, track.person),)))
    return events + engine.finish()


def score_streams(
    recordings: Sequence[Recording], events: Iterable[Sequence[Event]]
) -> EventScores | None:
    """Over the recordings that have intervals; None if there are none."""
    streams = [
        (each.intervals, own, duration(each.track))
        for each, own in zip(recordings, events, strict=True)
        if each.intervals is not None
    ]
    return score_events(streams) if streams else None


def duration(track: Track) -> float:
    times = track.times
    return float(times[-1] - times[0]) * len(times) / max(len(times) - 1, 1)


def spread_replays(
    work: Callable[[Recording], Result],
    model: PoseModel,
    recordings: Sequence[Recording],
    tick: Tick,
    passes: int = 1,
) -> list[Result]:
    """`work` on each recording, which it replays so many times, on every core or on a cluster."""
    files, speed = list[Path](), _SPEED
    if model.needs.pictures:
        (recordings, files), speed = anchored(recordings), _SPEED_WITH_PICTURES
    seconds = passes * sum(duration(each.track) for each in recordings) / speed
    return list(spread(work, recordings, tick, seconds=seconds, shared=files))
