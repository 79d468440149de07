"""A whole video at once: the rolling detector, and what only the whole clip can tell."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats
from stream.core.events import Event
from stream.core.frame import Frame
from stream.lastdpm.coding import ON_ACTOR
from stream.lastdpm.model import VideoModel
from stream.lastdpm.slices import Bag, Described, Slice
from stream.online.video import VideoRecogniser

_FEW_TRACKS = 20
_LIKELY = 0.5


class Survey(VideoRecogniser):
    """Also keeps the clip's bag, and the paths of its compositional trajectories (section 3.3)."""

    def __init__(self, model: VideoModel, ids: Iterator[int], min_score: float) -> None:
        super().__init__(model, ids, min_score)
        self._bag, self._tracks = Bag.empty(), 0
        self._paths: list[tuple[Doubles, Floats, Flags]] = []  # times, points, and whose they are
        self.times: list[float] = []
        self._numbers: list[int] = []

    def push(self, frame: Frame, source: str) -> list[Event]:
        self._numbers.append(len(self.times) if frame.number is None else frame.number)
        self.times.append(frame.time)
        return super().push(frame, source)

    def margins(self) -> Floats:
        """For each of the model's activities, how much the whole clip looks like it."""
        if self._tracks < _FEW_TRACKS:
            return np.full(len(self.model.activities), -1, np.float32)
        return self.model.activity_weights @ self.model.vocabulary.vector(self._bag)

    def activity(self) -> str | None:
        margins = self.margins()
        fits = margins.max(initial=-1) >= self.model.activity_floor
        return self.model.activities[margins.argmax()] if fits else None

    def points(self) -> dict[int, Floats]:
        """By frame, where the top layer's trajectories are: the activity's own, if it has any."""
        activity, actions = self.activity(), self.model.actions
        times, found = np.array(self.times), defaultdict(list)
        for steps, paths, owners in self._paths:
            paths = paths[owners[:, actions.index(activity)]] if activity in actions else paths
            slack = (steps[1] - steps[0]) / 2
            for frame in range(*times.searchsorted([steps[0] - slack, steps[-1] + slack])):
                found[self._numbers[frame]].append(paths[:, np.abs(steps - times[frame]).argmin()])
        joined = {frame: np.concatenate(points) for frame, points in sorted(found.items())}
        return {frame: points for frame, points in joined.items() if len(points)}

    def regions(self) -> tuple[tuple[int, ...], ...]:
        """The frame number, then x, y, w, h, of a box around most of each frame's points."""
        boxes = []
        for frame, points in self.points().items():
            low, high = np.percentile(points, [5, 95], axis=0).round().astype(int).tolist()
            boxes.append((frame, *low, high[0] - low[0] + 1, high[1] - low[1] + 1))
        return tuple(boxes)

    def _described(self, piece: Slice, seen: Described) -> None:
        model = self.model
        self._bag = self._bag.plus(model.vocabulary.bag(seen))
        self._tracks += len(piece.points)
        top = seen.elements[:, model.vocabulary.layer_bounds[2] :]
        owners = top @ (model.owners[:, None] == np.arange(len(model.actions))) > 0
        kept = owners.any(axis=1) & (seen.codes[:, 1 + ON_ACTOR] > _LIKELY)
        steps = np.linspace(piece.start, piece.time, model.sampling.length + 1)
        scale = np.divide(self._picture, piece.size, dtype=np.float32)
        for later in np.unique(piece.later[kept]):
            which = kept & (piece.later == later)
            times = steps + later * (steps[1] - steps[0])
            self._paths.append((times, piece.tracks.points[which] * scale, owners[which]))
