"""A LiteRT network that looks at a square of a picture, and computes only what is asked of it."""

from collections.abc import Sequence

import cv2
import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT

from stream.core.arrays import Bytes, Doubles, Floats


class Network:
    """Runs on one thread. Its input is RGB from `black` to 1."""

    def __init__(self, weights: bytes, outputs: Sequence[str], *, black: float) -> None:
        self._model = Interpreter(model_content=_pruned(weights, outputs), num_threads=1)
        self._model.allocate_tensors()
        (entry,) = self._model.get_input_details()
        exits = {each["name"]: each["index"] for each in self._model.get_output_details()}
        self._side = int(entry["shape"][1])
        self._input = self._model.tensor(entry["index"])
        self._outputs = [exits[name] for name in outputs]
        self._levels = np.linspace(black, 1, 256, dtype=np.float32)

    def __call__(self, image: Bytes, square: Doubles) -> list[Floats]:
        """The outputs for a BGR or grey `image`. `square` (2, 3) maps the unit square into it."""
        to_image = square / (self._side, self._side, 1)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(image, to_image, (self._side, self._side), flags=flags)
        crop = cv2.cvtColor(crop, cv2.COLOR_BGR2RGB if crop.ndim == 3 else cv2.COLOR_GRAY2RGB)
        cv2.LUT(crop, self._levels, self._input()[0])
        self._model.invoke()
        return [self._model.get_tensor(index)[0] for index in self._outputs]


def _pruned(weights: bytes, outputs: Sequence[str]) -> bytes:
    """The model less every layer that `outputs` do not depend on.

    Two fifths of the landmark network's time go on a segmentation mask.
    """
    model = ModelT.InitFromPackedBuf(weights, 0)
    graph = model.subgraphs[0]
    graph.outputs = [each for each in graph.outputs if graph.tensors[each].name.decode() in outputs]
    needed, layers = set(graph.outputs), []
    for layer in reversed(graph.operators):
        if needed.intersection(layer.outputs):
            needed.update(layer.inputs)
            layers.append(layer)
    graph.operators = layers[::-1]
    builder = flatbuffers.Builder(len(weights))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
