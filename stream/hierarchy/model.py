"""A trained pose model, and how it looks at a person."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from stream.core.arrays import Doubles, Flags, Floats
from stream.core.frame import Needs
from stream.hierarchy.decoder import Energy
from stream.hierarchy.descriptor import Describer
from stream.hierarchy.energy import Observations, observe
from stream.hierarchy.evidence import Networks
from stream.hierarchy.examples import Examples

ACTION_CUES, ACTIVITY_CUES = 7, 3
_HISTORY_SECONDS = 3.0  # how long an action counts as having come before another


class Calibration(NamedTuple):
    """What turns best paths into events, fitted on held-out recordings."""

    start: Doubles  # logistic weights on a candidate's cues, then an offset for each action
    end: Doubles
    activity: Doubles  # logistic weights on a verdict's cues
    margins: Doubles  # (2, 2): how far labels reach before and after, by [1, shortfall]
    early: Doubles  # (1,): the score from which a start is sent while its action is young


@dataclass(frozen=True, slots=True, kw_only=True, eq=False, repr=False)
class PoseModel:
    """Immutable, so any number of engines and people can share one."""

    kind: ClassVar[Literal["pose"]] = "pose"
    name: str = "pose"
    actions: tuple[str, ...]
    activities: tuple[str | None, ...]  # None is a cluster of recordings, which has no name
    dimensions: int
    rate: float  # steps a second
    phases: int
    delay: int  # steps by which the labels trail the poses, so that the evidence sees ahead
    window: float  # seconds that an activity typically lasts
    durations: tuple[float, ...]  # seconds that each action typically lasts
    combinations: tuple[tuple[tuple[int, ...], ...], ...]  # each action's limbs, commonest first
    flow_axes: Floats | None = None  # the PCA of the flow around the joints, if it is used
    projection: Floats
    networks: Networks
    energy: Energy
    calibration: Calibration
    examples: Examples | None = None  # kept by a model of few takes
    gist: Floats | None = None  # (M, gist_size + 1, activities): weights, then biases; see `gist`
    provenance: Mapping[str, Any] = field(default_factory=dict)  # how it was trained

    @property
    def needs(self) -> Needs:
        return Needs(poses=True, pictures=self.flow_axes is not None)


class Observer:
    """Turns one person's poses into observations, in order, in batches of any size."""

    def __init__(self, model: PoseModel) -> None:
        self._model = model
        self._fading = float(np.exp(-1 / (_HISTORY_SECONDS * model.rate)))
        self._memory = np.zeros((2, model.energy.weights.order.shape[1] - 1), np.float32)
        self.describe = Describer(model.rate, model.dimensions, model.flow_axes)

    def __call__(self, poses: Floats, flow: Floats | None = None) -> Observations:
        features, visible = self.describe(poses, flow)
        return self.conclude(features, visible, self._model.networks.beliefs(features))

    def conclude(self, features: Floats, visible: Flags, beliefs: Floats) -> Observations:
        model = self._model
        layout = model.projection, len(model.actions), model.phases
        return Observations(
            *observe(features, visible, beliefs, *layout, self._fading, self._memory)
        )
