"""What each action is called in a mirror. Label names are opaque, so the motion has to tell."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import pairwise_distances

from offline_train.pose.takes import IGNORED, Clock, Take
from stream.core.arrays import Floats, Ints
from stream.hierarchy.descriptor import LIMBS

_OPPOSITE = np.arange(LIMBS) ^ 1
_EXAMPLES, _EXAMPLES_IN_ALL = 100, 4000  # each is compared with every other
_SELF_TOLERANCE = 1.25
_TWIN_TOLERANCE = 1.5  # looser, since two actions must also choose each other


def mirror_actions(takes: Sequence[Take], action_count: int, clock: Clock) -> Ints:
    """For each action: itself, its other-sided twin, or IGNORED if its mirror image is unseen.

    A mirror image counts as seen when it lies about as near to that action's examples as they
    lie to each other. A gesture taught for one hand thus stays a gesture for that hand.
    """
    shapes, actions, people = _summarise(takes, action_count, clock)
    flat = shapes.reshape(len(shapes), -1)
    plain = pairwise_distances(flat)
    mirrored = pairwise_distances(shapes[:, _OPPOSITE].reshape(flat.shape), flat)
    same_person = people[:, None] == people
    if same_person.all():
        same_person = np.eye(len(people), dtype=bool)
    plain[same_person] = mirrored[same_person] = np.inf

    def typical(distances: Floats, source: int, target: int) -> float:
        block = distances[np.ix_(actions == source, actions == target)]
        return float(np.median(block.min(axis=1))) if block.size else np.inf

    every = range(action_count)
    across = np.array([[typical(mirrored, a, b) for b in every] for a in every])
    within = np.array([typical(plain, a, a) for a in every])
    twin = across.argmin(axis=1)
    tolerance = np.where(twin == every, _SELF_TOLERANCE, _TWIN_TOLERANCE)
    near = across[every, twin] <= tolerance * np.maximum(within, within[twin])
    mutual = (twin[twin] == every) & near & near[twin] & np.isfinite(within + within[twin])
    return np.where(mutual, twin, IGNORED).astype(np.int32)


def mirror_steps(features: Floats, targets: Ints, twins: Ints, phases: int) -> tuple[Floats, Ints]:
    """Steps (T, 4, ...) as a mirror shows them. Left limbs are described mirrored already."""
    codes = np.where(twins[:, None] < 0, IGNORED, 1 + twins[:, None] * phases + np.arange(phases))
    return features[:, _OPPOSITE], np.array([0, *codes.ravel(), IGNORED])[targets[:, _OPPOSITE]]


def _summarise(takes: Sequence[Take], action_count: int, clock: Clock) -> tuple[Floats, Ints, Ints]:
    """Each act's mean features by limb and third, with its action and a number for its person."""
    shapes, actions, people = [], [], []
    shown = np.bincount([a.action for t in takes for a in t.acts], minlength=action_count)
    stride = -(-shown // min(_EXAMPLES, _EXAMPLES_IN_ALL // action_count))
    met = np.zeros(action_count, int)
    for take in takes:
        features = clock.describe(take)[0]
        for act in take.acts:
            met[act.action] += 1
            if met[act.action] % stride[act.action]:
                continue
            thirds = np.split(features[act.start : act.stop].repeat(3, axis=0), 3)
            shape = np.concatenate([third.mean(axis=0) for third in thirds], axis=1)
            shapes.append(shape * np.isin(range(LIMBS), act.limbs)[:, None])
            actions.append(act.action)
            people.append(take.subject or str(take.recording))
    return np.array(shapes), np.array(actions), np.unique(people, return_inverse=True)[1]
