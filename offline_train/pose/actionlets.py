"""The states of the model: actionlets counted by the scree test (section 3.4), in phases."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from offline_train.pose.clustering import cluster, histogram, scree
from offline_train.pose.material import Material
from offline_train.pose.takes import IGNORED, phase_targets, trailing
from stream.core.arrays import Ints
from stream.hierarchy.descriptor import LIMBS
from stream.hierarchy.energy import IDLE, Graph

_EXAMPLES_A_MODE = 8
_MODES_A_LIMB = 170  # any may follow any other, so a step's cost grows with their square


def find_actionlets(
    material: Material, poselets: Sequence[Ints], most_modes: int, rng: np.random.Generator
) -> tuple[Graph, list[Ints]]:
    """The graph, and each take's first actionlet labels (T, 4), given its poselets (T, 4)."""
    takes, phases, size = material.takes, material.phases, material.codebook.centres.shape[1] + 1
    most_modes = min(most_modes, _MODES_A_LIMB // len(material.actions))
    examples: dict[tuple[int, int], list[tuple[int, slice]]] = defaultdict(list)
    for index, take in enumerate(takes):
        for act in take.acts:
            for limb in act.limbs:
                examples[limb, act.action].append((index, slice(act.start, act.stop)))

    states: list[tuple[int, int, int]] = []  # limb, action, phase
    targets = [phase_targets(take, phases, 0) for take in takes]
    labels = [np.empty_like(each) for each in targets]
    for limb in range(LIMBS):
        for label in labels:
            label[:, limb] = len(states)
        states.append((limb, IDLE, 0))
        for action, combinations in enumerate(material.combinations):
            if not any(limb in limbs for limbs in combinations):
                continue
            spans = examples[limb, action]
            bags = np.array([histogram(poselets[i][s, limb], size) for i, s in spans])
            count = scree(bags, min(most_modes, len(spans) // _EXAMPLES_A_MODE)) if spans else 1
            modes = cluster(bags, count, rng)[1] if count > 1 else np.zeros(len(spans), int)
            for (i, span), mode in zip(spans, modes, strict=True):
                phase = (targets[i][span, limb] - 1) % phases
                labels[i][span, limb] = len(states) + mode * phases + phase
            states += count * [(limb, action + 1, phase) for phase in range(phases)]

    labels = [
        np.where(target == IGNORED, IGNORED, label)[trailing(len(label), material.delay)]
        for target, label in zip(targets, labels, strict=True)
    ]
    limbs, actions, phase = np.array(states, np.int32).T
    return Graph.connect(limbs, actions, phase, phases), labels
