"""What an event takes from the frame at which it is sent."""

from dataclasses import replace

import numpy as np

from stream.core.axes import inhuman_limb
from stream.core.events import End, Event, Start
from stream.core.frame import Frame
from stream.core.skeleton import JOINTS, PARTS, Skeleton

_TIPS = {part: JOINTS.index(part.replace("arm", "wrist").replace("leg", "ankle")) for part in PARTS}


def stamped(events: list[Event], frame: Frame | None) -> list[Event]:
    """`events` with the frame's capture time and, if it has depth, the acting limbs' positions."""
    return [_stamped(event, frame) for event in events] if events and frame else events


def _stamped(event: Event, frame: Frame) -> Event:
    if isinstance(event, Start | End):
        for skeleton in frame.skeletons:
            if skeleton.person == event.person and _is_in_metres(skeleton):
                event = replace(event, positions=tuple(_tip(skeleton, p) for p in event.parts))
    return event if frame.captured is None else replace(event, captured=frame.captured)


def _is_in_metres(skeleton: Skeleton) -> bool:
    return skeleton.joints.shape[1] == 3 and inhuman_limb(skeleton.joints[None]) is None


def _tip(skeleton: Skeleton, part: str) -> tuple[float, ...] | None:
    """The limb's wrist or ankle. An elbow in its place would send a robot to the wrong spot."""
    joint = skeleton.joints[_TIPS[part]]
    return tuple(joint.astype(float).round(3).tolist()) if np.isfinite(joint).all() else None
