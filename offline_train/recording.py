"""A labelled recording, as training and evaluation see it."""

from dataclasses import dataclass

from stream.core.skeleton import Track


@dataclass(frozen=True, slots=True)
class Interval:
    """An action from `start` up to `end`, in seconds. Empty `parts` means that they are unknown."""

    label: str
    start: float
    end: float
    parts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Recording:
    """One person in one file.

    `intervals` is None where the dataset has no `labels.csv`, so that only the activity is
    known; an empty tuple says that the person is idle throughout.
    """

    name: str
    track: Track
    intervals: tuple[Interval, ...] | None = None
    activity: str | None = None
    subject: str | None = None

    def labels(self) -> list[str]:
        """The label of each action in it. With an activity alone, that is also the action."""
        if self.intervals is None:
            return [self.activity] if self.activity else []
        return [interval.label for interval in self.intervals]
