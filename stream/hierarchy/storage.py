"""A pose model as a header and arrays. Kernels check no bounds, so unpacking checks every shape."""

from functools import partial
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.core.jit import aligned, padded
from stream.core.model_file import Stored, require
from stream.hierarchy.decoder import Energy
from stream.hierarchy.descriptor import FEATURES, LIMBS, MOTION
from stream.hierarchy.energy import IDLE, Graph, Weights
from stream.hierarchy.evidence import Networks, layer_shapes
from stream.hierarchy.examples import Examples
from stream.hierarchy.flow_descriptor import HOF_SIZE
from stream.hierarchy.gist import gist_size
from stream.hierarchy.model import ACTION_CUES, ACTIVITY_CUES, Calibration, PoseModel

_PLAIN_FIELDS = (
    "actions", "activities", "dimensions", "rate", "phases", "delay", "window", "durations",
    "combinations", "provenance",
)  # fmt: skip
# Well past what settings allow. Loading takes the cube of the first, and a step needs the others.
_MOST_POSELETS, _MOST_PHASES, _WIDEST = 512, 32, 2048
# Projections are rotations. Far larger weights would overflow the scores, which rank the states.
_LARGEST_AXIS, _LARGEST_WEIGHT = 100, 1e7


def pack(model: PoseModel) -> Stored:
    graph = model.energy.graph
    arrays = {
        "actionlets": np.stack([graph.limb, graph.action, graph.phase]),
        "projection": model.projection,
        **model.networks._asdict(),
        **model.energy.weights._asdict(),
        **model.calibration._asdict(),
        **(model.examples._asdict() if model.examples else {}),
    }
    if model.flow_axes is not None:
        arrays["flow_axes"] = model.flow_axes
    if model.gist is not None:
        arrays["gist"] = model.gist
    header = {name: getattr(model, name) for name in ("kind", *_PLAIN_FIELDS)}
    return Stored(header, arrays)


def unpack(name: str, stored: Stored) -> PoseModel:
    (header, arrays), array = stored, partial(stored.array, most=_LARGEST_WEIGHT)
    actions, activities = tuple(header["actions"]), tuple(header["activities"])
    phases, rate, delay = index(header["phases"]), float(header["rate"]), index(header["delay"])
    durations, window = tuple(map(float, header["durations"])), float(header["window"])
    combinations = tuple(
        tuple(tuple(map(range(LIMBS).index, limbs)) for limbs in each)
        for each in header["combinations"]
    )
    require("kind", header["kind"] == "pose" and header["dimensions"] in (2, 3))
    require("clock", 1 <= rate <= 120 and 0 <= delay <= rate and 0 < phases <= _MOST_PHASES)
    require("actions", 0 < len(actions) == len(durations) == len(combinations))
    require("limbs", all(each and all(each) for each in combinations))
    require("durations", all(0 < seconds < 1e7 for seconds in (window, *durations)))

    count = arrays["actionlets"].shape[1]
    limb, action, phase = array("actionlets", (3, count), np.int32)
    _check_actionlets(limb, action, phase, phases, combinations)
    # Any action may follow any other, so a short file could otherwise ask for a huge graph.
    require("gamma", (np.bincount(limb[phase == 0]) ** 2).sum() <= arrays["gamma"].size)
    graph = Graph.connect(limb, action, phase, phases)

    flow_axes, features, projected = None, FEATURES, MOTION.stop
    if "flow_axes" in arrays:
        flow_axes = array("flow_axes", (LIMBS, HOF_SIZE, None), most=_LARGEST_AXIS)
        features = projected = FEATURES + flow_axes.shape[2]
    size, poselets = padded(arrays["projection"].shape[2] or 1), arrays["eta"].shape[1] or 1
    members, hidden = len(arrays["encode"]), padded(arrays["encode"].shape[3])
    require("sizes", poselets <= _MOST_POSELETS and max(size, hidden, features) <= _WIDEST)
    layers = layer_shapes(features, hidden, padded(1 + len(actions) * phases))
    chains, remembered = padded(len(activities) + 1), len(actions) * (arrays["order"].shape[1] > 1)
    networks = map(array, Networks._fields, ((members, *each) for each in layers))
    require("gist", "gist" not in arrays or (members and activities))
    gist = members, gist_size(hidden) + 1, len(activities)
    weights = Weights(
        array("poselet", (LIMBS, size + 1, padded(poselets))),
        array("beta", (count, poselets)),
        array("alpha", (LIMBS, len(actions) + 1, chains)),
        array("eta", (LIMBS, poselets, poselets)),
        array("gamma", graph.edge_source.shape),
        array("evidence", (count,)),
        array("order", (len(actions) + 1, remembered + 1, chains)),
    )
    return PoseModel(
        name=name,
        actions=actions,
        activities=activities,
        dimensions=int(header["dimensions"]),
        rate=rate,
        phases=phases,
        delay=delay,
        window=window,
        durations=durations,
        combinations=combinations,
        flow_axes=flow_axes,
        projection=array("projection", (LIMBS, projected + 1, size), most=_LARGEST_AXIS),
        networks=Networks._make(map(aligned, networks)),
        energy=Energy.of(graph, weights),
        calibration=Calibration(
            array("start", (ACTION_CUES + len(actions),), np.float64),
            array("end", (ACTION_CUES + len(actions),), np.float64),
            array("activity", (ACTIVITY_CUES,), np.float64),
            array("margins", (2, 2), np.float64),
            array("early", (1,), np.float64),
        ),
        examples=_examples(stored, size, len(actions)) if "spreads" in arrays else None,
        gist=array("gist", gist) if "gist" in arrays else None,
        provenance=dict(header["provenance"]),
    )


def _examples(stored: Stored, size: int, actions: int) -> Examples:
    steps = stored.array("taught_steps", (LIMBS, size - 1, None))
    shown = stored.array("taught_actions", (LIMBS, steps.shape[2]), np.int32)
    spreads = stored.array("spreads", (actions + 1,))
    require("examples", ((shown >= 0) & (shown <= actions)).all() and (spreads > 1e-9).all())
    return Examples(steps, shown, spreads)


def _check_actionlets(
    limb: NDArray[Any],
    action: NDArray[Any],
    phase: NDArray[Any],
    phases: int,
    combinations: tuple[tuple[tuple[int, ...], ...], ...],
) -> None:
    """Each limb has idle first, then whole actionlets of actions that it can perform."""
    idle = action == IDLE
    require("limbs", limb[idle].tolist() == [*range(LIMBS)] and (limb == idle.cumsum() - 1).all())
    require("phases", not phase[idle].any())
    require("phases", (phase[~idle].reshape(-1, phases) == np.arange(phases)).all())
    require("phases", not np.diff([limb, action])[:, phase[1:] > 0].any())
    able = {(r, a) for a, each in enumerate(combinations, 1) for limbs in each for r in limbs}
    require("actions", able.issuperset(zip(limb[~idle], action[~idle], strict=True)))
