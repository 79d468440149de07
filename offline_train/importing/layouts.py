"""How other tools order, name and measure their joints."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from stream.core.skeleton import JOINTS

_ = -1  # a joint that the tool lacks

# The tool's own number for each of our joints. Left and right are the person's own in all of them.
# fmt: off
#             head neck torso pelvis   left arm     right arm     left leg      right leg
COCO_17 =     ( 0,   _,   _,   _,     5,  7,  9,    6,  8, 10,   11, 13, 15,   12, 14, 16)
HALPE =       ( 0,  18,   _,  19,     5,  7,  9,    6,  8, 10,   11, 13, 15,   12, 14, 16)
MPII_16 =     ( 9,   7,   _,   6,    13, 14, 15,   12, 11, 10,    3,  4,  5,    2,  1,  0)
BODY_25 =     ( 0,   1,   _,   8,     5,  6,  7,    2,  3,  4,   12, 13, 14,    9, 10, 11)
COCO_18 =     ( 0,   1,   _,   _,     5,  6,  7,    2,  3,  4,   11, 12, 13,    8,  9, 10)
MPI_15 =      ( 0,   1,  14,   _,     5,  6,  7,    2,  3,  4,   11, 12, 13,    8,  9, 10)
BLAZEPOSE =   ( 0,   _,   _,   _,    11, 13, 15,   12, 14, 16,   23, 25, 27,   24, 26, 28)
KINECT_20 =   ( 3,   2,   1,   0,     4,  5,  6,    8,  9, 10,   12, 13, 14,   16, 17, 18)
KINECT_25 =   ( 3,  20,   1,   0,     4,  5,  6,    8,  9, 10,   12, 13, 14,   16, 17, 18)
AZURE_32 =    (26,   3,   2,   0,     5,  6,  7,   12, 13, 14,   18, 19, 20,   22, 23, 24)
MSR_20 =      (19,   2,   3,   6,     0,  7,  9,    1,  8, 10,    4, 13, 15,    5, 14, 16)
# fmt: on

# Keypoint lists are told apart by their length. Faces, hands and feet come after the body.
OPENPOSE_ORDERS = {15: MPI_15, 18: COCO_18, 25: BODY_25}
ALPHAPOSE_ORDERS = {16: MPII_16, 17: COCO_17, 26: HALPE, 133: COCO_17, 136: HALPE}

_HALF_TURN = (-1, -1, 1)  # from y up and x to the camera's left


@dataclass(frozen=True, slots=True)
class Layout:
    """A tool's `count` joints, which are in 3D if it has a length `unit`.

    `signs` turn its axes into ours. `trunk` has its names for our four centre joints, in lower case
    and without separators. `time_unit` is that of a timestamp which does not state its own.
    """

    order: tuple[int, ...]
    count: int
    unit: str | None = None
    signs: tuple[int, int, int] = (1, 1, 1)
    trunk: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None

    def numbers(self) -> dict[str, int]:
        """The tool's number for each name that a column may give a joint."""
        names = dict(self.trunk)
        for joint in JOINTS[4:]:
            side, part = joint.split("_")
            names |= dict.fromkeys((side + part, part + side, side[0] + part), joint)
        return {name: self.order[JOINTS.index(joint)] for name, joint in names.items()}


MEDIAPIPE = Layout(BLAZEPOSE, 33, trunk={"nose": "head"})
MEDIAPIPE_WORLD = Layout(BLAZEPOSE, 33, "m")
KINECT_V2 = Layout(
    KINECT_25,
    25,
    "m",
    _HALF_TURN,
    {"head": "head", "spineshoulder": "neck", "spinemid": "torso", "spinebase": "pelvis"},
)
AZURE_KINECT = Layout(
    AZURE_32,
    32,
    "mm",
    trunk={"head": "head", "neck": "neck", "spinechest": "torso", "pelvis": "pelvis"},
    time_unit="us",
)
MSR_ACTION3D = Layout(MSR_20, 20, "m", _HALF_TURN)
UTKINECT = Layout(KINECT_20, 20, "m", _HALF_TURN)
