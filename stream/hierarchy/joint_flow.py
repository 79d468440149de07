"""Optical flow in a patch around each joint, from the video detector's flow and histograms.

This imports OpenCV, so it is itself imported only for a model that looks at pictures.
"""

import numpy as np

from stream.core.arrays import Floats
from stream.core.frame import Frame
from stream.core.jit import WIDTH, kernel
from stream.hierarchy.body import JOINT_COUNT, LEFT_SHOULDER, torso_length
from stream.hierarchy.clock import has_joints
from stream.hierarchy.flow_descriptor import FLOW_SHAPE
from stream.lastdpm.flow import CELL, FlowMeter, Step
from stream.lastdpm.histograms import BINS, HOF, add_quadrants, integral_histograms
from stream.lastdpm.options import Optics

_OPTICS = Optics(rate=15.0, pixels=320 * 240, flow="dis", flow_shrink=2, compensate=True)
_REACH = 16 / 60  # half of the paper's patch of 32 pixels, for a torso of 60
_STILL = 0.2  # working pixels a step, under which flow is noise
_SAMPLES = (CELL // _OPTICS.flow_shrink) ** 2  # of flow, in a cell
_UNSEEN = np.zeros(FLOW_SHAPE, np.float32)


class JointFlow:
    """Follows one stream. Flow is measured once for everybody, and only while somebody is there."""

    def __init__(self) -> None:
        self._meter = FlowMeter(_OPTICS)
        self._places: dict[int, Floats] = {}  # in the last picture that the meter took
        self._latest: dict[int, Floats] = {}

    def push(self, frame: Frame) -> dict[int, Floats]:
        """For each person in `frame`, the newest flow (see `FLOW_SHAPE`)."""
        seen = [each for each in frame.skeletons if has_joints(each.joints)]
        places = {each.person: each.pixels for each in seen if each.pixels is not None}
        if places and frame.image is not None:
            steps = self._meter.push(float(frame.time), frame.image)
            if steps != []:
                # Flow lies where things were in the earlier of its two pictures.
                self._latest = self._measure(steps[-1], frame.image.shape) if steps else {}
                self._places = places
        return {each.person: self._latest.get(each.person, _UNSEEN) for each in frame.skeletons}

    def _measure(self, step: Step, source: tuple[int, ...]) -> dict[int, Floats]:
        integral = integral_histograms(step, _STILL)[HOF]
        scale = step.picture.shape[1] / source[1], step.picture.shape[0] / source[0]
        return {
            person: _around_joints(integral, pixels, *scale, _OPTICS.rate)
            for person, pixels in self._places.items()
        }


@kernel
def _around_joints(
    integral: Floats, pixels: Floats, across: float, down: float, rate: float
) -> Floats:
    """The HOF `integral`, and pixels (16, 2) that `across` and `down` scale to it -> (12, 4, 8)."""
    pose, flow = np.zeros((JOINT_COUNT, 3), np.float32), np.zeros(FLOW_SHAPE, np.float32)
    for joint in range(JOINT_COUNT):
        pose[joint, 0], pose[joint, 1] = pixels[joint, 0] * across, pixels[joint, 1] * down
    size = torso_length(pose)
    if not 1 < size < 1e5:
        return flow
    reach = max(round(_REACH * size / CELL), 1)
    sums, gain = np.empty((4, WIDTH), np.float32), rate / (size * reach**2 * _SAMPLES)
    for joint in range(len(flow)):
        x, y = pose[LEFT_SHOULDER + joint, 0], pose[LEFT_SHOULDER + joint, 1]
        if abs(x) + abs(y) < 1e6:
            sums[:] = 0
            add_quadrants(integral, x, y, reach, sums)
            for quadrant in range(4):
                for direction in range(BINS):
                    flow[joint, quadrant, direction] = sums[quadrant, direction] * gain
    return flow
