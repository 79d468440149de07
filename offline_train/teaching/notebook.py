"""The examples of one sitting, each of which can be relabelled or taken back."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from offline_train.dataset.appending import GrowingDataset
from offline_train.recording import Interval
from stream.core.errors import InputError
from stream.core.skeleton import Track

IDLE = ""

_KEPT = 60  # examples that can still be changed
_SLIVER = 0.3  # seconds: less of a neighbouring action than this teaches nothing


@dataclass(slots=True, eq=False)
class Claim:
    """What a prompt or a model says happened, and the label that it is `saved_as`, if any."""

    interval: Interval
    saved_as: str | None = None


@dataclass(slots=True, eq=False)
class Example:
    """The poses around a claim. `beside` are the same person's other actions at the time."""

    track: Track
    claim: Claim
    beside: tuple[Claim, ...] = ()
    number: int = 0
    file: str | None = None
    noted: float = field(default_factory=time.monotonic)

    def intervals(self) -> list[Interval]:
        first, last = self.track.times[[0, -1]].tolist()
        intervals = []
        for claim in (self.claim, *self.beside):
            said = claim.interval
            label = said.label if claim.saved_as is None else claim.saved_as
            start, end = max(said.start, first), min(said.end, last)
            if label != IDLE and end - start > (0 if claim is self.claim else _SLIVER):
                parts = said.parts if label == said.label else ()
                intervals.append(Interval(label, start, end, parts))
        return intervals


class Notebook:
    """The page's desk. `report` is told of each example whose place in the dataset has changed."""

    def __init__(
        self,
        dataset: GrowingDataset,
        labels: Iterable[str],
        title: str,
        report: Callable[[Example], None],
    ) -> None:
        self.prompt: dict[str, Any] | None = None
        self.saved = 0
        self._dataset, self._title, self._report = dataset, title, report
        self._labels = sorted({*labels, *dataset.labels})
        self._examples: deque[Example] = deque(maxlen=_KEPT)
        self._count, self._session, self._closed = 0, time.time(), False
        self._writing = threading.RLock()

    def add(self, example: Example, *, save: bool) -> None:
        with self._writing:
            example.number = self._count = self._count + 1
            if save:
                self._save(example, example.claim.interval.label)
            self._examples.appendleft(example)

    def relabel(self, number: int, label: str | None) -> None:
        with self._writing:
            example = next((each for each in self._examples if each.number == number), None)
            if example is None or self._closed:
                raise InputError("that example can no longer be changed here; edit labels.csv")
            if label and not (label in self._labels and example.claim.interval.label):
                raise InputError(f"it cannot be {label!r}; teach a new action with --prompt")
            self._save(example, label)
            for other in self._examples:  # their files show the same moment
                if other.file and example.claim in other.beside:
                    self._dataset.relabel(other.file, other.intervals())

    def close(self) -> None:
        """Waits for a change that is under way, and allows no more."""
        with self._writing:
            self._closed = True

    def state(self) -> dict[str, Any]:
        examples = [
            {
                "number": each.number,
                "label": each.claim.interval.label,
                "seconds": each.claim.interval.end - each.claim.interval.start,
                "age": time.monotonic() - each.noted,
                "saved_as": each.claim.saved_as,
            }
            for each in self._examples.copy()
        ]
        fixed = {"session": self._session, "title": self._title, "labels": self._labels}
        return fixed | {"prompt": self.prompt, "examples": examples}

    def _save(self, example: Example, label: str | None) -> None:
        before, example.claim.saved_as = example.claim.saved_as, label
        try:
            if example.file is None and label is not None:
                example.file = self._dataset.add(example.track, example.intervals())
            elif example.file and label is None:
                self._dataset.remove(example.file)
                example.file = None
            elif example.file:
                self._dataset.relabel(example.file, example.intervals())
        except InputError:
            example.claim.saved_as = before
            raise
        self.saved += (label is not None) - (before is not None)
        self._report(example)
