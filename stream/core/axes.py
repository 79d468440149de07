"""Signs that poses are not in our units and axes: metres in 3D, and y down."""

import logging

import numpy as np
from numpy.typing import NDArray

from stream.core.skeleton import JOINTS

_LIMB_METRES = (0.15, 1.5)  # from a shoulder or hip to the wrist or ankle, along the bones
# Lower and upper joint. The head serves where the hips are out of view.
_UPWARDS = np.array(
    [
        (JOINTS.index(lower), JOINTS.index(upper))
        for lower, upper in (
            ("pelvis", "neck"),
            ("left_hip", "left_shoulder"),
            ("right_hip", "right_shoulder"),
            ("left_shoulder", "head"),
            ("right_shoulder", "head"),
        )
    ]
)
_STEEP = 0.6  # the cosine to the y axis from which a body is not lying

log = logging.getLogger(__name__)


def inhuman_limb(poses: NDArray[np.floating]) -> float | None:
    """The usual length of the limbs in 3D `poses` (N, 16, 3), if nobody's are that in metres."""
    with np.errstate(all="ignore"):
        bones = np.linalg.norm(np.diff(poses[:, 4:].reshape(-1, 3, 3), axis=1), axis=2)
    if not (bones := np.sort(bones[bones < np.inf])).size:
        return None
    limb = 2 * float(bones[bones.size // 2])
    return None if _LIMB_METRES[0] < limb < _LIMB_METRES[1] else limb


def is_head_down(poses: NDArray[np.floating]) -> bool:
    """Whether the bodies in `poses` (N, 16, 2 or 3) mostly point down, and hardly ever up."""
    with np.errstate(all="ignore"):
        spans = poses[:, _UPWARDS[:, 1]] - poses[:, _UPWARDS[:, 0]]
        spines = np.where(np.isfinite(spans), spans, 0).sum(axis=1)
        cosines = spines[:, 1] / np.linalg.norm(spines, axis=1)
    cosines = cosines[np.isfinite(cosines)]
    return bool(cosines.size and (cosines > _STEEP).mean() > 0.5 and (cosines < 0).mean() < 0.1)


def warn_of_head_down(where: str) -> None:
    """People do hang and lie that way, so it is no cause to refuse them, or to turn them over."""
    log.warning(
        f"{where}: the body is upside down throughout. Unless the person really is, actions will "
        "be misread: y must point down, so turn the camera over, or negate y (`import` does so "
        "for the tools that it knows)"
    )


def warn_of_axes(poses: NDArray[np.floating], where: str) -> None:
    if is_head_down(poses):
        warn_of_head_down(where)
    if poses.shape[2] == 3 and (limb := inhuman_limb(poses)):
        log.warning(
            f"{where}: limbs are {limb:.3g} long, so the unit is not metres (millimetres?). "
            "Actions are recognised at any scale, but events leave out `positions`; give metres"
        )
