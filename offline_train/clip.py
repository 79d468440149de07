"""A labelled video, as the detector's training and evaluation see it."""

from dataclasses import dataclass
from pathlib import Path

from offline_train.recording import Interval
from stream.core.arrays import Doubles, Ints


@dataclass(frozen=True, slots=True, eq=False)
class LabelledTube:
    """One actor doing one action: consecutive `frames` (T,) and their `boxes` (T, 4).

    A box is x, y, w, h in the video's pixels, within the picture.
    """

    label: str
    frames: Ints
    boxes: Doubles


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """One video file of `frames` pictures, `width` by `height`.

    `tubes` is None where the dataset has no `boxes.csv`, and `intervals` where it has no
    `labels.csv`. An empty tuple says that nothing happens in the clip.
    """

    path: Path
    frames: int
    width: int
    height: int
    tubes: tuple[LabelledTube, ...] | None = None
    intervals: tuple[Interval, ...] | None = None
    activity: str | None = None
    subject: str | None = None

    def labels(self) -> list[str]:
        """The label of each action in it. With an activity alone, that is also the action."""
        named = [each.label for each in self.tubes or self.intervals or ()]
        return named or ([self.activity] if self.activity else [])
