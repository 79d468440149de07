"""What each poselet looks like (the pose paper's Figure 4).

A model stores a poselet as weights on angles and motion, which cannot be drawn. So each is shown
by a typical moment among those that the decoder gave to it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from offline_train.report.markup import Palette, folded, polyline, section, svg, tag
from stream.core.arrays import Flags, Floats, Ints
from stream.core.skeleton import PARTS
from stream.export.look import LIMB_JOINTS, TRUNK_BONES, centred
from stream.hierarchy.energy import IDLE
from stream.hierarchy.model import PoseModel
from stream.hierarchy.viterbi import ACTIONLET, POSELET

_TRAIL = np.array([0.4, 0.27, 0.13, 0.0])  # seconds before the moment
_SHOWN = 8
_SIZE = 120, 140
_IDLE_COLOUR = "#64748b"


class Sighting(NamedTuple):
    """The steps of one stretch of one recording that were given to one poselet of one limb."""

    limb: int
    poselet: int
    actions: Counter[int]  # steps by decoded action
    mean: Floats  # of their descriptors
    typical: Floats  # the descriptor of the step that is nearest to the mean
    poses: Floats  # (len(_TRAIL), 16, 2), which lead up to that step


def sightings(
    model: PoseModel, poses: Floats, descriptors: Floats, visible: Flags, path: Ints
) -> Iterator[Sighting]:
    back = np.rint(_TRAIL * model.rate).astype(int)
    for limb in range(len(PARTS)):
        poselets = np.where(visible[:, limb], path[:, limb, POSELET], -1)
        for poselet in set(poselets.tolist()) - {-1}:
            steps = np.flatnonzero(poselets == poselet)
            own = descriptors[steps, limb, :-1]
            mean = own.mean(axis=0)
            best = np.linalg.norm(own - mean, axis=1).argmin()
            actions = Counter(model.energy.graph.action[path[steps, limb, ACTIONLET]].tolist())
            moment = poses[np.maximum(steps[best] - back, 0), :, :2]
            yield Sighting(limb, poselet, actions, mean, own[best].copy(), moment)


def gallery(model: PoseModel, seen: Iterable[Sighting], palette: Palette) -> Element | None:
    groups: dict[tuple[int, int], list[Sighting]] = {}
    for each in seen:
        groups.setdefault((each.limb, each.poselet), []).append(each)
    parts, learned = list[Element](), model.energy.weights.eta.shape[1] - 1
    for limb, name in enumerate(PARTS):
        steps = sum(e.actions.total() for key in groups if key[0] == limb for e in groups[key])
        garbage = sum(each.actions.total() for each in groups.pop((limb, learned), ()))
        cards = [
            _card(model, own, palette) for key, own in sorted(groups.items()) if key[0] == limb
        ]
        cards.sort(key=lambda card: -card[0])
        title = f"{name.replace('_', ' ').capitalize()}: {len(cards)} of {learned} occur"
        title += f", and the garbage collector takes {garbage / steps:.0%}" if garbage else ""
        parts += [tag("h3", title), *folded(_SHOWN, "poselets", [c for _, c in cards], "cards")]
    about = (
        "A poselet is one limb's posture and motion. Each is shown at a typical moment of these "
        "recordings, as the camera saw it, with the limb's last 0.4 s fading behind. Beneath is "
        "the action that it most often belongs to. The most telling come first."
    )
    return section("Poselets", about, *parts) if groups else None


def _card(model: PoseModel, own: list[Sighting], palette: Palette) -> tuple[float, Element]:
    """How much the poselet tells of an action, and its picture."""
    actions = sum((each.actions for each in own), Counter[int]())
    [(action, steps)] = actions.most_common(1)
    mean = np.average([each.mean for each in own], 0, [each.actions.total() for each in own])
    examples = [each for each in own if action in each.actions]
    example = min(examples, key=lambda each: float(np.linalg.norm(each.typical - mean)))
    label = "idle" if action == IDLE else model.actions[action - 1]
    share = steps / actions.total()
    caption = tag(
        "figcaption",
        tag("b", label, title=label),
        f"#{example.poselet} \xb7 {share:.0%} of {actions.total() / model.rate:.1f} s",
    )
    body = _body(example, _IDLE_COLOUR if action == IDLE else palette[label])
    drawing = svg(*_SIZE, f"Poselet {example.poselet}", *body)
    return steps * share * (1e-9 if action == IDLE else 1), tag("figure", drawing, caption)


def _body(example: Sighting, colour: str) -> Iterator[Element]:
    chain, now = list(LIMB_JOINTS[example.limb]), centred(example.poses[-1])
    trail = example.poses[:, chain]
    trail = trail + np.nan_to_num(now[chain[0]] - trail[:, :1])  # about its root, as described
    points = np.concatenate([now, *trail])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    scale = 0.84 * (np.array(_SIZE) / np.maximum(high - low, 1e-6)).min()

    def placed(joints: Floats) -> list[list[float]]:
        return list(((joints - (low + high) / 2) * scale + np.divide(_SIZE, 2)).tolist())

    def bones(joints: Floats, **style: str) -> Iterator[Element]:
        return (polyline(b, **style) for b in pairwise(placed(joints)) if np.isfinite(b).all())

    for other in (*TRUNK_BONES, *LIMB_JOINTS):
        yield from bones(now[list(other)], class_="bone")
    if np.isfinite(now[0]).all():
        [(x, y)] = placed(now[:1])
        yield tag("circle", cx=x, cy=y, r=6, class_="head")
    for joints, opacity in zip(trail, ("0.15", "0.28", "0.45", "1"), strict=True):
        yield tag("g", *bones(joints), stroke=colour, opacity=opacity, class_="acting")
