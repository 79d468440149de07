"""Recordings on the model's clock, with their labels in steps, whatever level they came at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from offline_train.recording import Recording
from stream.core.arrays import Flags, Floats, Ints
from stream.core.skeleton import PARTS
from stream.hierarchy.clock import resample_flow, resample_track
from stream.hierarchy.descriptor import FEATURES, LIMBS, SPEED, Describer
from stream.hierarchy.energy import fewest_steps

IGNORED = -1


@dataclass(frozen=True, slots=True)
class Act:
    """One performance of an action, over the steps from `start` up to `stop`."""

    action: int
    start: int
    stop: int
    limbs: tuple[int, ...] = ()  # none until they are known
    latent: bool = False  # the extent is our guess, not a label


@dataclass(frozen=True, slots=True)
class Take:
    """An unbroken stretch of one person's poses (T, 16, 3), and the flow around their joints."""

    poses: Floats
    acts: tuple[Act, ...] = ()
    activity: int = 0  # 0 is none
    recording: int = 0
    subject: str | None = None
    flow: Floats | None = None  # (T, 12, 4, 8), for a model that is to look at pictures
    folds: Ints | None = None  # (T,): the fold that holds each step out, once they are assigned

    def __len__(self) -> int:
        return len(self.poses)

    def cut(self, start: int, stop: int) -> "Take":
        acts = tuple(
            replace(act, start=act.start - start, stop=act.stop - start)
            for act in self.acts
            if act.start < stop and act.stop > start
        )
        return self.at(slice(start, stop), acts)

    def at(self, steps: slice | Ints, acts: tuple[Act, ...]) -> "Take":
        """The take that consists of those steps, and has those acts."""
        flow = None if self.flow is None else self.flow[steps]
        folds = None if self.folds is None else self.folds[steps]
        return replace(self, poses=self.poses[steps], acts=acts, flow=flow, folds=folds)

    def seams(self) -> list[int]:
        """Both ends, and a step between each two actions at which no action is under way."""
        seams, busy_until = [0], None
        for act in sorted(self.acts, key=lambda act: act.start):
            if busy_until is not None and act.start >= busy_until:
                seams.append((busy_until + act.start) // 2)
            busy_until = max(act.stop, busy_until or 0)
        return [*seams, len(self)]

    def pieces(self) -> list["Take"]:
        return [self.cut(start, stop) for start, stop in pairwise(self.seams())]


@dataclass(frozen=True, slots=True)
class Clock:
    """How takes are sampled and described."""

    rate: float
    dimensions: int
    flow_axes: Floats | None = None

    @property
    def features(self) -> int:
        """How many describe a limb."""
        return FEATURES + (0 if self.flow_axes is None else self.flow_axes.shape[2])

    @property
    def axes(self) -> Flags:
        """Which of x, y and z are in use."""
        return np.arange(3) < self.dimensions

    def steps(self, seconds: float) -> int:
        return max(round(seconds * self.rate), 1)

    def describe(self, take: Take) -> tuple[Floats, Flags]:
        return Describer(self.rate, self.dimensions, self.flow_axes)(take.poses, take.flow)


def make_takes(
    recordings: Sequence[Recording],
    actions: Sequence[str],
    activities: Sequence[str],
    clock: Clock,
    *,
    ignore_parts: bool,
) -> list[Take]:
    takes = []
    for index, recording in enumerate(recordings):
        activity = activities.index(recording.activity) + 1 if recording.activity else 0
        for origin, last, poses in resample_track(recording.track, clock.rate, clock.dimensions):
            flow = resample_flow(recording.track, origin, last, clock.rate)
            take = Take(poses, (), activity, index, recording.subject, flow)
            acts = []
            for interval in recording.intervals or ():
                start = max(round((interval.start - origin) * clock.rate), 0)
                stop = min(round((interval.end - origin) * clock.rate), len(poses))
                limbs = () if ignore_parts else tuple(map(PARTS.index, interval.parts))
                if start < stop:
                    acts.append(Act(actions.index(interval.label), start, stop, limbs))
            if recording.intervals is None and recording.activity:
                extent = _moving_extent(take, clock)
                acts.append(Act(actions.index(recording.activity), *extent, latent=True))
            takes.append(replace(take, acts=tuple(acts)))
    return takes


def _moving_extent(take: Take, clock: Clock) -> tuple[int, int]:
    """The steps left when a clip's still margins are trimmed."""
    speed = clock.describe(take)[0][:, :, SPEED].max(axis=1)
    moving = np.flatnonzero(speed >= min(0.6 * float(speed.max()), 0.35))
    lead = round(0.25 * clock.rate)  # speed is measured backwards, and rises gradually
    return max(int(moving[0]) - lead, 0), min(int(moving[-1]) + 1, len(take))


def phase_targets(take: Take, phases: int, delay: int) -> Ints:
    """(T, 4): what each limb did `delay` steps ago: 0 for idle, or 1 + action * phases + phase."""
    targets = np.zeros((len(take), LIMBS), np.int32)
    for act in take.acts:
        duration = act.stop - act.start
        phase = (2 * np.arange(duration) + 1) * phases // (2 * duration)
        codes = 1 + act.action * phases + phase if duration >= fewest_steps(phases) else IGNORED
        targets[act.start : act.stop, act.limbs] = np.reshape(codes, (-1, 1))
    return targets[trailing(len(take), delay)]


def trailing(steps: int, delay: int) -> Ints:
    """For each step, the earlier one whose label it carries."""
    return np.maximum(np.arange(steps, dtype=np.int32) - delay, 0)
