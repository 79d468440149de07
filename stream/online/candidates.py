"""Limbs' runs merge into candidate actions, and candidates get scores."""

import math
from collections.abc import Iterable, Sequence
from operator import mul
from typing import NamedTuple

from stream.hierarchy.model import PoseModel
from stream.online.timeline import Run

_FAMILIAR = 1.4  # the strangeness up to which a performance is as good as a taught one
_STRICTNESS = 10.0  # log odds lost for each spread beyond that
_GLIMPSE = 1.0  # seconds: a briefer sight of somebody is too little to judge by


class Candidate(NamedTuple):
    """One action, as the limbs that take part in it see it."""

    action: int
    start: int
    stop: int
    over: bool
    voters: frozenset[int]  # the limbs whose paths show it
    limbs: tuple[int, ...]  # the visible limbs of the nearest combination from training
    cues: tuple[float, ...]
    doubt: float  # log odds lost for being unlike the taught examples

    def score(self, weights: Sequence[float]) -> float:
        """`weights` has one for each cue, then an offset for each action."""
        offset = weights[len(self.cues) + self.action - 1]
        return probability(weights, self.cues, offset - self.doubt)


def merge(
    runs: Iterable[Run], visible: Sequence[bool], model: PoseModel, in_view: float
) -> list[Candidate]:
    """Runs merge where they overlap, and only into combinations that training showed.

    `in_view` is the number of steps for which the person was seen in all, or inf until they leave.
    """
    groups: list[list[Run]] = []
    for run in sorted(runs):
        for group in groups:
            if _belongs(run, group, model.combinations[run.action - 1]):
                group.append(run)
                break
        else:
            groups.append([run])
    return [_candidate(group, visible, model, in_view) for group in groups]


def probability(weights: Sequence[float], cues: Sequence[float], offset: float = 0.0) -> float:
    return 0.5 + 0.5 * math.tanh(sum(map(mul, weights, cues), offset) / 2)


def _belongs(run: Run, group: list[Run], combinations: Iterable[Sequence[int]]) -> bool:
    first, limbs = group[0], {member.limb for member in group}
    if run.action != first.action or run.limb in limbs:
        return False
    shared = min(run.stop, first.stop) - run.start
    return 2 * shared >= min(run.stop - run.start, first.stop - first.start) and any(
        run.limb in combination and limbs.issubset(combination) for combination in combinations
    )


def _candidate(
    group: list[Run], visible: Sequence[bool], model: PoseModel, in_view: float
) -> Candidate:
    action, voters = group[0].action, frozenset(run.limb for run in group)
    choices = (
        tuple(limb for limb in combination if visible[limb] or limb in voters)
        for combination in model.combinations[action - 1]
        if voters.issubset(combination)
    )
    limbs = min(choices, key=len)

    # A limb that has left the picture says nothing about when the action ends.
    witnesses = [run for run in group if visible[run.limb]] or group
    last = sorted(witnesses, key=lambda run: run.stop)[(len(witnesses) - 1) // 2]
    start = min(group[(len(group) - 1) // 2].start, last.stop - 1)

    measures = zip(*((r.belief, r.rival, r.fresh, r.strangeness) for r in group), strict=True)
    belief, rival, fresh, strangeness = (sum(each) / len(group) for each in measures)
    # An action that fills a short clip is not too short: the clip is.
    usual = min(model.durations[action - 1] * model.rate, max(in_view, _GLIMPSE * model.rate))
    length = math.log((last.stop - start) / usual)
    cues = (
        1.0,
        _log_odds(belief),
        math.log(rival + 0.01),
        0.0 if last.over else _log_odds(fresh),
        min(length, 0),  # too short
        min(max(length, 0), 0.7),  # too long: capped, as one may wave or walk for any time
        len(voters) / len(limbs) - 1,  # limbs that disagree
    )
    doubt = _STRICTNESS * max(strangeness - _FAMILIAR, 0)
    return Candidate(action, start, last.stop, last.over, voters, limbs, cues, doubt)


def _log_odds(p: float) -> float:
    return math.log((p + 0.01) / (1.01 - p))
