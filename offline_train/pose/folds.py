"""Folds of the training data, so that each step has a network that never saw it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from offline_train.pose.takes import Take

EVERY_FOLD = -1  # too rare to hold out


def assign_folds(takes: Sequence[Take], folds: int) -> list[Take]:
    """The takes, with the fold that holds each step out.

    Whole people are held out where the others still show every action; failing that whole
    recordings, and failing that single actions.
    """
    pieces = [(index, piece) for index, take in enumerate(takes) for piece in take.pieces()]
    actions = [{act.action for act in piece.acts} for _, piece in pieces]
    groupings: list[list[Hashable]] = [
        [piece.subject or piece.recording for _, piece in pieces],
        [piece.recording for _, piece in pieces],
        list(range(len(pieces))),
    ]
    for groups in groupings:
        fold = _balance(groups, actions, folds)
        placed = {(a, f) for f, shown in zip(fold, actions, strict=True) for a in shown}
        homes = Counter(action for action, _ in placed)
        if min(homes.values()) > 1 and len(set(fold)) == folds:
            break
    steps: list[list[int]] = [[] for _ in takes]
    for (index, piece), home, shown in zip(pieces, fold, actions, strict=True):
        rare = any(homes[action] == 1 for action in shown)
        steps[index] += [EVERY_FOLD if rare else home] * len(piece)
    return [replace(t, folds=np.array(s, np.int32)) for t, s in zip(takes, steps, strict=True)]


def _balance(groups: Sequence[Hashable], actions: Sequence[set[int]], folds: int) -> list[int]:
    """Deal the groups out, each to the fold that has least of its actions so far."""
    shown: dict[Hashable, Counter[int]] = {}
    for group, each in zip(groups, actions, strict=True):
        shown.setdefault(group, Counter()).update(each)
    loads: list[Counter[int]] = [Counter() for _ in range(folds)]
    home = {}
    for group, counts in shown.items():
        home[group] = min(
            range(folds), key=lambda f: (sum(loads[f][a] for a in counts), loads[f].total())
        )
        loads[home[group]].update(counts)
    return [home[group] for group in groups]


def pieces_by_fold(takes: Sequence[Take]) -> list[list[Take]]:
    homes: dict[int, list[Take]] = {}
    for piece in (piece for take in takes for piece in take.pieces()):
        assert piece.folds is not None
        if len(piece):
            homes.setdefault(int(piece.folds[0]), []).append(piece)
    return list(homes.values())
