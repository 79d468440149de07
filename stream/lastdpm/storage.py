"""A video model as a header and arrays. Kernels check no bounds, so unpacking checks them all."""

from dataclasses import asdict
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from stream.core.arrays import Floats
from stream.core.model_file import Stored, require
from stream.lastdpm.actors import CUES
from stream.lastdpm.coding import CHANNELS, PLACES, VOTES, Codebook, Mixture, Network
from stream.lastdpm.compositions import Layer
from stream.lastdpm.deformable import MAX_ANCHOR, Filters, Layout
from stream.lastdpm.hits import BOX_CUES, Boxes
from stream.lastdpm.judge import SKETCH, Judge
from stream.lastdpm.model import VideoModel
from stream.lastdpm.options import MAX_LEVELS, MAX_PARTS, Optics, Sampling, check_density
from stream.lastdpm.scenery import PATCH_SIZE, Scenery
from stream.lastdpm.trajectories import HISTOGRAM_SIZE
from stream.lastdpm.vocabulary import Vocabulary

# Sizes that multiply a slice's trajectories or its blocks, and so decide memory and time.
MAX_TYPES = 4000  # of all layers
_MAX_FEATURES = 4096
_MAX_COMPONENTS, _MAX_GAUSSIANS, _MAX_UNITS = 96, 256, 1536
# Values with which no product overflows.
_LARGEST, _LEAST = 1e4, 1e-6

Options = TypeVar("Options", Optics, Sampling, Layout)


def in_bytes(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Signed bytes, and the unit of each row. The long rows of the classifiers lose nothing by it.

    Units are powers of two, so that storing what was loaded gives the same values again.
    """
    largest = np.abs(rows).max(axis=-1, keepdims=True, initial=1e-9)
    units = np.exp2(np.ceil(np.log2(largest / 127.001))).astype(np.float32)
    return (rows / units).round().astype(np.int8), units


def pack(model: VideoModel) -> Stored:
    words, filters = model.vocabulary, model.filters
    arrays: dict[str, NDArray[Any]] = {
        **words.codebook._asdict(),
        **_gaussians(words.mixture),
        **words.network._asdict(),
        "embedding": words.embedding,
        "owners": model.owners,
        "filters": filters.weights,
        "anchors": filters.anchors,
        **model.boxes._asdict(),
        "activity_floor": model.activity_floor,
        "calibration": model.calibration,
    }
    if model.scenery.vector_size:
        still = {"basis": model.scenery.basis, **_gaussians(model.scenery.mixture)}
        arrays |= {f"scenery_{name}": value for name, value in still.items()}
    for number, layer in enumerate(words.layers, 1):
        arrays |= {f"layer{number}_{name}": value for name, value in layer._asdict().items()}
    for name, rows in (*model.judge._asdict().items(), ("activities", model.activity_weights)):
        arrays[name], arrays[f"{name}_units"] = in_bytes(rows)
    header = {
        "kind": model.kind,
        "actions": model.actions,
        "activities": model.activities,
        "optics": asdict(model.optics),
        "sampling": asdict(model.sampling),
        "layout": asdict(filters.layout),
        "provenance": model.provenance,
    }
    return Stored(header, arrays)


def _gaussians(mixture: Mixture) -> dict[str, Floats]:
    return {"priors": mixture.priors, "means": mixture.means, "variances": mixture.variances}


def unpack(name: str, stored: Stored) -> VideoModel:
    def rows(key: str, *shape: int | None) -> Floats:
        values = stored.array(key, shape)
        return np.asarray(values * stored.array(f"{key}_units", (*values.shape[:-1], 1)))

    header, array = stored.header, stored.array
    for key, values in stored.arrays.items():
        require(key, values.min(initial=0) > -_LARGEST and values.max(initial=0) < _LARGEST)
    actions, activities = tuple(header["actions"]), tuple(header["activities"])
    require("labels", None not in activities)
    require("actions", (count := len(actions)) > 0)
    optics, sampling = _options(Optics, header["optics"]), _options(Sampling, header["sampling"])
    check_density(optics, sampling)
    vocabulary, scenery = _vocabulary(stored, sampling), _scenery(stored)
    filters = _filters(stored, count, vocabulary)
    boxes = Boxes(
        array("shapes", (count, 2)),
        array("regression", (BOX_CUES + filters.layout.levels + count, 4)),
    )
    judge = Judge(
        rows("weights", count, vocabulary.vector_size), rows("prototypes", count, None, SKETCH)
    )
    require("shapes", (boxes.shapes > _LEAST).all() and judge.prototypes.size)
    owners = array("owners", vocabulary.layers[1].centre.shape, np.intp)
    require("owners", ((owners >= 0) & (owners < count)).all())
    return VideoModel(
        name=name,
        actions=actions,
        activities=activities,
        optics=optics,
        sampling=sampling,
        vocabulary=vocabulary,
        owners=owners,
        filters=filters,
        boxes=boxes,
        judge=judge,
        scenery=scenery,
        activity_weights=rows(
            "activities", len(activities), vocabulary.vector_size + scenery.vector_size
        ),
        activity_floor=array("activity_floor", (1,)),
        calibration=array("calibration", (CUES,), np.float64),
        provenance=dict(header["provenance"]),
    )


def _options(kind: type[Options], values: dict[str, Any]) -> Options:
    """JSON may hold a fraction where a kernel counts on a whole number."""
    for name, wanted in get_type_hints(kind).items():
        if choices := get_args(wanted):
            require(name, values[name] in choices)
            wanted = type(choices[0])
        require(name, isinstance(values[name], (int, float) if wanted is float else wanted))
    return kind(**values)


def _vocabulary(stored: Stored, sampling: Sampling) -> Vocabulary:
    array = stored.array
    centre = array("centre", (CHANNELS, None))
    size, inputs = centre.shape[1], 2 * sampling.length + 1 + HISTOGRAM_SIZE
    book = Codebook(array("basis", (inputs, size)), centre, array("words", (None, centre.size)))
    require("words", book.words.size and size <= _MAX_COMPONENTS)
    mixture = _mixture(stored, "", CHANNELS, (size, size + PLACES))
    hidden = array("hidden", (centre.size + 1, None))
    network = Network(hidden, array("output", (hidden.shape[1] + 1, None)))
    require("votes", network.output.shape[1] >= VOTES and hidden.shape[1] <= _MAX_UNITS)
    first = _layer(stored, "layer1", len(book.words))
    second = _layer(stored, "layer2", len(first.centre))
    embedding = array("embedding", (len(book.words) + len(first.centre) + len(second.centre), None))
    require("types", len(embedding) <= MAX_TYPES)
    return Vocabulary(book, mixture, network, (first, second), embedding)


def _scenery(stored: Stored) -> Scenery:
    if "scenery_basis" not in stored.arrays:
        return Scenery.none()
    basis = stored.array("scenery_basis", (PATCH_SIZE, PATCH_SIZE))
    return Scenery(basis, _mixture(stored, "scenery_", 1, (PATCH_SIZE,)))


def _mixture(stored: Stored, prefix: str, channels: int, sizes: tuple[int, ...]) -> Mixture:
    priors = stored.array(f"{prefix}priors", (channels, None))
    means = stored.array(f"{prefix}means", (*priors.shape, None))
    variances = stored.array(f"{prefix}variances", means.shape)
    require(f"{prefix}means", means.shape[1] <= _MAX_GAUSSIANS and means.shape[2] in sizes)
    require(f"{prefix}variances", (priors > _LEAST).all() and (variances > _LEAST).all())
    return Mixture(priors, means, variances)


def _layer(stored: Stored, name: str, below: int) -> Layer:
    centre = stored.array(f"{name}_centre", (None,), np.intp)
    partner = stored.array(f"{name}_partner", centre.shape, np.intp)
    offset = stored.array(f"{name}_offset", (len(centre), 3))
    spread = stored.array(f"{name}_spread", (len(centre), 3))
    types = np.concatenate([centre, partner])
    require(name, (np.diff(centre) >= 0).all() and ((types >= 0) & (types < below)).all())
    require(name, (spread > _LEAST).all())
    return Layer(centre, partner, offset, spread)


def _filters(stored: Stored, classes: int, vocabulary: Vocabulary) -> Filters:
    layout = _options(Layout, stored.header["layout"])
    features = 1 + vocabulary.network.output.shape[1] + vocabulary.embedding.shape[1]
    require("layout", 0 < layout.fine_features <= layout.features == features <= _MAX_FEATURES)
    require("layout", layout.parts in range(MAX_PARTS + 1))
    require("layout", layout.levels in range(1, MAX_LEVELS + 1))
    anchors = stored.array("anchors", (classes, layout.parts, 2), np.intp)
    require("anchors", (np.abs(anchors) <= MAX_ANCHOR).all())
    return Filters(layout, stored.array("filters", (classes, layout.size)), anchors)
