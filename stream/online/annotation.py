"""A whole recording at once: exact offline decoding, reported by the live state machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from stream.core.arrays import Doubles, Floats, Ints
from stream.core.axes import is_head_down, warn_of_head_down
from stream.core.defaults import MIN_SCORE
from stream.core.events import Detection, End
from stream.core.skeleton import Track
from stream.hierarchy.clock import MAX_GAP, resample_flow, resample_track
from stream.hierarchy.decoder import Decoding
from stream.hierarchy.energy import Observations
from stream.hierarchy.model import Observer, PoseModel
from stream.online.actions import ActionReporter, Cut
from stream.online.activity import Verdict, in_hindsight
from stream.online.context import Context, check_dimensions
from stream.online.pictures import no_pictures
from stream.online.timeline import Timeline

_BATCH = 1024  # steps described at once


@dataclass(frozen=True, slots=True)
class Annotation:
    """`activity` is that of the person who is seen longest, among those who have one.

    `localisation` has, like a detection's `boxes`, the region of the compositional trajectories.
    """

    source: str
    activity: str | None
    actions: tuple[End, ...]
    detections: tuple[Detection, ...] = ()
    localisation: tuple[tuple[int, ...], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The annotation as `annotate --json` prints it."""
        return {
            "source": self.source,
            "activity": self.activity,
            "actions": [action.to_dict() for action in self.actions],
            "detections": [detection.to_dict() for detection in self.detections],
            "localisation": self.localisation,
        }


def annotate_tracks(
    tracks: Sequence[Track],
    *models: PoseModel,
    source: str = "",
    min_score: float = MIN_SCORE,
    ids: Iterator[int] | None = None,
) -> Annotation:
    now = max((float(track.times[-1]) for track in tracks if len(track.times)), default=0.0)
    ids, actions, activities = ids or count(), [], []
    if tracks and all(is_head_down(track.joints) for track in tracks):
        warn_of_head_down(source or "poses")
    for track in tracks:
        check_dimensions(models, track.joints.shape[2], source)
        for model in models:
            if model.needs.pictures and track.flow is None:
                raise no_pictures(model.name, source)
            context = Context(model, source, track.person, min_score, ids)
            activity, steps, ends = _annotate(track, context, now)
            actions += ends
            activities += [(steps / model.rate, activity)] if activity else []
    activity = max(activities, key=lambda each: each[0])[1] if activities else None
    return Annotation(source, activity, tuple(sorted(actions, key=lambda end: end.start)))


def _annotate(track: Track, context: Context, now: float) -> tuple[str | None, int, list[End]]:
    model, steps, ends = context.model, 0, []
    energies = np.zeros(model.energy.weights.alpha.shape[2])
    for origin, last_seen, poses, seen, chains, path in decode_stretches(model, track):
        energies, steps = energies + chains, steps + len(poses)
        strange = model.examples.strangeness(seen.descriptor) if model.examples else 0 * seen.belief
        timeline = Timeline(path, seen.belief, seen.visible, strange)
        cut = Cut("person_lost" if now - last_seen > MAX_GAP else "stream_ended", last_seen)
        events = ActionReporter(context, origin).close(timeline, len(poses) - 1, now, cut)
        ends += [e for e in events if isinstance(e, End) and e.reason != "cancelled"]
    return Verdict.of(energies, steps, model).label(model), steps, ends


def decode_stretches(
    model: PoseModel, track: Track
) -> Iterator[tuple[float, float, Floats, Observations, Doubles, Ints]]:
    """Each stretch's first and last times, poses, observations, chain energies and best path."""
    for first, last, poses in resample_track(track, model.rate, model.dimensions):
        flow = resample_flow(track, first, last, model.rate)
        seen = observe_all(model, poses, flow)
        decoding = Decoding(model.energy, seen)
        energies = in_hindsight(model, poses, flow, decoding.energies)
        path = decoding.path(Verdict.of(energies, len(poses), model).leader)
        yield first, last, poses, seen, energies, path


def observe_all(model: PoseModel, poses: Floats, flow: Floats | None = None) -> Observations:
    observe = Observer(model)
    spans = (slice(start, start + _BATCH) for start in range(0, len(poses), _BATCH))
    batches = [observe(poses[span], None if flow is None else flow[span]) for span in spans]
    return Observations(*map(np.concatenate, zip(*batches, strict=True)))
