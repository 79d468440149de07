"""The training data, with everything that its labels leave open filled in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from offline_train.pose.clustering import cluster, scree
from offline_train.pose.flow import fit_flow_axes
from offline_train.pose.folds import assign_folds
from offline_train.pose.limbs import assign_limbs
from offline_train.pose.mirror import mirror_actions
from offline_train.pose.poselets import Codebook, fit_codebook
from offline_train.pose.takes import IGNORED, Clock, Take, make_takes
from offline_train.recording import Recording
from offline_train.settings import PoseSettings
from stream.core.arrays import Ints
from stream.core.errors import InputError

_CODEBOOK_STEPS = 30_000
_FEW_PEOPLE, _FEW_OF_THEIRS, _FEW_TAKES = 3, 300, 60
_MOST_CLUSTERS = 15  # with the neutral chain, they fill one vector
_FLUKE = 0.1  # a combination of limbs that is this much rarer than the commonest is not kept

Combinations = tuple[tuple[tuple[int, ...], ...], ...]


@dataclass(frozen=True, slots=True)
class Material:
    takes: list[Take]
    actions: tuple[str, ...]
    activities: tuple[str | None, ...]
    durations: tuple[float, ...]  # each action's median, in seconds
    twins: Ints  # each action's mirror image
    combinations: Combinations
    codebook: Codebook
    clock: Clock
    phases: int
    delay: int

    @property
    def is_scant(self) -> bool:
        """Whether it is somebody's own few takes, rather than a dataset."""
        people = len({take.subject for take in self.takes})
        acts = sum(len(take.acts) for take in self.takes)
        return acts <= (_FEW_OF_THEIRS if people <= _FEW_PEOPLE else _FEW_TAKES)


def prepare(
    recordings: Sequence[Recording],
    settings: PoseSettings,
    ignore_parts: bool,
    rng: np.random.Generator,
) -> Material:
    actions = sorted({label for each in recordings for label in each.labels()})
    named = sorted({each.activity for each in recordings if each.activity})
    if not actions:
        raise InputError("no train recording has a labelled action; add rows to labels.csv")
    clock = Clock(settings.rate, min(each.track.joints.shape[2] for each in recordings))
    takes = make_takes(recordings, actions, named, clock, ignore_parts=ignore_parts)
    steps = _median_steps(takes, actions)

    stride = -(-sum(map(len, takes)) // _CODEBOOK_STEPS)
    if all(take.flow is not None for take in takes):
        axes = fit_flow_axes(takes, clock, settings.motion_components, stride)
        clock = replace(clock, flow_axes=axes)
    sample = np.concatenate([clock.describe(take)[0][::stride].copy() for take in takes])
    sizes = settings.poselets, settings.motion_components, settings.garbage
    codebook = fit_codebook(sample, *sizes, rng)
    takes = assign_limbs(takes, codebook, clock, settings.limbs, rng)
    _median_steps(takes, actions)  # an act is dropped if none of its limbs is in view
    if settings.clusters and not named:
        takes = _cluster_recordings(takes, len(actions), rng)

    evidence, twins = settings.evidence, np.full(len(actions), IGNORED, np.int32)
    if evidence.networks and evidence.mirror:
        twins = mirror_actions(takes, len(actions), clock)
    return Material(
        takes=assign_folds(takes, max(evidence.networks, 1)),
        actions=tuple(actions),
        activities=tuple(named) or (None,) * max(take.activity for take in takes),
        durations=tuple(each / clock.rate for each in steps),
        twins=twins,
        combinations=_combinations(takes, twins),
        codebook=codebook,
        clock=clock,
        phases=settings.phases,
        delay=round(evidence.look_ahead * clock.rate) if evidence.networks else 0,
    )


def _median_steps(takes: Sequence[Take], actions: Sequence[str]) -> list[float]:
    lengths: list[list[int]] = [[] for _ in actions]
    for act in (act for take in takes for act in take.acts):
        lengths[act.action].append(act.stop - act.start)
    for action, each in zip(actions, lengths, strict=True):
        if not each:
            raise InputError(
                f"no limb is in view during any {action!r}, or each lasts under a step; check its "
                "times and the pose files' joints, or drop it with --map"
            )
    return [float(np.median(each)) for each in lengths]


def _cluster_recordings(takes: list[Take], actions: int, rng: np.random.Generator) -> list[Take]:
    """Section 4.2: recordings that hold the same actions stand in for an activity."""
    held = np.zeros((max(take.recording for take in takes) + 1, actions))
    for take in takes:
        held[take.recording, [act.action for act in take.acts]] = 1
    busy = held.any(axis=1)
    bags = held[busy] / held[busy].sum(axis=1, keepdims=True)
    count = scree(bags, _MOST_CLUSTERS)
    if count == 1:
        return takes
    group = np.zeros(len(held), int)
    group[busy] = 1 + cluster(bags, count, rng)[1]
    return [replace(take, activity=int(group[take.recording])) for take in takes]


def _combinations(takes: Sequence[Take], twins: Ints) -> Combinations:
    """The sets of limbs that perform each action, commonest first."""
    counts: list[Counter[tuple[int, ...]]] = [Counter() for _ in twins]
    for act in (act for take in takes for act in take.acts):
        counts[act.action][act.limbs] += 1
        if twins[act.action] != IGNORED:
            counts[twins[act.action]][tuple(sorted(limb ^ 1 for limb in act.limbs))] += 1
    return tuple(
        tuple(limbs for limbs, seen in each.most_common() if seen >= _FLUKE * max(each.values()))
        for each in counts
    )
