"""Dressed mannequins with known joints, rendered in colour and depth for a 640x480 camera."""

from collections.abc import Iterator, Sequence

import numpy as np

WIDTH, HEIGHT, FOCAL, CENTRE = 640, 480, 500.0, (314.0, 244.0)
WALL = 4.5  # metres

_SKIN, _HAIR, _TROUSERS, _LIPS = (135, 165, 220), (25, 30, 45), (110, 70, 45), (90, 90, 170)
_SHIRTS = (50, 50, 190), (70, 150, 60), (60, 190, 220), (160, 80, 140)
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
_RAYS = np.dstack(((_COLUMNS - CENTRE[0]) / FOCAL, (_ROWS - CENTRE[1]) / FOCAL, _ROWS * 0 + 1))
_RAYS = (_RAYS / np.linalg.norm(_RAYS, axis=2, keepdims=True)).astype(np.float32)
_ROOM = np.where(_ROWS[..., None] > 370, (130, 150, 165), (205, 210, 210)).astype(np.uint8)


def project(joints: np.ndarray) -> np.ndarray:
    return joints[..., :2] / joints[..., 2:] * FOCAL + CENTRE


def placed(pose: np.ndarray, x: float, z: float) -> np.ndarray:
    """The pose (16, 3), moved so that its pelvis is at x and z, level with the camera."""
    return pose - pose[3] + (x, 0, z)


def render(poses: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A BGR picture and its depths in metres, of people who face the camera."""
    image, depth = _ROOM.copy(), np.full((HEIGHT, WIDTH), WALL, np.float32)
    for pose, shirt in zip(poses, _SHIRTS, strict=False):
        for capsule in _capsules(pose, shirt):
            _draw(image, depth, *capsule)
    return image, depth


def _capsules(pose: np.ndarray, shirt: tuple[int, ...]) -> Iterator[tuple]:
    """Each has two ends, a radius and a colour."""
    head, neck, _, pelvis = pose[:4]
    yield head - (0, 0.01, 0), head + np.array((0, 0.035, 0)), 0.085, _SKIN
    yield head - (0, 0.04, -0.015), head - (0, 0.03, -0.02), 0.093, _HAIR
    yield head - (0, 0, 0.08), head - (0, -0.025, 0.088), 0.012, _SKIN
    yield head - (0.018, -0.06, 0.076), head - (-0.018, -0.06, 0.076), 0.008, _LIPS
    yield head, neck, 0.048, _SKIN
    yield pose[4], pose[7], 0.05, shirt
    yield pose[10], pose[13], 0.08, _TROUSERS
    for side, arm, leg in ((1, 4, 10), (-1, 7, 13)):
        shoulder, elbow, wrist = pose[arm : arm + 3]
        hip, knee, ankle = pose[leg : leg + 3]
        eye = head + np.array((0.032 * side, 0, -0.073))
        yield eye, eye + np.array((0.004, 0, 0)), 0.011, _HAIR
        chest = (shoulder + neck) / 2 + (0, 0.07, 0)
        yield chest, (hip + pelvis) / 2 - (0, 0.08, 0), 0.095, shirt
        yield shoulder, elbow, 0.045, shirt
        yield elbow, wrist, 0.032, _SKIN
        yield wrist + (wrist - elbow) * 0.2, wrist + (wrist - elbow) * 0.45, 0.036, _SKIN
        yield hip, hip + (knee - hip) * 0.6, 0.075, _TROUSERS
        yield hip, knee, 0.058, _TROUSERS
        yield knee, ankle, 0.047, _TROUSERS
        yield (
            ankle + np.array((0, 0.05, 0)),
            ankle + np.array((0.04 * side, 0.06, -0.14)),
            0.04,
            _HAIR,
        )


def _draw(image, depth, start, end, radius, colour) -> None:
    ends, margin = project(np.array([start, end])), 1.3 * radius * FOCAL / min(start[2], end[2]) + 2
    left, top = np.maximum(ends.min(axis=0) - margin, 0).astype(int)
    right, bottom = np.maximum(ends.max(axis=0) + margin, 0).astype(int)
    window = np.s_[top:bottom, left:right]
    rays, bone = _RAYS[window], end - start
    # Each ray meets the sphere around the point of the bone that it passes closest to.
    to_start, along = rays @ start, rays @ bone
    share = (to_start * along - start @ bone) / (bone @ bone - along**2 + 1e-12)
    centres = start + share.clip(0, 1)[..., None] * bone
    reach = (rays * centres).sum(axis=2)
    bulge = np.sqrt((radius**2 - (centres**2).sum(axis=2) + reach**2).clip(0))
    z = (reach - bulge) * rays[..., 2]
    hit = (bulge > 0) & (z < depth[window])
    depth[window][hit] = z[hit]
    image[window][hit] = np.multiply.outer(0.55 + 0.45 * bulge[hit] / radius, colour)
