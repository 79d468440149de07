"""What a model that looks at pictures asks of a frame."""

from typing import TYPE_CHECKING

import numpy as np

from stream.core.errors import InputError
from stream.core.frame import Frame
from stream.hierarchy.clock import has_joints

if TYPE_CHECKING:
    from stream.hierarchy.joint_flow import JointFlow


def flow_meter(wanted: bool) -> "JointFlow | None":
    """A meter for a new stream. Unless one is wanted, OpenCV is not even imported."""
    if not wanted:
        return None
    from stream.hierarchy.joint_flow import JointFlow

    return JointFlow()


def no_pictures(model: str, source: str) -> InputError:
    return InputError(
        f"{source or 'frame'}: there are no pictures, which the model {model} needs; give it a "
        "video or a camera, or use a model that needs only poses"
    )


def check_picture(frame: Frame, model: str, source: str) -> None:
    if (image := frame.image) is None:
        raise no_pictures(model, source)
    grey_or_colour = image.ndim > 1 and image.shape[2:] in ((), (3,))
    if not (image.dtype == np.uint8 and image.size and grey_or_colour):
        raise InputError(
            f"{source or 'frame'}: the picture at time {frame.time} is {image.dtype} of shape "
            f"{image.shape}; give uint8 of shape (height, width, 3) or (height, width)"
        )


def check_joints_in_picture(frame: Frame, model: str, source: str) -> None:
    """2D joints may be in any unit, so they cannot stand in for `pixels`."""
    check_picture(frame, model, source)
    if any(each.pixels is None and has_joints(each.joints) for each in frame.skeletons):
        raise InputError(
            f"{source or 'frame'}: a skeleton at time {frame.time} has no `pixels`, which the "
            f"model {model} needs; give each one its joints' places in the picture"
        )
