"""A whole video at once: the rolling detector, and what only the whole clip can tell."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from stream.core.arrays import Floats
from stream.core.events import Detection, Event
from stream.core.frame import Frame
from stream.lastdpm.coding import ON_ACTOR
from stream.lastdpm.model import VideoModel
from stream.lastdpm.trajectories import Cut
from stream.lastdpm.vocabulary import Bag
from stream.online.trails import Trails
from stream.online.tubes import Look, TubeReporter
from stream.online.video import VideoRecogniser

_FEW_TRACKS = 20
_LIKELY = 0.5
_ANY_SCORE = 1e-7


class Survey(VideoRecogniser):
    """Also keeps the clip's bag, its scenery and its compositional trajectories.

    With `rank`, `ranked` gets every tube however unlikely, as measures of ranking need.
    """

    def __init__(
        self, model: VideoModel, ids: Iterator[int], min_score: float, *, rank: bool = False
    ) -> None:
        super().__init__(model, ids, min_score)
        self.times: list[float] = []
        self.ranked: list[Detection] = []
        self._ranker = TubeReporter(count(), _ANY_SCORE) if rank else None
        self._bag, self._scenery, self._tracks = Bag.empty(), np.zeros(1, np.float32), 0
        self._trails, self._numbers = Trails(), list[int]()

    def push(self, frame: Frame, source: str) -> list[Event]:
        self._numbers.append(len(self.times) if frame.number is None else frame.number)
        self.times.append(frame.time)
        return super().push(frame, source)

    def margins(self) -> Floats:
        """For each of the model's activities, how much the whole clip looks like it."""
        model = self.model
        if self._tracks < _FEW_TRACKS:
            return np.full(len(model.activities), -1, np.float32)
        motion = model.vocabulary.vector(self._bag)
        return model.activity_weights @ model.scenery.beside(motion, self._scenery)

    def activity(self) -> str | None:
        margins = self.margins()
        fits = len(margins) and self._tracks >= _FEW_TRACKS
        fits = fits and margins.max() >= self.model.activity_floor[0]
        return self.model.activities[margins.argmax()] if fits else None

    def points(self) -> Iterator[tuple[int, Floats]]:
        """By frame, where the top layer's trajectories are: the activity's own, if it has any."""
        activity, actions = self.activity(), self.model.actions
        action = actions.index(activity) if activity in actions else None
        for index, points in self._trails.by_frame(np.array(self.times), action):
            yield self._numbers[index], points

    def regions(self) -> tuple[tuple[int, ...], ...]:
        """The frame number, then x, y, w, h, of a box around most of each frame's points."""
        boxes = []
        for frame, points in self.points():
            low, high = np.percentile(points, [5, 95], axis=0).round().astype(int).tolist()
            boxes.append((frame, *low, high[0] - low[0] + 1, high[1] - low[1] + 1))
        return tuple(boxes)

    def _report(self, look: Look | Cut) -> list[Event]:
        if self._ranker:
            self.ranked += [e for e in self._ranker.push(look) if isinstance(e, Detection)]
        if isinstance(look, Look):
            self._bag = self._bag.plus(self.model.vocabulary.bag(look.seen))
            self._scenery = self._scenery + self.model.scenery.statistics(look.piece.edges)
            self._tracks += len(look.piece.points)
            self._keep_trails(look)
        return super()._report(look)

    def _keep_trails(self, look: Look) -> None:
        model, piece, seen = self.model, look.piece, look.seen
        tracks, types = seen.elements[:, model.vocabulary.layer_bounds[2] :].nonzero()
        owners = np.zeros((len(piece.points), len(model.actions)), np.bool_)
        owners[tracks, model.owners[types]] = True
        kept = owners.any(axis=1) & (seen.codes[:, 1 + ON_ACTOR] > _LIKELY)
        steps = np.linspace(piece.start, piece.time, model.sampling.length + 1)
        scale = np.divide(look.setting.picture, piece.size, dtype=np.float32)
        for later in np.unique(piece.later[kept]):
            which = kept & (piece.later == later)
            times = steps + later * (steps[1] - steps[0])
            self._trails.add(times, piece.tracks.points[which] * scale, owners[which])
