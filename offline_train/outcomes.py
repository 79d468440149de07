"""What was found in each recording beside what is labelled, and the scores by class."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from offline_train.recording import Interval
from offline_train.scores import pair_up

# How often a label was taken for each label. None is idle time, or no activity.
Confusions = Counter[tuple[str | None, str | None]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """One recording or clip, for either kind of model. Tubes count by their times alone."""

    name: str
    subject: str | None
    start: float
    end: float
    activity: str | None
    guess: str | None
    truth: tuple[Interval, ...] | None  # None where only the activity is labelled
    found: tuple[Interval, ...]
    margins: Mapping[str, float] = field(default_factory=dict)  # by activity; higher is likelier

    def confusions(self) -> Confusions:
        """Actions are paired as for event F1. What is left over is then paired across labels."""
        truth, found, pairs = list(self.truth or ()), list(self.found), Confusions()
        for any_label in (False, True):
            paired = dict(pair_up(truth, found, any_label=any_label))
            pairs.update((truth[i].label, found[j].label) for i, j in paired.items())
            truth = [each for i, each in enumerate(truth) if i not in paired]
            found = [each for j, each in enumerate(found) if j not in paired.values()]
        pairs.update((each.label, None) for each in truth)
        pairs.update((None, each.label) for each in found)
        return pairs


class Tally(NamedTuple):
    right: int
    labelled: int
    found: int

    @property
    def precision(self) -> float | None:
        return self.right / self.found if self.found else None

    @property
    def recall(self) -> float | None:
        return self.right / self.labelled if self.labelled else None

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.labelled + self.found)


def action_confusions(outcomes: Iterable[Outcome]) -> Confusions:
    return sum((each.confusions() for each in outcomes if each.truth is not None), Confusions())


def activity_confusions(outcomes: Iterable[Outcome]) -> Confusions:
    return Confusions((each.activity, each.guess) for each in outcomes if each.activity)


def by_class(confusions: Confusions) -> dict[str, Tally]:
    labelled, found = Counter[str | None](), Counter[str | None]()
    for (true, guess), times in confusions.items():
        labelled[true] += times
        found[guess] += times
    labels = sorted(filter(None, labelled | found))
    return {name: Tally(confusions[name, name], labelled[name], found[name]) for name in labels}
