"""How a model did on the takes that parts of it never saw, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

ENOUGH_TAKES = 5
_OFTEN = 0.2  # the share of an action's takes from which a kind of mistake is worth a remark

# What was done and what was reported. None is nothing: a miss, or a false alarm.
Guess = tuple[str | None, str | None]


@dataclass(frozen=True, slots=True)
class ActionScore:
    takes: int  # that were scored
    found: int
    false: int  # reports of it where no action, or another, was done
    taken_for: dict[str, int]  # commonest first


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Of a pose model's events, or of a video model's judgement of actors."""

    f1: float | None  # None where no take could be held out
    actions: dict[str, ActionScore]
    advice: list[str]

    @classmethod
    def of(cls, outcomes: Iterable[Guess], examples: Mapping[str, int]) -> "HeldOut":
        """`examples` counts each action's takes. A single one cannot be held out."""
        counts = Counter(each for each in outcomes if examples.get(each[0] or "") != 1)
        actions = {label: _score(label, counts) for label in examples}
        found = sum(each.found for each in actions.values())
        total = found + sum(each.takes + each.false for each in actions.values())
        remarks = (_advise(label, score, examples[label]) for label, score in actions.items())
        return cls(2 * found / total if total else None, actions, list(filter(None, remarks)))

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "HeldOut":
        actions = {label: ActionScore(**each) for label, each in record["actions"].items()}
        return cls(record["f1"], actions, record["advice"])

    def to_dict(self) -> dict[str, Any]:
        """As a model's provenance keeps it."""
        return asdict(self)

    def lines(self) -> list[str]:
        """As `train` prints it."""
        advice = [f"{each}." for each in self.advice]
        if self.f1 is None:
            return advice
        width = max(map(len, self.actions))
        rows = [
            f"  {label:{width}}  found {score.found} of {score.takes}"
            + "".join(f", {count} taken for {other}" for other, count in score.taken_for.items())
            + (f"; {score.false} false" if score.false else "")
            for label, score in self.actions.items()
        ]
        return [f"On held-out takes, F1 is {self.f1:.2f}:", *rows, *advice]


def _score(label: str, counts: Counter[Guess]) -> ActionScore:
    said = Counter({answer: n for (truth, answer), n in counts.items() if truth == label})
    false = sum(n for (truth, answer), n in counts.items() if answer == label != truth)
    others = {other: n for other, n in said.most_common() if other and other != label}
    return ActionScore(said.total(), said[label], false, others)


def _advise(label: str, score: ActionScore, examples: int) -> str | None:
    often = max(_OFTEN * score.takes, 2)
    if rivals := [repr(other) for other, count in score.taken_for.items() if count >= often]:
        return (
            f"{label!r} gets confused with {' and '.join(rivals)}; "
            "make them differ more, or add takes of each"
        )
    if examples < ENOUGH_TAKES:
        return f"{label!r} needs more takes: it has {examples}, and {ENOUGH_TAKES} is a good start"
    if score.takes - score.found >= often:
        return f"{label!r} needs more takes: it is often missed"
    if score.false >= often:
        return f"{label!r} fires by mistake; record the movements to ignore as idle time"
    return None
