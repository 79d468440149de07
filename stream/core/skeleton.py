"""The body: its joints, its limbs, and one person's pose."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream.core.errors import InputError

JOINTS = (
    "head", "neck", "torso", "pelvis",
    "left_shoulder", "left_elbow", "left_wrist",
    "right_shoulder", "right_elbow", "right_wrist",
    "left_hip", "left_knee", "left_ankle",
    "right_hip", "right_knee", "right_ankle",
)  # fmt: skip

# Always the person's own sides. Limb i owns joints 4 + 3i to 6 + 3i, from the trunk outwards.
PARTS = ("left_arm", "right_arm", "left_leg", "right_leg")
MIRRORED_JOINTS = [0, 1, 2, 3, 7, 8, 9, 4, 5, 6, 13, 14, 15, 10, 11, 12]  # left for right


@dataclass(frozen=True, slots=True, eq=False)
class Skeleton:
    """One person's pose.

    `joints` has a row for each of `JOINTS`, and the columns x (right), y (down) and, in 3D,
    z (away from the camera). A row that is not finite is a missing joint. A pose that was
    found in a picture also has `pixels` (16, 2), the joints' places in it.
    """

    joints: NDArray[np.float32]
    person: int = 0
    pixels: NDArray[np.float32] | None = None

    def __post_init__(self) -> None:
        # A copy, since cameras reuse their buffers.
        joints = np.array(self.joints, dtype=np.float32, order="C")
        if joints.shape not in ((len(JOINTS), 2), (len(JOINTS), 3)):
            raise InputError(
                f"a skeleton needs {len(JOINTS)} joints of 2 or 3 coordinates, not an array of "
                f"shape {joints.shape}; give one row for each of stream.JOINTS, NaN where missing"
            )
        joints.flags.writeable = False
        object.__setattr__(self, "joints", joints)
        if self.pixels is not None:
            pixels = np.array(self.pixels, dtype=np.float32, order="C")
            if pixels.shape != (len(JOINTS), 2):
                raise InputError(
                    f"a skeleton's pixels have the shape {pixels.shape}; give an x and a y for "
                    "each of stream.JOINTS, NaN where missing"
                )
            pixels.flags.writeable = False
            object.__setattr__(self, "pixels", pixels)

    @classmethod
    def unchecked(
        cls, joints: NDArray[np.float32], person: int, pixels: NDArray[np.float32] | None
    ) -> "Skeleton":
        """With no copy, for arrays that are known to be read-only and of the right form."""
        skeleton = object.__new__(cls)
        object.__setattr__(skeleton, "joints", joints)
        object.__setattr__(skeleton, "person", person)
        object.__setattr__(skeleton, "pixels", pixels)
        return skeleton

    @classmethod
    def many(cls, joints: NDArray[np.float32], people: Iterable[int]) -> Iterator["Skeleton"]:
        """One for each pose of `joints` (N, 16, 2 or 3), with one copy and one check for all."""
        joints = np.array(joints, dtype=np.float32, order="C")
        joints.flags.writeable = False
        if len(joints):
            cls(joints[0])
        for pose, person in zip(joints, people, strict=False):
            yield cls.unchecked(pose, person, None)


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    """One person through a recording: rising `times` (T,) and `joints` (T, 16, 2 or 3).

    A track that was found in pictures also has `pixels` (T, 16, 2) and, once it has been measured,
    the optical `flow` (T, 12, 4, 8) around the joints of its limbs.
    """

    times: NDArray[np.float64]
    joints: NDArray[np.float32]
    person: int = 0
    pixels: NDArray[np.float32] | None = None
    flow: NDArray[np.float32] | None = None
