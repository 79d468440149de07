"""Making a LiteRT model cheaper to run, as it is loaded."""

from functools import cache
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


@cache
def slimmed(weights: bytes, outputs: tuple[str, ...], coarse: tuple[int, ...]) -> bytes:
    """The model for `outputs` alone, in 8 bits where its feature maps have a `coarse` side."""
    model = schema.ModelT.InitFromPackedBuf(weights, 0)
    _quantise(model, coarse)
    _prune(model.subgraphs[0], outputs)
    builder = flatbuffers.Builder(len(weights))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _prune(graph: Any, outputs: tuple[str, ...]) -> None:
    """Two fifths of the landmark network's time go on a segmentation mask."""
    graph.outputs = [each for each in graph.outputs if graph.tensors[each].name.decode() in outputs]
    needed, layers = set(graph.outputs), []
    for layer in reversed(graph.operators):
        if needed.intersection(layer.outputs):
            needed.update(layer.inputs)
            layers.append(layer)
    graph.operators = layers[::-1]


def _quantise(model: Any, sides: tuple[int, ...]) -> None:
    """Given 8-bit filters and 32-bit biases, XNNPACK quantises a convolution's input as it runs."""
    graph = model.subgraphs[0]
    stored = {layer.outputs[0]: layer.inputs[0] for layer in graph.operators}  # as 16-bit floats
    for layer in graph.operators:
        is_convolution = layer.builtinOptionsType == schema.BuiltinOptions.Conv2DOptions
        if is_convolution and graph.tensors[layer.outputs[0]].shape[1] in sides:
            layer.inputs = [layer.inputs[0], *(stored[each] for each in layer.inputs[1:])]
            filters, biases = (graph.tensors[each] for each in layer.inputs[1:])
            values = _floats(model, filters).reshape(filters.shape[0], -1)
            steps = np.abs(values).max(axis=1).clip(1e-9) / 127
            filters.quantization = schema.QuantizationParametersT()
            filters.quantization.scale = steps
            filters.quantization.zeroPoint = np.zeros(len(steps), np.int64)
            _store(model, filters, np.rint(values / steps[:, None]).astype(np.int8))
            _store(model, biases, _floats(model, biases))


def _floats(model: Any, tensor: Any) -> Any:
    return model.buffers[tensor.buffer].data.view(np.float16).astype(np.float32)


def _store(model: Any, tensor: Any, values: Any) -> None:
    tensor.type = getattr(schema.TensorType, values.dtype.name.upper())
    model.buffers[tensor.buffer].data = values.view(np.uint8).ravel()
