"""Which limbs perform each action, where the labels do not say (section 3.6, equation 7).

The paper's cost is the distance to the action's mean histogram. By that alone a resting limb
fits best, as it looks the same every time. So a limb also earns by how much it moves.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pulp

from offline_train.pose.clustering import chi_squared, histogram
from offline_train.pose.poselets import Codebook
from offline_train.pose.takes import Act, Clock, Take
from offline_train.settings import LimbMethod
from stream.core.arrays import Doubles, Flags, Floats, Ints
from stream.hierarchy.descriptor import LIMBS, REACH, SPINE

Clashes = Sequence[tuple[int, int]]

_PACE = (1.0, 1.0, 0.5, 0.5, 0.0, 0.0)  # how strongly the means favour plain cases, by round
_JOINING_SHARE = 0.62  # of the leading limb's movement
_PAPER_PACE = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)  # 1 / lambda
_LIMB_LENGTHS = np.array([1.1, 1.1, 1.3, 1.3])  # legs count short, as arms swing along in a kick
_KIND = np.arange(LIMBS) // 2  # arm or leg


def assign_limbs(
    takes: Sequence[Take],
    codebook: Codebook,
    clock: Clock,
    method: LimbMethod,
    rng: np.random.Generator,
) -> list[Take]:
    """The takes, with limbs for every act that lacked them. One with none in view is dropped."""
    acts = [act for take in takes for act in take.acts]
    if all(act.limbs for act in acts):
        return list(takes)
    action = np.array([act.action for act in acts])
    given = np.array([np.isin(range(LIMBS), act.limbs) for act in acts])
    histograms, movement, visible = _measure(takes, codebook, clock)
    allowed = np.where(given.any(axis=1, keepdims=True), given, visible)
    clashes = _clashes(takes)

    if method == "random":
        chosen = _solve(rng.uniform(-0.5, 1, given.shape), allowed, given, clashes)
    elif method == "paper":
        chosen = allowed
        for pace in _PAPER_PACE:
            distance = _distances(histograms, action, chosen.astype(float), np.arange(LIMBS))
            chosen = _solve(distance - pace, allowed, given, clashes)
    else:  # first one limb an act, then the limbs that usually move along with it
        lead = _leading_limbs(histograms, movement, action, allowed, given, clashes)
        is_lead = np.arange(LIMBS) == lead[:, None]
        share = _usual_share(movement, action, lead, allowed & ~_taken(is_lead, clashes))
        cost = np.where(is_lead, -10, _JOINING_SHARE - share)
        chosen = _solve(cost, allowed, given, clashes)

    placed = (
        replace(act, limbs=tuple(np.flatnonzero(row).tolist()))
        for act, row in zip(acts, chosen, strict=True)
    )
    return [
        replace(take, acts=tuple(act for act in islice(placed, len(take.acts)) if act.limbs))
        for take in takes
    ]


def _measure(
    takes: Sequence[Take], codebook: Codebook, clock: Clock
) -> tuple[Doubles, Doubles, Flags]:
    """For each act and limb: its poselet histogram, how far it moves, and whether it is seen."""
    histograms, movement, seen = [], [], []
    size = codebook.centres.shape[1] + 1
    for take in takes:
        features, visible = clock.describe(take)
        poselets = codebook.assign(features)
        for act in take.acts:
            steps = slice(act.start, act.stop)
            histograms.append([histogram(limb, size) for limb in poselets[steps].T])
            movement.append(_movement(features[steps], visible[steps]))
            seen.append(visible[steps].mean(axis=0) >= 0.5)
    return np.array(histograms), np.array(movement) * seen + 1e-6, np.array(seen)


def _movement(features: Floats, visible: Flags) -> Doubles:
    """(4,): each limb's spread about its mean pose. Bending at the hips counts for the legs."""
    weights = visible / np.maximum(visible.sum(axis=0), 1)

    def spread(block: slice) -> Doubles:
        values = features[:, :, block]
        mean = np.einsum("tl,tlf->lf", weights, values)
        return np.asarray(np.sqrt(np.einsum("tl,tlf->l", weights, (values - mean) ** 2)))

    return np.asarray(np.maximum(spread(REACH) / _LIMB_LENGTHS, spread(SPINE) * _KIND))


def _clashes(takes: Sequence[Take]) -> list[tuple[int, int]]:
    """Pairs of acts that overlap by more than a slip of the label."""
    pairs, first = [], 0
    for take in takes:
        acts = sorted(enumerate(take.acts, first), key=lambda each: each[1].start)
        under_way: list[tuple[int, Act]] = []
        for j, act in acts:
            under_way = [(i, other) for i, other in under_way if other.stop > act.start]
            pairs += [(i, j) for i, other in under_way if _overlap(act, other) > 0.25]
            under_way.append((j, act))
        first += len(take.acts)
    return pairs


def _overlap(a: Act, b: Act) -> float:
    return (min(a.stop, b.stop) - max(a.start, b.start)) / min(a.stop - a.start, b.stop - b.start)


def _distances(histograms: Doubles, action: Ints, weight: Doubles, groups: Ints) -> Doubles:
    """(acts, 4): equation 8 to the action's mean, over the limbs that share a group."""
    sums = np.zeros((action.max() + 1, LIMBS, histograms.shape[2]))
    np.add.at(sums, (action[:, None], groups), histograms * weight[..., None])
    means = sums / (sums.sum(axis=2, keepdims=True) + 1e-12)
    distance = chi_squared(histograms, means[action[:, None], groups])
    return np.where(sums[action[:, None], groups].any(axis=2), distance, 2.0)


def _leading_limbs(
    histograms: Doubles,
    movement: Doubles,
    action: Ints,
    allowed: Flags,
    given: Flags,
    clashes: Clashes,
) -> Ints:
    """One limb an act. The means start from the plain cases, where one limb alone moves."""
    share = movement / movement.max(axis=1, keepdims=True)
    weight = allowed * (share**2 / (share**2).sum(axis=1, keepdims=True)) ** 3
    clarity = weight.sum(axis=1, keepdims=True) + 1e-6
    for pace in _PACE:
        kinds = np.zeros((action.max() + 1, 2))
        np.add.at(kinds, (action[:, None], _KIND), weight)
        habit = (kinds / (kinds.sum(axis=1, keepdims=True) + 1e-12))[action[:, None], _KIND]
        # Always above 0, so that no act takes a second limb.
        cost = 4 + _distances(histograms, action, weight, _KIND) - share - 2 * habit
        chosen = _solve(cost, allowed, given, clashes)
        weight = chosen * clarity**pace
    return np.asarray((chosen * movement).argmax(axis=1))


def _taken(chosen: Flags, clashes: Clashes) -> Flags:
    taken = np.zeros_like(chosen)
    for i, j in clashes:
        taken[i] |= chosen[j]
        taken[j] |= chosen[i]
    return taken


def _usual_share(movement: Doubles, action: Ints, lead: Ints, free: Flags) -> Doubles:
    """(acts, 4): how much each limb usually moves in the act's action, against the leading limb.

    Limbs are compared by role, so that an action may be done on either side: it takes the lead
    alone, the lead and its opposite, or the whole body.
    """
    rows, roles = np.arange(len(action))[:, None], np.arange(LIMBS) ^ lead[:, None]
    share = np.where(free, movement / movement[rows, lead[:, None]], np.nan)[rows, roles]
    usual = np.zeros_like(share)
    for members in action == np.unique(action)[:, None]:
        for role in (slice(1, 2), slice(2, 4)):
            known = share[members, role][~np.isnan(share[members, role])]
            usual[members, role] = np.median(known) if len(known) else 0
        if 0.25 <= _KIND[lead[members]].mean() <= 0.75:  # now an arm leads, now a leg
            usual[members] = 1
    usual[:, 1] = usual[:, 1:].max(axis=1)
    return np.asarray(usual[rows, roles])


def _solve(cost: Doubles, allowed: Flags, given: Flags, clashes: Clashes) -> Flags:
    """Minimise the cost: each act gets a limb, and no limb does two things at once."""
    best = np.where(allowed, cost, np.inf)
    chosen: Flags = given | allowed & ((cost < 0) | (best == best.min(axis=1, keepdims=True)))
    free = given.sum(axis=1) == 0
    clashes = [(i, j) for i, j in clashes if free[i] or free[j]]
    if not clashes:
        return chosen  # the program separates, and each act simply takes what pays

    problem = pulp.LpProblem("limbs", pulp.LpMinimize)
    acts = sorted({act for pair in clashes for act in pair})
    uses = {
        (act, limb): problem.add_variable(
            f"b_{act}_{limb}", int(given[act, limb]), int(allowed[act, limb]), "Integer"
        )
        for act in acts
        for limb in range(LIMBS)
    }
    # Labels may ask for more limbs than are in view, so going without one is dear, not forbidden.
    unmet = {act: problem.add_variable(f"unmet_{act}", 0, 1) for act in acts}
    costs = [float(cost[key]) * use for key, use in uses.items()]
    problem += pulp.lpSum(costs) + 100 * pulp.lpSum(unmet.values())
    for act in acts:
        problem += pulp.lpSum(uses[act, limb] for limb in range(LIMBS)) + unmet[act] >= 1
    for i, j in clashes:
        for limb in range(LIMBS):
            problem += uses[i, limb] + uses[j, limb] <= 1
    problem.solve(pulp.getSolver("HiGHS", msg=False, threads=1))
    for key, use in uses.items():
        chosen[key] = use.value() > 0.5
    return chosen
