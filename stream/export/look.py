"""How bodies and labels look, in videos and reports alike."""

import colorsys
from collections.abc import Iterable

import numpy as np

from stream.core.arrays import Floats

LIMB_JOINTS = (4, 5, 6), (7, 8, 9), (10, 11, 12), (13, 14, 15)  # in the order of PARTS
TRUNK_BONES = (0, 1), (1, 3), (4, 7), (10, 13)

_GOLDEN = 0.381966  # of a turn, so that any number of hues lie well apart

Colour = tuple[int, int, int]


def colours(labels: Iterable[str], lightness: float) -> dict[str, Colour]:
    """A red, green and blue for each label."""
    table = {}
    for index, label in enumerate(sorted(set(labels))):
        shade = lightness + (0, 0.08, -0.06)[index % 3]
        red, green, blue = colorsys.hls_to_rgb((0.58 + index * _GOLDEN) % 1, shade, 0.68)
        table[label] = round(255 * red), round(255 * green), round(255 * blue)
    return table


def centred(joints: Floats) -> Floats:
    """joints (16, 2), with the neck and the pelvis between the shoulders and between the hips."""
    middles = (joints[[4, 10]] + joints[[7, 13]]) / 2
    drawn = joints.copy()
    drawn[[1, 3]] = np.where(np.isnan(middles), joints[[1, 3]], middles)
    return drawn
